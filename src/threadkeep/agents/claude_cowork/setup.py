"""Cowork: an MCP server in the desktop app's settings. The app keeps hooks and skills with the account."""

import os

from threadkeep.agents.claude_cowork.discovery import VARIABLE, installed_folder
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry
from threadkeep.formats.config_files.json5 import Json5


def _folder(context: Context) -> str:
    on_macos = f"{context.settings.home}/Library/Application Support"
    usual = on_macos if os.path.isdir(on_macos) else context.folder("XDG_CONFIG_HOME", ".config")
    return context.variable(VARIABLE) or installed_folder(context.scan("claude-cowork")) or f"{usual}/Claude"


def _plan(context: Context) -> SetupPlan:
    path = f"{_folder(context)}/claude_desktop_config.json"
    return SetupPlan(
        [entry(path, Json5, ("mcpServers", NAME), context.launch.server())],
        ["Quit Claude's desktop app and start it again. Its ordinary chats get the tools too."],
    )


TARGET = Target("claude-desktop", _folder, _plan, takes_skill=False)
