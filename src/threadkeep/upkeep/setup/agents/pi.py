"""pi and Prime Agent, which is built on it: an MCP server and one extension."""

from threadkeep.upkeep.setup.formats.json5 import Json5
from threadkeep.upkeep.setup.plan import NAME, Context, Plan, Target, entry, script_plugin


def _pi_folder(context: Context) -> str:
    return context.folder("PI_CODING_AGENT_DIR", ".pi/agent")


def _prime_folder(context: Context) -> str:
    return context.folder("PRIME_AGENT_CODING_AGENT_DIR", ".prime/agent")


def _pi_plan(context: Context) -> Plan:
    folder = _pi_folder(context)
    # Without this, the model sees a tool only after it has searched for it.
    server = context.launch.server() | {"exposure": "direct"}
    return Plan(
        [
            *script_plugin(context, f"{folder}/extensions/{NAME}", "pi.js", client="pi"),
            entry(f"{folder}/mcp.json", Json5, ("mcpServers", NAME), server),
        ],
        ["Restart pi, or run /reload. A release without MCP gets the checkpoints and briefs, but no tools."],
    )


def _prime_plan(context: Context) -> Plan:
    folder, server = _prime_folder(context), {"type": "stdio", **context.launch.server()}
    return Plan(
        [
            *script_plugin(context, f"{folder}/extensions/{NAME}", "pi.js", client="prime-agent"),
            entry(f"{folder}/settings.json", Json5, ("mcpServers", NAME), server),
        ],
        ["Restart Prime Agent."],
    )


PI = Target("pi", _pi_folder, _pi_plan)
PRIME_AGENT = Target("prime-agent", _prime_folder, _prime_plan)
