"""What `--tools` chooses from."""

from collections.abc import Sequence

from threadkeep.errors import BadRequest
from threadkeep.mcp import continuity_tools, family_tools, history_tools, note_tools
from threadkeep.mcp.tool import Tool

TOOL_SETS: dict[str, Sequence[type[Tool]]] = {
    "core": (*history_tools.TOOLS, *note_tools.TOOLS, *continuity_tools.TOOLS),
    "family": family_tools.TOOLS,
}


def choose_tools(sets: str) -> dict[str, type[Tool]]:
    names = [name.strip() for name in sets.split(",")]
    for name in set(names) - TOOL_SETS.keys():
        raise BadRequest(f"There is no tool set {name!r}", f"Use a comma list of: {', '.join(TOOL_SETS)}")
    return {tool.tool_name: tool for name in names for tool in TOOL_SETS[name]}
