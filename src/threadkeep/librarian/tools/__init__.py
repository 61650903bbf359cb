"""The tools that the model calls. They are not offered over MCP."""
