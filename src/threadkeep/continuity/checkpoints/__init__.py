"""Context saved before an agent compacts it. Plain files, so that saving needs no database lock."""
