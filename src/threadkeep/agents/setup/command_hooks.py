"""The `hooks` table that Claude Code, Codex and Gemini CLI share."""

import re
from collections.abc import Iterator, Sequence

from threadkeep.agents.setup.launch import HOOK_MARK
from threadkeep.agents.setup.plan import Context, Shared
from threadkeep.base.model import Json
from threadkeep.formats.config_files.base import ConfigFile, Path
from threadkeep.formats.config_files.json5 import Json5
from threadkeep.formats.values import mapping
from threadkeep.tuples import NamedTuple

HINT_SECONDS = 10  # A hint is not worth a long wait.


class Hook(NamedTuple):
    """Our event `ours`, run at the agent's event `theirs`, for the tools that `matcher` names."""

    theirs: str
    ours: str
    seconds: int = 30
    matcher: str | None = None


def command_hooks(
    context: Context,
    path: str,
    client: str,
    hooks: Sequence[Hook],
    per_second: int = 1,
    table: Path = ("hooks",),
) -> Shared:
    """Our hooks in the file's `table`.

    List new hooks last: an upgraded file then equals a fresh one, and `--remove` can restore it.
    """

    def add(document: ConfigFile) -> None:
        for hook in hooks:
            command = context.launch.shell("hook", client, hook.ours)
            # In place or last, because Codex ties its trust in every hook to that hook's position.
            if present := next(_ours(document, (*table, hook.theirs), hook.ours), None):
                document.set((*present, "command"), command)
                continue
            group: dict[str, Json] = {"matcher": hook.matcher} if hook.matcher else {}
            group["hooks"] = [{"type": "command", "command": command, "timeout": hook.seconds * per_second}]
            document.set((*table, hook.theirs, len(document.items(*table, hook.theirs))), group)

    def remove(document: ConfigFile) -> None:
        for event in list(mapping(document.get(*table))):
            while present := next(_ours(document, (*table, event)), None):
                is_alone = len(document.get(*present[:-1])) == 1
                document.delete(present[:-2] if is_alone else present)

    return Shared(path, Json5, add, remove)


def _ours(document: ConfigFile, event: Path, ours: str | None = None) -> Iterator[Path]:
    pattern = re.escape(HOOK_MARK) + (rf"\S+ {ours}\b" if ours else "")
    groups = document.get(*event)
    for position, group in enumerate(groups if isinstance(groups, list) else ()):
        hooks = mapping(group).get("hooks")
        for place, hook in enumerate(hooks if isinstance(hooks, list) else ()):
            if re.search(pattern, str(mapping(hook).get("command"))):
                yield *event, position, "hooks", place
