"""Prime Agent: roots and forks in one flat folder, sub-agents nested under session-artifacts."""

import os
from collections.abc import Iterator

from threadkeep.clients import pi_format
from threadkeep.clients.base import Agent, Collection, Document, Facts, Log, Owner, Rows, Turn
from threadkeep.clients.lines import read_json_lines
from threadkeep.clients.pi import find_transcripts, session_folders
from threadkeep.clients.scan import Scan
from threadkeep.clients.values import mapping, parse_document, string
from threadkeep.model import Json, Session

_SESSION_VARIABLES = ("PRIME_AGENT_SESSION_DIR", "PRIME_AGENT_CODING_AGENT_SESSION_DIR")
_REGISTRY_LIMIT = 16 << 20
_LEDGER_LIMIT = 32 << 20
_SPAWN_NAME = 0  # Ranks below a name in the transcript itself.


class PrimeAgent(Agent):
    name = "prime-agent"

    def find(self, scan: Scan) -> None:
        agent_folders = scan.folders(".prime/agent", scan.variable("PRIME_AGENT_CODING_AGENT_DIR"))
        folders = session_folders(scan, agent_folders, *_SESSION_VARIABLES)
        for folder in folders:
            find_transcripts(scan, folder, _ROOT)
        for above in dict.fromkeys(map(os.path.dirname, folders)):
            for artifacts in scan.subfolders(f"{above}/session-artifacts"):
                _find_artifacts(scan, artifacts.path, is_child=False)
        for folder in agent_folders:
            for entry in scan.entries(f"{folder}/rlm-ledger"):
                if entry.name.endswith(".jsonl"):
                    scan.file(entry.path, _LEDGER)

    def read(self, kind: str, record: Json, facts: Facts) -> Iterator[Turn]:
        if kind == "transcript":
            yield from pi_format.read_entry(record, facts)
        else:
            facts.name(record.get("sessionName") or record.get("name"), _SPAWN_NAME)

    def resume(self, session: Session) -> list[str] | None:
        return ["prime-agent", "--resume", session.path or session.id]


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


def _identify(path: str, records: Iterator[Json], relation: str) -> Owner | None:
    """Old headers have no depth, so only a file's place tells a fork from a sub-agent."""
    if not (header := pi_format.header(path, records)):
        return None
    observed: dict[str, Json] = {"aliases": [f"file:{pi_format.file_name(path)}"]}
    if parent := string(header.get("parentSession")):
        observed |= {"relation": relation, "parents": [f"file:{pi_format.file_name(parent)}"]}
    elif relation == "subagent":
        observed["relation"] = relation
    return Owner(header["id"], string(header.get("cwd")), observed)


def _child_named_by(record: Json) -> Owner | None:
    path = string(mapping(record).get("sessionFile") or mapping(record).get("child"))
    return Owner(pi_format.id_in_name(path)) if path else None


def _spawn_records(path: str, kind: str, limit: int) -> Iterator[Rows]:
    by_child: dict[str, list[Json]] = {}
    for record in read_json_lines(path, limit):
        if child := _child_named_by(record):
            by_child.setdefault(child.session, []).append(record)
    return (Rows(Owner(child), kind, records) for child, records in by_child.items())


_ROOT = Log("transcript", lambda path, records: _identify(path, records, "fork"))
_CHILD = Log("transcript", lambda path, records: _identify(path, records, "subagent"))
_CHILD_CARD = Document("card", lambda path, data: _child_named_by(parse_document(data)))
_REGISTRY = Collection(lambda path, marks: _spawn_records(path, "registry", _REGISTRY_LIMIT))
_LEDGER = Collection(lambda path, marks: _spawn_records(path, "ledger", _LEDGER_LIMIT))
