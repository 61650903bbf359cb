"""What `doctor` finds, and how far a sync has come."""

from starlette.responses import Response

from threadkeep.web.visit import Visit, go_to, route


def _health(visit: Visit) -> Response:
    # Asked first: a sync that ends during the report must still make the page look again.
    is_syncing, is_deep = visit.site.catching_up.is_running, bool(visit.text("deep"))
    report = visit.memory.diagnose(is_deep)
    return visit.page(
        "health", report=report, is_deep=is_deep, is_syncing=is_syncing, sync=visit.site.catching_up
    )


def _progress(visit: Visit) -> Response:
    return visit.page("progress", is_syncing=visit.site.catching_up.is_running, sync=visit.site.catching_up)


def _sync(visit: Visit) -> Response:
    visit.site.catching_up.sync()
    return go_to("/health")


ROUTES = [
    route("/health", _health),
    route("/health/progress", _progress),
    route("/health/sync", _sync, "POST"),
]
