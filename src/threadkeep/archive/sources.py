"""What is remembered about each file on disk: how far it was read, and what went wrong."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from threadkeep.archive.database import Connection
from threadkeep.archive.records import Span, load_chunk, original
from threadkeep.fs.encoding import well_formed
from threadkeep.model import Gap, Json


class Followed(NamedTuple):
    id: int
    session: int | None
    version: int
    cursor: dict[str, Json]


def signatures(db: Connection, now: int) -> dict[bytes, Json]:
    """By path, for files that were there last time. A failed one has none once its retry is due."""
    query = "SELECT path, iif(retry_at <= ?, NULL, signature) FROM sources WHERE present"
    return dict(db.execute(query, (now,)))


def is_empty(db: Connection) -> bool:
    return not db.execute("SELECT 1 FROM sources").fetchone()


def read_so_far(db: Connection) -> dict[str, int]:
    """For each file ever seen, how many of its bytes a cursor covers."""
    query = (
        "SELECT path, iif(json_valid(cursor), CAST(json_extract(cursor, '$.offset') AS INT), 0) FROM sources"
    )
    return {os.fsdecode(path): offset or 0 for path, offset in db.execute(query)}


def follow(db: Connection, client: str, path: str) -> Followed:
    row, session, version, stored = db.execute(
        "INSERT INTO sources (path, client) VALUES (?, ?)"
        " ON CONFLICT (path) DO UPDATE SET present = 1, signature = NULL"
        " RETURNING id, session, version, cursor",
        (os.fsencode(path), client),
    ).fetchone()
    try:
        cursor = json.loads(stored)
    except (TypeError, ValueError):
        cursor = None
    return Followed(row, session, version, cursor if isinstance(cursor, dict) else {})


def start_version(db: Connection, source: Followed, session: int) -> Followed:
    (version,) = db.execute(
        "UPDATE sources SET session = ?2, cursor = NULL,"
        " version = (SELECT coalesce(max(version), 0) + 1 FROM spans WHERE source = ?1)"
        " WHERE id = ?1 RETURNING version",
        (source.id, session),
    ).fetchone()
    return Followed(source.id, session, version, {})


def add_spans(db: Connection, source: Followed, line: int, spans: Iterable[Span]) -> int:
    """Extend the source's current version from `line` on. Returns the line that comes next."""
    for span in spans:
        db.execute("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?)", (source.id, source.version, line, *span))
        line += span.records
    return line


def save_cursor(db: Connection, source: Followed, cursor: dict[str, Json] | None) -> None:
    """A source without a cursor holds no transcript, or no longer does."""
    stored = None if cursor is None else json.dumps(cursor)
    db.execute("UPDATE sources SET cursor = ? WHERE id = ?", (stored, source.id))


def finish(
    db: Connection, path: str, signature: str, gap: Gap | None = None, retry_at: int | None = None
) -> None:
    cause, remedy = (well_formed(gap.cause), gap.remedy) if gap else (None, None)
    db.execute(
        "UPDATE sources SET signature = ?, cause = ?, remedy = ?, retry_at = ? WHERE path = ?",
        (signature, cause, remedy, retry_at, os.fsencode(path)),
    )


def mark_gone(db: Connection, paths: Iterable[bytes]) -> None:
    query = "UPDATE sources SET present = 0, cause = NULL, remedy = NULL WHERE path = ?"
    db.executemany(query, ((path,) for path in paths))


def distrust_all(db: Connection) -> None:
    """Make the next sync look into every file again."""
    db.execute("UPDATE sources SET signature = NULL, cursor = iif(session IS NULL, NULL, cursor)")
    db.execute("DELETE FROM excluded")


def content(db: Connection, source: int, version: int) -> Iterator[bytes]:
    """One version of a file, piece by piece, exactly as it was read."""
    query = "SELECT chunk, first, count FROM spans WHERE source = ? AND version = ? ORDER BY rowid"
    for chunk, first, count in db.execute(query, (source, version)).fetchall():
        yield b"".join(original(db, load_chunk(db, chunk)).records()[first : first + count])


def has_exclusions(db: Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM excluded").fetchone())


def exclude(db: Connection, client: str, session: str) -> None:
    db.execute("INSERT OR IGNORE INTO excluded VALUES (?, ?)", (client, session))


def is_excluded(db: Connection, client: str, session: str) -> bool:
    return bool(
        db.execute("SELECT 1 FROM excluded WHERE client = ? AND name = ?", (client, session)).fetchone()
    )
