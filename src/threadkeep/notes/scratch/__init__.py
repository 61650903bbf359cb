"""The working folder and tool-call log of one run of the MCP server."""
