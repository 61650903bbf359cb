"""Giving a sub-agent whose own file is missing the lines that its parent's transcript repeats."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial

from threadkeep.archive import catalog
from threadkeep.archive.database import Archive, Connection, paused
from threadkeep.archive.records import OnStored, load_chunk, original, session_row
from threadkeep.archive.tombstones import table
from threadkeep.archive.writer import RecordWriter
from threadkeep.base.errors import StoreError
from threadkeep.base.model import SessionKey
from threadkeep.derive.own_records import OBSERVED
from threadkeep.derive.parsing import parse_for_deriving
from threadkeep.derive.reading import read_record
from threadkeep.formats.items import Nested
from threadkeep.formats.summary import Summary
from threadkeep.sync.admission import as_line
from threadkeep.tuples import NamedTuple

_WAITING = """
SELECT session, client, name, child, json_group_array(chunk) FROM nested JOIN sessions ON id = session
GROUP BY session, child
"""
# Its transcript was read from a file, or that file is known and was kept out.
_HAS_FILE = """
SELECT 1 FROM sessions JOIN chunks ON session = sessions.id JOIN spans ON chunk = chunks.id
WHERE client = ?1 AND name = ?2 AND kind = 'transcript'
UNION ALL SELECT 1 FROM excluded WHERE client = ?1 AND name = ?2
"""
_CHILDREN = "SELECT child FROM nested WHERE session = ? AND chunk = ?"
_CHUNKS_REMEMBERED = 128  # Sub-agents that run side by side share them.
_STEP_BYTES = 2 << 20


class _NestedLines(NamedTuple):
    time: int
    by_child: dict[str, list[bytes]]


def adopt_nested(archive: Archive, on_stored: OnStored) -> Iterator[None]:
    """Keep and queue those lines as the sub-agent's records, yielding whenever some are ready to derive.

    Doing it twice adds nothing.
    """
    with archive.writing() as db:
        forgotten, step = table.load(db).sessions, 0
        lines_in = lru_cache(_CHUNKS_REMEMBERED)(partial(_lines_in, db))
        for row, client, parent, name, chunks in db.execute(_WAITING).fetchall():
            child = SessionKey(client, name)
            if child not in forgotten and not db.execute(_HAS_FILE, child).fetchone():
                with suppress(StoreError):  # A damaged chunk is a gap already.
                    found = [lines_in(number) for number in sorted(json.loads(chunks))]
                    if lines := b"".join(line for one in found for line in one.by_child.get(name, ())):
                        _adopt(db, child, _observed(db, parent, row), lines, found[-1].time, on_stored)
                        step += len(lines)
            db.execute("DELETE FROM nested WHERE session = ? AND child = ?", (row, name))
            if step >= _STEP_BYTES:
                step = 0
                with paused(db):
                    yield


def _observed(db: Connection, parent: str, parent_row: int) -> bytes:
    above = (catalog.load_summary(db, parent_row) or Summary(parent, {})).details
    place = {name: value for name in ("cwd", "project", "repository") if (value := getattr(above, name))}
    return as_line({"relation": "subagent", "parents": [parent], **place})


def _adopt(
    db: Connection, child: SessionKey, observed: bytes, lines: bytes, time: int, on_stored: OnStored
) -> None:
    session = session_row(db, *child)
    for kind, data in ((OBSERVED, observed), ("transcript", lines)):
        writer = RecordWriter(session, kind, "lines", time, on_stored=on_stored)
        writer.recall(db)
        writer.keep(db, data)


def _lines_in(db: Connection, number: int) -> _NestedLines:
    chunk = original(db, load_chunk(db, number))
    children = [name.encode() for (name,) in db.execute(_CHILDREN, (chunk.session, number))]
    lines: dict[str, list[bytes]] = {}
    for data in chunk.records():
        if any(child in data for child in children):
            with suppress(ValueError):
                record = parse_for_deriving(chunk, data, is_bulk=True)
                for one in read_record(
                    chunk.client, chunk.kind, record, Summary(chunk.session_name, {})
                ).asides:
                    if isinstance(one, Nested):
                        lines.setdefault(one.session, []).append(as_line(one.record))
    return _NestedLines(chunk.time, lines)
