"""OpenClaw: a plugin that serves the tools itself. A server in its settings could not tell chats apart."""

from threadkeep.agents.openclaw.config import active_state, config_path
from threadkeep.agents.setup.plan import (
    NAME,
    Context,
    SetupPlan,
    Shared,
    Target,
    copied,
    json_file,
    script_plugin,
)
from threadkeep.base.errors import ThreadkeepError
from threadkeep.formats.config_files.base import ConfigFile
from threadkeep.formats.config_files.json5 import Json5

_ENTRY, _ALLOWED = ("plugins", "entries", NAME), ("plugins", "allow")


def _folder(context: Context) -> str:
    return active_state(context.settings.env, context.settings.home)


def _plan(context: Context) -> SetupPlan:
    state, tools = _folder(context), context.tools()
    folder = f"{state}/extensions/{NAME}"
    config = config_path(state, context.settings.env, context.settings.home) or f"{state}/openclaw.json"
    manifest = {
        "id": NAME,
        "name": NAME,
        "description": "Durable, searchable memory, confined to each conversation.",
        "contracts": {
            "tools": [f"{NAME}_{tool['name']}" for tool in tools],
            "agentToolResultMiddleware": ["openclaw"],
        },
        "activation": {"onStartup": True},
        "configSchema": {"type": "object", "additionalProperties": False},
    }
    package = {"name": NAME, "private": True, "type": "module", "openclaw": {"extensions": ["./index.js"]}}
    return SetupPlan(
        [
            copied(folder, "agents/setup/server.mjs"),
            copied(folder, "agents/openclaw/openclaw_callers.mjs"),
            *script_plugin(context, folder, "agents/openclaw/plugin.js", client="openclaw", tools=tools),
            json_file(f"{folder}/package.json", package),
            json_file(f"{folder}/openclaw.plugin.json", manifest),
            Shared(config, Json5, _add, _remove),
        ],
        [
            f"Restart the gateway, with `plugins.enabled` on. If `tools.profile` or `tools.allow` limits "
            f'its tools, add "{NAME}" to `tools.alsoAllow` or to that list.',
            'If several people write to it, set `session.dmScope` to "per-channel-peer": '
            "otherwise OpenClaw gives them all one session.",
        ],
    )


def _add(document: ConfigFile) -> None:
    if document.get("plugins", "$include"):
        raise ThreadkeepError(
            "OpenClaw's `plugins` settings are in an included file",
            "Move them into the main file while you run this",
        )
    document.set((*_ENTRY, "enabled"), True)
    # Without it, OpenClaw withholds the hook through which a brief reaches the model.
    document.set((*_ENTRY, "hooks", "allowConversationAccess"), True)
    if (allowed := document.items(*_ALLOWED)) and NAME not in allowed:
        document.set((*_ALLOWED, len(allowed)), NAME)


def _remove(document: ConfigFile) -> None:
    # An empty list would allow every plugin.
    if NAME in (allowed := document.items(*_ALLOWED)) and len(allowed) > 1:
        document.delete((*_ALLOWED, allowed.index(NAME)))
    document.delete(_ENTRY)


TARGET = Target("openclaw", _folder, _plan)
