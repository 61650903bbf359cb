"""Tokens and their cost: a chart over time, and a table by project, model, agent or session."""

from collections.abc import Iterator
from datetime import date, timedelta

from starlette.responses import Response

from threadkeep.activity.figures import bar_sizes, cost_text, tokens_text, usage_csv
from threadkeep.activity.results import UsageReport, UsageRow
from threadkeep.activity.usage import GROUPINGS, PERIODS
from threadkeep.agents import CLIENTS
from threadkeep.search.filters import LISTING_FILTERS, Filters
from threadkeep.tuples import NamedTuple
from threadkeep.web.failures import MISTAKES, status_of
from threadkeep.web.request import LocalRequest, route

_MOST_BARS, _MOST_ROWS = 120, 100
_DAYS_IN = {"day": 1, "week": 7}


class _Bar(NamedTuple):
    """`size` is its share of the tallest."""

    first: date
    last: date
    row: UsageRow | None
    size: float


def _usage(request: LocalRequest) -> Response:
    warnings, filters = request.catch_up(), request.given(LISTING_FILTERS)
    by, shown = request.text("by") or "model", {}
    try:
        usage_by = request.view.work.usage_reports(Filters.of(**filters))
        report, over_time = usage_by(by), usage_by("day")
        if over_time.rows and (_day(over_time.rows[-1]) - _day(over_time.rows[0])).days >= _MOST_BARS:
            over_time = usage_by("week")
        rows = list(zip(report.rows, bar_sizes(report), strict=True))[:: -1 if by in PERIODS else 1]
        shown = {
            "report": report,
            "rows": rows[:_MOST_ROWS],
            "bars": list(_bars(over_time)),
            "step": over_time.by,
        }
        warnings, error = [*warnings, *report.warnings], None
    except MISTAKES as raised:
        error = raised
    return request.page(
        "usage",
        status_of(error) if error else 200,
        error=error,
        filters=filters,
        by=by,
        groupings=GROUPINGS,
        clients=list(CLIENTS),
        warnings=warnings,
        cost=cost_text,
        tokens=tokens_text,
        **shown,
    )


def _csv(request: LocalRequest) -> Response:
    request.catch_up()
    report = request.view.work.usage(request.filters(LISTING_FILTERS), request.text("by") or "model")
    saved_as = {"Content-Disposition": f'attachment; filename="usage-by-{report.by}.csv"'}
    # The mark tells a spreadsheet that it is UTF-8.
    return Response(usage_csv(report).encode("utf-8-sig", "replace"), headers=saved_as, media_type="text/csv")


def _bars(report: UsageReport) -> Iterator[_Bar]:
    """One for each of the latest periods, the idle ones too."""
    found = {_day(row): (row, size) for row, size in zip(report.rows, bar_sizes(report), strict=True)}
    if found:
        step = _DAYS_IN[report.by]
        for back in reversed(range(min((max(found) - min(found)).days // step + 1, 2 * _MOST_BARS))):
            first = max(found) - timedelta(back * step)
            yield _Bar(first, first + timedelta(step - 1), *found.get(first, (None, 0)))


def _day(row: UsageRow) -> date:
    return date.fromisoformat(row.name)


ROUTES = [route("/usage", _usage), route("/usage.csv", _csv)]
