"""Ordering the best matches by what surrounds them. docs/ranking.md gives the signals and their weights."""

import math
from functools import cache

from threadkeep.archive.messages import session_of
from threadkeep.search.candidates import MOST_FLAGS, Candidate, Retriever
from threadkeep.search.dates import Period
from threadkeep.search.query import Term

POOL = 64

SIGNALS = ("words", "neighbours", "session", "date", "length")
WEIGHTS = [1.0, 1.0, 0.4, 0.8, 0.15]

# An answer often shares no word with the question before it.
_NEIGHBOURS = ((-1, 1.0), (1, 0.5), (-2, 0.5), (2, 0.4))
_CENTRES = 40
_FULL_LENGTH = math.log(1 + 60)
# Prose is indexed twice, as words and as stems, so its BM25 is about twice its terms' rarity.
_PROSE_SCALE = 2.0


def ranked_pool(
    retriever: Retriever, terms: list[Term], period: Period | None
) -> tuple[list[Candidate], float]:
    """The best matches and their matching neighbours, scored, with the BM25 that counts as 1."""
    pool = {candidate.id: candidate for candidate in retriever.best(POOL)}
    if period and len(pool) == POOL:
        pool |= {candidate.id: candidate for candidate in retriever.best(POOL // 2, period=period.widened)}
    if not pool:
        return [], 1.0
    best = max(candidate.match for candidate in pool.values()) or 1.0
    context = _Context(retriever, terms, pool, period)
    for candidate in pool.values():
        candidate.signals = (
            candidate.match / best,
            context.from_neighbours(candidate.turn) * _PROSE_SCALE / best,
            context.from_session(candidate.id),
            period.closeness(candidate.time) if period else 0.0,
            min(math.log(1 + candidate.words) / _FULL_LENGTH, 1.0),
        )
        candidate.score = sum(map(float.__mul__, WEIGHTS, candidate.signals))
    return sorted(
        pool.values(), key=lambda candidate: (candidate.score, candidate.time, candidate.id), reverse=True
    ), best


class _Context:
    """Which of the query's terms lie in and around the best prose. Adds matching neighbours to the pool."""

    def __init__(
        self, retriever: Retriever, terms: list[Term], pool: dict[int, Candidate], period: Period | None
    ) -> None:
        self._flags: dict[int, int] = {}
        self._sessions: dict[int, float] = {}
        prose = [candidate for candidate in pool.values() if candidate.turn]
        if len(terms) < 2 or not prose:
            return
        rarest = sorted(((retriever.rarity(term), term) for term in terms), reverse=True)[:MOST_FLAGS]
        self._worth = cache(
            lambda flags: sum(rarity for bit, (rarity, _) in enumerate(rarest) if flags >> bit & 1)
        )
        prose.sort(
            key=lambda candidate: -candidate.match * (1 + (period.closeness(candidate.time) if period else 0))
        )
        turns = {candidate.turn + step for candidate in prose[:_CENTRES] for step in range(-2, 3)}
        for found in retriever.flagged(
            turns | {candidate.turn for candidate in prose}, [term for _, term in rarest]
        ):
            flags = self._flags[found.turn] = int(found.match)
            if found.id not in pool and retriever.admits(found):
                found.match = min(self._worth(flags) * _PROSE_SCALE, prose[-1].match)
                pool[found.id] = found
        self._score_sessions(pool)

    def from_neighbours(self, turn: int) -> float:
        """The worth of the terms that a message lacks and its neighbours have."""
        seen, gained = self._flags.get(turn), 0.0
        if seen:
            for step, weight in _NEIGHBOURS:
                if new := self._flags.get(turn + step, 0) & ~seen:
                    gained += weight * self._worth(new)
                    seen |= new
        return gained

    def from_session(self, message: int) -> float:
        return self._sessions.get(session_of(message), 0.0)

    def _score_sessions(self, pool: dict[int, Candidate]) -> None:
        """A session counts for each term that it has, and half as much again for each that recurs."""
        once: dict[int, int] = {}
        again: dict[int, int] = {}
        for turn, flags in self._flags.items():
            session = session_of(turn)
            again[session] = again.get(session, 0) | once.get(session, 0) & flags
            once[session] = once.get(session, 0) | flags
        worth = {
            session: self._worth(flags) + self._worth(again[session]) / 2 for session, flags in once.items()
        }
        best = max(worth.values(), default=0) or 1.0
        self._sessions = {session: value / best for session, value in worth.items()}
        # Where no prose was looked at, as for tool output and notes, the match itself stands in.
        top = max(candidate.match for candidate in pool.values()) or 1.0
        for candidate in pool.values():
            if not candidate.turn:
                session = session_of(candidate.id)
                self._sessions[session] = max(self._sessions.get(session, 0.0), candidate.match / top)
