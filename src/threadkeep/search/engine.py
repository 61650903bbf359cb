"""The one search loop: rank matches, confirm them in a database, collapse copies and cut snippets."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import chain, islice, starmap
from typing import Self

from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.base.model import Hit, Message, Results, Role
from threadkeep.search.answers import answer
from threadkeep.search.corrections import correction
from threadkeep.search.prompts import has_prompt, prompts_of
from threadkeep.search.query import Parsed, Term, misspellings, without_phrases
from threadkeep.search.ranking import scores, variety
from threadkeep.search.ranking.shortlist import Shortlist, most_telling
from threadkeep.search.repeats import Repeats, Said
from threadkeep.search.retrieval import Candidate, Retriever
from threadkeep.search.selection import Selection
from threadkeep.search.snippets import snippet
from threadkeep.search.titles import titled
from threadkeep.search.traits import NOTE
from threadkeep.tuples import NamedTuple

NO_TERMS = "The query has no letters or digits; punctuation alone is not indexed."
RESPELLED = "Nothing matched as typed, so these match a near spelling."
UNQUOTED = "Nothing has the quoted phrase, so these match some of its words."
GUESSES = frozenset((RESPELLED, UNQUOTED))

_PLACES_OF_PHRASE = 200
_CORRECTED = 3  # The first hits, for which a correction is sought.
_ASKING_WORDS = 3  # Whoever types fewer wants to see them, and not an answer.
_LITERAL_POOL = 50
_LITERAL_BOOST = 4.0
_CURRENT_NOTE_BOOST = 4.0
_OUTDATED_NOTE_FACTOR = 0.4


class Confirmed(NamedTuple):
    """A match that the database has. Copies of one turn have the same `id`."""

    id: int
    load: Callable[[], tuple[Hit, str]]  # The hit, as yet without snippet and score, and its whole text.
    is_current: bool = True  # False for a note that was superseded.


class Search(ABC):
    """One query, run once. A subclass says how its database confirms a match.

    The messages `in_context` are those that the asker can still see. They come last.
    """

    # No `cached_property`: in Python 3.11 its one lock would let a server run only one search at a time.
    _shortlist: Shortlist

    def __init__(
        self,
        query: Parsed,
        selection: Selection,
        retriever: Callable[[list[Term], Selection], Retriever],
        explain: bool = False,
        in_context: Container[int] = (),
    ) -> None:
        self._selection, self._explain, self._in_context = selection, explain, in_context
        if query.candidates:
            query = most_telling(query, retriever([], selection))
        elif query.is_sentence and query.has_phrase:
            query, selection = _within_sessions_of_phrase(query, selection, retriever(query.terms, selection))
        self._query, self._retriever = query, retriever(query.terms, selection)
        self._warnings: list[str] = []
        self._sources: dict[str, tuple[Candidate, int]] = {}  # By a hit's ref: its match, and its own id.

    def hits(self, limit: int) -> Results[Hit]:
        # Only a hit's text shows whether it has a literal as typed.
        ahead = _LITERAL_POOL if self._query.literals else 0
        loaded = self._loaded(max(limit, ahead))
        ordered = chain(sorted(islice(loaded, ahead), key=lambda found: -found[0].score), loaded)
        cut = starmap(self._with_snippet, ordered)
        hits = list(islice(cut if self._query.is_lookup else variety.varied(cut), limit))
        return Results(self._with_context(hits), self._warnings)

    def hits_or_nearest(self, limit: int) -> Results[Hit]:
        """The hits, or if there are none, those of the query without its quotes or with a near spelling."""
        hits = self.hits(limit)
        if hits or hits.warnings:
            return hits
        is_quoted = self._query.has_phrase
        nearest = self._for_query(without_phrases(self._query)) if is_quoted else self._respelled()
        if nearest and (hits := nearest.hits(limit)):
            hits.warnings.append(UNQUOTED if is_quoted else RESPELLED)
        return hits

    @abstractmethod
    def _for_query(self, query: Parsed) -> Self:
        """The same search for other terms."""

    @abstractmethod
    def _notes(self, page: list[Candidate]) -> Mapping[int, Confirmed]:
        """Those of the candidates that are notes, by id."""

    @abstractmethod
    def _originals(self, batch: list[Candidate]) -> Callable[[Candidate], Confirmed | None]:
        """A lookup of each message's first copy, in the oldest selected session of its lineage."""

    @abstractmethod
    def _said(self, message: int) -> Said | None: ...

    @abstractmethod
    def _last_day(self) -> date:
        """The latest day that has history."""

    @abstractmethod
    def _before(self, ids: Collection[int], role: Role) -> Mapping[int, tuple[int, Message]]:
        """A `prompts.Before`. Reasoning does not count."""

    @abstractmethod
    def _titles(self, fragments: list[str]) -> Iterable[tuple[int, str]]:
        """A `titles.TitleLookup` within the selection."""

    def _related(self) -> Sequence[Candidate]:
        """Messages to rank whatever words they hold."""
        return ()

    def _ranked(self) -> list[Candidate]:
        """The shortlist's members, scored and in order."""
        return scores.scored(self._shortlist)

    def _make_shortlist(self) -> Shortlist:
        query, retriever = self._query, self._retriever
        period, sessions = scores.period_of(query, self._last_day), titled(query, retriever, self._titles)
        return Shortlist(retriever, query, period, self._related(), sessions, self._in_context)

    def _score_parts(self, candidate: Candidate) -> Mapping[str, float]:
        """What `_ranked` added to a score besides the usual signals."""
        return {}

    def _loaded(self, wanted: int) -> Iterator[tuple[Hit, str]]:
        """Hits with their whole texts, as yet without snippets, which take long to cut."""
        for candidate, confirmed, repeats in self._distinct(wanted):
            try:
                hit, text = confirmed.load()
            except NotFound:
                continue  # A note that was deleted since the last sync.
            except ThreadkeepError as error:
                self._warnings.append(str(error))
            else:
                self._sources[hit.ref] = candidate, confirmed.id
                yield self._scored(hit._replace(repeats=repeats), text, candidate), text

    def _with_context(self, hits: list[Hit]) -> list[Hit]:
        """The hits, each with its prompt, and the first with what corrects them."""
        query, sources = self._query, self._sources
        answers = {hit.ref: sources[hit.ref][1] for hit in hits if has_prompt(hit)}
        prompts = prompts_of(answers.values(), query.terms, self._before)
        hits = [hit._replace(prompt=prompts.get(answers.get(hit.ref, 0))) for hit in hits]
        if not (query.is_lookup or query.is_pasted):
            hits[:_CORRECTED] = map(self._corrected, hits[:_CORRECTED])
        return hits

    def _corrected(self, hit: Hit) -> Hit:
        def read(later: Candidate) -> Message | None:
            other, text = self._read(later) or (hit, "")
            is_later = other.project == hit.project and other.time > hit.time
            return Message(other.ref, other.role, "", other.time, text) if is_later else None

        return hit._replace(later=correction(hit.snippet, self._sources[hit.ref][0], self._shortlist, read))

    def _read(self, candidate: Candidate) -> tuple[Hit, str] | None:
        """A match as a hit, with its whole text."""
        try:
            confirmed = self._notes([candidate]).get(candidate.id) or self._originals([candidate])(candidate)
            return confirmed.load() if confirmed else None
        except ThreadkeepError:
            return None  # Reported if it becomes a hit.

    def _distinct(self, wanted: int) -> Iterator[tuple[Candidate, Confirmed, int]]:
        """Each thing that was said, once, with the number of matches that it stands for."""
        seen: set[int] = set()
        repeats = Repeats(self._said, self._query)
        for page, notes in self._pages():
            repeats.note(page)
            waiting = (candidate for candidate in page if not repeats.is_shown(candidate))
            while batch := list(islice(waiting, wanted + 2)):
                original = self._originals(batch)
                for candidate in batch:
                    if repeats.is_shown(candidate):
                        continue
                    confirmed = notes.get(candidate.id) or original(candidate)
                    if confirmed and confirmed.id not in seen:
                        seen.add(confirmed.id)
                        is_many = candidate.id not in notes and repeats.stands_for_many(candidate)
                        yield (
                            candidate,
                            confirmed,
                            self._retriever.alike(candidate.likeness) if is_many else 1,
                        )

    def _pages(self) -> Iterator[tuple[list[Candidate], Mapping[int, Confirmed]]]:
        """Matches in order, with the notes among them: the ranked shortlist, and then the rest by BM25 alone.

        Pages do not depend on the limit, so that a longer answer starts with a shorter one.
        """
        self._shortlist = self._make_shortlist()
        ranked, last = self._ranked(), list(self._shortlist.left_out)
        notes = self._notes(ranked)
        for candidate in ranked:
            if note := notes.get(candidate.id):
                candidate.score = _note_score(candidate, self._shortlist, note.is_current)
        if not self._query.is_lookup:
            variety.spread(scores.in_order(ranked))
        yield scores.in_order(ranked), notes
        for page in scores.later_pages(self._retriever, self._shortlist):
            last += (one for one in page if one.id in self._in_context)
            yield [one for one in page if one.id not in self._in_context], self._notes(page)
        for candidate in last:
            candidate.score = 0.0
        if last:
            yield last, {}

    def _scored(self, hit: Hit, text: str, candidate: Candidate) -> Hit:
        as_typed = _LITERAL_BOOST * sum(literal in text.lower() for literal in self._query.literals[:8])
        as_typed *= candidate.id not in self._in_context
        why = self._explanation(candidate, as_typed) if self._explain else None
        return hit._replace(score=round(candidate.score + as_typed, 4), why=why)

    def _with_snippet(self, hit: Hit, text: str) -> Hit:
        query = self._query
        is_asked = len(query.text.split(None, _ASKING_WORDS)) >= _ASKING_WORDS and not query.has_phrase
        cut = answer if is_asked and hit.role != "tool" else snippet
        return hit._replace(snippet=cut(text, query.terms))

    def _explanation(self, candidate: Candidate, as_typed: float) -> dict[str, float]:
        parts = scores.score_parts(self._query, candidate) | dict(self._score_parts(candidate))
        rest = candidate.score - sum(parts.values())
        cause = "note" if candidate.kind == NOTE else "same exchange" if rest < 0 else "lowest score"
        parts |= {cause: rest, "as typed": as_typed}
        return {name: round(value, 3) for name, value in parts.items() if round(value, 3)}

    def _respelled(self) -> Self | None:
        """The search for the known words that are one slip of the finger away from the query's."""
        terms = self._query.terms
        if self._query.has_phrase:
            return None
        words = [term.tokens[0] for term in terms[:8] if len(term.tokens) == 1 and term.weight == 1]
        guesses = [
            Term((guess,)) for word in words for guess in self._retriever.known(misspellings(word))[:2]
        ]
        return self._for_query(self._query._replace(terms=guesses)) if guesses else None


def _within_sessions_of_phrase(
    query: Parsed, selection: Selection, retriever: Retriever
) -> tuple[Parsed, Selection]:
    """A question's phrase, required of the session: an answer seldom quotes the error that it explains."""
    if sessions := {one.session for one in retriever.best(_PLACES_OF_PHRASE)}:
        return without_phrases(query), selection._replace(rows=sessions)
    return query, selection


def _note_score(candidate: Candidate, shortlist: Shortlist, is_current: bool) -> float:
    """A note's score is raised, as someone chose to write it down. One that was superseded falls behind."""
    if not is_current:
        return candidate.score * _OUTDATED_NOTE_FACTOR
    return candidate.score + _CURRENT_NOTE_BOOST * min(2 * candidate.match / shortlist.best, 1.0)
