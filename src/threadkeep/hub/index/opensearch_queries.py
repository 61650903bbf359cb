"""A `Retriever` over OpenSearch. Every request that it makes is confined to the selection's groups."""

import time
from collections.abc import Iterable, Sequence

from threadkeep.archive.messages import digest
from threadkeep.base.model import Json
from threadkeep.hub.index.cluster import Cluster
from threadkeep.search.clauses import PREFIX_RARITY, Clause, clauses, counted_forms, rarity, stems
from threadkeep.search.query import Term, stem
from threadkeep.search.retrieval import (
    COLUMNS,
    COMMON,
    COMMON_SECONDS,
    MOST_IN_EXCHANGES,
    Candidate,
    inverse_frequency,
)
from threadkeep.search.selection import Selection

_Word = tuple[str, str]  # A field and a token.

_LONGEST_TOKEN = 120  # OpenSearch cuts tokens at 255 UTF-16 units.
_MOST_CLAUSES = 900  # It refuses a query of over 1,024.
_MOST_COMMON = 100_000


def indexable(tokens: Sequence[str]) -> str:
    if max(map(len, tokens), default=0) > _LONGEST_TOKEN:
        tokens = [token if len(token) <= _LONGEST_TOKEN else f"#{digest(token):x}" for token in tokens]
    return " ".join(tokens)


class CommonWords:
    """How many documents hold each common word, as last counted within one set of groups."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, frozenset[int]], dict[_Word, int]] = {}
        self._since = time.monotonic()

    def within(self, index: str, groups: Iterable[int]) -> dict[_Word, int]:
        if time.monotonic() - self._since > COMMON_SECONDS:
            self._counts, self._since = {}, time.monotonic()
        return self._counts.setdefault((index, frozenset(groups)), {})


class OpenSearchRetriever:
    def __init__(
        self, cluster: Cluster, index: str, terms: list[Term], selection: Selection, common: CommonWords
    ) -> None:
        self._cluster, self._index, self._selection = cluster, index, selection
        groups = selection.groups or {}
        self._in_groups, self._total = _any_of("group", groups), sum(groups.values())
        self._common = common.within(index, groups)
        self._counts: dict[_Word, int] = {}
        self._clauses = [clause for term in terms for clause in clauses(term)]
        self._conditions: list[Json] = []
        if selection.rows is not None:
            self._conditions.append(_any_of("session", selection.rows))
        if selection.roles:
            self._conditions.append({"terms": {"role": list(selection.roles)}})
        if not selection.is_timeless:
            self._conditions.append(_between(selection.since, selection.until))

    def best(self, count: int, offset: int = 0, period: tuple[int, int] | None = None) -> list[Candidate]:
        more = [_between(*period)] if period else []
        query = self._text_query()
        return self._fetch(query, [*self._conditions, *more], count, offset) if query else []

    def flagged(self, turns: set[int], exchanges: set[int], terms: list[Term]) -> list[Candidate]:
        flags = [
            {"constant_score": {"filter": _presence(term), "boost": 1 << bit}}
            for bit, term in enumerate(terms)
        ]
        wanted = {"bool": {"should": [_any_of("turn", turns), _any_of("exchange", exchanges)]}}
        query = {"bool": {"filter": wanted, "should": flags}}
        return self._fetch(query, [], len(turns) + MOST_IN_EXCHANGES, 0)

    def at(self, turns: list[int]) -> list[Candidate]:
        query = {"bool": {"filter": _any_of("turn", turns)}}
        return self._fetch(query, self._conditions, len(turns), 0) if turns else []

    def admits(self, neighbour: Candidate) -> bool:
        selection, has_phrase = self._selection, any(clause.required for clause in self._clauses)
        return not (has_phrase or selection.roles) and selection.since <= neighbour.time <= selection.until

    def alike(self, likeness: int) -> int:
        conditions = [self._text_query(), *self._conditions, {"term": {"likeness": likeness}}]
        found = self._search({"filter": conditions}, {"size": 0, "track_total_hits": True}, "hits.total")
        return int(found["hits"]["total"]["value"])

    def rarities(self, terms: Sequence[Term]) -> list[float]:
        counts = self._count(word for term in terms for token in term.tokens for word in counted_forms(token))
        return [rarity(term, lambda field, token: counts[field, token], self._total) for term in terms]

    def known(self, words: Iterable[str]) -> list[str]:
        words = list(words)
        counts = self._count(("words", word) for word in words)
        ordered = sorted(((counts["words", word], word) for word in words), reverse=True)
        return [word for count, word in ordered if count]

    def _text_query(self) -> Json:
        """The query for the terms, or None if nothing can match."""
        words = [(clause.field, token) for clause in self._clauses for token in clause.tokens]
        # `rarities` will want the stems too, and one request is cheaper than two.
        roots = [("stems", root) for field, token in words if field == "words" for root in stems(token)]
        counts = self._count((*words, *roots))
        occurs: dict[str, list[Json]] = {"must": [], "should": []}
        for clause in sorted(self._clauses, key=lambda clause: (not clause.required, -clause.weight)):
            found = [counts[clause.field, token] for token in clause.tokens]
            if not all(found) and clause.required:
                return None
            if clause.is_prefix:
                scored = {"filter": _starting(clause.tokens[0]), "boost": clause.weight * PREFIX_RARITY}
                occurs["should"].append({"constant_score": scored})
            elif all(found) and sum(map(len, occurs.values())) < _MOST_CLAUSES:
                summed = sum(inverse_frequency(count, self._total) for count in found)
                occurs["must" if clause.required else "should"].append(_scored(clause, summed))
        return {"bool": occurs} if any(occurs.values()) else None

    def _count(self, words: Iterable[_Word]) -> dict[_Word, int]:
        """How many documents of the groups hold each of `words`, among others."""
        missing = [word for word in dict.fromkeys(words) if word not in self._counts]
        self._counts |= {word: self._common[word] for word in missing if word in self._common}
        if missing := [word for word in missing if word not in self._counts]:
            by_field: dict[str, list[str]] = {}
            for field, token in missing:
                by_field.setdefault(field, []).append(indexable([token]))
            holding = {"should": [_any_of(*pair) for pair in by_field.items()], "minimum_should_match": 1}
            each = {"filters": {"filters": [_holds(*word) for word in missing]}}
            found = self._search(holding, {"size": 0, "aggs": {"each": each}}, "aggregations")
            for word, bucket in zip(missing, found["aggregations"]["each"]["buckets"], strict=True):
                self._counts[word] = bucket["doc_count"]
                if bucket["doc_count"] >= COMMON and len(self._common) < _MOST_COMMON:
                    self._common[word] = bucket["doc_count"]
        return self._counts

    def _fetch(self, query: Json, conditions: list[Json], count: int, offset: int) -> list[Candidate]:
        body = {"size": count, "from": offset, "stored_fields": "_none_", "docvalue_fields": COLUMNS}
        found = self._search({"must": query, "filter": conditions}, body, "hits.hits._score,hits.hits.fields")
        return [
            Candidate(hit["_score"], *(hit["fields"][name][0] for name in COLUMNS))
            for hit in found.get("hits", {}).get("hits", ())
        ]

    def _search(self, occurs: Json, body: Json, wanted: str) -> Json:
        query = {"bool": occurs | {"filter": [self._in_groups, *occurs.get("filter", ())]}}
        return self._cluster.search(self._index, {"track_total_hits": False, **body, "query": query}, wanted)


def _scored(clause: Clause, rarity_of_all: float) -> Json:
    text, boost = indexable(clause.tokens), clause.weight * rarity_of_all
    if len(clause.tokens) > 1:
        return {"match_phrase": {clause.field: {"query": text, "boost": boost}}}
    return {"term": {clause.field: {"value": text, "boost": boost}}}


def _presence(term: Term) -> Json:
    """Matches whatever holds a term, in any form unless it is quoted."""
    if term.is_prefix:
        return _starting(term.tokens[0])
    if len(term.tokens) > 1 or term.required:
        return {"match_phrase": {"words": indexable(term.tokens)}}
    (token,) = term.tokens
    forms = [("words", token), ("parts", stem(token)), *(("stems", root) for root in stems(token))]
    return {"bool": {"should": [_holds(*form) for form in forms]}}


def _starting(prefix: str) -> Json:
    return {"prefix": {"words": indexable([prefix])}}


def _holds(field: str, token: str) -> Json:
    return {"term": {field: indexable([token])}}


def _any_of(field: str, values: Iterable[str | int]) -> Json:
    return {"terms": {field: list(values)}}


def _between(since: int, until: int) -> Json:
    return {"range": {"time": {"gte": since, "lte": until}}}
