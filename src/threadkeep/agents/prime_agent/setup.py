"""Prime Agent: an MCP server, and the extension of pi, on which it is built."""

from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry, script_plugin
from threadkeep.formats.config_files.json5 import Json5


def _folder(context: Context) -> str:
    return context.folder("PRIME_AGENT_CODING_AGENT_DIR", ".prime/agent")


def _plan(context: Context) -> SetupPlan:
    folder, server = _folder(context), {"type": "stdio", **context.launch.server()}
    return SetupPlan(
        [
            *script_plugin(
                context, f"{folder}/extensions/{NAME}", "agents/pi/plugin.js", client="prime-agent"
            ),
            entry(f"{folder}/settings.json", Json5, ("mcpServers", NAME), server),
        ],
        ["Restart Prime Agent."],
    )


TARGET = Target("prime-agent", _folder, _plan)
