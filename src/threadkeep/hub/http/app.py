"""All of the hub's routes, behind its guard."""

from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp

from threadkeep.hub.http import api, pages, tools
from threadkeep.hub.http.guard import HubGuard
from threadkeep.hub.http.health import Health
from threadkeep.hub.http.request import HubRequest
from threadkeep.hub.hub import Hub
from threadkeep.web.app import assembled

ROUTES: list[Route] = [*api.ROUTES, *pages.ROUTES]


def build_app(hub: Hub) -> ASGIApp:
    health = Health(hub)
    app: Starlette = assembled([*ROUTES, *health.routes], tools.build_server())
    app.state.hub, app.state.request_type = hub, HubRequest
    paths = {route.path for route in app.routes if isinstance(route, Route)}
    return health.measuring(HubGuard(app, hub), paths)
