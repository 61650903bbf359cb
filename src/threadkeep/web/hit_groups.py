"""Hits, gathered by their session and within it by their exchange."""

from collections.abc import Iterable

from threadkeep.base.model import Hit, Quote
from threadkeep.search.hits import NOTE
from threadkeep.tuples import NamedTuple


class ExchangeHits(NamedTuple):
    """The hits that follow one prompt, the earliest first. `prompt` is None if it is one of them."""

    prompt: Quote | None
    hits: list[Hit]


class SessionHits(NamedTuple):
    """A session's hits, or a note's one. Its exchanges are in the order of their best hits."""

    best: Hit
    size: int
    exchanges: list[ExchangeHits]


def by_session(hits: Iterable[Hit]) -> list[SessionHits]:
    """The groups, in the order of their best hits."""
    sessions: dict[object, list[Hit]] = {}
    for hit in hits:
        # A note's `session` is only where it was written.
        key = hit.ref if hit.kind == NOTE else (hit.author, hit.client, hit.session)
        sessions.setdefault(key, []).append(hit)
    return [SessionHits(found[0], len(found), _by_exchange(found)) for found in sessions.values()]


def _by_exchange(hits: list[Hit]) -> list[ExchangeHits]:
    exchanges: dict[str, list[Hit]] = {}
    for hit in hits:
        exchanges.setdefault(hit.prompt.ref if hit.prompt else hit.ref, []).append(hit)
    in_order = (sorted(found, key=lambda hit: (bool(hit.prompt), hit.time)) for found in exchanges.values())
    return [ExchangeHits(found[0].prompt, found) for found in in_order]
