"""Finding Kilo Code's databases and task folders, of which a task that it imported is in both."""

import os
from collections.abc import Iterator, Set
from functools import partial

from threadkeep.agents.cline.tasks.discovery import TASK_FILES, find_tasks, place_in_editor, storages
from threadkeep.agents.opencode.discovery import extract_database, find_store
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import Origin, find_markdown
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Contents, Rows
from threadkeep.formats.values import mapping, read_settings, string

_EXTENSION = "kilocode.kilo-code"
_MEMORY_FILES = ("project.md", "environment.md", "corrections.md")
_COMMAND_LINE = ".kilocode/cli/global"  # Before version 7.


def find(scan: Scan) -> None:
    databases = find_store(scan, "kilo", "KILO_DB")
    for project in (entry for folder in scan.stores for entry in scan.subfolders(f"{folder}/memory")):
        find_markdown(scan, project.path, "memory", _project_of, _MEMORY_FILES)
    scan.among(*storages(scan, _EXTENSION), f"{scan.home}/{_COMMAND_LINE}")
    tasks = {name for folder in scan.stores for name in find_tasks(scan, folder, _session_of)}
    for path in databases:
        scan.database(path, Collection(partial(_extract, tasks), holds_transcripts=True))


def place(path: str, scan: Scan) -> str | None:
    if f"/{_COMMAND_LINE}/" in path:
        return scan.moved(path, TASK_FILES, _COMMAND_LINE, None)
    return place_in_editor(path, scan, _EXTENSION)


def is_imported(record: Json) -> bool:
    """Whether a session, a message or a part was copied from a task folder."""
    return str(mapping(record.get("message", record)).get("id"))[3:].startswith("_migrated_")


def _project_of(path: str) -> Origin:
    return Origin(string(read_settings(f"{os.path.dirname(path)}/manifest.json").get("canonical")))


def _session_of(task: str) -> str:
    """The id that a task gets if it is imported, so that it is one session before and after."""
    from hashlib import sha1

    return f"ses_migrated_{sha1(os.fsencode(task), usedforsecurity=False).hexdigest()[:26]}"


def _extract(tasks: Set[str], path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    """What was imported is left to its folder, if that is here: the copy has lost who spoke."""
    in_folders = set(map(_session_of, tasks))
    for rows in extract_database(path, cursor):
        if isinstance(rows, Rows) and rows.kind == "part" and rows.owner.session in in_folders:
            yield rows._replace(records=(record for record in rows.records if not is_imported(record)))
        else:
            yield rows
