"""What was done in a period, by project and day."""

from starlette.responses import Response

from threadkeep.activity.results import SessionDay
from threadkeep.activity.standup import by_project, recap_markdown
from threadkeep.agents import CLIENTS
from threadkeep.base.model import Results
from threadkeep.search.filters import LISTING_FILTERS, Filters
from threadkeep.web.failures import MISTAKES, status_of
from threadkeep.web.request import LocalRequest, route


def _recap(request: LocalRequest) -> Response:
    warnings, filters, in_full = (
        request.catch_up(),
        request.given(LISTING_FILTERS),
        bool(request.text("full")),
    )
    recap: Results[SessionDay] = Results()
    error = None
    try:
        recap = request.view.work.recap(Filters.of(**filters))
    except MISTAKES as raised:
        error = raised
    return request.page(
        "recap",
        status_of(error) if error else 200,
        error=error,
        filters=filters,
        in_full=in_full,
        projects=by_project(recap, in_full),
        markdown="\n".join(recap_markdown(recap, in_full)),
        clients=list(CLIENTS),
        warnings=warnings + recap.warnings,
    )


ROUTES = [route("/recap", _recap)]
