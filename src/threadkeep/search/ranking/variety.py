"""Keeping the first page from being one thing said five ways."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator

from threadkeep.base.model import Hit
from threadkeep.search.query import content_stems, tokens
from threadkeep.search.retrieval import Candidate

_SAME_EXCHANGE = 0.96  # What is left of a score, for each better hit in its exchange.
_RESTATED = 0.6
_SHARED_WORDS, _FEWEST_WORDS = 0.7, 8
_COMPARED = 20


def spread(ranked: list[Candidate]) -> None:
    """Lower each score for the better ones of its exchange."""
    seen: Counter[int] = Counter()
    for candidate in ranked:
        candidate.score *= _SAME_EXCHANGE ** seen[candidate.exchange]
        seen[candidate.exchange] += 1


def varied(hits: Iterable[Hit]) -> Iterator[Hit]:
    """The hits, with each that restates an earlier one further down. It reads no further than it must."""
    shown: list[set[str]] = []
    lowered: list[tuple[float, int, Hit]] = []
    for number, hit in enumerate(hits):
        while lowered and lowered[0][2].score >= hit.score:
            yield heapq.heappop(lowered)[2]
        words = content_stems(tokens(hit.snippet)) if number < _COMPARED else set()
        if hit.kind != "note" and any(_restates(words, earlier) for earlier in shown):
            score = round(hit.score * _RESTATED, 4)
            why = hit.why and hit.why | {"restated": round(score - hit.score, 3)}
            heapq.heappush(lowered, (-score, number, hit._replace(score=score, why=why)))
        else:
            shown += [words] if words else []
            yield hit
    yield from (hit for *_, hit in sorted(lowered))


def _restates(words: set[str], earlier: set[str]) -> bool:
    return len(words) >= _FEWEST_WORDS and len(words & earlier) >= _SHARED_WORDS * len(words)
