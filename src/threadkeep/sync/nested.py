"""Giving a sub-agent whose own file is missing the lines that its parent's transcript repeats."""

import json
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.archive import catalog
from threadkeep.archive.database import Archive, Connection
from threadkeep.archive.records import Chunk, load_chunk, original, session_row
from threadkeep.archive.tombstones import table
from threadkeep.archive.writer import RecordWriter
from threadkeep.base.errors import StoreError
from threadkeep.base.model import Json, SessionKey
from threadkeep.derive.own_records import OBSERVED
from threadkeep.derive.reading import read_record
from threadkeep.formats.items import Nested
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import parse_line
from threadkeep.sync.admission import as_line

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


def adopt_nested(archive: Archive) -> None:
    """Keep and queue those lines as the sub-agent's records. Doing it twice adds nothing."""
    with archive.writing() as db:
        forgotten = table.load(db).sessions
        for row, client, parent, name, chunks in db.execute(_WAITING).fetchall():
            child = SessionKey(client, name)
            if child not in forgotten and not db.execute(_HAS_FILE, child).fetchone():
                with suppress(StoreError):  # A damaged chunk is a gap already.
                    _adopt(db, child, parent, row, sorted(json.loads(chunks)))
        db.execute("DELETE FROM nested")


def _adopt(db: Connection, child: SessionKey, parent: str, parent_row: int, numbers: list[int]) -> None:
    chunks = [original(db, load_chunk(db, number)) for number in numbers]
    if not (lines := b"".join(as_line(line) for chunk in chunks for line in _lines(chunk, child.id))):
        return
    above = (catalog.load_summary(db, parent_row) or Summary(parent, {})).details
    place = {name: value for name in ("cwd", "project", "repository") if (value := getattr(above, name))}
    observed = as_line({"relation": "subagent", "parents": [parent], **place})
    session = session_row(db, *child)
    for kind, data in ((OBSERVED, observed), ("transcript", lines)):
        writer = RecordWriter(session, kind, "lines", chunks[-1].time)
        writer.recall(db)
        writer.keep(db, data)


def _lines(chunk: Chunk, child: str) -> Iterator[Json]:
    for data in chunk.records():
        if child.encode() in data:
            with suppress(ValueError):
                reading = read_record(
                    chunk.client, chunk.kind, parse_line(data), Summary(chunk.session_name, {})
                )
                yield from (
                    one.record for one in reading.asides if isinstance(one, Nested) and one.session == child
                )
