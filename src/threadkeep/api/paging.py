"""A page of a listing of sessions, for which a corpus need not load the rest."""

from collections.abc import Callable

from threadkeep.api.local import LocalResults
from threadkeep.base.model import Results, Session
from threadkeep.search.request import Query
from threadkeep.tuples import NamedTuple


class SessionPage(NamedTuple):
    """`total` counts the sessions of every page, and `hidden` the sub-agents that are on none."""

    sessions: list[Session]
    total: int
    hidden: int
    warnings: list[str]


def session_page(
    listing: Callable[[Query], Results[Session]],
    query: Query,
    limit: int | None,
    offset: int = 0,
    subagents: bool = True,
) -> SessionPage:
    found = listing(query._replace(enough=None if limit is None else offset + limit))
    others, more_subagents = found.omitted if isinstance(found, LocalResults) else (0, 0)
    kept = [session for session in found if subagents or session.relation != "subagent"]
    hidden = 0 if subagents else len(found) - len(kept) + more_subagents
    total = len(found) + others + more_subagents - hidden
    return SessionPage(kept[offset:][:limit], total, hidden, found.warnings)
