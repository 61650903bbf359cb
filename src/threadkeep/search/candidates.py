"""Asking the index for matches within a selection."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from tantivy import DocAddress, FieldType, Occur, Query, Searcher

from threadkeep.search.clauses import Correction, presence_query, rarity, text_query
from threadkeep.search.index import damage_reported, schema
from threadkeep.search.query import Term
from threadkeep.search.retrieval import COLUMNS, MOST_IN_EXCHANGES, Candidate, inverse_frequency
from threadkeep.search.selection import Selection


class TantivyRetriever:
    """A `Retriever`."""

    def __init__(self, searcher: Searcher, generation: int, terms: list[Term], selection: Selection) -> None:
        self._searcher, self._generation = searcher, generation
        self._selection, self._has_phrase = selection, any(term.required for term in terms)
        self._conditions = []
        self._text, self._total = text_query(terms), searcher.num_docs
        self._halves = _words_and_phrases(terms)
        if selection.rows is not None:
            self._conditions.append(Query.term_set_query(schema(), "session", list(selection.rows)))
        if selection.roles:
            self._conditions.append(Query.term_set_query(schema(), "role", list(selection.roles)))
        if not selection.is_timeless:
            self._conditions.append(_between(selection.since, selection.until))

    def best(self, count: int, offset: int = 0, period: tuple[int, int] | None = None) -> list[Candidate]:
        if self._halves and not (self._conditions or period):
            return self._fetch(self._halves, count, offset)
        query = self._narrowed(self._text, *([_between(*period)] if period else []))
        return self._fetch([query], count, offset)

    def flagged(self, turns: set[int], exchanges: set[int], terms: list[Term]) -> list[Candidate]:
        flags = [
            (Occur.Should, Query.const_score_query(presence_query(term), 1 << bit))
            for bit, term in enumerate(terms)
        ]
        wanted = [
            (Occur.Should, Query.term_set_query(schema(), field, list(keys)))
            for field, keys in (("turn", turns), ("exchange", exchanges))
            if keys
        ]
        within = Query.const_score_query(Query.boolean_query(wanted), 0.0)
        return self._fetch(
            [Query.boolean_query([(Occur.Must, within), *flags])], len(turns) + MOST_IN_EXCHANGES
        )

    def at(self, turns: list[int]) -> list[Candidate]:
        query = Query.const_score_query(Query.term_set_query(schema(), "turn", turns), 0.0)
        return self._fetch([self._narrowed(query)], len(turns)) if turns else []

    def admits(self, neighbour: Candidate) -> bool:
        selection = self._selection
        return (
            not (self._has_phrase or selection.roles) and selection.since <= neighbour.time <= selection.until
        )

    def alike(self, likeness: int) -> int:
        same = Query.range_query(schema(), "likeness", FieldType.Unsigned, likeness, likeness)
        return self._matching(self._narrowed(self._text, same))

    def rarities(self, terms: Sequence[Term]) -> list[float]:
        return [rarity(term, self._count, self._total) for term in terms]

    def known(self, words: Iterable[str]) -> list[str]:
        counts = [(self._count("words", word), word) for word in words]
        return [word for count, word in sorted(counts, reverse=True) if count]

    def _count(self, field: str, token: str) -> int:
        """How many documents hold a token."""
        with damage_reported(self._generation):
            return self._searcher.doc_freq(field, token)

    def _matching(self, query: Query) -> int:
        with damage_reported(self._generation):
            return int(self._searcher.search(query, 1).count or 0)  # type: ignore[attr-defined]

    def _narrowed(self, query: Query, *more: Query) -> Query:
        unscored = [
            (Occur.Must, Query.const_score_query(condition, 0.0)) for condition in (*self._conditions, *more)
        ]
        return Query.boolean_query([(Occur.Must, query), *unscored]) if unscored else query

    def _fetch(self, queries: list[Query], count: int, offset: int = 0) -> list[Candidate]:
        """A page of matches. Of the pieces of a huge text, only the best counts."""
        asked = wanted = offset + count
        while True:
            found = self._top(queries, asked)
            distinct: dict[int, Candidate] = {}
            for candidate in found:
                distinct.setdefault(candidate.id, candidate)
            if len(distinct) >= wanted or len(found) < asked:
                return list(distinct.values())[offset:wanted]
            asked *= 16

    def _top(self, queries: list[Query], count: int) -> list[Candidate]:
        with damage_reported(self._generation):
            found = _merged([self._matches(query, count) for query in queries])[:count]
            addresses = [address for _, address in found]
            columns = [self._searcher.fast_field_values(name, addresses) for name in COLUMNS]
        return list(map(Candidate, [score for score, _ in found], *columns))

    def _matches(self, query: Query, count: int) -> list[tuple[float, DocAddress]]:
        return self._searcher.search(query, count, count=False).hits


class ReweighingRetriever(TantivyRetriever, ABC):
    """Judges a word's rarity among `total` documents that are not just those of its index."""

    def __init__(self, searcher: Searcher, terms: list[Term], selection: Selection, total: int) -> None:
        super().__init__(searcher, 0, [], selection)
        self._total, self._has_phrase = total, any(term.required for term in terms)
        self._counts: dict[tuple[str, str], int] = {}
        self._text = text_query(terms, self._correction)
        self._halves = _words_and_phrases(terms, self._correction)

    @abstractmethod
    def _holding(self, word: tuple[str, str]) -> int:
        """How many of those documents hold a field's token."""

    def _count(self, field: str, token: str) -> int:
        if (word := (field, token)) not in self._counts:
            self._counts[word] = self._holding(word)
        return self._counts[word]

    def _count_in_index(self, field: str, token: str) -> int:
        return super()._count(field, token)

    def _correction(self, field: str, tokens: tuple[str, ...]) -> float:
        """Swaps the rarity that tantivy finds for ours."""
        ours = sum(inverse_frequency(self._count(field, token), self._total) for token in tokens)
        total = self._searcher.num_docs
        return ours / sum(inverse_frequency(self._count_in_index(field, token), total) for token in tokens)


def _words_and_phrases(terms: list[Term], correction: Correction | None = None) -> list[Query]:
    """Two queries that find what one would, in half the time, or none if that cannot be done.

    tantivy skips hopeless documents only when it is asked for single words. A document that holds
    a phrase gets its whole score from the second query.
    """
    words = [term for term in terms if len(term.tokens) == 1]
    phrases = [term for term in terms if len(term.tokens) > 1]
    if not (words and phrases) or any(term.required for term in terms):
        return []
    by_words = text_query(words, correction)
    return [
        by_words,
        Query.boolean_query([(Occur.Must, text_query(phrases, correction)), (Occur.Should, by_words)]),
    ]


def _merged(answers: list[list[tuple[float, DocAddress]]]) -> list[tuple[float, DocAddress]]:
    """Several answers as one, in tantivy's own order, with each document's last score."""
    if len(answers) == 1:
        return answers[0]
    matches = {(match[1].segment_ord, match[1].doc): match for answer in answers for match in answer}
    return [matches[place] for place in sorted(matches, key=lambda place: (-matches[place][0], place))]


def _between(since: int, until: int) -> Query:
    return Query.range_query(schema(), "time", FieldType.Integer, since, until)
