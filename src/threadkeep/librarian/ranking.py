"""Ranking concepts by BM25, in memory: a changeset's changes and a guest bundle are in no index."""

from collections.abc import Sequence
from math import log

from threadkeep.base.model import Json
from threadkeep.librarian.concepts import Concept, Concepts
from threadkeep.search.clauses import stems
from threadkeep.search.query import Term, parse_query
from threadkeep.search.snippets import snippet
from threadkeep.tuples import NamedTuple

_SATURATION, _LENGTH_EFFECT = 1.2, 0.75
_OBSOLETE_SHARE = 0.3
_SHORTEST_FRAGMENT = 3


class RankedConcept(NamedTuple):
    concept: Concept
    score: float
    snippet: str

    def described(self) -> dict[str, Json]:
        concept = self.concept
        told = {"title": concept.title, "description": concept.description, "snippet": self.snippet}
        present = {name: text for name, text in told.items() if text}
        return {"path": concept.path, "type": concept.type or "unknown", **present, "score": self.score}


def ranked(
    concepts: Concepts, query: str, limit: int, type: str | None = None, tags: Sequence[str] = ()
) -> list[RankedConcept]:
    """The best concepts that have the type and every tag. An empty query gives them in order."""
    wanted = {tag.casefold() for tag in tags if tag}
    chosen = [
        concept
        for concept in concepts
        if (not type or (concept.type or "").casefold() == type.casefold())
        and wanted <= set(map(str.casefold, concept.note.tags))
    ]
    if not query.strip():
        return [RankedConcept(concept, score=1, snippet="") for concept in chosen[:limit]]
    terms = parse_query(query).terms
    scores = _scores(chosen, terms)
    superseded = {path for concept in concepts for path in concept.note.supersedes}
    for concept in scores:
        if concept.note.is_deprecated or concept.path in superseded:
            scores[concept] *= _OBSOLETE_SHARE
    best = sorted(scores, key=lambda concept: (-scores[concept], concept.path))[:limit]
    return [
        RankedConcept(concept, score=round(scores[concept], 3), snippet=snippet(concept.text, terms))
        for concept in best
    ]


def _scores(concepts: list[Concept], terms: list[Term]) -> dict[Concept, float]:
    usual = sum(len(concept.words) for concept in concepts) / max(len(concepts), 1)
    scores: dict[Concept, float] = {}
    allowed = set(concepts)
    for term in terms:
        counts = _counts(concepts, term)
        rarity = log(1 + (len(concepts) - len(counts) + 0.5) / (len(counts) + 0.5))
        for concept, count in counts.items():
            damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(concept.words) / usual)
            gain = term.weight * rarity * count * (_SATURATION + 1) / (count + damping)
            scores[concept] = scores.get(concept, 0) + gain
        if term.required:
            allowed &= counts.keys()
    return {concept: score for concept, score in scores.items() if concept in allowed}


def _counts(concepts: list[Concept], term: Term) -> dict[Concept, int]:
    """How often each concept has a term. One that none has is sought within words, as in `postgresql`."""
    text = " ".join(term.tokens)
    if len(term.tokens) > 1 or term.required:
        return _occurrences(concepts, f" {text} ")
    roots = set(stems(text))
    counts = {each: sum(map(each.stems.__getitem__, roots)) for each in concepts if each.stems.keys() & roots}
    return counts if counts or len(text) < _SHORTEST_FRAGMENT else _occurrences(concepts, text)


def _occurrences(concepts: list[Concept], text: str) -> dict[Concept, int]:
    return {concept: count for concept in concepts if (count := concept.words.count(text))}
