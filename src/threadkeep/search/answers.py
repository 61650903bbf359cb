"""Choosing the sentences of a message that answer a question. They seldom have the most of its words."""

import re
from bisect import bisect_left
from functools import cache
from heapq import nlargest

from threadkeep.search.analysis import composed
from threadkeep.search.query import Term
from threadkeep.search.snippets import SENTENCE_END, excerpt, matches, snippet

_LENGTH = 400

_REASON = (
    r"\b(?:root cause|the (?:issue|problem|bug|fix|reason|cause)|because|caused by|turns out|instead of"
    r"|rather than|so|since|was|but)\b"
)
_LEAD = 100
_FINALISTS = 6
_EARLY = 1.25  # People and agents put the answer first, and the details after it.
_LONGEST = 20_000


def answer(text: str, terms: list[Term], length: int = _LENGTH) -> str:
    """One line of plain text, from the start of a sentence. It has a term if the text does."""
    text = text if text.isascii() else composed(text)
    if not length < len(text) <= _LONGEST or not (found := matches(text, terms)):
        return snippet(text, terms, length)
    positions, total = [match.start for match in found], sum(term.weight for term in terms)

    @cache
    def weight_of(first: int, last: int) -> float:
        """Neighbouring sentences mostly cover the same matches."""
        return sum(term.weight for term in {match.term for match in found[first:last]}) / total

    def coverage(start: int, span: int) -> float:
        return weight_of(bisect_left(positions, start), bisect_left(positions, start + span))

    def worth(start: int) -> float:
        """All but its reasons, which take long to find."""
        fullness = min((len(text) - start) / length, 1)
        return (
            4 * coverage(start, length)
            + length / _LENGTH * coverage(start, length // 4)
            + 3 / (1 + start / (_EARLY * length))
            + 2 * fullness
        )

    def reasons(start: int) -> float:
        return 0.6 * min(len(re.findall(_REASON, text[start : start + length].lower())), 2)

    starts = [0, *(end.end() for end in re.finditer(SENTENCE_END, text[: positions[-1]]))]
    worths = {
        start: worth(start)
        for start in starts
        if positions[bisect_left(positions, start)] < start + length - _LEAD
    }
    if not (best := nlargest(_FINALISTS, worths, worths.__getitem__)):
        return snippet(text, terms, length)
    return excerpt(text, max(best, key=lambda start: worths[start] + reasons(start)), length)
