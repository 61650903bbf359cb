"""Which notes are indexed.

The notes of one project or conversation are a group, which is scoped like a session. The groups are the rows
of the table `shelves`.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from threadkeep.archive.catalog import Place
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import message_id
from threadkeep.base.model import Json

# Groups are numbered from here, so that they share the index's `session` field with sessions.
FIRST_NOTE_GROUP = 1 << 30


class IndexedNote(NamedTuple):
    path: str
    is_current: bool
    parsed: dict[str, dict[str, Json]]  # Its front matter, by the version that had it.


def places(db: Connection) -> list[Place]:
    rows = db.execute("SELECT id, client, project, channel, peer, repository FROM shelves")
    return [
        Place(row, client or "", project, project, None, channel, peer, repository=repository)
        for row, client, project, channel, peer, repository in rows
    ]


def group_of(
    db: Connection,
    project: str | None,
    conversation: tuple[str, str | None, str] | None,
    repository: str | None,
) -> int:
    values = (project, *(conversation or (None, None, None)), repository)
    query = "SELECT id FROM shelves WHERE (project, client, channel, peer, repository) IS (?, ?, ?, ?, ?)"
    row = f"coalesce(max(id) + 1, {FIRST_NOTE_GROUP})"
    insert = f"INSERT INTO shelves SELECT {row}, ?, ?, ?, ?, ? FROM shelves RETURNING id"
    return int((db.execute(query, values).fetchone() or db.execute(insert, values).fetchone())[0])


def signatures(db: Connection) -> dict[str, str]:
    return dict(db.execute("SELECT path, signature FROM notes"))


def mark_stale(db: Connection, paths: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO stale_notes VALUES (?)", ((path,) for path in paths))


def stale(db: Connection) -> list[str]:
    return [path for (path,) in db.execute("SELECT path FROM stale_notes")]


def remove(db: Connection, paths: list[str]) -> None:
    for table in ("notes", "stale_notes", "supersessions"):
        db.executemany(f"DELETE FROM {table} WHERE path = ?", ((path,) for path in paths))


def add(db: Connection, note: IndexedNote, signature: str, row: int, supersedes: Iterable[str]) -> int:
    """Record a note in the group `row`, and return its id in the index."""
    query = "SELECT coalesce(max(id) + 1, ?1) FROM notes WHERE id BETWEEN ?1 AND ?2"
    (number,) = db.execute(query, (message_id(row, 0), message_id(row + 1, 0) - 1)).fetchone()
    values = (note.path, number, signature, not note.is_current, json.dumps(note.parsed))
    db.execute("INSERT INTO notes VALUES (?, ?, ?, ?, NULL, ?)", values)
    db.executemany(
        "INSERT OR IGNORE INTO supersessions VALUES (?, ?)", ((note.path, older) for older in supersedes)
    )
    return int(number)


def add_failed(db: Connection, path: str, signature: str, cause: str, remedy: str) -> None:
    db.execute(
        "INSERT INTO notes VALUES (?, NULL, ?, 0, ?, NULL)", (path, signature, json.dumps([cause, remedy]))
    )


def in_group(db: Connection, row: int) -> list[int]:
    """The ids of a group's notes, the latest indexed first."""
    query = "SELECT id FROM notes WHERE id >= ? AND id < ? ORDER BY id DESC"
    return [note for (note,) in db.execute(query, (message_id(row, 0), message_id(row + 1, 0)))]


def by_id(db: Connection, note: int) -> IndexedNote | None:
    query = (
        "SELECT path, NOT is_deprecated AND NOT EXISTS (SELECT 1 FROM supersessions WHERE older = notes.path)"
        ", parsed FROM notes WHERE id = ?"
    )
    found = db.execute(query, (note,)).fetchone()
    return IndexedNote(found[0], found[1], json.loads(found[2] or "{}")) if found else None
