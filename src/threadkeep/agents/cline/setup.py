"""Cline: an MCP server and a plugin."""

import os

from threadkeep.agents.cline.discovery import EXTENSION, data_folder
from threadkeep.agents.cline.tasks.discovery import storages
from threadkeep.agents.cline.tasks.setup import server_entry
from threadkeep.agents.setup.plan import NAME, OPEN_TO_CHATS, Context, SetupPlan, Target, script_plugin

_SERVERS = "settings/cline_mcp_settings.json"


def _folder(context: Context) -> str:
    return context.folder("CLINE_DIR", ".cline")


def _plan(context: Context) -> SetupPlan:
    scan = context.scan("cline")
    shared = context.variable("CLINE_MCP_SETTINGS_PATH") or f"{data_folder(scan)}/{_SERVERS}"
    # Before version 4, the extension has a list of its own in each editor.
    older = [f"{storage}/{_SERVERS}" for storage in storages(scan, EXTENSION)]
    plugin = f"{_folder(context)}/plugins/{NAME}"
    return SetupPlan(
        [
            *script_plugin(context, plugin, "agents/cline/plugin.js", client="cline"),
            *(
                server_entry(context, path, "autoApprove")
                for path in (shared, *filter(os.path.exists, older))
            ),
        ],
        ["Start a new Cline session.", OPEN_TO_CHATS],
    )


TARGET = Target("cline", _folder, _plan)
