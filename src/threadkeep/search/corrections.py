"""Finding the later message that changes what a hit says. It goes by English wording and shared terms."""

import re
from collections.abc import Callable
from heapq import nlargest
from operator import attrgetter

from threadkeep.base.model import Message, Quote
from threadkeep.search.query import content_stems, tokens
from threadkeep.search.ranking.shortlist import Shortlist
from threadkeep.search.retrieval import Candidate
from threadkeep.search.snippets import sentences, snippet
from threadkeep.search.traits import ASKS, CHANGE, CUED_LENGTH, OVERTURNS, REPLY, TELLS_OF_CHANGE

_READ = 4  # The best messages that tell of a change, which are read.
_LEAST_COVERAGE, _ENOUGH_COVERAGE = 0.2, 0.5
_RIVAL = 0.8  # A share of the hit's score.
_SAME_FACT = 0.9
_FEWEST_NEW_WORDS = 2
_LONGEST_SENTENCE = 400
_FEWEST_OBJECTING_WORDS = 6

# Gives a match's message, unless it is another project's, or a copy of something that was said earlier.
LaterReader = Callable[[Candidate], Message | None]


def correction(quoted: str, candidate: Candidate, shortlist: Shortlist, read: LaterReader) -> Quote | None:
    """What has since changed the words `quoted` from a match."""
    retracted = _retraction(candidate, shortlist, read)
    return retracted or (None if candidate.traits & ASKS else _change(quoted, candidate, shortlist, read))


def _retraction(candidate: Candidate, shortlist: Shortlist, read: LaterReader) -> Quote | None:
    """The next exchange, if the person objects in it or the agent takes a reply back. It needs no term."""
    if candidate.kind != REPLY or not (following := shortlist.exchange_after(candidate)):
        return None
    if not (overturning := [one for one in following if one.traits & OVERTURNS]):
        return None
    # A bare "no" says less than the reply to it.
    best = overturning[-1] if overturning[-1].words >= _FEWEST_OBJECTING_WORDS else following[-1]
    message = read(best)
    return message and Quote(message.ref, message.role, message.time, snippet(message.text, []))


def _change(quoted: str, candidate: Candidate, shortlist: Shortlist, read: LaterReader) -> Quote | None:
    """The latest sentence that tells of a change in what was asked about.

    It repeats what was quoted, or has the query's rarest term in a message that matches as well.
    """
    later = [
        one
        for one in shortlist.members.values()
        if one.traits & TELLS_OF_CHANGE
        and one.time > candidate.time
        and one.exchange != candidate.exchange
        and shortlist.coverage(shortlist.flags.get(one.turn, 0)) >= _LEAST_COVERAGE
    ]
    asked = [content_stems(term.tokens) for term in shortlist.terms]
    said = content_stems(tokens(quoted))
    facts = said.difference(*asked)
    for one in sorted(nlargest(_READ, later, attrgetter("score")), key=attrgetter("time"), reverse=True):
        if not (other := read(one)):
            continue
        is_rival = one.score >= _RIVAL * candidate.score
        for sentence in filter(_tells_of_change, sentences(other.text[:CUED_LENGTH])):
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
