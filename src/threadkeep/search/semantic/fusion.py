"""Adding the models' opinions to the scores of one search."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from tantivy import Searcher

from threadkeep.search.candidates import TantivyRetriever
from threadkeep.search.index import damage_reported
from threadkeep.search.query import Parsed, stem
from threadkeep.search.ranking.shortlist import Shortlist
from threadkeep.search.ranking.signals import fullness
from threadkeep.search.retrieval import Candidate
from threadkeep.search.selection import Selection
from threadkeep.search.semantic.errors import SemanticUnavailable
from threadkeep.search.semantic.state import Semantic

if TYPE_CHECKING:
    from threadkeep.search.semantic.similarity import Similarity

WEIGHTS = {
    "meaning": 1.0,
    "meaning nearby": 0.5,
    "meaning assumed": 1.4,
    "meaning of exchange": 0.6,
    "meaning of session": 1.0,
    "meaning of prompt": 0.8,
    "reranker": 0.15,
}

_LONGEST_QUERY = 1000
_ONE_TERM_FACTOR = 0.4  # Whoever types one word wants the messages that have it first.
_RERANKED = 16
_SESSION_SAMPLE = 5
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

    def add_similarity(self, shortlist: Shortlist) -> None:
        if not (similarity := self._similarity):
            return
        members = list(shortlist.members.values())
        found = {one.id: nearness for one in members if (nearness := similarity.of(one.turn))}
        by_exchange: dict[int, float] = {}
        by_session: dict[int, list[float]] = {}
        for one in sorted((one for one in members if one.id in found), key=lambda one: found[one.id].alone):
            by_exchange[one.exchange] = found[one.id].alone
            by_session.setdefault(one.session, []).append(found[one.id].alone)
        for one in members:
            signals = {
                "meaning of exchange": by_exchange.get(one.exchange, 0.0),
                "meaning of session": sum(by_session.get(one.session, [])[-_SESSION_SAMPLE:])
                / _SESSION_SAMPLE,
            }
            if nearness := found.get(one.id):
                signals |= {
                    "meaning": nearness.alone * fullness(one),
                    "meaning nearby": nearness.with_neighbours,
                }
            else:  # Tool output has no vector. It is taken to be as near as it matches.
                signals["meaning assumed"] = one.match / shortlist.best
            if shortlist.is_conclusion(one) and (prompt := similarity.of(one.exchange)):
                signals["meaning of prompt"] = prompt.alone
            self._add(one, signals, _ONE_TERM_FACTOR if len(self._terms) == 1 else 1.0)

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
                self._add(candidate, {"reranker": max(logit(text) - _LOWEST_LOGIT, 0.0)})

    def _add(self, candidate: Candidate, signals: dict[str, float], factor: float = 1.0) -> None:
        parts = {name: WEIGHTS[name] * value * factor for name, value in signals.items()}
        self.parts.setdefault(candidate.id, {}).update(parts)
        candidate.score += sum(parts.values())

    def _rarity(self, word: str) -> float:
        with damage_reported(self._generation):
            return math.log(1 + self._searcher.num_docs / (1 + self._searcher.doc_freq("stems", stem(word))))
