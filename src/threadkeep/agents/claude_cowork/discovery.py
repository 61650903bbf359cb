"""Finding Cowork's files. The rest of a task's folder has the user's documents, and may have credentials."""

from collections.abc import Iterator
from functools import partial

from threadkeep.agents.claude_code.discovery import find_sessions, identify
from threadkeep.agents.claude_cowork.tasks import UNFOLDING, folders_of
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import Origin, find_markdown
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Log, Owner
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import mapping, read_settings, string

VARIABLE = "CLAUDE_USER_DATA_DIR"

_TASKS = "local-agent-mode-sessions"
_PACKAGE = "Packages/Claude_pzs8sxrjxfjjc/LocalCache"  # Where Windows puts the files of the Store's build.
# The "3p" build is for other providers of the model.
_NAMES = ("Claude", f"{_PACKAGE}/Roaming/Claude", "Claude-3p", f"{_PACKAGE}/Local/Claude-3p")
_SHORT_NAME = 8


def find(scan: Scan) -> None:
    for folder in scan.app_folders(*_NAMES, chosen=scan.variable(VARIABLE)):
        for account in scan.subfolders(f"{folder}/{_TASKS}"):
            for organisation in () if account.name == "skills-plugin" else scan.subfolders(account.path):
                _find_tasks(scan, organisation.path)


def place(path: str, scan: Scan) -> str | None:
    """Where the app has not run yet, a file keeps its way from the home."""
    if moved := scan.variable(VARIABLE) or installed_folder(scan):
        return scan.moved(path, f"{_TASKS}/.+", "", moved)
    tail = rf"(?:\.config|Library/Application Support|AppData)/.*/{_TASKS}/.+"
    return scan.moved(path, tail, "", scan.home)


def installed_folder(scan: Scan) -> str | None:
    return next(iter(scan.app_folders(*_NAMES)), None)


def _find_tasks(scan: Scan, folder: str) -> None:
    """A task's folder has its record's name, or else the start of the id in that name."""
    entries, records = scan.entries(folder), {}
    for entry in entries:
        if entry.name.startswith("local_") and entry.name.endswith(".json"):
            scan.file(entry.path, _RECORD)
            name = entry.name.removesuffix(".json")
            records[name] = records[name.removeprefix("local_")[:_SHORT_NAME]] = entry.path
    for entry in entries:
        is_task = entry.name.startswith("local_") or len(entry.name) == _SHORT_NAME
        if not ((is_task or entry.name in ("agent", "memory", "spaces")) and scan.is_folder(entry)):
            continue
        if is_task:
            transcript = Log("transcript", partial(_identify, records.get(entry.name, "")))
            for project in scan.subfolders(f"{entry.path}/.claude/projects"):
                find_sessions(scan, project.path, transcript)
        elif entry.name == "agent":
            _find_tasks(scan, entry.path)
        elif entry.name == "memory":
            find_markdown(scan, entry.path, "memory")
        else:
            for space in scan.subfolders(entry.path):
                find_markdown(scan, f"{space.path}/memory", "memory", partial(_origin, folder, space.name))


def _identify(record: str, path: str, records: Iterator[Json]) -> Owner:
    """The record gives the project: a transcript runs in a virtual machine, or in its task's folder."""
    return identify(path, records)._replace(cwd=next(iter(folders_of(read_settings(record))), None))


def _identify_record(path: str, records: Iterator[Json]) -> Owner | None:
    task = {name: value for record in records for name, value in (fields_of(record) or {}).items()}
    session = string(task.get("cliSessionId"))
    return Owner(session, next(iter(folders_of(task)), None)) if session else None


def _origin(folder: str, space: str, path: str) -> Origin:
    """A space is what the app calls a project."""
    for listed in map(mapping, read_settings(f"{folder}/spaces.json").get("spaces") or ()):
        if listed.get("id") == space and (first := next(iter(listed.get("folders") or ()), None)):
            return Origin(string(mapping(first).get("path", first)))
    return Origin()


_RECORD = Log("task", _identify_record, False, UNFOLDING)
