"""Finding Aider's histories, of which it keeps no list.

The home is not searched: that is slow, and on macOS it makes the system ask for access to private folders.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Contents, Rows

VARIABLE = "AIDER_CHAT_HISTORY_FILE"

_NAME = ".aider.chat.history.md"
_USUAL_FOLDERS = ("code", "dev", "git", "projects", "repos", "src", "work", "workspace")
_USUAL_DEPTH, _NAMED_DEPTH = 2, 3


def find(scan: Scan) -> None:
    chosen = scan.env.get(VARIABLE, "").strip()
    is_central = chosen.startswith(("/", "~"))
    names = (_NAME, chosen) if chosen and not is_central else (_NAME,)
    paths: dict[str, str | None] = {scan.variable(VARIABLE) or "": None} if is_central else {}
    for project in dict.fromkeys(_projects(scan)):
        paths |= {os.path.normpath(f"{project}/{name}"): project for name in names}
    for path, cwd in paths.items():
        if os.path.lexists(path):  # A folder that cannot be entered is not known to have any.
            scan.file(path, Collection(partial(_extract, cwd), holds_transcripts=True))


def _projects(scan: Scan) -> Iterator[str]:
    if named := scan.among():
        yield from _below(scan, named[0], _NAMED_DEPTH)
        return
    if scan.home:
        yield scan.home
        for folder in _subfolders(scan, scan.home):
            if os.path.basename(folder).lower() in _USUAL_FOLDERS:
                yield from _below(scan, folder, _USUAL_DEPTH)
            elif scan.home in scan.roots:
                yield folder
    if scan.home not in scan.roots:
        known = list(scan.projects())
        with suppress(OSError):
            known.append(os.getcwd())
        for folder in filter(os.path.isabs, known):
            yield from (folder, _repository_of(folder))


def _below(scan: Scan, folder: str, depth: int) -> Iterator[str]:
    """A folder and those within it. In a repository, Aider writes only at the top."""
    yield folder
    if depth and not os.path.lexists(f"{folder}/.git"):
        for inner in _subfolders(scan, folder):
            yield from _below(scan, inner, depth - 1)


def _subfolders(scan: Scan, folder: str) -> list[str]:
    """These are the user's own folders, so a link or a locked one among them is no gap."""
    entries = scan.entries(folder) if os.access(folder, os.R_OK | os.X_OK) else ()
    shown = (entry for entry in entries if entry.name[0] != "." and entry.name != "node_modules")
    return [entry.path for entry in shown if entry.is_dir(follow_symlinks=False)]


def _repository_of(folder: str) -> str:
    """The top of the repository that a folder is in, or else the folder."""
    top = folder
    while not os.path.lexists(f"{top}/.git"):
        if top == (top := os.path.dirname(top)):
            return folder
    return top


def _extract(cwd: str | None, path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    from threadkeep.agents.aider.launches import extract  # A search that finds nothing new does without.

    return extract(cwd, path, cursor)
