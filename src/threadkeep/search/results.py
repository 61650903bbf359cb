"""From ranked candidates to hits: the steps that a local search and the hub's share."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date

from threadkeep.base.model import Hit
from threadkeep.search import ranking
from threadkeep.search.dates import Period, named_period
from threadkeep.search.query import Parsed, Term, misspellings, tokens
from threadkeep.search.retrieval import Candidate, Retriever
from threadkeep.search.snippets import snippet

NO_TERMS = "The query has no letters or digits; punctuation alone is not indexed."
RESPELLED = "Nothing matched as typed, so these match a near spelling."

_LITERAL_POOL = 50
_LITERAL_BOOST = 4.0
_CURRENT_NOTE_BOOST = 4.0
_OUTDATED_NOTE_FACTOR = 0.4


def period_of(query: Parsed, last_day: Callable[[], date]) -> Period | None:
    return named_period(query.text, tokens(query.text), date.today(), last_day)


def later_pages(
    retriever: Retriever, query: Parsed, pool: list[Candidate], best: float
) -> Iterator[list[Candidate]]:
    """What follows the ranked pool, by BM25 alone. Call it before the pool's scores are changed."""
    first = ranking.pool_size(query.terms)
    floor = min((candidate.score for candidate in pool), default=0.0)

    def pages(offset: int, size: int, has_more: bool) -> Iterator[list[Candidate]]:
        while has_more:
            page = retriever.best(size := size * 4, offset)
            for candidate in page:
                candidate.score = min(candidate.match / best, floor)
                candidate.signals = (candidate.score / ranking.WEIGHTS["words"],)
            yield page
            has_more, offset = len(page) == size, offset + size

    return pages(first, first, len(pool) >= first)


def note_score(candidate: Candidate, is_current: bool) -> float:
    """Someone chose to write a note down. One that was superseded falls behind."""
    if not is_current:
        return candidate.score * _OUTDATED_NOTE_FACTOR
    return candidate.score + _CURRENT_NOTE_BOOST * min(2 * candidate.signals[0], 1.0)


def how_many_to_read(query: Parsed, limit: int) -> int:
    """Only a hit's text shows whether it has a literal as typed."""
    return max(limit, _LITERAL_POOL) if query.literals else limit


def finished(
    hit: Hit, text: str, candidate: Candidate, query: Parsed, explained: Mapping[str, float] | None = None
) -> Hit:
    """With its snippet and score. Given the parts that models added, it says why too."""
    as_typed = _LITERAL_BOOST * sum(literal in text.lower() for literal in query.literals[:8])
    why = None if explained is None else _explanation(candidate, explained, as_typed)
    return hit._replace(
        snippet=snippet(text, query.terms), score=round(candidate.score + as_typed, 4), why=why
    )


def respelled(query: Parsed, retriever: Retriever) -> Parsed | None:
    """The query with each word swapped for the known words one slip of the finger away."""
    if any(term.required for term in query.terms):
        return None
    words = [term.tokens[0] for term in query.terms[:8] if len(term.tokens) == 1 and term.weight == 1]
    guesses = [guess for word in words for guess in retriever.known(misspellings(word))[:2]]
    return query._replace(terms=[Term((guess,)) for guess in guesses]) if guesses else None


def _explanation(candidate: Candidate, by_models: Mapping[str, float], as_typed: float) -> dict[str, float]:
    weighted = zip(ranking.WEIGHTS.items(), candidate.signals, strict=False)
    parts = {name: weight * signal for (name, weight), signal in weighted} | dict(by_models)
    parts |= {"note": candidate.score - sum(parts.values()), "as typed": as_typed}
    return {name: round(value, 3) for name, value in parts.items() if round(value, 3)}
