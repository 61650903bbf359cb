"""Searching several indexes as one: a large one on disk, say, and the latest changes in memory."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from tantivy import Occur, Query, Searcher

from threadkeep.search.candidates import ReweighingRetriever
from threadkeep.search.clauses import presence_query
from threadkeep.search.index import damage_reported
from threadkeep.search.query import Term
from threadkeep.search.retrieval import Candidate
from threadkeep.search.selection import Selection

_NEARLY_ALL = 0.9


class LayeredRetriever:
    """A `Retriever` of the documents whose ids are `wanted`, and that hold a term of each `needed` list."""

    def __init__(
        self,
        searchers: Sequence[Searcher],
        terms: list[Term],
        wanted: Callable[[int], bool],
        needed: Iterable[list[Term]] = (),
    ) -> None:
        conditions = [
            Query.boolean_query([(Occur.Should, presence_query(term)) for term in choice])
            for choice in needed
        ]
        self._layers = [_Layer(one, searchers, terms, conditions) for one in searchers if one.num_docs]
        self._wanted = wanted

    def best(self, count: int, offset: int = 0, period: tuple[int, int] | None = None) -> list[Candidate]:
        found = (one for layer in self._layers for one in self._best_of(layer, offset + count, period))
        return sorted(found, key=attrgetter("match"), reverse=True)[offset : offset + count]

    def flagged(self, turns: set[int], exchanges: set[int], terms: list[Term]) -> list[Candidate]:
        return [found for layer in self._layers for found in layer.flagged(turns, exchanges, terms)]

    def at(self, turns: list[int]) -> list[Candidate]:
        return [found for layer in self._layers for found in layer.at(turns) if self._wanted(found.id)]

    def admits(self, neighbour: Candidate) -> bool:
        return False

    def alike(self, likeness: int) -> int:
        return sum(layer.alike(likeness) for layer in self._layers)

    def rarities(self, terms: Sequence[Term]) -> list[float]:
        return self._layers[0].rarities(terms) if self._layers else [0.0] * len(terms)

    def known(self, words: Iterable[str]) -> list[str]:
        return self._layers[0].known(words) if self._layers else []

    def _best_of(self, layer: "_Layer", count: int, period: tuple[int, int] | None) -> list[Candidate]:
        asked = count + count // 2
        while True:
            found = layer.best(asked, 0, period)
            kept = [candidate for candidate in found if self._wanted(candidate.id)]
            if len(kept) >= count or len(found) < asked:
                return kept
            asked *= 8


def ids_in(searcher: Searcher) -> set[int]:
    with damage_reported(0):
        found = searcher.search(Query.all_query(), searcher.num_docs or 1, count=False).hits
        return {int(id or 0) for id in searcher.fast_field_values("id", [address for _, address in found])}


def completions(searchers: Sequence[Searcher], start: str, most: int) -> list[str]:
    """The commonest words that begin with `start`, of each index."""
    with damage_reported(0):
        return sorted(
            {word for one in searchers for word, _ in one.terms_with_prefix("words", start, limit=most)}
        )


class _Layer(ReweighingRetriever):
    """Counts words in all the layers, so that its scores compare with theirs."""

    def __init__(
        self, own: Searcher, searchers: Sequence[Searcher], terms: list[Term], conditions: list[Query]
    ) -> None:
        self._searchers = searchers
        super().__init__(own, terms, Selection(None), sum(searcher.num_docs for searcher in searchers))
        self._conditions += conditions

    def _holding(self, word: tuple[str, str]) -> int:
        with damage_reported(0):
            return sum(one.doc_freq(*word) for one in self._searchers)

    def _correction(self, field: str, tokens: tuple[str, ...]) -> float:
        """What is nearly the whole has nearly the right counts already."""
        is_nearly_all = self._searcher.num_docs >= _NEARLY_ALL * self._total
        return 1.0 if is_nearly_all else super()._correction(field, tokens)
