"""What `doctor` finds, and how far a sync has come."""

from starlette.responses import Response

from threadkeep.api.maintenance import diagnose
from threadkeep.web.request import LocalRequest, go_to, route


def _health(request: LocalRequest) -> Response:
    # Asked first: a sync that ends during the report must still make the page look again.
    is_syncing, is_deep = request.site.catching_up.is_running, bool(request.text("deep"))
    report = diagnose(request.store, is_deep)
    return request.page(
        "health", report=report, is_deep=is_deep, is_syncing=is_syncing, sync=request.site.catching_up
    )


def _progress(request: LocalRequest) -> Response:
    sync = request.site.catching_up
    return request.page("progress", is_syncing=sync.is_running, sync=sync)


def _sync(request: LocalRequest) -> Response:
    request.site.catching_up.sync()
    return go_to("/health")


ROUTES = [
    route("/health", _health),
    route("/health/progress", _progress),
    route("/health/sync", _sync, "POST"),
]
