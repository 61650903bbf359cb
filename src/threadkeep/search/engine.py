"""Running a search: rank the index's matches, confirm them in the database, collapse copies, cut snippets."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from tantivy import Searcher

from threadkeep.archive import catalog, indexed_notes, messages
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.indexed_notes import FIRST_NOTE_GROUP, IndexedNote
from threadkeep.archive.messages import Loader, Row, session_of
from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.base.model import NOTE_PREFIX, Hit, Results, Role
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.fs.encoding import well_formed
from threadkeep.search import ranking, results
from threadkeep.search.candidates import TantivyRetriever
from threadkeep.search.filters import Selection
from threadkeep.search.index import generation_of
from threadkeep.search.query import Parsed
from threadkeep.search.repeats import Repeats
from threadkeep.search.retrieval import Candidate
from threadkeep.search.snippets import snippet

if TYPE_CHECKING:
    from threadkeep.notes.note import Note
    from threadkeep.search.semantic.fusion import Fusion
    from threadkeep.search.semantic.state import Semantic

_LONGEST_PASSAGE = 600
_LEAD_IN_WORDS = 20


class Stores(NamedTuple):
    """One snapshot of all that a search reads."""

    db: Connection
    searcher: Searcher
    masker: Masker
    read_note: Callable[[str], "Note"]
    semantic: "Semantic | None" = None


class _Found(NamedTuple):
    candidate: Candidate
    what: tuple[Row, Entry] | IndexedNote
    repeats: int = 1


class Search:
    def __init__(self, stores: Stores, query: Parsed, selection: Selection, explain: bool = False) -> None:
        self._stores, self._db, self._query, self._selection, self._explain = (
            stores,
            stores.db,
            query,
            selection,
            explain,
        )
        self._retriever = TantivyRetriever(stores.searcher, generation_of(stores.db), query.terms, selection)
        self._loader = Loader(stores.db, stores.masker)
        self._entry = cache(lambda row: catalog.entry(stores.db, row))
        self._fusion: Fusion | None = None

    def hits(self, limit: int) -> Results[Hit]:
        hits: Results[Hit] = Results()
        self._fusion = self._start_fusion()
        for found in islice(self._distinct(), results.how_many_to_read(self._query, limit)):
            try:
                hits.append(self._hit(found))
            except NotFound:
                continue  # A note that was deleted since the last sync.
            except ThreadkeepError as error:
                hits.warnings.append(str(error))
        hits.sort(key=lambda hit: -hit.score)
        del hits[limit:]
        hits.warnings += self._fusion.warnings if self._fusion else ()
        return hits

    def rows(self, limit: int) -> list[int]:
        """The session or note group of each of the best hits, by keywords alone."""
        return [session_of(found.candidate.id) for found in islice(self._distinct(), limit)]

    def respelled(self) -> Parsed | None:
        return results.respelled(self._query, self._retriever)

    def _start_fusion(self) -> "Fusion | None":
        """A typo is left to `respelled`, which loosely related hits would pre-empt."""
        stores, query = self._stores, self._query
        if not stores.semantic:
            return None
        if not any(map(self._retriever.rarity, query.terms)) and self._has_respelled_match():
            return None
        from threadkeep.search.semantic.fusion import Fusion

        phrases = (" ".join(term.tokens) for term in query.terms if term.required)
        text = stores.masker.mask(" ".join((query.text, *phrases)).strip())
        return Fusion(stores.semantic, stores.searcher, generation_of(self._db), query, text, self._selection)

    def _has_respelled_match(self) -> bool:
        respelled = self.respelled()
        return bool(respelled and Search(self._stores, respelled, self._selection).rows(1))

    def _distinct(self) -> Iterator[_Found]:
        seen: set[int] = set()
        repeats = Repeats(partial(messages.by_id, self._db), self._query)
        for page in self._pages():
            repeats.note(page)
            for candidate in page:
                if repeats.is_shown(candidate):
                    continue
                if session_of(candidate.id) >= FIRST_NOTE_GROUP:
                    if candidate.id not in seen and (note := indexed_notes.by_id(self._db, candidate.id)):
                        seen.add(candidate.id)
                        yield _Found(candidate, note)
                elif (original := self._original(candidate.id)) and original[0].id not in seen:
                    seen.add(original[0].id)
                    count = (
                        self._retriever.alike(candidate.likeness) if repeats.stands_for_many(candidate) else 1
                    )
                    yield _Found(candidate, original, count)

    def _pages(self) -> Iterator[list[Candidate]]:
        """They do not depend on the limit, so that a longer answer starts with a shorter one."""
        period = results.period_of(self._query, lambda: catalog.last_day(self._db))
        fusion = self._fusion
        related = fusion.related() if fusion else ()
        page, best = ranking.ranked_pool(self._retriever, self._query.terms, period, related)
        if fusion:
            fusion.add_meaning(page)
            fusion.rerank(ranking.in_order(page), self._passage)
            page = ranking.in_order(page)
        later = results.later_pages(self._retriever, self._query, page, best)
        yield self._notes_first(page)
        yield from later

    def _passage(self, candidate: Candidate) -> str:
        """What a reranker reads: the end of the message before, then the part of this one that matches."""
        try:
            if note := indexed_notes.by_id(self._db, candidate.id):
                before, text = "", self._note_hit(note)[1]
            else:
                rows = (messages.by_id(self._db, number) for number in (candidate.id - 1, candidate.id))
                before, text = (self._loader.load(row).text if row else "" for row in rows)
        except ThreadkeepError:
            return ""  # Reported if it becomes a hit.
        text = snippet(text, self._query.terms) if len(text) > _LONGEST_PASSAGE else text
        return text and " ".join((*before[-_LONGEST_PASSAGE:].split()[-_LEAD_IN_WORDS:], text))

    def _notes_first(self, page: list[Candidate]) -> list[Candidate]:
        for candidate in page:
            if session_of(candidate.id) >= FIRST_NOTE_GROUP and (
                note := indexed_notes.by_id(self._db, candidate.id)
            ):
                candidate.score = results.note_score(candidate, note.is_current)
        return sorted(page, key=lambda candidate: -candidate.score)

    def _original(self, message: int) -> tuple[Row, Entry] | None:
        """The first copy of a turn in the oldest selected session of its lineage."""
        row = messages.by_id(self._db, message)
        if not row or row.successor or not (entry := self._entry(row.session)):
            return None
        selection = self._selection
        roles = ("summary", row.role) if row.role == "assistant" and not selection.role else (row.role,)
        for holder in reversed(self._lineage(entry)):
            for role in roles if selection.has(holder.row) else ():
                if first := messages.first_copy(
                    self._db, holder.row, row.fingerprint, role, selection.since, selection.until
                ):
                    return first, holder
        return row, entry

    def _lineage(self, entry: Entry) -> list[Entry]:
        lineage = [entry]
        while lineage[-1].elder and (elder := self._entry(lineage[-1].elder)):
            lineage.append(elder)
        return lineage

    def _hit(self, found: _Found) -> Hit:
        hit, text = (
            self._note_hit(found.what)
            if isinstance(found.what, IndexedNote)
            else self._message_hit(*found.what)
        )
        by_models = self._fusion.parts.get(found.candidate.id, {}) if self._fusion else {}
        hit = hit._replace(repeats=found.repeats)
        return results.finished(hit, text, found.candidate, self._query, by_models if self._explain else None)

    def _message_hit(self, row: Row, entry: Entry) -> tuple[Hit, str]:
        message, session = self._loader.load(row), entry.session
        kind = CHECKPOINT if self._loader.details(row)[0] == CHECKPOINT else "message"
        roots = (above.session.id for above in self._lineage(entry) if above.session.depth == 0)
        root = next(roots, session.parent) if session.depth else None
        origin = (kind, message.ref, session.id, session.client, session.project, message.role, message.time)
        hit = Hit(
            *origin, "", 0.0, session.title, root, machine=session.machine, repository=session.repository
        )
        return hit, message.text

    def _note_hit(self, indexed: IndexedNote) -> tuple[Hit, str]:
        note, mask = self._stores.read_note(indexed.path), self._stores.masker.mask
        client, _, session = (note.session or "").rpartition(":")
        title = mask(well_formed(note.title)) + ("" if indexed.is_current else " (superseded)")
        role: Role = "assistant" if session else "user"
        origin = ("note", NOTE_PREFIX + note.path, session, client, note.project, role)
        return Hit(*origin, note.time, "", 0.0, title, None), mask(well_formed(note.text))
