"""Finding the database of each project that Crush has worked in."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from threadkeep.base.errors import REREAD, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.scan import ACCESS_REMEDY, Scan
from threadkeep.formats.sources import Collection, Contents, Rows
from threadkeep.formats.values import mapping, parse_document, read_bytes, string
from threadkeep.fs.paths import native

_DATA, _DATABASE = ".crush", "crush.db"
_LIST_LIMIT = 16 << 20


def find(scan: Scan) -> None:
    data_home = scan.variable("XDG_DATA_HOME")
    moved = (scan.variable("CRUSH_GLOBAL_DATA"), data_home and f"{data_home}/crush")
    folders = scan.folders(".local/share/crush", *moved, f"{scan.home}/AppData/Local/crush")
    users: dict[str, list[str]] = {}  # A data folder -> the projects that use it.
    listed = [one for folder in folders for one in _listed(scan, f"{folder}/projects.json")]
    for project, data in listed:
        users.setdefault(data, []).append(project)
    for project, data in listed:
        if scan.home in scan.roots or not os.path.isdir(data):
            users.setdefault(_within(scan.home, data) or data, [project])
    # Older releases keep no list. An extra root may be a project, or name a data folder itself.
    for project in (scan.home, *(_projects_in_sight(scan) if folders else ())):
        users.setdefault(f"{project}/{_DATA}", [project])
    for folder in folders:
        users.setdefault(folder, [os.path.dirname(folder)] if folder.endswith(f"/{_DATA}") else [])
    for data, projects in users.items():
        scan.database(f"{data}/{_DATABASE}", Collection(partial(_extract, projects), holds_transcripts=True))


def _listed(scan: Scan, path: str) -> Iterator[tuple[str, str]]:
    """Each project in Crush's list, with its data folder. A project that was deleted stays listed."""
    try:
        projects = mapping(parse_document(read_bytes(path, _LIST_LIMIT))).get("projects")
    except FileNotFoundError:
        return
    except OSError as error:
        scan.gap(path, f"cannot be read ({error.strerror})", ACCESS_REMEDY)
        return
    except Unreadable as error:
        scan.gap(path, error.cause, REREAD)
        return
    for entry in map(mapping, projects if isinstance(projects, list) else ()):
        project, data = string(entry.get("path")) or "", string(entry.get("data_dir")) or _DATA
        if os.path.isabs(folder := os.path.join(native(project), native(data))) and "\0" not in folder:
            yield project, os.path.normpath(folder)


def _within(home: str, data: str) -> str | None:
    """Where a data folder is in a home that was copied from another place, if it is there."""
    names = data.split("/")
    candidates = (os.path.join(home, *names[start:]) for start in range(2, len(names) - 1))
    return next((folder for folder in candidates if os.path.lexists(f"{folder}/{_DATABASE}")), None)


def _projects_in_sight(scan: Scan) -> list[str]:
    projects = list(scan.projects())
    with suppress(OSError):
        projects.append(os.getcwd())
    return list(filter(os.path.isabs, projects))


def _extract(projects: Sequence[str], path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    from threadkeep.agents.crush.records import database_records

    return database_records(path, projects, cursor)
