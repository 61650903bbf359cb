"""The index's work, which is queued in the transaction that causes it."""

from collections.abc import Iterable, Iterator

from threadkeep.archive.indexed_notes import FIRST_NOTE_GROUP
from threadkeep.archive.messages import digest, message_id
from threadkeep.hub.store.database import WRITING, Connection, column, one, records
from threadkeep.notes.note import parse_note
from threadkeep.search.retrieval import FIRST_TURN, NOT_PROSE, IndexDocument, likeness_of, turn_key
from threadkeep.search.traits import kind_of
from threadkeep.tuples import NamedTuple

_STRETCH = 500
_LAST_PROSE = NOT_PROSE - 2 * FIRST_TURN
_PROMPT_BEFORE = """
SELECT prose FROM messages WHERE session = %s AND serial < %s AND role = 'user' ORDER BY serial DESC LIMIT 1
"""


class OutboxEntry(NamedTuple):
    """A note counts as a session of its own, past `FIRST_NOTE_GROUP`, with the one serial 0."""

    id: int
    session: int
    first: int
    last: int


class Changes:
    """One transaction's writes to one person's data. Making it waits for any other's to end.

    So a push cannot slip past a tombstone that is being written.
    """

    def __init__(self, db: Connection, owner: int) -> None:
        db.execute("SELECT pg_advisory_xact_lock(%s, %s)", (WRITING, owner))
        self.db, self.owner = db, owner
        self._stretches: list[tuple[int, int, int, int]] = []
        self._documents: dict[int, int] = {}

    def messages(self, space: int, session: int, serials: Iterable[int], count: int) -> None:
        """Note that these changed. Each is `count` more documents in the space: 1, 0 or -1."""
        for first, last in _runs(serials):
            self._stretches.append((space, session, first, last))
            self._documents[space] = self._documents.get(space, 0) + count * (last - first + 1)

    def note(self, space: int, note: int, count: int) -> None:
        self.messages(space, FIRST_NOTE_GROUP + note, [0], count)

    def queue(self) -> list[int]:
        """Write the entries so far, and return their ids."""
        if counts := [(count, space) for space, count in self._documents.items() if count]:
            self.db.cursor().executemany("UPDATE spaces SET documents = documents + %s WHERE id = %s", counts)
        columns = [list(values) for values in zip(*self._stretches, strict=True)]
        self._stretches, self._documents = [], {}
        query = """
            INSERT INTO outbox (space, session, first, last)
            SELECT * FROM unnest(%s::integer[], %s::integer[], %s::integer[], %s::integer[]) RETURNING id
        """
        return column(self.db, query, *columns) if columns else []


def queue_everything(db: Connection) -> None:
    """The latest first. The entries are late from the start, so that searches say what is missing."""
    db.execute(f"""
        INSERT INTO outbox (space, session, first, last, queued)
        SELECT space, {FIRST_NOTE_GROUP} + id, 0, 0, now() - interval '1 s' FROM notes;
        INSERT INTO outbox (space, session, first, last, queued)
        SELECT space, id, first, least(first + {_STRETCH}, numbered) - 1, now() - interval '1 s'
        FROM sessions, generate_series(0, numbered - 1, {_STRETCH}) AS first ORDER BY updated DESC
    """)


def oldest(db: Connection, documents: int) -> list[OutboxEntry]:
    """Entries for about that many."""
    entries = []
    query = "SELECT id, session, first, last FROM outbox ORDER BY id LIMIT 1000"
    for entry in records(db, OutboxEntry, query):
        entries.append(entry)
        if (documents := documents - (entry.last - entry.first + 1)) <= 0:
            break
    return entries


def documents(db: Connection, entry: OutboxEntry) -> Iterator[IndexDocument]:
    if entry.session >= FIRST_NOTE_GROUP:
        number = message_id(entry.session, 0)
        query = "SELECT space, path, time, text FROM notes WHERE id = %s"
        for space, path, time, data in db.execute(query, (entry.session - FIRST_NOTE_GROUP,)):
            text = parse_note(path, data, 0, "").text
            yield IndexDocument(
                id=number,
                time=time,
                role="note",
                text=text,
                turn=turn_key(number, 0),
                group=space,
            )
        return
    query = """
        SELECT serial, messages.space, time, role, label, prose, text, client, relation = 'subagent'
        FROM messages JOIN sessions ON id = session WHERE session = %s AND serial BETWEEN %s AND %s
        ORDER BY serial
    """
    rows = db.execute(query, (entry.session, entry.first, entry.last), binary=True).fetchall()
    prompt = one(db, _PROMPT_BEFORE, entry.session, entry.first) or 0
    for serial, space, time, role, label, prose, data, client, is_delegated in rows:
        number, text = message_id(entry.session, serial), data.decode()
        prompt = prose if role == "user" else prompt
        yield IndexDocument(
            id=number,
            time=time,
            role=role,
            text=text,
            turn=turn_key(number, min(prose, _LAST_PROSE)),
            likeness=likeness_of(text, role, digest(f"{client} {space}")),
            kind=kind_of(role, label, is_delegated),
            prompt=min(prompt, _LAST_PROSE),
            group=space,
        )


def _runs(serials: Iterable[int]) -> Iterator[tuple[int, int]]:
    first = last = -1
    for serial in sorted(serials):
        if first >= 0 and (serial > last + 1 or serial - first >= _STRETCH):
            yield first, last
            first = -1
        first, last = serial if first < 0 else first, serial
    if first >= 0:
        yield first, last
