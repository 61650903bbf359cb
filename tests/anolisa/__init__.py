"""The stand-in for agent-memory, over real stdio."""
