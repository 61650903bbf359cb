"""A search of this machine's index, confirmed in its archive."""

from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Self

from tantivy import Searcher

from threadkeep.archive import catalog, exchanges, indexed_notes, messages
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.indexed_notes import FIRST_NOTE_GROUP, IndexedNote
from threadkeep.archive.messages import Row, session_of
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.masking.masker import Masker
from threadkeep.base.model import Hit, Json, Message, Results, Role, Session
from threadkeep.base.settings import Settings
from threadkeep.derive.loading import Loader
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.fs.encoding import well_formed
from threadkeep.search.answers import answer
from threadkeep.search.candidates import TantivyRetriever
from threadkeep.search.engine import Confirmed, Search
from threadkeep.search.hits import message_hit, note_hit, note_session
from threadkeep.search.index import generation_of
from threadkeep.search.prompts import PROMPT_LENGTH, has_prompt
from threadkeep.search.query import Parsed
from threadkeep.search.ranking import scores
from threadkeep.search.retrieval import Candidate
from threadkeep.search.selection import Selection
from threadkeep.search.snippets import snippet
from threadkeep.search.titles import FOLDED_LETTERS

if TYPE_CHECKING:
    from threadkeep.notes.note import Note
    from threadkeep.search.semantic.fusion import Fusion
    from threadkeep.search.semantic.state import Semantic


class Snapshot:
    """All that a search reads, as of one moment. As a named tuple it would cost a millisecond at start-up."""

    def __init__(
        self,
        settings: Settings,
        db: Connection,
        searcher: Searcher,
        masker: Masker,
        semantic: "Semantic | None",
    ) -> None:
        self.settings, self.db, self.searcher = settings, db, searcher
        self.masker, self.semantic = masker, semantic


class LocalSearch(Search):
    def __init__(
        self,
        snapshot: Snapshot,
        query: Parsed,
        selection: Selection,
        explain: bool = False,
        in_context: Container[int] = (),
    ) -> None:
        self._snapshot, self._db = snapshot, snapshot.db
        retriever = partial(TantivyRetriever, snapshot.searcher, generation_of(self._db))
        super().__init__(query, selection, retriever, explain, in_context)
        self._loader = Loader(self._db, snapshot.masker)
        self._entry = cache(partial(catalog.entry, self._db))
        self._fusion: Fusion | None = None

    def hits(self, limit: int) -> Results[Hit]:
        self._fusion = self._start_fusion()
        hits = super().hits(limit)
        hits.warnings += self._fusion.warnings if self._fusion else ()
        return hits

    def rows(self, limit: int) -> list[int]:
        """The session or note group of each of the best hits, by keywords alone."""
        return [session_of(candidate.id) for candidate, _, _ in islice(self._distinct(limit), limit)]

    def _for_query(self, query: Parsed) -> Self:
        return type(self)(self._snapshot, query, self._selection, self._explain, self._in_context)

    def _notes(self, page: list[Candidate]) -> dict[int, Confirmed]:
        ids = (candidate.id for candidate in page if session_of(candidate.id) >= FIRST_NOTE_GROUP)
        return {
            id: Confirmed(id, partial(self._note_hit, note), note.is_current)
            for id in ids
            if (note := indexed_notes.by_id(self._db, id))
        }

    def _originals(self, batch: list[Candidate]) -> Callable[[Candidate], Confirmed | None]:
        return self._original

    def _said(self, message: int) -> Row | None:
        return messages.by_id(self._db, message)

    def _last_day(self) -> date:
        return catalog.last_day(self._db)

    def _before(self, ids: Collection[int], role: Role) -> dict[int, tuple[int, Message]]:
        rows = {id: row for id in ids if (row := exchanges.last_before(self._db, id, role))}
        loaded = {}
        for row in sorted(set(rows.values())):
            with suppress(ThreadkeepError):  # Reading its session names the damage.
                loaded[row.id] = self._loader.load(row)
        return {id: (row.id, loaded[row.id]) for id, row in rows.items() if row.id in loaded}

    def _titles(self, fragments: list[str]) -> Iterator[tuple[int, str]]:
        # GLOB is slow, so only a title that is not ASCII meets it. The index is less to read than the table.
        is_folded = "length(title) < length(CAST(title AS BLOB)) AND title GLOB ?"
        holds = " OR ".join([is_folded, *["title LIKE ?"] * len(fragments)])
        query = (
            "SELECT session, title FROM catalog WHERE listed AND session IN"
            f" (SELECT session FROM catalog INDEXED BY catalog_by_title WHERE {holds}) ORDER BY +updated DESC"
        )
        found = self._db.execute(query, (f"*{FOLDED_LETTERS}*", *(f"%{one}%" for one in fragments)))
        return ((row, title) for row, title in found if self._selection.has(row))

    def _related(self) -> Sequence[Candidate]:
        return self._fusion.related() if self._fusion else ()

    def _ranked(self) -> list[Candidate]:
        ranked = super()._ranked()
        if self._fusion:
            self._fusion.add_similarity(self._shortlist)
            self._fusion.rerank(scores.in_order(ranked), self._passage)
        return scores.in_order(ranked)

    def _score_parts(self, candidate: Candidate) -> Mapping[str, float]:
        return self._fusion.parts.get(candidate.id, {}) if self._fusion else {}

    def _start_fusion(self) -> "Fusion | None":
        """The models' part in this search, if any. A typo gets none: loose hits would pre-empt respelling."""
        snapshot, query = self._snapshot, self._query
        if not snapshot.semantic:
            return None
        is_unknown = not any(self._retriever.rarities(query.terms))
        if is_unknown and (respelled := self._respelled()) and respelled.rows(1):
            return None
        from threadkeep.search.semantic.fusion import Fusion

        phrases = (" ".join(term.tokens) for term in query.terms if term.required)
        text = snapshot.masker.mask(" ".join((query.text, *phrases)).strip())
        generation = generation_of(self._db)
        return Fusion(snapshot.semantic, snapshot.searcher, generation, query, text, self._selection)

    def _passage(self, candidate: Candidate) -> str:
        """What a reranker reads: the prompt that led to a message, then the part of it that answers."""
        if not (found := self._read(candidate)):
            return ""
        terms, (hit, text) = self._query.terms, found
        prompts = self._before([candidate.id], "user").values() if has_prompt(hit) else ()
        lead = [snippet(prompt.text, terms, PROMPT_LENGTH) for _, prompt in prompts]
        return " ".join((*lead, answer(text, terms)))

    def _original(self, candidate: Candidate) -> Confirmed | None:
        row = messages.by_id(self._db, candidate.id)
        if not row or row.successor or not (entry := self._entry(row.session)):
            return None
        row, entry = self._first_copy(row, entry)
        return Confirmed(row.id, partial(self._message_hit, row, entry))

    def _first_copy(self, row: Row, entry: Entry) -> tuple[Row, Entry]:
        selection = self._selection
        roles = (
            ("summary", row.role)
            if row.role == "assistant" and selection.has_role("summary")
            else (row.role,)
        )
        for holder in reversed(self._lineage(entry)):
            for role in roles if selection.has(holder.row) else ():
                if first := messages.first_copy(
                    self._db, holder.row, row.fingerprint, role, selection.since, selection.until
                ):
                    return first, holder
        return row, entry

    def _lineage(self, entry: Entry) -> list[Entry]:
        lineage = [entry]
        while lineage[-1].origin and (origin := self._entry(lineage[-1].origin)):
            lineage.append(origin)
        return lineage

    def _message_hit(self, row: Row, entry: Entry) -> tuple[Hit, str]:
        message, lineage = self._loader.load(row), [above.session for above in self._lineage(entry)]
        kind = CHECKPOINT if self._loader.details(row)[0] == CHECKPOINT else "message"
        return message_hit(kind, message.ref, message.role, message.time, lineage), message.text

    def _note_hit(self, indexed: IndexedNote) -> tuple[Hit, str]:
        masker = self._snapshot.masker
        note, session = read_note(self._snapshot.settings, masker, indexed.path, indexed.parsed)
        return note_hit(note, note.ref, session, indexed.is_current), masker.mask(well_formed(note.text))


def read_note(
    settings: Settings, masker: Masker, path: str, parsed: Mapping[str, dict[str, Json]] = {}
) -> tuple["Note", Session]:
    """A note of this machine's, and the session that it reads as."""
    from threadkeep.notes.bundle import load_note

    note = load_note(settings, path, parsed)
    title = masker.mask(well_formed(note.title))
    return note, note_session(note, title, note.project, note.time, settings.notes_dir + note.path)
