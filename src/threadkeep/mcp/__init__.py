"""The MCP front end. Importing the SDK takes over a second, so only servers may import this."""
