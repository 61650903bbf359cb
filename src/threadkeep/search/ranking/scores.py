"""From signals to scores, and the order of the matches that lie beyond the shortlist."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from operator import attrgetter, mul

from threadkeep.base.zone import now
from threadkeep.search.dates import Period, named_period
from threadkeep.search.query import Parsed, tokens
from threadkeep.search.ranking.shortlist import Shortlist
from threadkeep.search.ranking.signals import Signals, Surroundings
from threadkeep.search.ranking.weights import weights_for
from threadkeep.search.retrieval import Candidate, Retriever

_LOWEST = 0.01  # Scores are scaled and compared by their ratio, so they stay positive.


def period_of(query: Parsed, last_day: Callable[[], date]) -> Period | None:
    """The period that a query asks about. The dates in a pasted text are its own."""
    return None if query.is_pasted else named_period(query.text, tokens(query.text), now().date(), last_day)


def scored(shortlist: Shortlist) -> list[Candidate]:
    """A shortlist's members with their signals and scores, the best first."""
    surroundings, weights = Surroundings(shortlist), weights_for(shortlist.query)
    for candidate in shortlist.members.values():
        candidate.signals = surroundings.signals(candidate)
        candidate.score = max(sum(map(mul, weights, candidate.signals)), _LOWEST)
    return in_order(shortlist.members.values())


def score_parts(query: Parsed, candidate: Candidate) -> dict[str, float]:
    """Each signal's part of a score, by the name that `--explain` gives it."""
    if not candidate.signals:
        return {"words": candidate.score}
    parts = map(mul, weights_for(query), candidate.signals)
    return {name.replace("_", " "): part for name, part in zip(Signals._fields, parts, strict=True)}


def later_pages(retriever: Retriever, shortlist: Shortlist) -> Iterator[list[Candidate]]:
    """What follows the shortlist, by BM25 alone."""
    floor = min((candidate.score for candidate in shortlist.members.values()), default=1.0)
    size = offset = shortlist.size
    has_more = shortlist.has_more
    while has_more:
        page = retriever.best(size := size * 4, offset)
        for candidate in page:
            candidate.score = min(candidate.match / shortlist.best, floor)
        yield page
        has_more, offset = len(page) == size, offset + size


def in_order(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=attrgetter("score", "time", "id"), reverse=True)
