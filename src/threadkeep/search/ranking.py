"""Ordering the best matches by what surrounds them. docs/ranking.md explains each signal."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cache
from operator import attrgetter, mul

from threadkeep.archive.indexed_notes import FIRST_NOTE_GROUP
from threadkeep.archive.messages import session_of
from threadkeep.search.dates import Period, named_period
from threadkeep.search.query import Parsed, Term, tokens
from threadkeep.search.retrieval import MOST_FLAGS, Candidate, Retriever, Signals

WEIGHTS = Signals(
    words=1.0,
    coverage=3.2,
    neighbours=2.8,
    thread=0.6,
    answer=4.4,
    session=2.0,
    session_best=1.8,
    date=6.0,
    length=1.1,
    opening=0.3,
    question=-0.8,
    pasted=3.0,
)
_LABELS = {"session_best": "session's best"}
_CENTRES = 0.625  # The share of the pool whose neighbours are looked at.
_STEPS = (-2, -1, 0, 1, 2)
_FULL_WORDS = 60
_LONG_WORDS = 150  # A longer text holds many terms by chance.
_SATURATION = 1.2
_TELLING_TERMS = MOST_FLAGS - 1


def most_telling(query: Parsed, retriever: Retriever) -> Parsed:
    """A long text cut to the terms that are frequent in it and rare in history."""
    worth = dict(zip(query.candidates, retriever.rarities(query.candidates), strict=True))
    best = sorted(filter(worth.get, worth), key=lambda term: -term.weight * worth[term])[:_TELLING_TERMS]
    return query._replace(terms=[*best, *(term for term in query.terms if term.is_pasted)], candidates=())


def pool_size(terms: list[Term]) -> int:
    """How many matches to rank. With few terms, BM25 alone nearly settles the order."""
    return 64 if len(terms) > 3 else 24


def ranked_pool(
    retriever: Retriever, terms: list[Term], period: Period | None, related: Sequence[Candidate] = ()
) -> tuple[list[Candidate], float]:
    """The best matches and their matching neighbours, scored, with the BM25 that counts as 1.

    Those that are `related` in meaning are ranked too, whatever words they hold.
    """
    size = pool_size(terms)
    pool = {candidate.id: candidate for candidate in retriever.best(size)}
    if period and len(pool) == size:
        pool |= {candidate.id: candidate for candidate in retriever.best(size // 2, period=period.widened)}
    best = max((candidate.match for candidate in pool.values()), default=0) or 1.0
    has_context = len(terms) > 1 and pool and len(pool) + len(related) > 1
    context = _Context(retriever, terms, pool, period, related) if has_context else None
    for candidate in related:
        pool.setdefault(candidate.id, candidate)
    for candidate in pool.values():
        closeness = period.closeness(candidate.time) if period else 0.0
        words = candidate.match / best
        if context:
            candidate.signals = context.signals(candidate, best, closeness)
        else:
            candidate.signals = Signals(words=words, session_best=words, date=closeness)
        candidate.score = sum(map(mul, WEIGHTS, candidate.signals))
    return in_order(pool.values()), best


def weighted(signals: Signals) -> dict[str, float]:
    """Each signal's part of a score, by the name that `--explain` gives it."""
    return {
        _LABELS.get(name, name): value * getattr(WEIGHTS, name) for name, value in signals._asdict().items()
    }


def period_of(query: Parsed, last_day: Callable[[], date]) -> Period | None:
    return named_period(query.text, tokens(query.text), date.today(), last_day)


def later_pages(
    retriever: Retriever, query: Parsed, pool: list[Candidate], best: float
) -> Iterator[list[Candidate]]:
    """What follows the ranked pool, by BM25 alone. Call it before the pool's scores are changed."""
    first = pool_size(query.terms)
    floor = min((candidate.score for candidate in pool), default=0.0)

    def pages(offset: int, size: int, has_more: bool) -> Iterator[list[Candidate]]:
        while has_more:
            page = retriever.best(size := size * 4, offset)
            for candidate in page:
                candidate.score = min(candidate.match / best, floor)
                candidate.signals = Signals(words=candidate.score / WEIGHTS.words)
            yield page
            has_more, offset = len(page) == size, offset + size

    return pages(first, first, len(pool) >= first)


def in_order(pool: Iterable[Candidate]) -> list[Candidate]:
    return sorted(pool, key=attrgetter("score", "time", "id"), reverse=True)


class _Context:
    """Which terms lie in and around the best matches. Adds matching neighbours to the pool."""

    def __init__(
        self,
        retriever: Retriever,
        terms: list[Term],
        pool: dict[int, Candidate],
        period: Period | None,
        related: Sequence[Candidate],
    ) -> None:
        words = [term for term in terms if not term.is_pasted]
        rarest = sorted(zip(retriever.rarities(words), words, strict=True), reverse=True)[: MOST_FLAGS - 1]
        pasted = [term for term in terms if term.is_pasted]
        # Coverage counts terms almost equally, where BM25 lets one rare word outweigh the rest.
        shares = [term.weight * rarity**0.3 for rarity, term in rarest]
        self._bits = cache(lambda flags: [bit for bit in range(len(shares)) if flags >> bit & 1])
        self._share = cache(lambda flags: sum(shares[bit] for bit in self._bits(flags)) / (sum(shares) or 1))
        prose = [candidate for candidate in pool.values() if candidate.is_prose]
        prose.sort(
            key=lambda candidate: -candidate.match * (1 + (period.closeness(candidate.time) if period else 0))
        )
        turns = {
            candidate.turn + step
            for candidate in (*prose[: int(pool_size(terms) * _CENTRES)], *related)
            for step in _STEPS
        }
        weakest = min(candidate.match for candidate in pool.values())
        self._flags: dict[int, int] = {}
        self._flags_by_id: dict[int, int] = {}
        self._questions: set[int] = set()
        self._pasted: set[int] = set()
        for found in retriever.flagged(
            turns | {one.turn for one in pool.values()}, [*(term for _, term in rarest), *pasted]
        ):
            is_pasted, flags = divmod(int(found.match), 1 << len(rarest))
            self._flags[found.turn] = self._flags_by_id[found.id] = flags
            if is_pasted:
                self._pasted.add(found.turn)
            if found.asks:
                self._questions.add(found.turn)
            if found.id not in pool and retriever.admits(found):
                found.match = min(
                    sum(rarest[bit][0] * rarest[bit][1].weight for bit in self._bits(flags)), weakest
                )
                pool[found.id] = found
        self._sessions = self._session_scores()
        self._session_best: dict[int, float] = {}
        for candidate in sorted(pool.values(), key=lambda candidate: candidate.match):
            self._session_best[session_of(candidate.id)] = candidate.match

    def signals(self, candidate: Candidate, best: float, closeness: float) -> Signals:
        turn, flags, share, session = candidate.turn, self._flags.get, self._share, session_of(candidate.id)
        own, by_chance = flags(turn, 0), min(math.sqrt(_LONG_WORDS / candidate.words), 1.0)
        around, thread, answer = own, 0.0, 0.0
        beside = self._flags_by_id.get
        if candidate.is_prose:
            before, earlier, later = flags(turn - 1, 0), flags(turn - 2, 0), flags(turn + 2, 0)
            around |= before | flags(turn + 1, 0) | earlier | later | beside(candidate.id - 1, 0)
            thread = share(own & earlier) + share(own & later)
            answer = share(before & ~own) if turn - 1 in self._questions else 0.0
        elif session < FIRST_NOTE_GROUP:  # Neighbouring notes have nothing to do with each other.
            for step in _STEPS:
                around |= beside(candidate.id + step, 0)
        return Signals(
            words=candidate.match / best,
            coverage=share(own) * by_chance,
            neighbours=share(around) * by_chance,
            thread=thread * by_chance,
            answer=answer * by_chance,
            session=self._sessions.get(session, 0.0),
            session_best=self._session_best.get(session, 0.0) / best,
            date=closeness,
            length=min(math.log(1 + candidate.words) / math.log(1 + _FULL_WORDS), 1.0),
            opening=candidate.opens_session,
            question=candidate.asks,
            pasted=turn in self._pasted,
        )

    def _session_scores(self) -> dict[int, float]:
        """BM25 with sessions as documents, over the messages that were looked at."""
        counts: dict[int, Counter[int]] = {}
        for turn, flags in self._flags.items():
            counts.setdefault(session_of(turn), Counter()).update(self._bits(flags))
        holders = Counter(bit for found in counts.values() for bit in found)
        rarity = {
            bit: math.log(1 + (len(counts) - count + 0.5) / (count + 0.5)) for bit, count in holders.items()
        }
        scores = {
            session: sum(rarity[bit] * count / (count + _SATURATION) for bit, count in found.items())
            for session, found in counts.items()
        }
        best = max(scores.values(), default=0) or 1.0
        return {session: score / best for session, score in scores.items()}
