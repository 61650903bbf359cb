"""The tools that write notes and use the working folder."""

from threadkeep.mcp.tool import Tool

TOOLS: tuple[type[Tool], ...] = ()
