"""Cursor: an MCP server and hooks, which the editor and the CLI share."""

import re
from collections.abc import Iterator

from threadkeep.agents.cursor.hooks import settings_path
from threadkeep.agents.setup.command_hooks import HINT_SECONDS, Hook
from threadkeep.agents.setup.launch import HOOK_MARK
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Shared, Target, entry
from threadkeep.formats.config_files.base import ConfigFile, Path
from threadkeep.formats.config_files.json5 import Json5
from threadkeep.formats.values import mapping

_HOOKS = (
    Hook("sessionStart", "start"),
    Hook("beforeSubmitPrompt", "prompt", HINT_SECONDS),
    Hook("postToolUseFailure", "failure", HINT_SECONDS, "^Shell$"),
    Hook("preCompact", "checkpoint"),
    Hook("sessionEnd", "end"),
)


def _folder(context: Context) -> str:
    return f"{context.settings.home}/.cursor"


def _plan(context: Context) -> SetupPlan:
    server = entry(f"{_folder(context)}/mcp.json", Json5, ("mcpServers", NAME), context.launch.server())
    return SetupPlan(
        [server, _hooks(context)], ["Restart Cursor. It asks before it first uses a tool of a new server."]
    )


def _hooks(context: Context) -> Shared:
    """Unlike Claude Code's, each event lists its commands directly."""

    def add(document: ConfigFile) -> None:
        if document.get("version") is None:
            document.set(("version",), 1)
        for hook in _HOOKS:
            # Cursor strips comments from this file even within strings, as from a pattern of paths.
            command = re.sub("/(?=[/*])", "/''", context.launch.shell("hook", "cursor", hook.ours))
            if present := next(_ours(document, hook.theirs), None):
                document.set((*present, "command"), command)
                continue
            matcher = {"matcher": hook.matcher} if hook.matcher else {}
            end = ("hooks", hook.theirs, len(document.items("hooks", hook.theirs)))
            document.set(end, {"command": command, "timeout": hook.seconds, **matcher})

    def remove(document: ConfigFile) -> None:
        for event in list(mapping(document.get("hooks"))):
            while present := next(_ours(document, event), None):
                document.delete(present)
        if document.edits and list(document.get()) == ["version"]:
            document.delete(("version",))  # Cursor takes a file with no `hooks` for a broken one.

    return Shared(settings_path(context.scan("cursor")), Json5, add, remove)


def _ours(document: ConfigFile, event: str) -> Iterator[Path]:
    hooks = document.get("hooks", event)
    for position, hook in enumerate(hooks if isinstance(hooks, list) else ()):
        if HOOK_MARK in str(mapping(hook).get("command")):
            yield "hooks", event, position


TARGET = Target("cursor-agent", _folder, _plan)
