"""A search on the hub: rank as a local one does, then confirm each match in PostgreSQL.

The index is asked only about the person's spaces, and the database would hide any other's rows as well.
"""

from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import NamedTuple

from threadkeep.archive.indexed_notes import FIRST_NOTE_GROUP
from threadkeep.archive.messages import message_id, ref_text, session_of
from threadkeep.base.model import Hit, Results, Role, count_text, to_datetime
from threadkeep.hub.index.engine import Engine
from threadkeep.hub.store import notes, sessions
from threadkeep.hub.store.database import Connection, one
from threadkeep.hub.store.notes import HeldNote
from threadkeep.hub.store.selecting import Selected
from threadkeep.hub.store.sessions import Held
from threadkeep.search import ranking, results
from threadkeep.search.query import Parsed
from threadkeep.search.repeats import Repeats
from threadkeep.search.retrieval import Candidate

_LATER_PAGES = 4
# For each match, its session's first message with the same words. A summary is often a reply first.
_FIRST_COPIES = f"""
SELECT wanted.session, wanted.serial, copy.serial, copy.ref, copy.role, copy.kind, copy.time,
    copy.fingerprint, copy.text, {sessions.COLUMNS}
FROM unnest(%(sessions)s::integer[], %(serials)s::integer[], %(holders)s::integer[])
    AS wanted (session, serial, holder)
CROSS JOIN LATERAL (
    SELECT copy.* FROM messages found JOIN messages copy USING (fingerprint)
    WHERE found.session = wanted.session AND found.serial = wanted.serial AND copy.session = holder
    AND (copy.role = found.role OR (%(any_role)s AND copy.role = 'summary'))
    AND copy.time BETWEEN %(since)s AND %(until)s ORDER BY copy.role <> 'summary', copy.serial LIMIT 1
) copy
CROSS JOIN LATERAL (SELECT * FROM sessions WHERE id = holder LIMIT 1) sessions  -- Never a scan of them all.
JOIN people ON people.id = sessions.owner
"""


class _Copy(NamedTuple):
    serial: int
    ref: int
    role: Role
    kind: str
    time: int
    fingerprint: int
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
        return Results((), [results.NO_TERMS])
    if not selected.spaces:
        return Results()
    first = _Search(db, engine, selected, query)
    hits = first.hits(limit)
    if not hits and (respelled := results.respelled(query, first.retriever)):
        hits = _Search(db, engine, selected, respelled).hits(limit)
        hits.warnings += [results.RESPELLED] if hits else []
    if selected.backlog:
        hits.warnings.append(f"The hub has yet to index {count_text(selected.backlog, 'message')}.")
    return hits


class _Search:
    def __init__(self, db: Connection, engine: Engine, selected: Selected, query: Parsed) -> None:
        self._db, self._selected, self._selection, self._query = db, selected, selected.selection, query
        self.retriever = engine.retriever(selected.generation, query.terms, selected.selection)
        self._notes: dict[int, HeldNote] = {}
        self._lineages: dict[int, list[Held]] = {}
        self._warnings: list[str] = []

    def hits(self, limit: int) -> Results[Hit]:
        wanted = results.how_many_to_read(self._query, limit)
        found = sorted(islice(self._distinct(wanted), wanted), key=lambda hit: -hit.score)
        return Results(found[:limit], self._warnings)

    def _distinct(self, wanted: int) -> Iterator[Hit]:
        seen: set[int] = set()
        repeats = Repeats(self._said, self._query)
        for page in self._pages():
            repeats.note(page)
            waiting = (candidate for candidate in page if not repeats.is_shown(candidate))
            while batch := list(islice(waiting, wanted + 2)):
                copies = self._first_copies([(one.id, session_of(one.id)) for one in batch])
                for candidate in batch:
                    if repeats.is_shown(candidate):
                        continue
                    if (note := self._notes.get(candidate.id)) and candidate.id not in seen:
                        seen.add(candidate.id)
                        yield results.finished(*_note_hit(note), candidate, self._query)
                    elif (
                        copy := self._original(candidate, copies.get(candidate.id))
                    ) and copy.id not in seen:
                        seen.add(copy.id)
                        is_many = repeats.stands_for_many(candidate)
                        hit = self._hit(copy, self.retriever.alike(candidate.likeness) if is_many else 1)
                        yield results.finished(hit, copy.text.decode(), candidate, self._query)

    def _pages(self) -> Iterator[list[Candidate]]:
        period = results.period_of(self._query, self._last_day)
        pool, best = ranking.ranked_pool(self.retriever, self._query.terms, period)
        later = results.later_pages(self.retriever, self._query, pool, best)
        self._read_notes(pool)
        for candidate in pool:
            if held := self._notes.get(candidate.id):
                candidate.score = results.note_score(candidate, not held.note.is_deprecated)
        yield sorted(pool, key=lambda candidate: -candidate.score)
        for number, page in enumerate(later, 1):
            self._read_notes(page)
            yield page
            if number == _LATER_PAGES:
                self._warnings.append("The hub looked at only the best matches; add a word or a filter.")
                return

    def _read_notes(self, page: list[Candidate]) -> None:
        if wanted := [number for one in page if (number := session_of(one.id) - FIRST_NOTE_GROUP) > 0]:
            condition = "notes.id = ANY (%s) AND space = ANY (%s)"
            for held in notes.select(self._db, condition, wanted, self._selected.spaces):
                self._notes[message_id(FIRST_NOTE_GROUP + held.id, 0)] = held

    def _first_copies(self, wanted: list[tuple[int, int]]) -> dict[int, _Copy]:
        """For pairs of a message and a session to look in. Of several sessions, the last that has it wins."""
        selection = self._selection
        values = {
            "sessions": [session_of(message) for message, _ in wanted],
            "serials": [_serial(message) for message, _ in wanted],
            "holders": [holder for _, holder in wanted],
            "any_role": not selection.role,
            "since": selection.since,
            "until": selection.until,
        }
        rows = self._db.execute(_FIRST_COPIES, values, binary=True).fetchall()
        found = {(message_id(*row[:2]), row[9]): _Copy._make((*row[2:9], Held.of(row[9:]))) for row in rows}
        return {pair[0]: found[pair] for pair in wanted if pair in found and self._admits(found[pair].held)}

    def _original(self, candidate: Candidate, own: _Copy | None) -> _Copy | None:
        """The first copy of a turn in the oldest selected session of its lineage."""
        if not (own and own.held.elder):
            return own
        elders = [(candidate.id, elder.id) for elder in self._lineage(own.held)[1:]]
        return self._first_copies(elders).get(candidate.id, own) if elders else own

    def _admits(self, held: Held) -> bool:
        return held.space in (self._selection.groups or ()) and self._selection.has(held.id)

    def _lineage(self, held: Held) -> list[Held]:
        if held.id not in self._lineages:
            self._lineages[held.id] = sessions.lineage(self._db, held)
        return self._lineages[held.id]

    def _said(self, message: int) -> _Said | None:
        query = "SELECT fingerprint, time FROM messages WHERE session = %s AND serial = %s"
        row = self._db.execute(query, (session_of(message), _serial(message))).fetchone()
        return _Said(*row) if row else None

    def _last_day(self) -> date:
        latest = one(
            self._db, "SELECT max(updated) FROM sessions WHERE space = ANY (%s)", self._selected.spaces
        )
        return to_datetime(latest or 0).astimezone().date()

    def _hit(self, copy: _Copy, repeats: int) -> Hit:
        session = copy.held.session
        roots = (above.session.id for above in self._lineage(copy.held) if above.session.depth == 0)
        root = next(roots, session.parent) if session.depth else None
        return Hit(
            *(copy.kind, ref_text(copy.ref), session.id, session.client, session.project, copy.role),
            *(to_datetime(copy.time), "", 0.0, session.title, root, repeats),
            author=session.author,
            machine=session.machine,
            repository=session.repository,
        )


def _note_hit(held: HeldNote) -> tuple[Hit, str]:
    note = held.note
    client, _, session = (note.session or "").rpartition(":")
    role: Role = "assistant" if session else "user"
    hit = Hit(
        *("note", held.ref, session, client, held.folder or held.repository, role, to_datetime(held.time)),
        *("", 0.0, note.title + (" (superseded)" if note.is_deprecated else ""), None),
        author=held.author,
        machine=held.machine,
        repository=held.repository,
    )
    return hit, note.text


def _serial(message: int) -> int:
    return message - message_id(session_of(message), 0)
