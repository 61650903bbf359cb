"""Asking the index for matches within a selection."""

import math
from collections.abc import Iterable

from tantivy import FieldType, Occur, Query, Searcher

from threadkeep.model import Json
from threadkeep.search.filters import Selection
from threadkeep.search.index import FIRST_TURN, NOT_PROSE, damage_reported, schema
from threadkeep.search.query import Term, presence_query, stems, text_query

# A score is a 32-bit float, which holds this many flags exactly.
MOST_FLAGS = 24


class Candidate:
    """A match. Its `turn` differs by one from those of the prose before and after it."""

    __slots__ = ("asks", "id", "is_prose", "likeness", "match", "score", "signals", "time", "turn", "words")

    def __init__(self, match: float, id: Json, time: Json, turn: Json, shape: Json, likeness: Json) -> None:
        self.match: float = match
        self.id: int = id
        self.time: int = time
        self.turn: int = turn
        self.likeness: int = likeness or 0
        self.words: int = shape >> 1
        self.asks: int = shape & 1
        self.is_prose = not turn & NOT_PROSE
        self.score = 0.0
        self.signals: tuple[float, ...] = ()

    @property
    def opens_session(self) -> bool:
        return self.is_prose and self.turn & (NOT_PROSE - 1) <= FIRST_TURN + 1


class Retriever:
    def __init__(self, searcher: Searcher, generation: int, terms: list[Term], selection: Selection) -> None:
        self._searcher, self._generation = searcher, generation
        self._selection, self._has_phrase = selection, any(term.required for term in terms)
        self._text = text_query(terms)
        self._conditions = []
        if selection.rows is not None:
            self._conditions.append(Query.term_set_query(schema(), "session", list(selection.rows)))
        if selection.role:
            self._conditions.append(Query.term_query(schema(), "role", selection.role, "basic"))
        if not selection.is_timeless:
            self._conditions.append(_between(selection.since, selection.until))

    def best(self, count: int, offset: int = 0, period: tuple[int, int] | None = None) -> list[Candidate]:
        """By BM25, which is each one's `match`."""
        return self._fetch(
            self._narrowed(self._text, *([_between(*period)] if period else [])), count, offset
        )

    def flagged(self, turns: set[int], terms: list[Term]) -> list[Candidate]:
        """Those of `turns` that match. Each one's `match` has a bit set for each of `terms` that it holds."""
        flags = [
            (Occur.Should, Query.const_score_query(presence_query(term), 1 << bit))
            for bit, term in enumerate(terms)
        ]
        within = Query.const_score_query(Query.term_set_query(schema(), "turn", list(turns)), 0.0)
        query = Query.boolean_query([(Occur.Must, within), (Occur.Must, Query.boolean_query(flags))])
        return self._fetch(query, len(turns), 0)

    def at(self, turns: list[int]) -> list[Candidate]:
        """Those within the selection, each with a `match` of 0."""
        query = Query.const_score_query(Query.term_set_query(schema(), "turn", turns), 0.0)
        return self._fetch(self._narrowed(query), len(turns), 0) if turns else []

    def admits(self, neighbour: Candidate) -> bool:
        """Whether a match in the same session as a hit is one too, as far as that is known."""
        selection = self._selection
        return (
            not (self._has_phrase or selection.role) and selection.since <= neighbour.time <= selection.until
        )

    def alike(self, likeness: int) -> int:
        """How many matches have this likeness."""
        query = self._narrowed(self._text, Query.term_query(schema(), "likeness", likeness))
        with damage_reported(self._generation):
            return int(self._searcher.search(query, 1).count or 0)  # type: ignore[attr-defined]

    def rarity(self, term: Term) -> float:
        """The inverse document frequency of its rarest word, on BM25's scale. 0 if nothing has it."""
        total, count = self._searcher.num_docs, self._searcher.doc_freq
        with damage_reported(self._generation):
            counts = [
                max(count("words", token), *(count("stems", root) for root in stems(token)))
                for token in term.tokens
            ]
        rarest = min(*counts, total)
        return math.log(1 + (total - rarest + 0.5) / (rarest + 0.5)) if rarest else 0.0

    def known(self, words: Iterable[str]) -> list[str]:
        """Those of `words` that occur anywhere, the commonest first."""
        with damage_reported(self._generation):
            counts = [(self._searcher.doc_freq("words", word), word) for word in words]
        return [word for count, word in sorted(counts, reverse=True) if count]

    def _narrowed(self, query: Query, *more: Query) -> Query:
        unscored = [
            (Occur.Must, Query.const_score_query(condition, 0.0)) for condition in (*self._conditions, *more)
        ]
        return Query.boolean_query([(Occur.Must, query), *unscored]) if unscored else query

    def _fetch(self, query: Query, count: int, offset: int) -> list[Candidate]:
        with damage_reported(self._generation):
            found = self._searcher.search(query, count, count=False, offset=offset).hits
            addresses = [address for _, address in found]
            columns = [
                self._searcher.fast_field_values(name, addresses)
                for name in ("id", "time", "turn", "shape", "likeness")
            ]
        return list(map(Candidate, [score for score, _ in found], *columns))


def _between(since: int, until: int) -> Query:
    return Query.range_query(schema(), "time", FieldType.Integer, since, until)
