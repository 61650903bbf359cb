"""Asking the index for matches within a selection."""

import math
from collections.abc import Iterable

from tantivy import FieldType, Occur, Query, Searcher

from threadkeep.search.filters import Selection
from threadkeep.search.index import damage_reported, schema
from threadkeep.search.query import Term, presence_query, stem, text_query

# A score is a 32-bit float, which holds this many flags exactly.
MOST_FLAGS = 24


class Candidate:
    """A match. `turn` counts only the prose of its session, and is 0 for all else."""

    __slots__ = ("id", "likeness", "match", "score", "signals", "time", "turn", "words")

    def __init__(self, match: float, id: int, time: int, turn: int, words: int, likeness: int) -> None:
        self.match, self.id, self.time, self.turn, self.words, self.likeness = (
            match,
            id,
            time,
            turn,
            words,
            likeness,
        )
        self.score = 0.0
        self.signals: tuple[float, ...] = ()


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

    def admits(self, neighbour: Candidate) -> bool:
        """Whether a match in the same session as a hit is one too, as far as that is known."""
        selection = self._selection
        return not (self._has_phrase or selection.role) and selection.since <= neighbour.time <= selection.until

    def alike(self, likeness: int) -> int:
        """How many matches have this likeness."""
        query = self._narrowed(self._text, Query.term_query(schema(), "likeness", likeness))
        with damage_reported(self._generation):
            return int(self._searcher.search(query, 1).count or 0)  # type: ignore[attr-defined]

    def rarity(self, term: Term) -> float:
        """The inverse document frequency in prose, on BM25's scale."""
        total = self._searcher.num_docs
        with damage_reported(self._generation):
            counts = [self._searcher.doc_freq("stems", stem(token)) for token in term.tokens]
        return term.weight * sum(
            math.log(1 + (total - min(count, total) + 0.5) / (count + 0.5)) for count in counts
        )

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
                for name in ("id", "time", "turn", "size", "likeness")
            ]
        return [
            Candidate(hit[0], *(value or 0 for value in values))
            for hit, *values in zip(found, *columns, strict=True)
        ]


def _between(since: int, until: int) -> Query:
    return Query.range_query(schema(), "time", FieldType.Integer, since, until)
