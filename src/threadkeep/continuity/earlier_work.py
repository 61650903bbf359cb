"""Telling whether a prompt takes up earlier work, and which. docs/hints.md explains the measure.

A search always has a first hit. This asks instead how much of the prompt one exchange accounts for that
no unrelated session does, in units of a word that occurs once in all of history.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable
from functools import partial

from tantivy import Searcher

from threadkeep.archive import catalog
from threadkeep.archive.database import Connection
from threadkeep.base.model import Message
from threadkeep.search import traits
from threadkeep.search.answers import answer
from threadkeep.search.candidates import ReweighingRetriever
from threadkeep.search.corrections import correction
from threadkeep.search.query import Parsed, Term
from threadkeep.search.ranking.shortlist import MOST_TERMS, Shortlist, most_telling
from threadkeep.search.retrieval import Candidate, Retriever, inverse_frequency
from threadkeep.search.selection import Selection
from threadkeep.search.snippets import snippet
from threadkeep.tuples import NamedTuple

_SHORTLIST = 80
_SHOWN_TERMS = 10
_ASKED_LENGTH, _CONCLUSION_LENGTH = 200, 850
FEWEST_MESSAGES = 200
_FEWEST_SHARED = 2
_MATCH_WEIGHT = 0.8
_LEAST_SHARE, _LEAST_LEAD = 0.2, 5.0
_LEAST_CONCLUDED = 0.15
# A short prompt cannot lead by much. It is enough if a prompt and its conclusion have nearly all of it.
_SHORT_LEAD, _SHORT_COVERAGE, _FEWEST_TERMS = 2.0, 0.7, 3


class EarlierWork(NamedTuple):
    """An exchange's conclusion, the terms that it was found by, and the matches that may correct it."""

    conclusion: Candidate
    terms: list[Term]
    shortlist: Shortlist


class _Retriever(ReweighingRetriever):
    """Takes a small history for a larger one. Among two messages, a word that both have is not common."""

    def __init__(self, searcher: Searcher, terms: list[Term], selection: Selection) -> None:
        self.total = max(searcher.num_docs, FEWEST_MESSAGES)
        super().__init__(searcher, terms, selection, self.total)

    def _holding(self, word: tuple[str, str]) -> int:
        return self._count_in_index(*word)

    def _correction(self, field: str, tokens: tuple[str, ...]) -> float:
        return super()._correction(field, tokens) if self.total == FEWEST_MESSAGES else 1.0


def earlier_work(
    db: Connection, searcher: Searcher, prompt: Parsed, selection: Selection, is_english: bool = True
) -> EarlierWork | None:
    """The one exchange of a selection that a prompt clearly takes up, if there is one."""
    total = max(searcher.num_docs, FEWEST_MESSAGES)
    retriever = partial(_Retriever, searcher, selection=selection)
    return earlier_among(retriever, total, partial(catalog.family_of, db), prompt, is_english)


def earlier_among(
    retriever: Callable[[list[Term]], Retriever],
    total: int,
    family_of: Callable[[int], Container[int]],
    prompt: Parsed,
    is_english: bool,
) -> EarlierWork | None:
    """The same for any index, whose retrievers judge rarity among `total` messages."""
    counter = retriever([])
    terms = [
        term._replace(is_in_prose=True) for term in prompt.candidates or prompt.terms if not term.is_pasted
    ]
    query = most_telling(prompt._replace(terms=[], candidates=terms, is_lookup=False), counter)
    if len(query.terms) < _FEWEST_TERMS:
        return None
    shortlist = Shortlist(retriever(query.terms), query, None, size=_SHORTLIST)
    unit = inverse_frequency(1, total)
    # A word that history lacks is as telling as any, and speaks against all of it.
    rarities = zip(terms, counter.rarities(terms), strict=True)
    unknown = [
        term.weight * unit
        for term, rarity in rarities
        if not rarity and (len(term.tokens) == 1 or not is_english)
    ]
    # Only English loses its filler, which would outweigh the one word that names a new subject.
    if unknown and not (is_english or prompt.is_pasted):
        return None
    whole = sum(sorted([*shortlist.worths, *unknown])[-MOST_TERMS:])
    exchanges = _said_by_exchange(shortlist)
    scores = sorted(((_score(shortlist, said), key) for key, said in exchanges.items()), reverse=True)
    if not scores:
        return None
    score, best = scores[0]
    family = family_of(exchanges[best][0].session)
    lead = score - next((other for other, key in scores if exchanges[key][0].session not in family), 0.0)
    is_covered = _is_covered(shortlist, exchanges[best], whole)
    if lead < _LEAST_SHARE * whole or lead < unit * (_SHORT_LEAD if is_covered else _LEAST_LEAD):
        return None
    shared = {bit for one in exchanges[best] for bit in shortlist.bits(shortlist.flags.get(one.turn, 0))}
    if _whole_words(shortlist, shared) < _FEWEST_SHARED:  # A file's name alone takes up no work.
        return None
    for one in shortlist.members.values():
        one.score = one.match
    conclusion = _conclusion(shortlist, exchanges[best], _LEAST_CONCLUDED * whole)
    weighted = [
        term._replace(weight=worth) for term, worth in zip(shortlist.terms, shortlist.worths, strict=True)
    ]
    return EarlierWork(conclusion, weighted, shortlist) if conclusion else None


def quotes_of(
    found: EarlierWork, asked: Message | None, said: Message, read: Callable[[Candidate], Message | None]
) -> list[str]:
    """What a hint quotes of a prompt and its conclusion. `read` gives a message that may correct that."""
    terms = sorted(found.terms, key=lambda term: -term.weight)[:_SHOWN_TERMS]
    quotes = [f"Asked: {snippet(asked.text, terms, _ASKED_LENGTH)}"] if asked else []
    quoted = answer(said.text, terms, _CONCLUSION_LENGTH)
    if later := correction(quoted, found.conclusion, found.shortlist, read):
        # First, since the end of a hint may be cut.
        quotes.append(f"Changed on {later.time.astimezone():%Y-%m-%d} (ref {later.ref}): {later.snippet}")
    return [*quotes, f"{'Before that' if later else 'Concluded'}: {quoted}"]


def _is_covered(shortlist: Shortlist, said: list[Candidate], whole: float) -> bool:
    """Whether an exchange's ends have most of a prompt."""
    held = _held_by_ends(shortlist, said)
    words = _whole_words(shortlist, held)
    return words >= _FEWEST_TERMS and sum(shortlist.worths[bit] for bit in held) >= _SHORT_COVERAGE * whole


def _whole_words(shortlist: Shortlist, bits: Iterable[int]) -> int:
    """How many of these terms are more than a part of a name."""
    return sum(shortlist.terms[bit].weight >= 1 for bit in bits)


def _conclusion(shortlist: Shortlist, said: list[Candidate], least: float) -> Candidate | None:
    """An exchange's last reply that is on the subject. A short prompt's words may all be in its request."""

    def is_on_subject(one: Candidate) -> bool:
        return sum(shortlist.worths[bit] for bit in shortlist.bits(shortlist.flags.get(one.turn, 0))) >= least

    replies = [one for one in said if one.kind == traits.REPLY and not one.traits & traits.LEADS_ON]
    last = shortlist.members.get(shortlist.last_replies.get(said[0].exchange, 0))
    if on_subject := [*filter(is_on_subject, replies)]:
        return max(on_subject, key=lambda one: one.id)
    return (
        last if last in replies and shortlist.is_conclusion(last) and not shortlist.query.is_pasted else None
    )


def _said_by_exchange(shortlist: Shortlist) -> dict[int, list[Candidate]]:
    exchanges: dict[int, list[Candidate]] = {}
    for one in shortlist.members.values():
        if one.kind in traits.SAID and one.kind != traits.NOTE:
            exchanges.setdefault(one.exchange, []).append(one)
    return exchanges


def _score(shortlist: Shortlist, said: list[Candidate]) -> float:
    """The worth of the terms that an exchange repeats, and that its ends have, and some of its best match."""
    everywhere = Counter(bit for one in said for bit in shortlist.bits(shortlist.flags.get(one.turn, 0)))
    counts = (*everywhere.items(), *_held_by_ends(shortlist, said).items())
    repeated = sum(shortlist.worths[bit] * count / (count + 1) for bit, count in counts) / 2
    return repeated + _MATCH_WEIGHT * max(one.match for one in said)


def _held_by_ends(shortlist: Shortlist, said: list[Candidate]) -> Counter[int]:
    """How many of an exchange's prompt and last reply hold each term."""
    ends = (
        one for one in said if one.turn == one.exchange or one.id == shortlist.last_replies.get(one.exchange)
    )
    return Counter(bit for one in ends for bit in shortlist.bits(shortlist.flags.get(one.turn, 0)))
