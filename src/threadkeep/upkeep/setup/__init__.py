"""Connecting agents to threadkeep, and disconnecting them. Only this and `restore` write in their folders."""
