"""Hits in the order that a query asks for, over any corpus. A corpus itself knows only the best first."""

from collections.abc import Callable

from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Hit, Results
from threadkeep.search.engine import UNQUOTED
from threadkeep.search.request import SORTS, Query

# It does not depend on the limit, so that each page is cut from the same list.
_POOL = 100
# No word is required, so without a bar the newest message with any one of them would lead.
_GOOD_SHARE = 0.5


def sorted_hits(search: Callable[[Query], Results[Hit]], query: Query) -> Results[Hit]:
    """What `search` finds, or for the sort "newest", its good matches with the newest first."""
    if query.sort not in SORTS:
        raise BadRequest(f"There is no sort {query.sort!r}", f"Use one of: {', '.join(SORTS)}")
    if query.sort == "best":
        return search(query)
    is_quoted = query.parsed().has_phrase
    pool = search(query._replace(limit=_POOL, sort="best"))
    good = pool[:_POOL]
    if good and (not is_quoted or UNQUOTED in pool.warnings):
        bar = max(hit.score for hit in good) * _GOOD_SHARE
        good = [hit for hit in good if hit.score >= bar]
    good.sort(key=lambda hit: hit.time, reverse=True)
    return Results(good[: query.limit], pool.warnings)
