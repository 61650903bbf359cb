"""Goose: an MCP server, which it calls an extension, and a plugin with one hook.

Goose shows its model nothing that a hook prints, so there is none for the start text, the brief or hints.
"""

from threadkeep.agents.setup.plan import NAME, OPEN_TO_CHATS, Context, SetupPlan, Target, entry, json_file
from threadkeep.formats.config_files.yaml import Yaml

_ABOUT = "Search and save the history of your AI agents"


def _folder(context: Context) -> str:
    root = context.variable("GOOSE_PATH_ROOT")
    return f"{root}/config" if root else f"{context.folder('XDG_CONFIG_HOME', '.config')}/goose"


def _plan(context: Context) -> SetupPlan:
    launch = context.launch.server()
    server = {"enabled": True, "type": "stdio", "name": NAME, "description": _ABOUT}
    server |= {"cmd": launch["command"], "args": launch["args"], "envs": launch["env"]}
    plugin = f"{context.variable('GOOSE_PATH_ROOT') or context.settings.home}/.agents/plugins/{NAME}"
    hook = {"type": "command", "command": context.launch.shell("hook", "goose", "end")}
    return SetupPlan(
        [
            json_file(f"{plugin}/hooks/hooks.json", {"hooks": {"SessionEnd": [{"hooks": [hook]}]}}),
            json_file(f"{plugin}/plugin.json", {"name": NAME, "version": "1.0.0", "description": _ABOUT}),
            entry(f"{_folder(context)}/config.yaml", Yaml, ("extensions", NAME), server),
        ],
        ["Restart Goose. A session that you resume keeps the extensions that it had.", OPEN_TO_CHATS],
    )


TARGET = Target("goose", _folder, _plan)
