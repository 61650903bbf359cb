"""Asking a tantivy index about some of its groups, as if it held no others. Only a hub has groups.

A filter costs tantivy as much as the documents that pass it. So when those are many, it is quicker to
ask without one and to look at each match's group. Both ways give the same answers.
"""

import time
from collections.abc import Callable, Mapping

from tantivy import DocAddress, Occur, Query, Searcher

from threadkeep.search.candidates import ReweighingRetriever
from threadkeep.search.index import IndexDamaged, damage_reported, schema
from threadkeep.search.query import Term
from threadkeep.search.retrieval import COMMON, COMMON_SECONDS
from threadkeep.search.selection import Selection

_SMALL_SHARE = 1 / 8
_MARGINS = (1.25, 5)  # The fewer matches that tantivy is asked for, the more documents it can skip.
_BY_GROUP = {"each": {"terms": {"field": "group", "size": 1 << 20}}}
_MOST_KEPT = 2_000_000


class Spread:
    """How many documents of each group hold a common word, as last counted."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], dict[int, int]] = {}
        self._since, self._kept = time.monotonic(), 0

    def within(
        self, groups: Mapping[int, int], word: tuple[str, str], count: Callable[[], dict[int, int]]
    ) -> int:
        if self._kept > _MOST_KEPT or time.monotonic() - self._since > COMMON_SECONDS:
            self._counts, self._since, self._kept = {}, time.monotonic(), 0
        if (known := _sum(self._counts.get(word, {}), groups)) >= COMMON:
            return known
        if (known := _sum(counts := count(), groups)) >= COMMON:
            self._counts[word] = counts
            self._kept += len(counts)
        return known


class GroupRetriever(ReweighingRetriever):
    def __init__(self, searcher: Searcher, terms: list[Term], selection: Selection, spread: Spread) -> None:
        self._groups, self._spread = selection.groups or {}, spread
        total = sum(self._groups.values())
        self._share = total / max(searcher.num_docs, total, 1)
        self._filter = Query.const_score_query(Query.term_set_query(schema(), "group", [*self._groups]), 0.0)
        super().__init__(searcher, terms, selection, total)

    def _holding(self, word: tuple[str, str]) -> int:
        if not self._count_in_index(*word):
            return 0
        query = Query.term_query(schema(), *word, "basic")
        if self._share < _SMALL_SHARE:
            return self._matching(query)
        try:
            return self._spread.within(self._groups, word, lambda: self._by_group(query))
        except IndexDamaged:  # Or it has too many groups to count by. Real damage shows again.
            return self._matching(query)

    def _by_group(self, query: Query) -> dict[int, int]:
        with damage_reported(0):
            buckets = self._searcher.aggregate(query, _BY_GROUP)["each"]["buckets"]
        return {int(bucket["key"]): bucket["doc_count"] for bucket in buckets}

    def _matching(self, query: Query) -> int:
        return super()._matching(self._filtered(query))

    def _matches(self, query: Query, count: int) -> list[tuple[float, DocAddress]]:
        for margin in _MARGINS if self._share >= _SMALL_SHARE else ():
            found = super()._matches(query, asked := int(margin * count / self._share))
            groups = self._searcher.fast_field_values("group", [address for _, address in found])
            kept = [match for match, group in zip(found, groups, strict=True) if group in self._groups]
            if len(kept) >= count or len(found) < asked:
                return kept[:count]
        return super()._matches(self._filtered(query), count)

    def _filtered(self, query: Query) -> Query:
        return Query.boolean_query([(Occur.Must, query), (Occur.Must, self._filter)])


def _sum(counts: dict[int, int], groups: Mapping[int, int]) -> int:
    return sum(counts[group] for group in counts.keys() & groups.keys())
