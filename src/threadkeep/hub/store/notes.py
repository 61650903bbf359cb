"""Notes, each a whole Markdown file. A write names the version that it replaces, and that one is kept."""

import re
from itertools import groupby, pairwise
from unicodedata import combining, is_normalized, normalize

from threadkeep.base.errors import BadRequest, NotFound
from threadkeep.base.masking import MASK
from threadkeep.base.model import HUB_NOTE_PREFIX, NOTE_PREFIX, Session, now_milliseconds, to_datetime
from threadkeep.hub.errors import OUTSIDE_PROJECT, Forbidden
from threadkeep.hub.store.database import Connection, column, one, records, storable
from threadkeep.hub.store.erasing import erase_notes
from threadkeep.hub.store.outbox import Changes
from threadkeep.hub.store.spaces import READABLE, space_for
from threadkeep.notes.likeness import is_like_path, only_one, plain_title
from threadkeep.notes.note import Note, parse_note, version_of
from threadkeep.remote import wire
from threadkeep.search.hits import note_session
from threadkeep.tuples import NamedTuple

_VERSION = "left(encode(sha256(text), 'hex'), 16)"  # As `version_of` has it.
_EARLIER_TOLD = 50


class HeldNote(NamedTuple):
    id: int
    owner: int
    space: int
    author: str
    path: str
    machine: str
    folder: str | None
    repository: str | None
    began: int
    time: int
    editor: str
    version: str
    data: bytes

    @property
    def ref(self) -> str:
        return wire.note_ref(self.author, self.path)

    @property
    def project(self) -> wire.Project:
        return wire.Project(self.folder, self.repository)

    @property
    def note(self) -> Note:
        return parse_note(self.path, self.data, self.time / 1000, "")

    @property
    def shared_note(self) -> Note:
        """The note as others name it: its `ref` and `version` are the hub's."""
        return self.note._replace(path=self.ref.removeprefix(NOTE_PREFIX), version=self.version)

    @property
    def stored(self) -> wire.StoredNote:
        text = self.data.decode(errors="replace")
        return wire.StoredNote(
            ref=self.ref,
            author=self.author,
            project=self.project,
            time=self.time,
            text=text,
            version=self.version,
        )

    def as_session(self, note: Note) -> Session:
        """The session that it reads as. `note` is this one, parsed."""
        session = note_session(note, note.title, self.folder or self.repository, to_datetime(self.time), None)
        return session._replace(author=self.author, machine=self.machine, repository=self.repository)


class Revision(NamedTuple):
    time: int
    editor: str
    data: bytes


def select(db: Connection, condition: str, *values: object) -> list[HeldNote]:
    query = f"""
        SELECT notes.id, owner, space, name AS author, path, machine, folder, repository, began, time, editor,
            version, text AS data
        FROM notes JOIN people ON people.id = owner WHERE {condition}
    """
    return records(db, HeldNote, query, *values)


def at(db: Connection, owner: int, path: str) -> HeldNote | None:
    return next(iter(select(db, "owner = %s AND digest = %s", owner, wire.digest(path))), None)


def by_ref(db: Connection, ref: str) -> HeldNote:
    author, slash, path = storable(ref).strip().removeprefix(HUB_NOTE_PREFIX).partition("/")
    for held in select(db, "name = %s AND digest = %s", author, wire.digest(slash + path)):
        return held
    raise NotFound(f"There is no note {ref!r}", "Use the ref of a hit")


def named(db: Connection, name: str) -> HeldNote:
    """The note that a ref or a title names. Current notes win, and then the asker's own."""
    if name.strip().startswith(HUB_NOTE_PREFIX):
        return by_ref(db, name)
    title = name.removeprefix(NOTE_PREFIX)
    if not (found := titled(db, title)) and is_like_path(title):
        return by_ref(db, name)
    current = [held for held in found if not held.note.is_deprecated] or found
    asker = one(db, "SELECT me()")
    chosen = [held for held in current if held.owner == asker] or current
    return by_ref(db, only_one(title, [held.ref for held in chosen]))


def titled(db: Connection, title: str) -> list[HeldNote]:
    """The readable notes with a title, the latest first."""
    # Titles are within the files, so only those that have its longest word are parsed.
    word = max(re.findall(r"[A-Za-z0-9]+", normalize("NFC", title)), key=len, default="")
    holds_word = "(encode(substring(text FOR 4096), 'escape') || path) ILIKE %s"
    found = select(db, f"space = {READABLE} AND {holds_word} ORDER BY time DESC", f"%{word}%")
    return [held for held in found if plain_title(held.note.title) == plain_title(title)]


def perhaps_saying(db: Connection, body: str) -> list[HeldNote]:
    """The readable, current notes that have the longest stretch of a text that has only one spelling."""
    lines = map(str.strip, normalize("NFC", body).split("\n"))
    line = max(lines, key=len)[:200]
    runs = ("".join(run) for is_plain, run in groupby(line, _has_one_spelling) if is_plain)
    condition = f"space = {READABLE} AND is_current AND position(%s IN text) > 0"
    return select(db, condition, max(runs, key=len, default="").encode())


def _has_one_spelling(character: str) -> bool:
    """Unlike "é", which some systems write as a letter and an accent."""
    return is_normalized("NFD", character) and not combining(character)


def versions(db: Connection, held: HeldNote, limit: int, offset: int) -> list[Revision]:
    """What it says and has said, the latest first, each with who wrote it and when."""
    query = """
        SELECT time, editor, text AS data FROM (
            SELECT NULL AS id, time, editor, text FROM notes WHERE id = %s
            UNION ALL SELECT id, time, editor, text FROM revisions WHERE note = %s
        ) AS versions ORDER BY id DESC NULLS FIRST LIMIT %s OFFSET %s
    """
    return records(db, Revision, query, held.id, held.id, limit, offset)


def earlier_versions(db: Connection, held: HeldNote) -> list[str]:
    """The versions that its latest edits have replaced."""
    query = f"SELECT {_VERSION} FROM revisions WHERE note = %s ORDER BY id DESC LIMIT {_EARLIER_TOLD}"
    return column(db, query, held.id)


def earlier_text(db: Connection, held: HeldNote, version: str) -> bytes:
    query = f"SELECT text FROM revisions WHERE note = %s AND {_VERSION} = %s LIMIT 1"
    for data in column(db, query, held.id, storable(version)):
        return bytes(data)
    raise NotFound(f"{held.ref} has no earlier version {version[:40]!r}", "Choose one from its history")


def deleted(db: Connection) -> dict[str, int]:
    """The digests of the paths at which the asker has deleted a note, each with the time of that."""
    return dict(db.execute("SELECT digest, time FROM deleted_notes").fetchall())


def delete(changes: Changes, held: HeldNote) -> None:
    """Erase a note, and remember that, or a machine that has it would take it for lost and send it again."""
    erase_notes(changes, [held.id])
    query = "INSERT INTO deleted_notes VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING"
    changes.db.execute(query, (held.owner, wire.digest(held.path), held.space, now_milliseconds()))


def create(changes: Changes, note: Note, data: bytes, project: wire.Project, time: int, machine: str) -> None:
    space = space_for(changes.db, changes.owner, project, is_sealed=bool(note.conversation))
    query = """
        INSERT INTO notes (owner, digest, space, path, machine, folder, repository, began, time, editor,
            version, is_current, text)
        SELECT id, %s, %s, %s, %s, %s, %s, %s, %s, name, %s, %s, %s FROM people WHERE id = me()
        ON CONFLICT DO NOTHING RETURNING id
    """
    names = (name and storable(name) for name in (note.path, machine, project.folder, project.repository))
    contents = note.version, not note.is_deprecated, data
    if made := one(changes.db, query, wire.digest(note.path), space, *names, time, time, *contents):
        changes.note(space, made, 1)
        changes.db.execute("DELETE FROM deleted_notes WHERE digest = %s", (wire.digest(note.path),))
    else:
        raise Forbidden(OUTSIDE_PROJECT)


def replace(changes: Changes, held: HeldNote, data: bytes, time: int, editor: str, version: str = "") -> None:
    query = "INSERT INTO revisions (note, space, time, editor, text) VALUES (%s, %s, %s, %s, %s)"
    changes.db.execute(query, (held.id, held.space, held.time, held.editor, held.data))
    overwrite(changes, held, data, time, editor, version)


def mask_history(db: Connection, held: HeldNote, spans: list[tuple[int, int]]) -> None:
    """Mask in a note's earlier versions what these spans of its text hold."""
    if any(start < end for (_, end), (start, _) in pairwise(spans)):
        raise BadRequest("A note's secrets overlap", "Send their spans in order")
    if not (secrets := {held.data[start:end] for start, end in spans} - {b""}):
        return
    pattern = b"|".join(map(re.escape, sorted(secrets, key=len, reverse=True)))
    query = "SELECT id, text FROM revisions WHERE note = %s"
    for revision, data in db.execute(query, (held.id,), binary=True).fetchall():
        if (masked := re.sub(pattern, MASK.encode(), data)) != data:
            db.execute("UPDATE revisions SET text = %s WHERE id = %s", (masked, revision))


def overwrite(
    changes: Changes, held: HeldNote, data: bytes, time: int, editor: str, version: str = ""
) -> None:
    is_current = not parse_note(held.path, data, 0, "").is_deprecated
    changes.db.execute(
        "UPDATE notes SET (text, version, is_current, time, editor) = (%s, %s, %s, %s, %s) WHERE id = %s",
        (data, version or version_of(data), is_current, time, editor, held.id),
    )
    changes.note(held.space, held.id, 0)


def move(changes: Changes, held: HeldNote, project: wire.Project, is_sealed: bool) -> None:
    """Move a note to a project. Its revisions stay behind, for those who could read them."""
    space = space_for(changes.db, changes.owner, project, is_sealed)
    if space != held.space:
        names = (name and storable(name) for name in (project.folder, project.repository))
        query = "UPDATE notes SET (space, folder, repository) = (%s, %s, %s) WHERE id = %s"
        changes.db.execute(query, (space, *names, held.id))
        changes.note(held.space, held.id, -1)
        changes.note(space, held.id, 1)
