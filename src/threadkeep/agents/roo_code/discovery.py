"""Finding Roo Code's files."""

import os
import re
from contextlib import suppress

from threadkeep.agents.cline.tasks.discovery import TASK_FILES, find_tasks, place_in_editor, storages
from threadkeep.base.errors import Unreadable
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.values import parse, read_bytes, read_settings
from threadkeep.fs.paths import native

EXTENSION = "rooveterinaryinc.roo-cline"
COMMAND_LINE = ".vscode-mock/global-storage"

# An editor's settings have comments, and a parser for those is too slow to load before each search.
_CHOSEN = rb'(?m)^(?![ \t]*//).*?"roo-cline\.customStoragePath"\s*:\s*("(?:[^"\\\n]|\\.)+")'
_SETTINGS_LIMIT = 16 << 20


def folders(scan: Scan) -> list[str]:
    """Each editor's storage that exists, after the one chosen in its place, and the command line's."""
    found = [storage for storage in storages(scan, EXTENSION) if os.path.isdir(storage)]
    chosen = filter(None, map(_chosen, found))
    return scan.among(*chosen, *found, f"{scan.home}/{COMMAND_LINE}")


def find(scan: Scan) -> None:
    for folder in folders(scan):
        find_tasks(scan, folder)


def place(path: str, scan: Scan) -> str | None:
    if f"/{COMMAND_LINE}/" in path:
        return scan.moved(path, TASK_FILES, COMMAND_LINE, None)
    if not (moved := place_in_editor(path, scan, EXTENSION)):
        return None
    chosen = _chosen(moved.rpartition("/tasks/")[0])
    return scan.moved(moved, TASK_FILES, "", chosen) if chosen else moved


def files_of(session: str, found: list[Source]) -> list[Source]:
    """The files of a task, and of its sub-tasks at any depth."""
    names, files = [session], []
    for name in names:
        files += (own := [source for source in found if f"/tasks/{name}/" in source.path])
        for source in own:
            if source.path.endswith("/history_item.json"):
                names += [
                    child for child in read_settings(source.path).get("childIds") or () if child not in names
                ]
    return files


def _chosen(storage: str) -> str | None:
    """The folder that an editor's settings name in place of its storage."""
    with suppress(OSError, Unreadable, ValueError):
        path = os.path.realpath(f"{storage.rpartition('/globalStorage/')[0]}/settings.json")
        settings = read_bytes(path, _SETTINGS_LIMIT)
        if b"customStoragePath" in settings and (found := re.search(_CHOSEN, settings)):
            return folder if os.path.isabs(folder := native(parse(found[1]))) else None
    return None
