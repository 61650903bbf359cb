"""The web page, the JSON API and MCP over HTTP."""
