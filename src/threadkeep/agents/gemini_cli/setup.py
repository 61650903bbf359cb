"""Gemini CLI: an MCP server and command hooks, in one file. It has no event for sub-agents."""

from threadkeep.agents.setup.command_hooks import TIMEOUT_SECONDS, command_hooks
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Shared, Target, entry
from threadkeep.formats.config_files.base import ConfigFile
from threadkeep.formats.config_files.json5 import Json5

_EVENTS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "PreCompress": "checkpoint",
    "SessionEnd": "checkpoint",
}


def _folder(context: Context) -> str:
    return f"{context.variable('GEMINI_CLI_HOME') or context.settings.home}/.gemini"


def _plan(context: Context) -> SetupPlan:
    path = f"{_folder(context)}/settings.json"
    server = entry(path, Json5, ("mcpServers", NAME), context.launch.server())
    hooks = command_hooks(context, path, "gemini-cli", _EVENTS, TIMEOUT_SECONDS * 1000)

    def add(document: ConfigFile) -> None:
        server.add(document)
        hooks.add(document)

    def remove(document: ConfigFile) -> None:
        hooks.remove(document)
        server.remove(document)

    return SetupPlan(
        [Shared(path, Json5, add, remove)],
        ["Restart Gemini CLI. It starts the server only in trusted folders, and asks before each tool."],
    )


TARGET = Target("gemini", _folder, _plan)
