"""The record that the app keeps of a task, and writes whole at every turn."""

from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Folder, Item, Links, Parent, Title
from threadkeep.formats.unfolding import Unfolding
from threadkeep.formats.values import string, timestamp


class _AllBut:
    """Every name except these."""

    def __init__(self, *names: str) -> None:
        self._names = names

    def __contains__(self, name: object) -> bool:
        return name not in self._names


# What describes the task, and what the app needs to list it. Other fields have connectors' addresses,
# telemetry's headers and the user's grants, and each release adds more.
UNFOLDING = Unfolding(withheld=_AllBut(
    "sessionId", "cliSessionId", "processName", "vmProcessName", "cwd", "userSelectedFolders", "hostLoopMode",
    "createdAt", "lastActivityAt", "model", "title", "isArchived", "sessionType", "parentSessionId",
    "spaceId",
))  # fmt: skip
_SHOWN = 4  # The title that the app shows outranks any in the transcript.


def folders_of(task: dict[str, Json]) -> list[str]:
    """Those that the user gave the task."""
    listed = task.get("userSelectedFolders")
    return list(filter(None, map(string, listed))) if isinstance(listed, list) else []


def read_task(task: dict[str, Json]) -> Iterator[Item]:
    yield Title(task.get("title"), _SHOWN)
    if created := timestamp(task.get("createdAt")):
        yield Began(created, is_creation=True, lists=False)
    yield from map(Folder, reversed(folders_of(task)))  # So that it ends up in the first.
    if name := string(task.get("sessionId")):
        yield Links(aliases=[f"task:{name}"])
    if parent := string(task.get("parentSessionId")):
        yield Parent(f"task:{parent}", "subagent")
