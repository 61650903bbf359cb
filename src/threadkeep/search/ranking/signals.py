"""What speaks for each match of a shortlist."""

import math
from collections import Counter
from collections.abc import Callable
from operator import attrgetter

from threadkeep.archive.messages import session_of
from threadkeep.search import traits
from threadkeep.search.ranking.intent import intent_of
from threadkeep.search.ranking.shortlist import FULL_WORDS, STEPS, Shortlist
from threadkeep.search.retrieval import Candidate, inverse_frequency
from threadkeep.tuples import NamedTuple

_LONG_WORDS = 150  # A longer text holds many terms by chance.
_SATURATION, _PASTED_SATURATION = 1.2, 3.0
_SHARPNESS = 4.0  # How much more a good match counts than a fair one, as the later word on a subject.


class Signals(NamedTuple):
    """What speaks for a match, or the weight of each."""

    # Its words, and those around it.
    words: float = 0.0
    coverage: float = 0.0
    neighbours: float = 0.0
    thread: float = 0.0
    answer: float = 0.0
    exchange: float = 0.0
    exchange_before: float = 0.0
    verbatim: float = 0.0
    session: float = 0.0
    session_best: float = 0.0
    title: float = 0.0
    date: float = 0.0
    last_word: float = 0.0
    # What it is.
    length: float = 0.0
    opening: float = 0.0
    question: float = 0.0
    prompt: float = 0.0
    summary: float = 0.0
    reply: float = 0.0
    reasoning: float = 0.0
    result: float = 0.0
    command: float = 0.0
    conclusion: float = 0.0
    concludes_match: float = 0.0
    concludes_prose: float = 0.0
    concludes_prompt: float = 0.0
    remark: float = 0.0
    leads_on: float = 0.0
    verdict: float = 0.0
    code: float = 0.0
    # How that fits the query.
    own_words: float = 0.0
    shows_how: float = 0.0
    explains: float = 0.0
    concludes_failure: float = 0.0


class Surroundings:
    """The exchanges and sessions of a shortlist, scored."""

    def __init__(self, shortlist: Shortlist) -> None:
        self._shortlist, self._intent = shortlist, intent_of(shortlist.query)
        members = list(shortlist.members.values())
        prose = [one for one in members if one.is_prose]
        said = [one for one in members if one.kind in traits.SAID]
        self._exchanges = _group_scores(shortlist, members, attrgetter("exchange"))
        self._sessions = _group_scores(shortlist, said, attrgetter("session"))
        self._exchange_best = _best_matches(members, attrgetter("exchange"))
        self._exchange_prose = _best_matches(prose, attrgetter("exchange"))
        self._session_best = _best_matches(members, attrgetter("session"))
        self._matches = {one.turn: one.match / shortlist.best for one in prose}
        self._previous = {one.turn + 1: one.exchange for one in prose}
        self._said_later = _said_later(members, shortlist.best)

    def signals(self, one: Candidate) -> Signals:
        shortlist, intent, kind, cues = self._shortlist, self._intent, one.kind, one.traits
        own, by_chance = shortlist.flags.get(one.turn, 0), min(math.sqrt(_LONG_WORDS / one.words), 1.0)
        neighbours, thread, answer = self._nearby(one, own)
        length, concludes = fullness(one), shortlist.is_conclusion(one)
        is_prompt, has_code = kind == traits.PROMPT, cues & traits.HAS_CODE > 0
        return Signals(
            words=one.match / shortlist.best,
            coverage=shortlist.coverage(own),
            neighbours=neighbours * by_chance,
            thread=thread * by_chance,
            answer=answer * by_chance,
            exchange=self._exchanges.get(one.exchange, 0.0),
            exchange_before=self._exchanges.get(self._previous.get(one.exchange, 0), 0.0),
            verbatim=one.session in shortlist.verbatim,
            session=self._sessions.get(one.session, 0.0),
            session_best=self._session_best.get(one.session, 0.0),
            title=one.session in shortlist.titled,
            date=shortlist.period.closeness(one.time) if shortlist.period else 0.0,
            last_word=1 - self._said_later[one.id],
            length=length,
            opening=one.opens_session,
            question=cues & traits.ASKS > 0,
            prompt=is_prompt,
            summary=kind in (traits.SUMMARY, traits.NOTE),
            reply=length * (kind == traits.REPLY),
            reasoning=kind == traits.REASONING,
            result=kind == traits.RESULT,
            command=kind == traits.COMMAND,
            conclusion=concludes,
            concludes_match=concludes * self._exchange_best.get(one.exchange, 0.0),
            concludes_prose=concludes * self._exchange_prose.get(one.exchange, 0.0),
            concludes_prompt=concludes * self._matches.get(one.exchange, 0.0),
            remark=kind == traits.REPLY and shortlist.last_replies.get(one.exchange, one.id) != one.id,
            leads_on=cues & traits.LEADS_ON > 0,
            verdict=cues & traits.JUDGES > 0,
            code=has_code,
            own_words=is_prompt * intent.asks_own_words,
            shows_how=(has_code or kind == traits.COMMAND) and intent.asks_how,
            explains=cues & traits.EXPLAINS > 0 and (intent.asks_why or intent.names_failure),
            concludes_failure=concludes and intent.names_failure,
        )

    def _nearby(self, one: Candidate, own: int) -> tuple[float, float, float]:
        """The signals `neighbours`, `thread` and `answer`."""
        shortlist, turn = self._shortlist, one.turn
        flags, beside, coverage = shortlist.flags.get, shortlist.flags_by_id.get, shortlist.coverage
        if not one.is_prose:
            # Neighbouring notes have nothing to do with each other.
            for step in () if one.kind == traits.NOTE else STEPS:
                own |= beside(one.id + step, 0)
            return coverage(own), 0.0, 0.0
        before, earlier, later = flags(turn - 1, 0), flags(turn - 2, 0), flags(turn + 2, 0)
        return (
            coverage(own | before | flags(turn + 1, 0) | earlier | later | beside(one.id - 1, 0)),
            coverage(own & earlier) + coverage(own & later),
            coverage(before & ~own) if turn - 1 in shortlist.questions else 0.0,
        )


def fullness(one: Candidate) -> float:
    """A message's length, from near 0 for one word to 1 for a paragraph."""
    return min(math.log(1 + one.words) / math.log(1 + FULL_WORDS), 1.0)


def _group_scores(
    shortlist: Shortlist, members: list[Candidate], group: Callable[[Candidate], int]
) -> dict[int, float]:
    """BM25 with exchanges or sessions as documents, over these members, relative to the best.

    A question's term counts by how few of them hold it. A pasted text has too many terms for that to tell.
    """
    counts = Counter(
        (group(one), bit) for one in members for bit in shortlist.bits(shortlist.flags.get(one.turn, 0))
    )
    groups, holders = len(set(map(group, members))), Counter(bit for _, bit in counts)
    worths = [
        term.weight * inverse_frequency(holders[bit], groups) for bit, term in enumerate(shortlist.terms)
    ]
    worths, saturation = (
        (shortlist.worths, _PASTED_SATURATION) if shortlist.query.is_pasted else (worths, _SATURATION)
    )
    scores: dict[int, float] = {}
    for (key, bit), count in counts.items():
        scores[key] = scores.get(key, 0.0) + worths[bit] * count / (count + saturation)
    return _relative(scores)


def _best_matches(members: list[Candidate], group: Callable[[Candidate], int]) -> dict[int, float]:
    return _relative({group(one): one.match for one in sorted(members, key=attrgetter("match"))})


def _relative(scores: dict[int, float]) -> dict[int, float]:
    best = max(scores.values(), default=0) or 1.0
    return {key: score / best for key, score in scores.items()}


def _said_later(members: list[Candidate], best: float) -> dict[int, float]:
    """For each, the share of its session's matching prose that comes after it."""
    totals: dict[int, float] = {}
    later = {}
    for one in sorted(members, key=attrgetter("id"), reverse=True):
        later[one.id] = totals.get(one.session, 0.0)
        totals[one.session] = later[one.id] + one.is_prose * math.exp(_SHARPNESS * one.match / best)
    return {id: weight / (totals[session_of(id)] or 1.0) for id, weight in later.items()}
