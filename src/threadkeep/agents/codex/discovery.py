"""Finding Codex's files."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from threadkeep.agents.codex.reader import spawner
from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import find_markdown
from threadkeep.formats.database import checksum, open_database
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.sources import Collection, Log, Owner, Rows
from threadkeep.formats.values import first_object, flatten, mapping, read_json_lines, string
from threadkeep.fs.private import open_regular

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_HEAD_LINES = 8
_INDEX_LIMIT = 256 << 20


def find(scan: Scan) -> None:
    folders = scan.folders(".codex", scan.variable("CODEX_HOME"))
    for folder in folders:
        _find_rollouts(scan, f"{folder}/sessions")
        _find_rollouts(scan, f"{folder}/archived_sessions")
        scan.file(f"{folder}/session_index.jsonl", Collection(_indexed_names))
        # Its other files there retell single sessions, which we have whole.
        find_markdown(scan, f"{folder}/memories", "memory", names=("MEMORY.md", "memory_summary.md"))
    for folder in filter(None, (*folders, scan.variable("CODEX_SQLITE_HOME"))):
        for entry in scan.entries(folder):
            if entry.name.startswith("state_") and entry.name.endswith(".sqlite"):
                scan.database(entry.path, Collection(_thread_names))


def place(path: str, scan: Scan) -> str | None:
    return scan.moved(path, "(?:archived_)?sessions/.+", ".codex", scan.variable("CODEX_HOME"))


def files_of(session: str, found: list[Source]) -> list[Source]:
    """A session's files, with those of its base: a paginated fork copies nothing."""
    chosen: dict[str, Source] = {}
    threads = [session]
    for thread in threads:
        for source in found:
            if thread in source.path and source.path not in chosen:
                chosen[source.path] = source
                threads += _base_of(source.path)
    return list(chosen.values())


def _find_rollouts(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        if entry.name.endswith((".jsonl", ".jsonl.zst")):
            scan.file(entry.path, _ROLLOUT)
        elif scan.is_folder(entry):
            _find_rollouts(scan, entry.path)


def _base_of(path: str) -> list[str]:
    with suppress(OSError), open_regular(path) as file:
        base = mapping(mapping(first_object(islice(file, 1)).get("payload")).get("history_base"))
        return [base["thread_id"]] if string(base.get("thread_id")) else []
    return []


def _identify(path: str, records: Iterator[Json]) -> Owner | None:
    head = list(islice(records, 1))
    for first in head:
        header = mapping(first.get("payload")) if first.get("type") == "session_meta" else first
        if string(header.get("id")) and "type" not in header:
            cwd = string(header.get("cwd")) or _cwd_in(islice(records, _HEAD_LINES))
            return Owner(header["id"], cwd, origin=spawner(header) or string(header.get("forked_from_id")))
        # A garbled header must not cost the rest. A revert file's second UUID is not the thread's.
        if "payload" in first and (named := re.search(_UUID, os.path.basename(path))):
            return Owner(named[0], _cwd_in(islice(records, _HEAD_LINES)))
        raise Unreadable("does not start with a session header", UNKNOWN_FORMAT)
    return None


def _cwd_in(records: Iterator[Json]) -> str | None:
    """The oldest rollouts name their folder only in what they tell the model."""
    found = (
        re.search(r"(?:<cwd>|Current working directory: |^cwd: )([^<\n]+)", flatten(record), re.M)
        for record in records
    )
    return next((match[1] for match in found if match), None)


_ROLLOUT = Log("transcript", _identify)


def _indexed_names(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    latest = {
        record["id"]: record for record in read_json_lines(path, _INDEX_LIMIT) if string(record.get("id"))
    }
    for thread, record in latest.items():
        if cursor.get(thread) != checksum(record):
            yield Rows(Owner(thread), "name", [record])
            cursor[thread] = checksum(record)


def _thread_names(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    with open_database(path, ["threads"]) as db:
        if "name" not in db.columns("threads"):
            return
        for row in db.rows("SELECT id, name FROM threads WHERE name != ''"):
            if cursor.get(row["id"]) != checksum(row):
                yield Rows(Owner(row["id"]), "thread", [row])
                cursor[row["id"]] = checksum(row)
