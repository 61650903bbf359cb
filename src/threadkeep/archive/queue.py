"""Chunks that are kept but not yet searchable, and starting the derived tables afresh."""

from collections.abc import Iterable

from threadkeep.archive import messages, schema, versions
from threadkeep.archive.database import Connection, get_meta


def waiting(db: Connection, after: int = 0) -> list[tuple[int, int, int]]:
    """The session, id and size of each chunk: session by session, and the newest session first."""
    query = (
        "SELECT session, chunk, queue.size FROM queue JOIN chunks ON id = chunk WHERE chunk > ?"
        " ORDER BY max(time) OVER (PARTITION BY session) DESC, session, chunk"
    )
    return db.execute(query, (after,)).fetchall()


def waiting_bytes(db: Connection) -> int:
    return int(db.execute("SELECT total(size) FROM queue").fetchone()[0])


def backlog_bytes(db: Connection) -> int:
    """All that is known to be missing from the index: queued, or not yet read from disk."""
    return waiting_bytes(db) + int(get_meta(db, "backlog", 0))


def remove(db: Connection, chunks: Iterable[int]) -> None:
    db.executemany("DELETE FROM queue WHERE chunk = ?", ((chunk,) for chunk in chunks))


def requeue_notes(db: Connection) -> None:
    db.execute("INSERT OR IGNORE INTO stale_notes SELECT path FROM notes")
    for table in ("notes", "shelves", "supersessions"):
        db.execute(f"DELETE FROM {table}")


def requeue_all(db: Connection) -> None:
    requeue_notes(db)
    for table in schema.DERIVED_TABLES:
        db.execute(f"DELETE FROM {table}")
    db.execute("INSERT INTO queue SELECT id, size FROM chunks")
    versions.clear(db)


def clear_session(db: Connection, session: int) -> None:
    """Remove the rows that deriving a session again would repeat."""
    db.execute("DELETE FROM messages WHERE id BETWEEN ? AND ?", messages.id_range(session))
    for table in schema.SESSION_TABLES:
        db.execute(f"DELETE FROM {table} WHERE session = ?", (session,))
    db.execute("DELETE FROM flaws WHERE chunk IN (SELECT id FROM chunks WHERE session = ?)", (session,))
