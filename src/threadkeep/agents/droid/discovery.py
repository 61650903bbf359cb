"""Finding Droid's files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import find_markdown
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Log, Owner, Rows
from threadkeep.formats.values import mapping, objects, parse_document, read_bytes, string
from threadkeep.fs.private import open_regular

HOME_VARIABLE = "FACTORY_HOME_OVERRIDE"

_SETTINGS = ".settings.json"
_SETTINGS_LIMIT = 16 << 20


def moved_folder(scan: Scan) -> str | None:
    home = scan.variable(HOME_VARIABLE)
    return home and f"{home}/.factory"


def find(scan: Scan) -> None:
    for folder in scan.folders(".factory", moved_folder(scan)):
        _find_sessions(scan, f"{folder}/sessions", is_top=True)
        find_markdown(scan, f"{folder}/specs", "plan")


def place(path: str, scan: Scan) -> str | None:
    return scan.moved(path, "sessions/(?:[^/]+/)?[^/]+", ".factory", moved_folder(scan))


def _find_sessions(scan: Scan, folder: str, is_top: bool) -> None:
    """Early releases had no folder for each project."""
    for entry in scan.entries(folder):
        if entry.name.endswith((".jsonl", _SETTINGS)):
            if not scan.focus or scan.focus.covers(entry.path):
                scan.file(entry.path, _TRANSCRIPT if entry.name.endswith(".jsonl") else _USAGE)
        elif is_top and scan.is_folder(entry):
            _find_sessions(scan, entry.path, is_top=False)


def _identify(path: str, records: Iterator[Json]) -> Owner:
    header = mapping(next(records, None))
    return Owner(os.path.basename(path).removesuffix(".jsonl"), string(header.get("cwd")))


def _usage(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    """The running total of tokens, which is all that a session's settings have of its history."""
    data = read_bytes(path, _SETTINGS_LIMIT)
    settings = mapping(parse_document(data)) if data.strip() else {}
    if not (totals := settings.get("tokenUsage")) or totals == cursor.get("totals"):
        return
    folder, name = os.path.split(path.removesuffix(_SETTINGS))
    record = {"id": _first_of_chain(folder, name), "model": settings.get("model"), "tokenUsage": totals}
    yield Rows(Owner(name), "usage", [record | {"timestamp": os.lstat(path).st_mtime_ns // 1_000_000}])
    cursor["totals"] = totals


def _first_of_chain(folder: str, session: str) -> str:
    """The session with which a total began. The one that a compaction starts takes its total over."""
    chain = [session]
    with suppress(OSError, Unreadable, ValueError):
        while True:
            with open_regular(f"{folder}/{os.path.basename(chain[-1])}.jsonl") as file:
                header, first = islice(objects(file), 2)
            is_compacted = first.get("type") == "compaction_state" and "forkedAtMessageId" not in header
            if not (is_compacted and (earlier := string(header.get("parent")))) or earlier in chain:
                break
            chain.append(earlier)
    return chain[-1]


_TRANSCRIPT = Log("transcript", _identify)
_USAGE = Collection(_usage)
