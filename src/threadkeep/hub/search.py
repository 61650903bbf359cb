"""A search on the hub: rank as a local one does, then confirm each match in PostgreSQL.

The index is asked only about the person's spaces, and the database would hide any other's rows as well.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import date
from functools import partial
from typing import Self

from threadkeep.archive.indexed_notes import FIRST_NOTE_GROUP
from threadkeep.archive.messages import message_id, ref_text, session_of
from threadkeep.base.model import Hit, Message, Results, Role, count_text, to_datetime
from threadkeep.hub.index.engine import Engine
from threadkeep.hub.store import notes, sessions
from threadkeep.hub.store.database import Connection, first_record, one
from threadkeep.hub.store.notes import HeldNote
from threadkeep.hub.store.selecting import Selected
from threadkeep.hub.store.sessions import Held
from threadkeep.search.engine import NO_TERMS, Confirmed, Search
from threadkeep.search.hits import message_hit, note_hit
from threadkeep.search.query import Parsed
from threadkeep.search.retrieval import Candidate
from threadkeep.tuples import NamedTuple

_LATER_PAGES = 3
# For each match, its session's first message with the same words. A summary is often a reply first.
_FIRST_COPIES = f"""
SELECT wanted.session, wanted.serial, copy.serial, copy.ref, copy.role, copy.kind, copy.time,
    copy.text, {sessions.COLUMNS}
FROM unnest(%(sessions)s::integer[], %(serials)s::integer[], %(holders)s::integer[])
    AS wanted (session, serial, holder)
CROSS JOIN LATERAL (
    SELECT copy.* FROM messages found JOIN messages copy USING (fingerprint)
    WHERE found.session = wanted.session AND found.serial = wanted.serial AND copy.session = holder
    AND (copy.role = found.role OR (%(with_summaries)s AND copy.role = 'summary'))
    AND copy.time BETWEEN %(since)s AND %(until)s ORDER BY copy.role <> 'summary', copy.serial LIMIT 1
) copy
CROSS JOIN LATERAL (SELECT * FROM sessions WHERE id = holder LIMIT 1) sessions  -- Never a scan of them all.
JOIN people ON people.id = sessions.owner
"""
_LAST_BEFORE = """
SELECT wanted.session, wanted.serial, said.*
FROM unnest(%s::integer[], %s::integer[]) AS wanted (session, serial)
CROSS JOIN LATERAL (
    SELECT serial, ref, label, time, text FROM messages
    WHERE session = wanted.session AND serial < wanted.serial AND role = %s AND label <> 'reasoning'
    ORDER BY serial DESC LIMIT 1
) said
"""
_TITLES = """
SELECT id, title FROM sessions WHERE space = ANY (%s) AND (title_key IS NULL OR title_key LIKE ANY (%s))
ORDER BY updated DESC
"""


class _Copy(NamedTuple):
    serial: int
    ref: int
    role: Role
    kind: str
    time: int
    text: bytes
    held: Held

    @property
    def id(self) -> int:
        return message_id(self.held.id, self.serial)


class _Said(NamedTuple):
    fingerprint: int
    time: int


def search(db: Connection, engine: Engine, selected: Selected, query: Parsed, limit: int) -> Results[Hit]:
    if not query.terms:
        return Results((), [NO_TERMS])
    if not selected.spaces:
        return Results()
    hits = _HubSearch(db, engine, selected, query).hits_or_nearest(limit)
    if selected.backlog:
        hits.warnings.append(f"The hub has yet to index {count_text(selected.backlog, 'message')}.")
    return hits


class _HubSearch(Search):
    def __init__(self, db: Connection, engine: Engine, selected: Selected, query: Parsed) -> None:
        super().__init__(query, selected.selection, partial(engine.retriever, selected.generation))
        self._db, self._engine, self._selected = db, engine, selected
        self._lineages: dict[int, list[Held]] = {}

    def _for_query(self, query: Parsed) -> Self:
        return type(self)(self._db, self._engine, self._selected, query)

    def _pages(self) -> Iterator[tuple[list[Candidate], Mapping[int, Confirmed]]]:
        for number, page in enumerate(super()._pages()):
            yield page
            if number == _LATER_PAGES:
                self._warnings.append("The hub looked at only the best matches; add a word or a filter.")
                return

    def _notes(self, page: list[Candidate]) -> dict[int, Confirmed]:
        wanted = [number for one in page if (number := session_of(one.id) - FIRST_NOTE_GROUP) > 0]
        condition = "notes.id = ANY (%s) AND space = ANY (%s)"
        found = notes.select(self._db, condition, wanted, self._selected.spaces) if wanted else []
        return {confirmed.id: confirmed for confirmed in map(_confirmed_note, found)}

    def _originals(self, batch: list[Candidate]) -> Callable[[Candidate], Confirmed | None]:
        copies = self._first_copies([(one.id, session_of(one.id)) for one in batch])

        def original(candidate: Candidate) -> Confirmed | None:
            if not (copy := copies.get(candidate.id)):
                return None
            if origins := [(candidate.id, origin.id) for origin in self._lineage(copy.held)[1:]]:
                copy = self._first_copies(origins).get(candidate.id, copy)
            return Confirmed(copy.id, partial(self._hit, copy))

        return original

    def _first_copies(self, wanted: list[tuple[int, int]]) -> dict[int, _Copy]:
        """Each message's first copy in the session that it is paired with. Of several, the last wins."""
        selection = self._selection
        values = {
            "sessions": [session_of(message) for message, _ in wanted],
            "serials": [_serial(message) for message, _ in wanted],
            "holders": [holder for _, holder in wanted],
            "with_summaries": selection.has_role("summary"),
            "since": selection.since,
            "until": selection.until,
        }
        found = {}
        for row in self._db.execute(_FIRST_COPIES, values, binary=True).fetchall():
            session, wanted_serial, serial, ref, role, kind, time, text, *columns = row
            held = Held.of(tuple(columns))
            copy = _Copy(serial=serial, ref=ref, role=role, kind=kind, time=time, text=text, held=held)
            found[message_id(session, wanted_serial), held.id] = copy
        return {pair[0]: found[pair] for pair in wanted if pair in found and self._admits(found[pair].held)}

    def _admits(self, held: Held) -> bool:
        return held.space in (self._selection.groups or ()) and self._selection.has(held.id)

    def _lineage(self, held: Held) -> list[Held]:
        if held.id not in self._lineages:
            self._lineages[held.id] = sessions.lineage(self._db, held)
        return self._lineages[held.id]

    def _said(self, message: int) -> _Said | None:
        query = "SELECT fingerprint, time FROM messages WHERE session = %s AND serial = %s"
        return first_record(self._db, _Said, query, session_of(message), _serial(message))

    def _last_day(self) -> date:
        latest = one(
            self._db, "SELECT max(updated) FROM sessions WHERE space = ANY (%s)", self._selected.spaces
        )
        return to_datetime(latest or 0).astimezone().date()

    def _before(self, ids: Collection[int], role: Role) -> dict[int, tuple[int, Message]]:
        values = [*map(session_of, ids)], [*map(_serial, ids)], role
        return {
            message_id(session, wanted): (
                message_id(session, serial),
                Message(ref_text(ref), role, label, to_datetime(time), text.decode()),
            )
            for session, wanted, serial, ref, label, time, text in self._db.execute(
                _LAST_BEFORE, values, binary=True
            )
        }

    def _titles(self, fragments: list[str]) -> list[tuple[int, str]]:
        values = self._selected.spaces, [f"%{one}%" for one in fragments]
        return [(id, title) for id, title in self._db.execute(_TITLES, values) if self._selection.has(id)]

    def _hit(self, copy: _Copy) -> tuple[Hit, str]:
        lineage = [above.session for above in self._lineage(copy.held)]
        hit = message_hit(copy.kind, ref_text(copy.ref), copy.role, to_datetime(copy.time), lineage)
        return hit, copy.text.decode()


def _confirmed_note(held: HeldNote) -> Confirmed:
    note = held.note
    hit = note_hit(note, held.ref, held.as_session(note), is_current=not note.is_deprecated)
    return Confirmed(
        message_id(FIRST_NOTE_GROUP + held.id, 0), lambda: (hit, note.text), not note.is_deprecated
    )


def _serial(message: int) -> int:
    return message - message_id(session_of(message), 0)
