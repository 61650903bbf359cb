"""Finding Kiro's files, and telling whose each one is."""

import os
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.agents.kiro import database
from threadkeep.base.errors import ACKNOWLEDGE
from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Log, Owner
from threadkeep.formats.unfolding import Unfolding
from threadkeep.formats.values import mapping, read_settings, string, timestamp
from threadkeep.fs.places import app_folders
from threadkeep.fs.private import open_regular

DATABASE, MESSAGES = "data.sqlite3", "messages.jsonl"

_DATABASE_FOLDERS = ("kiro-cli", "Kiro-Cli", "amazon-q")
_SPAWN_MILLISECONDS = 600_000  # At most, from the line that starts a sub-agent to its own first.
_EARLY_EDITOR = "Kiro/User/globalStorage/kiro.kiroagent/workspace-sessions"
_MIGRATE = f"Open that workspace in Kiro 1.0 or later, and let it migrate them. {ACKNOWLEDGE}"


def find(scan: Scan) -> None:
    folders = scan.folders(".kiro", scan.variable("KIRO_HOME")) + scan.app_folders(*_DATABASE_FOLDERS)
    in_folders: set[str] = set()
    for folder in folders:
        scan.database(f"{folder}/{DATABASE}", Collection(database.extract, holds_transcripts=True))
        for workspace in scan.subfolders(f"{folder}/sessions"):
            if workspace.name == "cli":
                _find_logs(scan, workspace.path)
                continue
            for session in scan.subfolders(workspace.path):
                in_folders.add(session.name.removeprefix("sess_"))
                _find_in_folder(scan, session.path)
    for folder in app_folders(scan.home, scan.env):
        _report_unmigrated(scan, f"{folder}/{_EARLY_EDITOR}", in_folders)


def place(path: str, scan: Scan) -> str | None:
    tail = "sessions/(?:cli/[^/]+|[^/]+/[^/]+/(?:sub-executions/)?[^/]+)"
    return scan.moved(path, tail, ".kiro", scan.variable("KIRO_HOME"))


def _find_logs(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        if entry.name.endswith((".jsonl", ".json")):
            scan.file(entry.path, _LOG if entry.name.endswith(".jsonl") else _LOG_DESCRIPTION)


def _find_in_folder(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        if entry.name in (MESSAGES, "session.json"):
            scan.file(entry.path, _EVENTS if entry.name == MESSAGES else _FOLDER_DESCRIPTION)
        elif entry.name == "sub-executions" and scan.is_folder(entry):
            for child in scan.entries(entry.path):
                if child.name.endswith(".jsonl"):
                    scan.file(child.path, _SUBAGENT)


def _report_unmigrated(scan: Scan, folder: str, migrated: set[str]) -> None:
    """Before 1.0 the editor spread a session over files whose shapes vary. Migrating it leaves them there."""
    for workspace in scan.subfolders(folder):
        names = {entry.name for entry in scan.entries(workspace.path) if entry.name.endswith(".json")}
        if {name.removesuffix(".json") for name in names} - {"sessions"} - migrated:
            scan.gap(
                workspace.path, "holds sessions of Kiro's editor before 1.0, which are not read", _MIGRATE
            )


def _identify_log(path: str, records: Iterator[Json]) -> Owner:
    """Ordinary sessions too give "subagent" as the reason for their creation, so only a parent counts."""
    stem = path.rpartition(".")[0]
    described = read_settings(f"{stem}.json")
    is_subagent = described.get("session_created_reason", "subagent") == "subagent"
    observed = _descent(described.get("parent_session_id"), is_subagent)
    return Owner(os.path.basename(stem), string(described.get("cwd")), observed)


def _identify_folder(path: str, records: Iterator[Json]) -> Owner:
    folder = os.path.dirname(path)
    described = read_settings(f"{folder}/session.json")
    workspaces = described.get("workspacePaths")
    cwd = string(workspaces[0]) if workspaces and isinstance(workspaces, list) else None
    return Owner(os.path.basename(folder), cwd, _descent(described.get("parentSessionId"), False))


def _identify_subagent(path: str, records: Iterator[Json]) -> Owner:
    root, began = (
        _identify_folder(os.path.dirname(path), records),
        timestamp(mapping(next(records, None)).get("timestamp")),
    )
    child = os.path.basename(path).removesuffix(".jsonl")
    return Owner(child, root.cwd, _descent(_spawner(path, child, began or 0) or root.session, True))


def _spawner(path: str, child: str, began: int) -> str | None:
    """The sub-agent that started this one, if one did. All lie in one folder, whatever their depth."""
    start, since = f'"subSessionId":"{child}"'.encode(errors="replace"), (began - _SPAWN_MILLISECONDS) / 1000
    with os.scandir(os.path.dirname(path)) as siblings:
        for sibling in siblings:
            with suppress(OSError):
                if sibling.path != path and sibling.stat().st_mtime >= since:
                    with open_regular(sibling.path) as file:
                        if any(start in line and b'"sub_agent_start"' in line for line in file):
                            return sibling.name.removesuffix(".jsonl")
    return None


def _descent(parent: Json, is_subagent: bool) -> dict[str, Json]:
    return {"relation": "subagent" if is_subagent else "fork", "parents": [parent]} if string(parent) else {}


_LOG = Log("transcript", _identify_log)
# It is written whole at every turn, with one more item that repeats the turn's last reply.
_LOG_DESCRIPTION = Log(
    "session", _identify_log, False, Unfolding("session_state.conversation_metadata.user_turn_metadatas")
)
_EVENTS = Log("transcript", _identify_folder)
_FOLDER_DESCRIPTION = Log("session", _identify_folder, False, Unfolding())
_SUBAGENT = Log("transcript", _identify_subagent)
