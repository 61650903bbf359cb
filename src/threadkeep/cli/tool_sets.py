"""What `--tools` chooses from."""

from importlib import import_module

from threadkeep.cli.terminal import warn
from threadkeep.errors import BadRequest
from threadkeep.mcp.tool import Tool
from threadkeep.service import Service

# The modules whose `TOOLS` make up each set. A server loads only those that it offers.
TOOL_SETS = {
    "core": ("mcp.history_tools", "mcp.note_tools", "mcp.continuity_tools"),
    "family": ("mcp.family_tools",),
    "understory": ("compat.understory.tools",),
}


def choose_tools(sets: str) -> dict[str, type[Tool]]:
    names = [name.strip() for name in sets.split(",")]
    for name in set(names) - TOOL_SETS.keys():
        raise BadRequest(f"There is no tool set {name!r}", f"Use a comma list of: {', '.join(TOOL_SETS)}")
    modules = (import_module(f"threadkeep.{module}") for name in names for module in TOOL_SETS[name])
    return {tool.tool_name: tool for module in modules for tool in module.TOOLS}


def prepared_for(sets: str, memory: Service) -> Service:
    """Another server's variables count only when its tools are asked for."""
    if "understory" not in map(str.strip, sets.split(",")):
        return memory
    from threadkeep.compat.understory.arrival import in_understorys_place

    return in_understorys_place(memory, warn)
