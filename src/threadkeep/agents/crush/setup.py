"""Crush: an MCP server. Its only hook runs before each tool call, which is none of our events."""

from threadkeep.agents.claude_code.setup import allow_rules
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, combined, entry
from threadkeep.formats.config_files.json5 import Json5


def _folder(context: Context) -> str:
    return f"{context.folder('XDG_CONFIG_HOME', '.config')}/crush"


def _plan(context: Context) -> SetupPlan:
    path = f"{context.variable('CRUSH_GLOBAL_CONFIG') or _folder(context)}/crush.json"
    server = entry(path, Json5, ("mcp", NAME), {"type": "stdio", **context.launch.server()})
    rules = allow_rules(context, path, f"mcp_{NAME}_", ("permissions", "allowed_tools"))
    return SetupPlan(
        [combined(server, rules)], ["Restart Crush. It asks before a tool that you have not allowed."]
    )


TARGET = Target("crush", _folder, _plan)
