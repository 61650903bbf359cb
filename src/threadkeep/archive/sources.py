"""What is remembered about each file on disk: how far it was read, and what went wrong."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence, Set

from threadkeep.archive import clusters
from threadkeep.archive.database import Connection
from threadkeep.archive.records import Span, load_chunk, original
from threadkeep.base.model import Gap, Json
from threadkeep.formats.scan import UNREAD, Known, Source, stamp_of
from threadkeep.formats.sources import Shape
from threadkeep.formats.tail import stored_cursor
from threadkeep.formats.values import mapping
from threadkeep.fs.encoding import well_formed
from threadkeep.tuples import NamedTuple

RESTORABLE_VERSIONS = 16
END_OF_TIME = 1 << 62  # By when every retry is due.

_STAMP = f"iif(signature IS NULL OR retry_at <= ?, {UNREAD}, stamp)"
_PARTLY_EXCLUDED = """instr(cursor, '"was_excluded": true')"""


class Followed(NamedTuple):
    id: int
    session: int | None
    version: int
    cursor: dict[str, Json]


class Kept(NamedTuple):
    """One content that a file had for a session. Copies of one file have the same `opening`."""

    source: int
    version: int
    session: int
    path: str
    is_transcript: bool
    shape: Shape
    opening: tuple[int, int]


def known(db: Connection, now: int) -> Known:
    """The files that were there last time. A failed one counts as unread once its retry is due."""
    # This runs before every search, and one long value is much quicker to fetch than many rows.
    (stamps,) = db.execute(f"SELECT json_group_array({_STAMP}) FROM sources WHERE present", (now,)).fetchone()
    query = "SELECT 1 FROM sources WHERE path = ? AND present"
    return Known(
        frozenset(json.loads(stamps)), lambda path: bool(db.execute(query, (os.fsencode(path),)).fetchone())
    )


def paths_of(db: Connection, stamps: Set[int]) -> list[str]:
    """Of the present files that have these stamps, as `known` gave them."""
    if not stamps:
        return []
    query = f"SELECT path FROM sources WHERE present AND {_STAMP} IN (SELECT value FROM json_each(?))"
    rows = db.execute(query, (END_OF_TIME, json.dumps([UNREAD, *stamps])))
    return [os.fsdecode(path) for (path,) in rows]


def unsynced(db: Connection, found: list[Source]) -> list[Source]:
    """Those that a sync has yet to read."""
    query = "SELECT 1 FROM sources WHERE path = ? AND signature = ? AND present AND retry_at IS NULL"
    return [one for one in found if not db.execute(query, (os.fsencode(one.path), one.signature)).fetchone()]


def cursor_of(db: Connection, path: str) -> dict[str, Json]:
    found = db.execute("SELECT cursor FROM sources WHERE path = ?", (os.fsencode(path),)).fetchone()
    return _parsed(found and found[0])


def versions(db: Connection, path: str) -> list[tuple[int, int]]:
    """The source and version of each content that a file has had, the latest first."""
    query = (
        "SELECT DISTINCT source, spans.version FROM spans JOIN sources ON id = source"
        " WHERE path = ? ORDER BY 2 DESC"
    )
    return db.execute(query, (os.fsencode(path),)).fetchall()


def files_of(db: Connection, session: int) -> list[list[Kept]]:
    """The versions of each of a session's files, the oldest first. The file that was read last comes last."""
    files: dict[int, list[Kept]] = {}
    for kept in _kept(db, "chunks.session = ?", session):
        files[kept.source] = [*files.pop(kept.source, ()), kept]
    return list(files.values())


def kept_at(db: Connection, path: str) -> list[Kept]:
    """The versions of one file, the oldest first."""
    return _kept(db, "path = ?", os.fsencode(path))


def _kept(db: Connection, condition: str, value: int | bytes) -> list[Kept]:
    rows = db.execute(
        "SELECT source, spans.version, chunks.session, path, kind IN ('transcript', 'document'), shape,"
        " chunk, first, min(spans.rowid) AS arrival"
        " FROM chunks JOIN spans ON chunk = chunks.id JOIN sources ON sources.id = source"
        f" WHERE {condition} AND line = 0 GROUP BY source, spans.version ORDER BY arrival",
        (value,),
    )
    return [
        Kept(source, version, session, os.fsdecode(path), is_transcript, shape, (chunk, first))
        for source, version, session, path, is_transcript, shape, chunk, first, _ in rows
    ]


def session_name(db: Connection, kept: Kept) -> str:
    """As `client:id`."""
    query = "SELECT client || ':' || name FROM sessions WHERE id = ?"
    return str(db.execute(query, (kept.session,)).fetchone()[0])


def doubtful(db: Connection) -> set[str]:
    """The files that were rewritten, or whose last reading failed or found no session's lines."""
    query = (
        "SELECT path FROM sources WHERE present AND (version > 1 OR cause IS NOT NULL OR (cursor IS NULL AND"
        " EXISTS (SELECT 1 FROM spans JOIN chunks ON chunks.id = chunk"
        " WHERE source = sources.id AND shape = 'lines')))"
    )
    return {os.fsdecode(path) for (path,) in db.execute(query)}


def archived(db: Connection, found: list[Source]) -> dict[str, tuple[int, int] | None]:
    """For each file, the length and checksum of its beginning that is kept. None if all of it is."""
    changed = unsynced(db, found)
    cursors = {source.path: stored_cursor(cursor_of(db, source.path)) for source in changed}
    beginnings = {
        path: (cursor.offset, cursor.checksum) if cursor else (0, 0) for path, cursor in cursors.items()
    }
    return {source.path: beginnings.get(source.path) for source in found}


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
    return Followed(row, session, version, _parsed(stored))


def _parsed(stored: Json) -> dict[str, Json]:
    try:
        return mapping(json.loads(stored))
    except (TypeError, ValueError):
        return {}


def start_version(db: Connection, source: Followed, session: int) -> Followed:
    (version,) = db.execute(
        "UPDATE sources SET session = ?2, cursor = NULL,"
        " version = (SELECT coalesce(max(version), 0) + 1 FROM spans WHERE source = ?1)"
        " WHERE id = ?1 RETURNING version",
        (source.id, session),
    ).fetchone()
    return Followed(source.id, session, version, {})


def drop_early_versions(db: Connection, source: Followed) -> None:
    """For a file that is rewritten at every turn, whose spans would grow with the square of its length.

    Its records all stay. Only the order that they had in versions too old to be restored is let go.
    """
    db.execute(
        "DELETE FROM spans WHERE source = ? AND version < ?"
        " AND (SELECT session FROM chunks WHERE id = chunk) = ?",
        (source.id, source.version - RESTORABLE_VERSIONS, source.session),
    )


def add_spans(db: Connection, source: Followed, line: int, spans: Iterable[Span]) -> int:
    """Extend the source's current version from `line` on. Returns the line that comes next."""
    for span in spans:
        db.execute("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?)", (source.id, source.version, line, *span))
        line += span.records
    return line


def save_cursor(
    db: Connection, source: Followed, cursor: dict[str, Json] | None, is_transcript: bool = False
) -> None:
    stored = None if cursor is None else json.dumps(cursor)
    db.execute(
        "UPDATE sources SET cursor = ?, is_transcript = ? WHERE id = ?", (stored, is_transcript, source.id)
    )


def finish(
    db: Connection, path: str, signature: str, gap: Gap | None = None, retry_at: int | None = None
) -> None:
    cause, remedy = (well_formed(gap.cause), gap.remedy) if gap else (None, None)
    db.execute(
        "UPDATE sources SET signature = ?, stamp = ?, cause = ?, remedy = ?, retry_at = ? WHERE path = ?",
        (signature, stamp_of(path, signature), cause, remedy, retry_at, os.fsencode(path)),
    )


def mark_gone(db: Connection, paths: Iterable[str]) -> None:
    query = "UPDATE sources SET present = 0, cause = NULL, remedy = NULL WHERE path = ?"
    db.executemany(query, ((os.fsencode(path),) for path in paths))


def note_departures(db: Connection, source: Followed, held: Set[str]) -> None:
    """Note which sessions a database no longer has. One that is yet to be derived may be from there too."""
    query = """
        SELECT sessions.id, name, departed.session IS NOT NULL FROM sources JOIN sessions USING (client)
        LEFT JOIN catalog ON catalog.session = sessions.id
        LEFT JOIN departed ON (departed.session, source) = (sessions.id, sources.id)
        WHERE sources.id = ? AND (catalog.path IS NULL OR CAST(catalog.path AS BLOB) = sources.path)
    """
    for session, name, has_departed in db.execute(query, (source.id,)).fetchall():
        if has_departed and name in held:
            db.execute("DELETE FROM departed WHERE session = ? AND source = ?", (session, source.id))
        elif not has_departed and name not in held:
            db.execute("INSERT INTO departed VALUES (?, ?)", (session, source.id))


def distrust(db: Connection, path: str) -> None:
    """Make the next sync look at a file again, or notice that it is gone."""
    query = "UPDATE sources SET signature = NULL, present = ? WHERE path = ?"
    db.execute(query, (os.path.lexists(path), os.fsencode(path)))


def read_again(db: Connection) -> None:
    """Make the next sync read the agents' files from their start, for what was left out of them.

    Imports, the ledger and checkpoints keep their cursors: ids and file versions rest on those.
    """
    db.execute("UPDATE sources SET signature = NULL, cursor = NULL WHERE present AND client != 'custom'")


def has_exclusions(db: Connection) -> bool:
    query = f"SELECT 1 FROM excluded UNION ALL SELECT 1 FROM sources WHERE {_PARTLY_EXCLUDED}"
    return bool(db.execute(query).fetchone())


def reconsider_exclusions(db: Connection) -> None:
    """Make the next sync look into every file again, and read those that an exclusion has thinned."""
    cursor = f"iif(session IS NULL OR {_PARTLY_EXCLUDED}, NULL, cursor)"
    db.execute(f"UPDATE sources SET signature = NULL, cursor = {cursor}")
    clusters.mark_stale(db, [name for _, name in excluded_folders(db)])
    db.execute("DELETE FROM excluded")


def content(db: Connection, source: int, version: int) -> Iterator[bytes]:
    """One version of a file, piece by piece, exactly as it was read."""
    query = "SELECT chunk, first, count FROM spans WHERE source = ? AND version = ? ORDER BY rowid"
    for chunk, first, count in db.execute(query, (source, version)).fetchall():
        yield b"".join(original(db, load_chunk(db, chunk)).records()[first : first + count])


def exclude(db: Connection, client: str, names: Sequence[str], folder: str | None) -> None:
    """Keep a session out, by each of its names, because of `folder`."""
    rows = ((client, well_formed(name), folder and well_formed(folder)) for name in names)
    db.executemany("INSERT OR REPLACE INTO excluded VALUES (?, ?, ?)", rows)
    clusters.mark_stale(db, names)


def excluded_folders(db: Connection) -> dict[tuple[str, str], str | None]:
    return {(client, name): folder for client, name, folder in db.execute("SELECT * FROM excluded")}
