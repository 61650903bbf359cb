"""pi: an MCP server and one extension."""

from threadkeep.agents.pi.kin import is_forks_folder
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry, script_plugin
from threadkeep.formats.config_files.json5 import Json5


def _folder(context: Context) -> str:
    folder = context.folder("PI_CODING_AGENT_DIR", ".pi/agent")
    return f"{context.settings.home}/.pi/agent" if is_forks_folder(folder) else folder


def _plan(context: Context) -> SetupPlan:
    folder = _folder(context)
    # Without this, the model sees a tool only after it has searched for it.
    server = context.launch.server() | {"exposure": "direct"}
    return SetupPlan(
        [
            *script_plugin(context, f"{folder}/extensions/{NAME}", "agents/pi/plugin.js", client="pi"),
            entry(f"{folder}/mcp.json", Json5, ("mcpServers", NAME), server),
        ],
        ["Restart pi, or run /reload. A release without MCP gets the checkpoints and briefs, but no tools."],
    )


TARGET = Target("pi", _folder, _plan)
