"""Which notes are indexed.

The notes of one project or conversation are a group, which is scoped like a session. The groups are the rows
of the table `shelves`.
"""

import json
from collections.abc import Iterable, Iterator

from threadkeep.archive.catalog import Place
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import id_range, message_id
from threadkeep.base.model import Json
from threadkeep.tuples import NamedTuple

# Groups are numbered from here, so that they share the index's `session` field with sessions.
FIRST_NOTE_GROUP = 1 << 30
NOTES_INDEXED = "notes_indexed"  # In `meta`: when any last were.

_CURRENT = "NOT is_deprecated AND path NOT IN (SELECT older FROM supersessions)"
# `parsed` opens with the traits, so that a prefix tells them without parsing the JSON of thousands.
_TRAITS = "substr(parsed, 1, 100)"


class IndexedNote(NamedTuple):
    path: str
    is_current: bool
    parsed: dict[str, dict[str, Json]]  # Its front matter, by the version that had it.


class NoteTraits(NamedTuple):
    """What finds a note, and spares masking it. `keys` are digests of its title and its text."""

    keys: tuple[str, str]
    is_pinned: bool
    has_secret: bool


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


def add(
    db: Connection, note: IndexedNote, traits: NoteTraits, signature: str, row: int, supersedes: Iterable[str]
) -> int:
    """Record a note in the group `row`, and return its id in the index."""
    query = "SELECT coalesce(max(id) + 1, ?1) FROM notes WHERE id BETWEEN ?1 AND ?2"
    (number,) = db.execute(query, (message_id(row, 0), message_id(row + 1, 0) - 1)).fetchone()
    parsed = json.dumps({**traits._asdict(), "fields": note.parsed})
    values = (note.path, number, signature, not note.is_current, parsed)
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


def are_more_than(db: Connection, count: int) -> bool:
    return bool(db.execute("SELECT 1 FROM notes LIMIT 1 OFFSET ?", (count,)).fetchone())


def paths_below(db: Connection, folder: str) -> set[str]:
    query = "SELECT json_group_array(path) FROM notes WHERE path > ?1 || '/' AND path < ?1 || '0'"
    return set(json.loads(db.execute(query, (folder,)).fetchone()[0]))


def with_key(db: Connection, key: str) -> list[str]:
    """The paths of the notes that may have a key. An older release recorded none."""
    query = f"SELECT path FROM notes WHERE instr({_TRAITS}, ?) OR (parsed IS NULL AND fault IS NULL)"
    return [path for (path,) in db.execute(query, (key,))]


def superseding(db: Connection, path: str) -> list[str]:
    return [newer for (newer,) in db.execute("SELECT path FROM supersessions WHERE older = ?", (path,))]


def front_matter(db: Connection, path: str) -> dict[str, dict[str, Json]]:
    """As in `IndexedNote.parsed`."""
    found = db.execute("SELECT parsed FROM notes WHERE path = ?", (path,)).fetchone()
    return _fields(found and found[0])


def is_free_of_secrets(db: Connection, path: str, version: str) -> bool:
    """Whether this version of a note was indexed, and had nothing to mask."""
    found = db.execute("SELECT parsed FROM notes WHERE path = ?", (path,)).fetchone()
    parsed = json.loads((found and found[0]) or "{}")
    return version in parsed.get("fields", ()) and not parsed["has_secret"]


def census(db: Connection, group: int, without: Iterable[str]) -> tuple[int, list[str]]:
    """How many of a group's notes still hold, and the paths of the pinned among them, the latest first."""
    query = f"""
        SELECT count(*), json_group_array(path) FILTER (WHERE instr({_TRAITS}, '"is_pinned": true'))
        FROM notes WHERE id BETWEEN ? AND ? AND {_CURRENT} AND path NOT IN (SELECT value FROM json_each(?))
    """
    count, pinned = db.execute(query, (*id_range(group), json.dumps(list(without)))).fetchone()
    return count, json.loads(pinned)[::-1]


def current_in(db: Connection, group: int) -> Iterator[str]:
    """The paths of a group's notes that still hold, the latest indexed first."""
    query = f"SELECT path FROM notes WHERE id BETWEEN ? AND ? AND {_CURRENT} ORDER BY id DESC"
    return (path for (path,) in db.execute(query, id_range(group)))


def by_id(db: Connection, note: int) -> IndexedNote | None:
    query = (
        "SELECT path, NOT is_deprecated AND NOT EXISTS (SELECT 1 FROM supersessions WHERE older = notes.path)"
        ", parsed FROM notes WHERE id = ?"
    )
    found = db.execute(query, (note,)).fetchone()
    return IndexedNote(found[0], found[1], _fields(found[2])) if found else None


def _fields(parsed: str | None) -> dict[str, dict[str, Json]]:
    return dict(json.loads(parsed or "{}").get("fields", {}))
