"""The one search loop: rank matches, confirm them in a database, collapse copies and cut snippets."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from itertools import islice
from typing import NamedTuple, Self

from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.base.model import Hit, Results
from threadkeep.search import ranking
from threadkeep.search.dates import Period
from threadkeep.search.query import Parsed, Term, misspellings, without_phrases
from threadkeep.search.repeats import Repeats, Said
from threadkeep.search.retrieval import Candidate, Retriever
from threadkeep.search.snippets import snippet

NO_TERMS = "The query has no letters or digits; punctuation alone is not indexed."
RESPELLED = "Nothing matched as typed, so these match a near spelling."
UNQUOTED = "Nothing has the quoted phrase, so these match some of its words."
GUESSES = frozenset((RESPELLED, UNQUOTED))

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
    """One query, run once. A subclass says how its database confirms a match."""

    def __init__(
        self, query: Parsed, retriever: Callable[[list[Term]], Retriever], explain: bool = False
    ) -> None:
        self._query = ranking.most_telling(query, retriever([])) if query.candidates else query
        self._retriever, self._explain = retriever(self._query.terms), explain
        self._warnings: list[str] = []

    def hits(self, limit: int) -> Results[Hit]:
        # Only a hit's text shows whether it has a literal as typed.
        wanted = max(limit, _LITERAL_POOL) if self._query.literals else limit
        hits = []
        for candidate, confirmed, repeats in islice(self._distinct(wanted), wanted):
            try:
                hit, text = confirmed.load()
            except NotFound:
                continue  # A note that was deleted since the last sync.
            except ThreadkeepError as error:
                self._warnings.append(str(error))
            else:
                hits.append(self._finished(hit._replace(repeats=repeats), text, candidate))
        hits.sort(key=lambda hit: -hit.score)
        return Results(hits[:limit], self._warnings)

    def hits_or_nearest(self, limit: int) -> Results[Hit]:
        """The hits, or if there are none, those of the query without its quotes or with a near spelling."""
        hits = self.hits(limit)
        if hits or hits.warnings:
            return hits
        is_quoted = any(term.required for term in self._query.terms)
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

    def _pool(self, period: Period | None) -> tuple[list[Candidate], float]:
        """The best matches in order, with the BM25 that counts as 1."""
        return ranking.ranked_pool(self._retriever, self._query.terms, period)

    def _score_parts(self, candidate: Candidate) -> Mapping[str, float]:
        """What `_pool` added to a score besides the usual signals."""
        return {}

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
        """Matches in order, with the notes among them: the ranked pool, and then the rest by BM25 alone.

        Pages do not depend on the limit, so that a longer answer starts with a shorter one.
        """
        pool, best = self._pool(ranking.period_of(self._query, self._last_day))
        later = ranking.later_pages(self._retriever, self._query, pool, best)
        notes = self._notes(pool)
        for candidate in pool:
            if note := notes.get(candidate.id):
                candidate.score = _note_score(candidate, note.is_current)
        yield sorted(pool, key=lambda candidate: -candidate.score), notes
        yield from ((page, self._notes(page)) for page in later)

    def _finished(self, hit: Hit, text: str, candidate: Candidate) -> Hit:
        query = self._query
        as_typed = _LITERAL_BOOST * sum(literal in text.lower() for literal in query.literals[:8])
        why = _explanation(candidate, self._score_parts(candidate), as_typed) if self._explain else None
        return hit._replace(
            snippet=snippet(text, query.terms), score=round(candidate.score + as_typed, 4), why=why
        )

    def _respelled(self) -> Self | None:
        """The search for the known words that are one slip of the finger away from the query's."""
        terms = self._query.terms
        if any(term.required for term in terms):
            return None
        words = [term.tokens[0] for term in terms[:8] if len(term.tokens) == 1 and term.weight == 1]
        guesses = [
            Term((guess,)) for word in words for guess in self._retriever.known(misspellings(word))[:2]
        ]
        return self._for_query(self._query._replace(terms=guesses)) if guesses else None


def _note_score(candidate: Candidate, is_current: bool) -> float:
    """A note's score is raised, as someone chose to write it down. One that was superseded falls behind."""
    if not is_current:
        return candidate.score * _OUTDATED_NOTE_FACTOR
    return candidate.score + _CURRENT_NOTE_BOOST * min(2 * candidate.signals.words, 1.0)


def _explanation(candidate: Candidate, by_models: Mapping[str, float], as_typed: float) -> dict[str, float]:
    parts = ranking.weighted(candidate.signals) | dict(by_models)
    parts |= {"note": candidate.score - sum(parts.values()), "as typed": as_typed}
    return {name: round(value, 3) for name, value in parts.items() if round(value, 3)}
