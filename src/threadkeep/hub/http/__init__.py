"""The front ends: the JSON API, MCP and the web page, behind one guard."""
