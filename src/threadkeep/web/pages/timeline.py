"""Sessions by day and project, under a chart of activity."""

from collections import Counter
from datetime import date, timedelta

from starlette.responses import Response

from threadkeep.agents import CLIENTS
from threadkeep.base.model import Session
from threadkeep.search.filters import LISTING_FILTERS, Filters
from threadkeep.search.request import Query
from threadkeep.tuples import NamedTuple
from threadkeep.web.request import WebRequest, route
from threadkeep.web.templating import local

_PAGE = 100
_FEWEST_BARS, _MOST_BARS = 30, 120


class _Bar(NamedTuple):
    first: date
    last: date
    sessions: int


def _timeline(request: WebRequest) -> Response:
    warnings, filters = request.catch_up(), request.given(LISTING_FILTERS)
    found = request.corpus.sessions(Query(filters=Filters.of(**filters)))
    # Whoever touched a file matters, even a sub-agent.
    with_subagents = bool(request.text("subagents") or "file" in filters)
    sessions = [session for session in found if with_subagents or session.depth == 0]
    # A bar leads to its place in the list, so that the chart stays whole.
    start = request.text("day")
    skipped = sum(_day(session).isoformat() > start for session in sessions) if start else 0
    offset = request.count("offset", skipped)
    days: dict[date, dict[str | None, list[Session]]] = {}
    for session in sessions[offset : offset + _PAGE]:
        days.setdefault(_day(session), {}).setdefault(session.project, []).append(session)
    return request.page(
        "timeline",
        filters=filters,
        with_subagents=with_subagents,
        total=len(sessions),
        bars=_bars(Counter(map(_day, sessions))) if sessions else [],
        days=days,
        newer=offset and request.changed(offset=max(offset - _PAGE, 0), day=None),
        older=offset + _PAGE < len(sessions) and request.changed(offset=offset + _PAGE, day=None),
        projects=sorted({session.project for session in found if session.project}),
        clients=list(CLIENTS),
        warnings=warnings + found.warnings,
    )


def _day(session: Session) -> date:
    return local(session.updated).date()


def _bars(counts: Counter[date]) -> list[_Bar]:
    """A bar for each day, or for each week or more of a long history. The oldest comes first."""
    last = max(counts)
    span = max((last - min(counts)).days + 1, _FEWEST_BARS)
    width = 1 if span <= _MOST_BARS else 7 * -(-span // (7 * _MOST_BARS))
    totals: Counter[int] = Counter()
    for day, count in counts.items():
        totals[(last - day).days // width] += count
    return [
        _Bar(last - timedelta((back + 1) * width - 1), last - timedelta(back * width), totals[back])
        for back in reversed(range(-(-span // width)))
    ]


ROUTES = [route("/timeline", _timeline)]
