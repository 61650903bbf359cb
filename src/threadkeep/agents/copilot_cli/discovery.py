"""Finding Copilot CLI's files. Only `session-state` is looked into: the login lies beside it."""

import os
from collections.abc import Iterator
from itertools import islice

from threadkeep.agents.copilot_cli.reader import folder_of
from threadkeep.agents.copilot_cli.workspace import stated
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import Origin, find_markdown
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Document, Log, Owner
from threadkeep.formats.values import read_bytes, string
from threadkeep.fs.encoding import decode

HOME_VARIABLE, EVENTS = "COPILOT_HOME", "events.jsonl"

_WORKSPACE, _PLAN = "workspace.yaml", "plan.md"
_HEAD_LINES = 8
_WORKSPACE_LIMIT = 1 << 20


def home_of(scan: Scan) -> str:
    return scan.variable(HOME_VARIABLE) or f"{scan.home}/.copilot"


def find(scan: Scan) -> None:
    for folder in scan.folders(".copilot", scan.variable(HOME_VARIABLE)):
        for entry in scan.entries(f"{folder}/session-state"):
            if scan.focus and not scan.focus.covers(entry.path):
                continue
            if entry.name.endswith(".jsonl"):  # From before a session had a folder.
                scan.file(entry.path, _TRANSCRIPT)
            elif not entry.name.startswith(".") and scan.is_folder(entry):
                _find_session(scan, entry.path)


def place(path: str, scan: Scan) -> str | None:
    return scan.moved(path, "session-state/[^/]+(?:/[^/]+)?", ".copilot", scan.variable(HOME_VARIABLE))


def _find_session(scan: Scan, folder: str) -> None:
    """Each start makes a folder, even if nothing is said."""
    names = {entry.name for entry in scan.entries(folder)}
    if EVENTS not in names:
        return
    scan.file(f"{folder}/{EVENTS}", _TRANSCRIPT)
    if _WORKSPACE in names:
        scan.file(f"{folder}/{_WORKSPACE}", _WORKSPACE_FILE)
    if _PLAN in names:
        find_markdown(scan, folder, "plan", _origin, names=(_PLAN,))


def _session_of(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.basename(folder) if name in (EVENTS, _WORKSPACE, _PLAN) else name.removesuffix(".jsonl")


def _identify(path: str, records: Iterator[Json]) -> Owner:
    began_in = next(filter(None, map(folder_of, islice(records, _HEAD_LINES))), None)
    return Owner(_session_of(path), string(began_in) or _folder_beside(path))


def _origin(path: str) -> Origin:
    return Origin(_folder_beside(path), _session_of(path))


def _folder_beside(path: str) -> str | None:
    try:
        return stated(decode(read_bytes(f"{os.path.dirname(path)}/{_WORKSPACE}", _WORKSPACE_LIMIT)), "cwd")
    except (OSError, ValueError):
        return None


_TRANSCRIPT = Log("transcript", _identify, spawn_mark=b'"subagent.started"')
_WORKSPACE_FILE = Document("workspace", lambda path, data: Owner(_session_of(path)), is_json=False)
