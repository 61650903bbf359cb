"""Task folders: how Cline kept its history before version 4, and how the agents forked from it do."""
