"""Copied into the agents' folders. They run in the agent, and reach threadkeep only as a command."""
