"""Finding the task folders in an extension's storage."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial

from threadkeep.agents.editors import editor_folders
from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Log, Owner
from threadkeep.formats.unfolding import Unfolding, fields_of
from threadkeep.formats.values import mapping, parse, read_bytes, read_settings, string

# The kinds of record: what the model was sent, what the editor's panel showed, and a task's description.
TASK, PANEL, ITEM = "document", "panel", "item"
TASK_FILES = "tasks/[^/]+/[^/]+"
CONVERSATION = "api_conversation_history.json"

_PANEL, _ITEM = "ui_messages.json", "history_item.json"
_FILE_LIMIT = 256 << 20
_WORKSPACE = rb'\\n# Current Work(?:ing|space) Directory \(((?!Primary: )(?:[^"\\]|\\[^n])+?)\) Files\\n'


def storages(scan: Scan, extension: str) -> list[str]:
    """Where each editor would keep an extension's files."""
    return [f"{editor}/globalStorage/{extension}" for editor in editor_folders(scan.home, scan.env)]


def find_tasks(scan: Scan, storage: str, session_of: Callable[[str], str] = str) -> list[str]:
    """Report the tasks in a storage folder, and give their names. `session_of` makes an id of one."""
    identify = partial(_identify, session_of)
    conversation = Log(TASK, identify, unfolding=Unfolding())
    panel, item = (Log(kind, identify, False, Unfolding()) for kind in (PANEL, ITEM))
    names = []
    for task in scan.subfolders(f"{storage}/tasks"):
        # With the panel's file as a companion this one is read first, and names the model for its usage.
        if scan.file(f"{task.path}/{CONVERSATION}", conversation, [f"{task.path}/{_PANEL}"]):
            names.append(task.name)
            scan.file(f"{task.path}/{_PANEL}", panel)
            scan.file(f"{task.path}/{_ITEM}", item)
    return names


def place_in_editor(path: str, scan: Scan, extension: str) -> str | None:
    """A task's file in the editor that it came from: where that is installed, or else where it was."""
    pattern = rf".*?((?:/[^/]+)?(/[^/]+/User|/[^/]+/data/User))(/globalStorage/{extension}/{TASK_FILES})"
    if not (found := re.fullmatch(pattern, path, re.DOTALL)):
        return None
    folders = [folder for folder in editor_folders(scan.home, scan.env) if folder.endswith(found[2])]
    folders.sort(key=lambda folder: (not os.path.isdir(folder), not folder.endswith(found[1])))
    return folders[0] + found[3] if folders else None


def _identify(session_of: Callable[[str], str], path: str, records: Iterator[Json]) -> Owner:
    if path.endswith(CONVERSATION) and fields_of(next(records, None)) != {}:
        raise Unreadable("is not a list of messages", UNKNOWN_FORMAT)
    folder = os.path.dirname(path)
    name = os.path.basename(folder)
    item = read_settings(f"{folder}/{_ITEM}") or _listed_item(folder)
    cwd = string(item.get("workspace") or item.get("cwdOnTaskInitialization")) or _stated_workspace(folder)
    parent = string(item.get("parentTaskId"))
    observed = {"relation": "subagent", "parents": [session_of(parent)]} if parent else {}
    return Owner(session_of(name), cwd, observed)


def _listed_item(folder: str) -> dict[str, Json]:
    """Cline describes all its tasks in one list."""
    tasks, name = os.path.split(folder)
    path = f"{os.path.dirname(tasks)}/state/taskHistory.json"
    with suppress(OSError, Unreadable, ValueError, TypeError):
        return _items(path, os.stat(path).st_mtime_ns).get(name, {})
    return {}


@lru_cache(maxsize=1)
def _items(path: str, modified: int) -> dict[str, dict[str, Json]]:
    return {str(item.get("id")): item for item in map(mapping, parse(read_bytes(path, _FILE_LIMIT)))}


def _stated_workspace(folder: str) -> str | None:
    """The folder that the first prompt's context names. Older releases have no other in a file of theirs."""
    with suppress(OSError, Unreadable, ValueError):
        if found := re.search(_WORKSPACE, read_bytes(f"{folder}/{CONVERSATION}", _FILE_LIMIT)):
            return string(parse(b'"%s"' % found[1]))
    return None
