"""Antigravity: an MCP server and a group of hooks, in the folder that its editor, app and `agy` share."""

from threadkeep.agents.setup.command_hooks import HINT_SECONDS
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry
from threadkeep.base.model import Json
from threadkeep.formats.config_files.json5 import Json5


def _folder(context: Context) -> str:
    return f"{context.settings.home}/.gemini/config"


def _plan(context: Context) -> SetupPlan:
    def commands(*events: str) -> list[Json]:
        lines = (context.launch.shell("hook", "antigravity", event) for event in events)
        return [{"type": "command", "command": line, "timeout": HINT_SECONDS} for line in lines]

    hooks = {"PreInvocation": commands("start", "prompt", "failure"), "Stop": commands("end")}
    return SetupPlan(
        [
            entry(
                f"{_folder(context)}/mcp_config.json", Json5, ("mcpServers", NAME), context.launch.server()
            ),
            entry(f"{_folder(context)}/hooks.json", Json5, (NAME,), hooks),
        ],
        ["Restart Antigravity."],
    )


TARGET = Target("agy", _folder, _plan)
