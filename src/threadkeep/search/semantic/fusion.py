"""Adding the models' opinions to the scores of one search."""

import math
from collections.abc import Callable
from functools import cache, partial
from statistics import fmean
from typing import TYPE_CHECKING

from tantivy import Searcher

from threadkeep.search.candidates import TantivyRetriever
from threadkeep.search.filters import Selection
from threadkeep.search.index import damage_reported
from threadkeep.search.query import Parsed, stem
from threadkeep.search.retrieval import Candidate
from threadkeep.search.semantic.errors import SemanticUnavailable
from threadkeep.search.semantic.state import Semantic

if TYPE_CHECKING:
    from threadkeep.search.semantic.similarity import Similarity

_LONGEST_QUERY = 1000
_ONE_TERM_FACTOR = 0.4  # Whoever types one word wants the messages that have it first.
_RERANKED = 20
_RERANK_WEIGHT = 0.3
_LOWEST_LOGIT = -12.0


class Fusion:
    """The models' part in one search for the masked `text`. `parts` has what each candidate gained."""

    def __init__(
        self,
        semantic: Semantic,
        searcher: Searcher,
        generation: int,
        query: Parsed,
        text: str,
        selection: Selection,
    ) -> None:
        self._semantic, self._searcher, self._generation = semantic, searcher, generation
        self._terms, self._text, self._selection = query.terms, text[:_LONGEST_QUERY], selection
        self._similarity: Similarity | None = None
        self._is_on = True
        self.parts: dict[int, dict[str, float]] = {}
        self.warnings: list[str] = []
        try:
            self._similarity, self.warnings = semantic.similarity(
                generation, self._text, self._rarity, selection
            )
        except SemanticUnavailable as error:
            self._is_on, self.warnings = False, [f"Searched by keywords only: {error}"]

    def related(self) -> list[Candidate]:
        """Messages that keywords may have missed. Keywords find all that holds a required phrase."""
        if not self._similarity or any(term.required for term in self._terms):
            return []
        return TantivyRetriever(self._searcher, self._generation, self._terms, self._selection).at(
            self._similarity.nearest()
        )

    def add_similarity(self, page: list[Candidate]) -> None:
        if not self._similarity:
            return
        found = [self._similarity.parts(candidate.turn) for candidate in page]
        # Tool output has no vector. It is taken to be as near as prose that matches as well as it does.
        known = [
            (sum(parts.values()), one.match)
            for one, parts in zip(page, found, strict=True)
            if parts and one.match
        ]
        rate = fmean(total for total, _ in known) / fmean(match for _, match in known) if known else 0.0
        most = max((sum(parts.values()) for parts in found if parts), default=0.0)
        factor = _ONE_TERM_FACTOR if len(self._terms) == 1 else 1.0
        for candidate, parts in zip(page, found, strict=True):
            parts = parts or {"meaning, assumed": min(rate * candidate.match, most) if known else most}
            self._add(candidate, {name: factor * value for name, value in parts.items()})

    def rerank(self, page: list[Candidate], passage: Callable[[Candidate], str]) -> None:
        """Raise the first scores of a sorted page. Nothing is subtracted, so they stay ahead of the rest."""
        if not (self._semantic.is_deep and self._is_on):
            return
        try:
            logit = cache(partial(self._semantic.models.reranker().logit, self._text))
        except SemanticUnavailable as error:
            self.warnings.append(f"The hits are not reranked: {error}")
            return
        for candidate in page[:_RERANKED]:
            if text := passage(candidate):
                self._add(candidate, {"reranker": _RERANK_WEIGHT * max(logit(text) - _LOWEST_LOGIT, 0.0)})

    def _add(self, candidate: Candidate, parts: dict[str, float]) -> None:
        self.parts.setdefault(candidate.id, {}).update(parts)
        candidate.score += sum(parts.values())

    def _rarity(self, word: str) -> float:
        with damage_reported(self._generation):
            return math.log(1 + self._searcher.num_docs / (1 + self._searcher.doc_freq("stems", stem(word))))
