"""The matches that are worth ranking, and which of the query's terms lie in and around each."""

from collections.abc import Collection, Container, Sequence
from functools import cache
from heapq import nlargest
from typing import TYPE_CHECKING

from threadkeep.search.query import Parsed, Term
from threadkeep.search.retrieval import MOST_FLAGS, Candidate, Retriever, opening_turn
from threadkeep.search.traits import ASKS, REPLY

if TYPE_CHECKING:
    from threadkeep.search.dates import Period

STEPS = (-2, -1, 0, 1, 2)
FULL_WORDS = 60
MOST_TERMS = MOST_FLAGS - 1  # One flag is for the whole query.

_SIZE, _LOOKUP_SIZE = 200, 24
_CENTRES = 0.2  # Of its size: the best matches of prose, whose neighbours are looked at.
_EXCHANGES = 0.1  # The best, whose replies are all looked at.
_FURTHER_MATCHES = 0.15  # What an exchange's other matches count beside its best.
_FEWEST_TERMS, _FEWEST_WORDS, _LEAST_COVERAGE = 3, 8, 0.6


def most_telling(query: Parsed, retriever: Retriever) -> Parsed:
    """A long text cut to the terms that are frequent in it and rare in history."""
    worth = dict(zip(query.candidates, retriever.rarities(query.candidates), strict=True))
    best = sorted(filter(worth.get, worth), key=lambda term: -term.weight * worth[term])[:MOST_TERMS]
    return query._replace(terms=[*best, *(term for term in query.terms if term.is_pasted)], candidates=())


class Shortlist:
    """The best matches by BM25, their matching neighbours, and the conclusions of the best exchanges.

    Those `related` in meaning join it whatever words they hold, and so does the opening of a session that is
    `titled` with the query. Those `left_out` never do. A message's `flags` have a bit for each of the
    `terms` that it holds.
    """

    def __init__(
        self,
        retriever: Retriever,
        query: Parsed,
        period: "Period | None",
        related: Sequence[Candidate] = (),
        titled: Collection[int] = (),
        left_out: Container[int] = (),
        size: int = _SIZE,
    ) -> None:
        self.query, self.period, self.titled = query, period, titled
        self.size = size = _LOOKUP_SIZE if query.is_lookup else size  # There BM25 nearly settles the order.
        found = retriever.best(size)
        self.has_more = len(found) == size
        if period and self.has_more:
            found += retriever.best(size // 4, period=period.widened)
        self.left_out = [one for one in found if one.id in left_out]
        self.members = {one.id: one for one in (*related, *found) if one.id not in left_out}
        self.best = max((one.match for one in self.members.values()), default=0) or 1.0
        words = [term for term in query.terms if not term.is_pasted]
        rarest = sorted(zip(retriever.rarities(words), words, strict=True), reverse=True)[:MOST_TERMS]
        self.terms: list[Term] = [term for _, term in rarest]
        self.worths = [term.weight * rarity for rarity, term in rarest]
        # Coverage counts terms almost equally, where BM25 lets one rare word outweigh the rest.
        shares = [term.weight * rarity**0.3 for rarity, term in rarest]
        total = sum(shares) or 1.0
        self.bits = cache(lambda flags: [bit for bit in range(len(shares)) if flags >> bit & 1])
        self.coverage = cache(lambda flags: sum(shares[bit] for bit in self.bits(flags)) / total)
        self.flags: dict[int, int] = {}  # By turn.
        self.flags_by_id: dict[int, int] = {}
        self.questions: set[int] = set()  # Turns.
        self.verbatim: set[int] = set()  # The sessions that hold the whole query, in order.
        self.last_replies: dict[int, int] = {}  # Of the best exchanges.
        self._retriever, self._last_turns = retriever, dict[int, int]()
        if self.members:
            self._look_around(retriever, related, left_out)
        unmatched = set(titled) - {one.session for one in found}
        for one in retriever.at([*map(opening_turn, unmatched)]):
            if one.id not in left_out:  # Its title stands in for its words.
                one.match, self.flags[one.turn] = self.best, (1 << len(self.terms)) - 1
                self.members[one.id] = one

    def is_conclusion(self, one: Candidate) -> bool:
        """Whether it is the last reply of an exchange, and reports on something. Small talk does not."""
        return self.last_replies.get(one.exchange) == one.id and (one.follows_tools or one.words > FULL_WORDS)

    def exchange_after(self, one: Candidate) -> list[Candidate]:
        """The prompt and replies that follow one of the best exchanges, if the selection has them."""
        if one.exchange not in self.last_replies:
            return []
        found = self._retriever.flagged(set(), {self._last_turns[one.exchange] + 1}, [])
        return sorted(filter(self._retriever.admits, found), key=lambda other: other.turn)

    def _look_around(
        self, retriever: Retriever, related: Sequence[Candidate], left_out: Container[int]
    ) -> None:
        members, exchanges = self.members, self._best_exchanges()
        turns = {one.turn + step for one in (*self._centres(), *related) for step in STEPS}
        turns.update(one.turn for one in members.values())
        pasted = [term for term in self.query.terms if term.is_pasted]
        around = [
            one
            for one in retriever.flagged(turns, exchanges, [*self.terms, *pasted])
            if one.id not in left_out
        ]
        for one in around:
            is_verbatim, flags = divmod(int(one.match), 1 << len(self.terms))
            self.flags[one.turn] = self.flags_by_id[one.id] = flags
            if is_verbatim:
                self.verbatim.add(one.session)
            if one.traits & ASKS:
                self.questions.add(one.turn)
        replies = sorted((one for one in around if one.kind == REPLY), key=lambda one: one.turn)
        self.last_replies = {one.exchange: one.id for one in replies if one.exchange in exchanges}
        self._last_turns = {one.exchange: one.turn for one in replies}
        weakest = min((one.match for one in members.values() if one.match), default=0.0)
        answering = self._answering(around)
        for one in around:
            flags = self.flags[one.turn]
            if one.id not in members and (flags or one.id in answering) and retriever.admits(one):
                one.match = min(sum(self.worths[bit] for bit in self.bits(flags)), weakest)
                members[one.id] = one

    def _centres(self) -> list[Candidate]:
        period = self.period
        prose = (one for one in self.members.values() if one.is_prose)
        return nlargest(
            int(_CENTRES * self.size),
            prose,
            lambda one: one.match * (1 + (period.closeness(one.time) if period else 0)),
        )

    def _best_exchanges(self) -> set[int]:
        if self.query.is_lookup:
            return set()
        scores: dict[int, float] = {}
        for one in sorted(self.members.values(), key=lambda one: -one.match):
            known = scores.get(one.exchange)
            scores[one.exchange] = one.match if known is None else known + _FURTHER_MATCHES * one.match
        return set(nlargest(int(_EXCHANGES * self.size), scores, scores.__getitem__))

    def _answering(self, around: list[Candidate]) -> set[int]:
        """Conclusions that need no word of the query, as the rest of their exchange has most of it.

        An error and its explanation share few words.
        """
        if len(self.terms) < _FEWEST_TERMS:
            return set()
        held = dict.fromkeys(self.last_replies, 0)
        for one in around:
            if one.exchange in held:
                held[one.exchange] |= self.flags[one.turn]
        return {
            one.id
            for one in around
            if self.is_conclusion(one)
            and one.words >= _FEWEST_WORDS
            and self.coverage(held[one.exchange]) >= _LEAST_COVERAGE
        }
