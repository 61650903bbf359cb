"""The `hooks` table that Claude Code, Codex and Gemini CLI share."""

from collections.abc import Iterator

from threadkeep.agents.setup.launch import HOOK_MARK
from threadkeep.agents.setup.plan import Context, Shared
from threadkeep.formats.config_files.base import ConfigFile, Path
from threadkeep.formats.config_files.json5 import Json5
from threadkeep.formats.values import mapping

TIMEOUT_SECONDS = 30


def command_hooks(context: Context, path: str, client: str, events: dict[str, str], timeout: int) -> Shared:
    """`events` maps the agent's names to ours."""

    def add(document: ConfigFile) -> None:
        for theirs, ours in events.items():
            command = context.launch.shell("hook", client, ours)
            # In place or last, because Codex ties its trust in every hook to that hook's position.
            if present := next(_ours(document, theirs), None):
                document.set((*present, "command"), command)
            else:
                group = {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}
                document.set(("hooks", theirs, len(document.items("hooks", theirs))), group)

    def remove(document: ConfigFile) -> None:
        for event in list(mapping(document.get("hooks"))):
            while present := next(_ours(document, event), None):
                is_alone = len(document.get(*present[:-1])) == 1
                document.delete(present[:-2] if is_alone else present)

    return Shared(path, Json5, add, remove)


def _ours(document: ConfigFile, event: str) -> Iterator[Path]:
    groups = document.get("hooks", event)
    for position, group in enumerate(groups if isinstance(groups, list) else ()):
        hooks = mapping(group).get("hooks")
        for place, hook in enumerate(hooks if isinstance(hooks, list) else ()):
            if HOOK_MARK in str(mapping(hook).get("command")):
                yield "hooks", event, position, "hooks", place
