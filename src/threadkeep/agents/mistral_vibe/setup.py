"""Mistral Vibe: an MCP server, and hooks after a command and after a turn. It has none before a prompt."""

from collections.abc import Sequence
from contextlib import suppress

from threadkeep.agents.setup.command_hooks import HINT_SECONDS
from threadkeep.agents.setup.plan import (
    NAME,
    Context,
    SetupPlan,
    Shared,
    Target,
    combined,
    entry,
    read,
    text_of,
)
from threadkeep.base.model import Json
from threadkeep.formats.config_files.base import ConfigFile, Malformed, Path
from threadkeep.formats.config_files.toml import Toml
from threadkeep.formats.values import mapping

_HOOKS = {"failure": {"type": "post_tool", "match": "bash"}, "end": {"type": "post_agent"}}


def _folder(context: Context) -> str:
    return context.folder("VIBE_HOME", ".vibe")


def _plan(context: Context) -> SetupPlan:
    folder, server = _folder(context), context.launch.server()
    # A command that is a string would be split at its spaces.
    server = {"name": NAME, "transport": "stdio", **server, "command": [server["command"]]}
    failure, end = (
        _named(
            f"{folder}/hooks.toml",
            "hooks",
            {
                "name": f"{NAME}-{event}",
                **when,
                "command": context.launch.shell("hook", "mistral-vibe", event),
                "timeout": HINT_SECONDS,
            },
        )
        for event, when in _HOOKS.items()
    )
    config = f"{folder}/config.toml"
    return SetupPlan(
        [
            combined(_named(config, "mcp_servers", server), _permissions(context, config)),
            combined(failure, end),
        ],
        ["Restart Vibe. It asks before it uses a tool that you have not allowed."],
    )


def _named(path: str, array: str, table: dict[str, Json]) -> Shared:
    """Our table in an array of tables, which are told apart by their `name`."""

    def position(document: ConfigFile) -> int:
        names = [mapping(other).get("name") for other in document.items(array)]
        return names.index(table["name"]) if table["name"] in names else len(names)

    def add(document: ConfigFile) -> None:
        entry(path, Toml, (array, position(document)), table).add(document)

    return Shared(path, Toml, add, lambda document: document.delete((array, position(document))))


def _permissions(context: Context, path: str) -> Shared:
    ours = [("tools", f"{NAME}_{tool}", "permission") for tool in context.read_only_tools()]
    wanted = ours if context.allows_tools else []
    if context.allows_tools is None:
        with suppress(Malformed):  # Editing it will say what is wrong.
            present = Toml(text_of(read(path)))
            wanted = [place for place in ours if present.get(*place) == "always"]

    def allow_only(document: ConfigFile, allowed: Sequence[Path]) -> None:
        for place in ours:
            if place in allowed:
                document.set(place, "always")
            elif document.get(*place) == "always":
                document.delete(place)

    return Shared(path, Toml, lambda file: allow_only(file, wanted), lambda file: allow_only(file, []))


TARGET = Target("vibe", _folder, _plan)
