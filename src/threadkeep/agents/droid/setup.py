"""Droid: an MCP server and command hooks. It runs no hook when a command fails."""

import os
from contextlib import suppress

from threadkeep.agents.droid.discovery import moved_folder
from threadkeep.agents.setup.command_hooks import HINT_SECONDS, Hook, command_hooks
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry, read, text_of
from threadkeep.formats.config_files.base import Malformed
from threadkeep.formats.config_files.json5 import Json5

_CLIENT = "droid"
_HOOKS = (
    Hook("SessionStart", "start"),
    Hook("PreCompact", "checkpoint"),
    Hook("UserPromptSubmit", "prompt", HINT_SECONDS),
    Hook("SessionEnd", "end"),
)


def _folder(context: Context) -> str:
    return moved_folder(context.scan(_CLIENT)) or f"{context.settings.home}/.factory"


def _plan(context: Context) -> SetupPlan:
    """An event in the file of hooks hides the same event in the settings, so ours go where the user's are."""
    folder = _folder(context)
    candidates = (f"{folder}/hooks.json", f"{folder}/hooks/hooks.json")
    hooks_file, listed = next(filter(os.path.exists, candidates), candidates[0]), ()
    with suppress(Malformed):  # Editing it will say what is wrong.
        listed = Json5(text_of(read(hooks_file))).get()
    in_file = [hook for hook in _HOOKS if hook.theirs in listed]
    in_settings = [hook for hook in _HOOKS if hook not in in_file]
    return SetupPlan(
        [
            entry(
                f"{folder}/mcp.json",
                Json5,
                ("mcpServers", NAME),
                {"type": "stdio", **context.launch.server()},
            ),
            command_hooks(context, f"{folder}/settings.json", _CLIENT, in_settings),
            command_hooks(context, hooks_file, _CLIENT, in_file, table=()),
        ],
        ["Restart Droid."],
    )


TARGET = Target("droid", _folder, _plan)
