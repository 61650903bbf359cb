"""Tools for models, each defined once for every server. They import pydantic, but not the slow MCP SDK."""
