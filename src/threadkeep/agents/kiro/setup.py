"""Kiro: an MCP server, and a file of hooks, which the editor and CLI 3 run in every workspace."""

from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry, json_file
from threadkeep.formats.config_files.json5 import Json5

# No failure hint: what a hook prints after a tool does not reach the model.
_TRIGGERS = {"start": "SessionStart", "prompt": "UserPromptSubmit", "end": "Stop"}
_SECONDS = 30


def _folder(context: Context) -> str:
    return context.folder("KIRO_HOME", ".kiro")


def _plan(context: Context) -> SetupPlan:
    folder = _folder(context)
    hooks = [
        {
            "name": f"{NAME}-{event}",
            "trigger": trigger,
            "action": {"type": "command", "command": context.launch.shell("hook", "kiro", event)},
            "timeout": _SECONDS,
        }
        for event, trigger in _TRIGGERS.items()
    ]
    return SetupPlan(
        [
            entry(f"{folder}/settings/mcp.json", Json5, ("mcpServers", NAME), context.launch.server()),
            json_file(f"{folder}/hooks/{NAME}.json", {"version": "v1", "hooks": hooks}),
        ],
        ["Restart Kiro. A custom agent gets the server only if it sets `includeMcpJson`."],
    )


TARGET = Target("kiro-cli", _folder, _plan)
