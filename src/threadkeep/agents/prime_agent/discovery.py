"""Finding Prime Agent's files."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.agents.pi import dialect
from threadkeep.agents.pi.discovery import chosen_folders, find_transcripts, session_folders
from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.sources import Collection, Document, Log, Owner, Rows
from threadkeep.formats.values import (
    file_name,
    first_object,
    mapping,
    parse_document,
    read_json_lines,
    string,
)
from threadkeep.fs.private import open_regular

SESSION_VARIABLES = ("PRIME_AGENT_SESSION_DIR", "PRIME_AGENT_CODING_AGENT_SESSION_DIR")
_HEADER_LIMIT = 256 << 10
_LEDGER_LIMIT = 32 << 20


def find(scan: Scan) -> None:
    agent_folders, folders = find_folders(scan)
    for folder in folders:
        find_transcripts(scan, folder, _ROOT)
    for above in dict.fromkeys(map(os.path.dirname, folders)):
        for artifacts in scan.subfolders(f"{above}/session-artifacts"):
            _find_artifacts(scan, artifacts.path, is_child=False)
    for folder in agent_folders:
        for entry in scan.entries(f"{folder}/rlm-ledger"):
            if entry.name.endswith(".jsonl"):
                scan.file(entry.path, _LEDGER)


def place(path: str, scan: Scan) -> str | None:
    """Sub-agents' files lie beside the sessions folder."""
    agent_folder = scan.variable("PRIME_AGENT_CODING_AGENT_DIR") or f"{scan.home}/.prime/agent"
    sessions = [*chosen_folders(scan, [agent_folder], *SESSION_VARIABLES), f"{agent_folder}/sessions"][0]
    if artifact := path.partition("/session-artifacts/")[2]:
        return f"{os.path.dirname(sessions)}/session-artifacts/{artifact}"
    nested = re.search("/sessions/([^/]+/[^/]+)$", path)
    return f"{sessions}/{nested[1] if nested else os.path.basename(path)}"


def files_of(session: str, found: list[Source]) -> list[Source]:
    """A session's files. A root's is often not named after its id."""
    return [
        source
        for source in found
        if session in source.path or (source.format is _ROOT and _id_in(source.path) == session)
    ]


def find_folders(scan: Scan) -> tuple[list[str], list[str]]:
    """The agent's own folders, and its sessions folders."""
    agent_folders = scan.folders(".prime/agent", scan.variable("PRIME_AGENT_CODING_AGENT_DIR"))
    return agent_folders, session_folders(scan, agent_folders, *SESSION_VARIABLES)


def child_named_by(record: Json) -> Owner | None:
    path = string(mapping(record).get("sessionFile") or mapping(record).get("child"))
    return Owner(dialect.id_in_name(path)) if path else None


def _find_artifacts(scan: Scan, folder: str, is_child: bool) -> None:
    for entry in scan.entries(folder):
        name = entry.name
        if name == "rlm-subagents.jsonl":
            scan.file(entry.path, _REGISTRY)
        elif name == "rlm-subagent.json":
            scan.file(entry.path, _CHILD_CARD)
        elif name.endswith(".jsonl"):
            if is_child:
                scan.file(entry.path, _CHILD)
        elif name.startswith("sub-") and scan.is_folder(entry):
            _find_artifacts(scan, entry.path, is_child=True)
        elif name == "session-artifacts" and scan.is_folder(entry):
            for artifacts in scan.subfolders(entry.path):
                _find_artifacts(scan, artifacts.path, is_child=False)
        elif os.path.lexists(f"{entry.path}/{name}.jsonl") and scan.is_folder(entry):
            _find_artifacts(scan, entry.path, is_child=True)  # Its child id is its session id.


def _identify(path: str, records: Iterator[Json], relation: str) -> Owner | None:
    """Old headers have no depth, so only a file's place tells a fork from a sub-agent."""
    if not (header := dialect.header(path, records)):
        return None
    observed: dict[str, Json] = {"aliases": [f"file:{file_name(path)}"]}
    if parent := string(header.get("parentSession")):
        observed |= {"relation": relation, "parents": [f"file:{file_name(parent)}"]}
    elif relation == "subagent":
        observed["relation"] = relation
    return Owner(header["id"], string(header.get("cwd")), observed)


def _id_in(path: str) -> Json:
    with suppress(OSError), open_regular(path) as file:
        return first_object([file.readline(_HEADER_LIMIT)]).get("id")
    return None


def _ledger_records(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    by_child: dict[str, list[Json]] = {}
    for record in read_json_lines(path, _LEDGER_LIMIT):
        if child := child_named_by(record):
            by_child.setdefault(child.session, []).append(record)
    for session, records in by_child.items():
        if cursor.get(session) != len(records):
            yield Rows(Owner(session), "ledger", records)
            cursor[session] = len(records)


_ROOT = Log("transcript", lambda path, records: _identify(path, records, "fork"))
_CHILD = Log("transcript", lambda path, records: _identify(path, records, "subagent"))
_CHILD_CARD = Document("card", lambda path, data: child_named_by(parse_document(data)))
_REGISTRY = Log("registry", lambda path, records: Owner(path.split("/")[-2]), holds_transcript=False)
_LEDGER = Collection(_ledger_records)
