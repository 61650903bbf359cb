"""VS Code: an MCP server in each build that is installed, and one file of hooks for all of them."""

import os

from threadkeep.agents.copilot_vscode.discovery import user_folders
from threadkeep.agents.copilot_vscode.hooks import own_file
from threadkeep.agents.setup.command_hooks import HINT_SECONDS
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry, json_file
from threadkeep.formats.config_files.json5 import Json5

_CLIENT = "copilot-vscode"
_HOOKS = {"SessionStart": "start", "UserPromptSubmit": "prompt", "PostToolUse": "failure", "Stop": "end"}


def _folders(context: Context) -> list[str]:
    """Those that exist, or else the one that the editor will make."""
    scan = context.scan(_CLIENT)
    library = f"{scan.home}/Library/Application Support"
    usual = library if os.path.isdir(library) else context.folder("XDG_CONFIG_HOME", ".config")
    return scan.among(*user_folders(scan)) or [f"{usual}/Code/User"]


def _plan(context: Context) -> SetupPlan:
    server = {"type": "stdio", **context.launch.server()}
    servers = (entry(f"{folder}/mcp.json", Json5, ("servers", NAME), server) for folder in _folders(context))
    hooks = {
        theirs: [
            {
                "type": "command",
                "command": context.launch.shell("hook", _CLIENT, ours),
                "timeout": HINT_SECONDS,
            }
        ]
        for theirs, ours in _HOOKS.items()
    }
    return SetupPlan(
        [*servers, json_file(own_file(context.scan(_CLIENT)), {"version": 1, "hooks": hooks})],
        ["Reload VS Code, and trust the threadkeep server when it asks."],
    )


TARGET = Target("code", lambda context: _folders(context)[0], _plan, takes_skill=False)
