"""Finding the later message that changes what a hit says. It goes by English wording and shared terms."""

import re
from collections.abc import Callable
from heapq import nlargest
from operator import attrgetter

from threadkeep.base.model import Hit, Quote
from threadkeep.search.query import content_stems, tokens
from threadkeep.search.ranking.shortlist import Shortlist
from threadkeep.search.retrieval import Candidate
from threadkeep.search.snippets import sentences, snippet
from threadkeep.search.traits import ASKS, CHANGE, CUED_LENGTH, TELLS_OF_CHANGE

_READ = 4  # The best messages that tell of a change, which are read.
_LEAST_COVERAGE, _ENOUGH_COVERAGE = 0.2, 0.5
_RIVAL = 0.8  # A share of the hit's score.
_SAME_FACT = 0.9
_FEWEST_NEW_WORDS = 2
_LONGEST_SENTENCE = 400


def correction(
    hit: Hit, candidate: Candidate, shortlist: Shortlist, read: Callable[[Candidate], tuple[Hit, str] | None]
) -> Quote | None:
    """The latest sentence in a hit's project that tells of a change in what was asked about.

    It repeats what the hit's snippet says, or has the query's rarest term in a message that matches as well.
    """
    if candidate.traits & ASKS:
        return None
    later = [
        one
        for one in shortlist.members.values()
        if one.traits & TELLS_OF_CHANGE
        and one.time > candidate.time
        and one.exchange != candidate.exchange
        and shortlist.coverage(shortlist.flags.get(one.turn, 0)) >= _LEAST_COVERAGE
    ]
    asked = [content_stems(term.tokens) for term in shortlist.terms]
    said = content_stems(tokens(hit.snippet))
    facts = said.difference(*asked)
    for one in sorted(nlargest(_READ, later, attrgetter("score")), key=attrgetter("time"), reverse=True):
        other, text = read(one) or (hit, "")
        if other.project != hit.project or other.time <= hit.time:
            continue
        is_rival = one.score >= _RIVAL * candidate.score
        for sentence in filter(_tells_of_change, sentences(text[:CUED_LENGTH])):
            words = content_stems(tokens(sentence))
            coverage = shortlist.coverage(
                sum(1 << bit for bit, term in enumerate(asked) if term and term <= words)
            )
            is_same_fact = coverage and coverage + len(facts & words) / max(len(facts), 1) >= _SAME_FACT
            is_same_subject = is_rival and coverage >= _ENOUGH_COVERAGE and asked[0] <= words
            if len(words - said) >= _FEWEST_NEW_WORDS and (is_same_fact or is_same_subject):
                return Quote(other.ref, other.role, other.time, snippet(sentence, shortlist.terms))
    return None


def _tells_of_change(sentence: str) -> bool:
    is_statement = len(sentence) <= _LONGEST_SENTENCE and not sentence.endswith("?")
    return is_statement and bool(re.search(CHANGE, sentence.lower()))
