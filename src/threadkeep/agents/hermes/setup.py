"""Hermes: a memory provider that also serves the tools. A plain server could not tell chats apart."""

import json
from contextlib import suppress

from threadkeep.agents.setup.plan import (
    NAME,
    Context,
    SetupPlan,
    Shared,
    Target,
    copied,
    json_file,
    read,
    text_of,
)
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.model import Json
from threadkeep.formats.config_files.base import ConfigFile, Malformed
from threadkeep.formats.config_files.yaml import Yaml
from threadkeep.formats.values import mapping

_PROVIDER, _REQUIRED = ("memory", "provider"), ("compression", "checkpoint_required")
_RESTART = "Restart Hermes and its gateway. The tools are in its `memory` toolset."
_FAIL_CLOSED = (
    "Hermes will refuse to compact when a checkpoint fails. "
    "Releases without `compression.checkpoint_required`, such as 0.19.0, compact regardless."
)


def _folder(context: Context) -> str:
    return context.folder("HERMES_HOME", ".hermes")


def _plan(context: Context) -> SetupPlan:
    config, folder = f"{_folder(context)}/config.yaml", f"{_folder(context)}/plugins/{NAME}"
    replaced = _replaced(context, config, f"{folder}/launch.json")

    def add(document: ConfigFile) -> None:
        other = document.get(*_PROVIDER)
        question = f"Hermes takes one memory provider. Replace {other!r} with threadkeep?"
        if other and other != NAME and not context.may_displace(question):
            raise ThreadkeepError(
                f"Hermes takes one memory provider, and has {other!r}",
                "Add --replace-provider to displace it; its sessions are archived either way",
            )
        document.set(_PROVIDER, NAME)
        if context.fail_closed:
            document.set(_REQUIRED, True)
        elif context.fail_closed is False and document.get(*_REQUIRED):
            document.delete(_REQUIRED)

    def remove(document: ConfigFile) -> None:
        # Left on with no provider to meet it, the requirement would stop every compaction.
        for place, ours in ((_REQUIRED, True), (_PROVIDER, NAME)):
            if document.get(*place) == ours and (place == _PROVIDER or place[1] in replaced):
                before = replaced.get(place[1])
                document.delete(place) if before is None else document.set(place, before)

    launch = context.launch._asdict() | {"tools": context.tools(), "replaced": replaced}
    return SetupPlan(
        [
            json_file(f"{folder}/launch.json", launch),
            copied(folder, "agents/hermes/plugin/bridge.py"),
            copied(folder, "agents/hermes/plugin/provider.py", "__init__.py"),
            Shared(config, Yaml, add, remove),
        ],
        [_RESTART, _FAIL_CLOSED] if context.fail_closed else [_RESTART],
    )


def _replaced(context: Context, config: str, launch: str) -> dict[str, Json]:
    """The user's values that ours replace, kept with the plugin for `--remove`."""
    replaced: dict[str, Json] = {}
    with suppress(ValueError):
        replaced = mapping(mapping(json.loads(text_of(read(launch)))).get("replaced"))
    with suppress(Malformed):  # Editing it will say what is wrong.
        document = Yaml(text_of(read(config)))
        if (provider := document.get(*_PROVIDER)) != NAME:
            replaced[_PROVIDER[1]] = provider if isinstance(provider, str) else None
        if context.fail_closed and not (required := document.get(*_REQUIRED)):
            replaced[_REQUIRED[1]] = required
    return replaced


TARGET = Target("hermes", _folder, _plan, can_fail_closed=True)
