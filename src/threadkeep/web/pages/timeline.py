"""Sessions by the days on which they were active and by project, under a chart of activity."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from starlette.responses import Response

from threadkeep.agents import CLIENTS
from threadkeep.api.details import Activity
from threadkeep.base.model import Results, Session, exact_name, to_datetime, to_milliseconds
from threadkeep.search.filters import LISTING_FILTERS, Filters, unscoped
from threadkeep.search.request import Query
from threadkeep.search.selection import Selection
from threadkeep.tuples import NamedTuple
from threadkeep.web.failures import MISTAKES, status_of
from threadkeep.web.request import LocalRequest, WebRequest, route
from threadkeep.web.templating import local

_PAGE = 100
_FEWEST_BARS, _MOST_BARS = 30, 120


class _Bar(NamedTuple):
    first: date
    last: date
    sessions: int


class _Stint(NamedTuple):
    """A session's work on one day, up to `last`. `ref` is where that ends, if it is only a part."""

    session: Session
    last: datetime
    ref: str | None = None
    messages: int | None = None

    @property
    def day(self) -> date:
        return _day(self.last)


def _timeline(request: WebRequest) -> Response:
    warnings, filters = request.catch_up(), request.given(LISTING_FILTERS)
    found: Results[Session] = Results()
    period, error = Selection(None), None
    try:
        period = unscoped(asked := Filters.of(**filters))
        found = request.corpus.sessions(Query(filters=asked))
    except MISTAKES as raised:
        error = raised
    # Whoever touched a file matters, even a sub-agent.
    with_subagents = bool(request.text("subagents") or "file" in filters)
    sessions = [session for session in found if with_subagents or session.depth == 0]
    stints = sorted(_stints(request, sessions, period), key=lambda stint: stint.last, reverse=True)
    # A bar leads to its place in the list, so that the chart stays whole.
    start = request.text("day")
    skipped = sum(stint.day.isoformat() > start for stint in stints) if start else 0
    offset = request.count("offset", skipped)
    days: dict[date, dict[str | None, list[_Stint]]] = {}
    for stint in stints[offset : offset + _PAGE]:
        days.setdefault(stint.day, {}).setdefault(_project(request, stint.session), []).append(stint)
    return request.page(
        "timeline",
        status_of(error) if error else 200,
        error=error,
        filters=filters,
        with_subagents=with_subagents,
        total=len({exact_name(stint.session) for stint in stints}),
        bars=_bars(stints, period) if stints else [],
        days=days,
        newer=offset and request.changed(offset=max(offset - _PAGE, 0), day=None),
        older=offset + _PAGE < len(stints) and request.changed(offset=offset + _PAGE, day=None),
        projects=sorted({project for session in found if (project := _project(request, session))}),
        clients=list(CLIENTS),
        warnings=warnings + found.warnings,
    )


def _project(request: WebRequest, session: Session) -> str | None:
    """On a hub, each member has a repository in another folder."""
    return session.project if isinstance(request, LocalRequest) else session.repository or session.project


def _stints(request: WebRequest, sessions: list[Session], period: Selection) -> Iterator[_Stint]:
    def is_simple(session: Session) -> bool:
        """Whether all of it lies in one day and in the period, as with most. Those need no counting."""
        first, last = to_milliseconds(session.started), to_milliseconds(session.updated)
        is_within = period.since <= first and last <= period.until
        return is_within and _day(session.started) == _day(session.updated)

    activity = request.details.activity(
        [one for one in sessions if one.messages and not is_simple(one)], period
    )
    for session in sessions:
        if (active := activity.get(exact_name(session))) is None or (not active and period.is_timeless):
            last = to_datetime(min(to_milliseconds(session.updated), period.until))
            yield _Stint(session, last)
            continue
        by_day: dict[date, list[Activity]] = {}
        for one in active:
            by_day.setdefault(_day(one.last), []).append(one)
        for day in by_day.values():
            (last, ref, _), messages = max(day), sum(one.messages for one in day)
            yield _Stint(session, last, ref if messages < session.messages else None, messages)


def _day(moment: datetime) -> date:
    return local(moment).date()


def _bars(stints: list[_Stint], period: Selection) -> list[_Bar]:
    """A bar for each day, or for each week or more of a long history. The oldest comes first."""
    last, first = stints[0].day, stints[-1].day
    # A short history is padded, but not with days from before the period.
    since_start = (last - _day(to_datetime(max(period.since, 0)))).days + 1
    span = max((last - first).days + 1, min(_FEWEST_BARS, since_start))
    width = 1 if span <= _MOST_BARS else 7 * -(-span // (7 * _MOST_BARS))
    active = {((last - stint.day).days // width, exact_name(stint.session)) for stint in stints}
    totals = Counter(back for back, _ in active)
    return [
        _Bar(last - timedelta((back + 1) * width - 1), last - timedelta(back * width), totals[back])
        for back in reversed(range(-(-span // width)))
    ]


ROUTES = [route("/timeline", _timeline)]
