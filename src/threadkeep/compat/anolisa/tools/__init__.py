"""agent-memory's 38 tools."""
