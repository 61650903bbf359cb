"""Zed: an MCP server, which it calls a context server, and the skill. It has no hooks."""

import os

from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry
from threadkeep.agents.setup.skill import skill_files
from threadkeep.formats.config_files.json5 import Json5


def _folder(context: Context) -> str:
    """On macOS, Zed pays no heed to the variable."""
    chosen, default = (
        f"{context.folder('XDG_CONFIG_HOME', '.config')}/zed",
        f"{context.settings.home}/.config/zed",
    )
    return default if os.path.isdir(default) and not os.path.isdir(chosen) else chosen


def _plan(context: Context) -> SetupPlan:
    server = entry(
        f"{_folder(context)}/settings.json", Json5, ("context_servers", NAME), context.launch.server()
    )
    return SetupPlan(
        [server, *skill_files(context, f"{context.settings.home}/.agents")],
        ["Zed starts the server by itself. Its Write profile has the tools, and asks before it uses one."],
    )


# A program named `zed` is as often the event daemon of ZFS.
TARGET = Target("zeditor", _folder, _plan, takes_skill=False)
