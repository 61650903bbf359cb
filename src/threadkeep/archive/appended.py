"""Messages that an agent hands to us directly, which have no source but the archive."""

import json
from collections.abc import Iterator

from threadkeep.archive.database import Connection
from threadkeep.archive.records import load_chunk, original, session_row, store_chunk
from threadkeep.base.model import Json, SessionKey, now_milliseconds

KIND = "appended"


def append(db: Connection, key: SessionKey, name: str, line: bytes) -> None:
    """Keep a record, unless the session already has one under `name`."""
    session = session_row(db, *key)
    if db.execute("INSERT OR IGNORE INTO appended VALUES (?, ?)", (session, ascii(name))).rowcount:
        store_chunk(db, session, KIND, "lines", now_milliseconds(), line)


def records(db: Connection, key: SessionKey) -> Iterator[Json]:
    query = (
        "SELECT chunks.id FROM chunks JOIN sessions ON sessions.id = session"
        " WHERE client = ? AND name = ? AND kind = ? ORDER BY chunks.id"
    )
    for (chunk,) in db.execute(query, (*key, KIND)).fetchall():
        yield from (
            json.loads(record) for record in original(db, load_chunk(db, chunk)).records() if record.strip()
        )
