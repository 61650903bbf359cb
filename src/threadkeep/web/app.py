"""All the routes, behind the guard."""

from pathlib import Path
from typing import Any

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from threadkeep.api.caller import Caller
from threadkeep.api.tools.agent import AgentTool
from threadkeep.base.errors import ThreadkeepError
from threadkeep.compat.understory.tools import MemoryQuery
from threadkeep.mcp.server import build_server
from threadkeep.web import api, understory_api
from threadkeep.web.access import Access
from threadkeep.web.catching_up import CatchingUp
from threadkeep.web.failures import failure
from threadkeep.web.guard import Guard
from threadkeep.web.pages import (
    checkpoints,
    family,
    file,
    health,
    librarian,
    note_editor,
    note_graph,
    notes,
    recap,
    search,
    session,
    timeline,
    usage,
)
from threadkeep.web.request import LocalRequest, Site
from threadkeep.web.understory_http import with_batches, with_its_conventions

_PAGES = (
    search, session, timeline, recap, usage, file, family, notes,
    note_editor, note_graph, librarian, checkpoints, health,
)  # fmt: skip


def build_app(
    caller: Caller, tools: dict[str, type[AgentTool]], access: Access, catching_up: CatchingUp
) -> ASGIApp:
    assert caller.follower
    settings = caller.store.settings
    routes = [*(route for page in _PAGES for route in page.ROUTES), *api.ROUTES, *understory_api.ROUTES]
    app = assembled(routes, build_server(caller, tools))
    app.state.site = Site(caller.store.library, caller.follower, catching_up)
    app.state.request_type = LocalRequest
    guarded: ASGIApp
    if MemoryQuery.tool_name in tools:
        guarded = with_its_conventions(Guard(with_batches(app), access, settings))
    else:
        guarded = Guard(app, access, settings)
    if not access.origins:
        return guarded
    return CORSMiddleware(
        guarded,
        allow_origins=access.origins,
        allow_methods=("GET", "POST", "DELETE"),
        allow_headers=("*",),
        expose_headers=("Mcp-Session-Id",),
    )


def assembled(routes: list[Route], tools: Server[Any]) -> Starlette:
    """An app of these routes, with /mcp, the static files and our way of failing."""
    # No tool streams or calls back, so nothing need be kept for a client, and a restart loses none.
    agents = StreamableHTTPSessionManager(
        tools,
        json_response=True,
        stateless=True,
        max_request_body_size=1 << 62,  # The guard has the limit, and names its setting.
    )
    return Starlette(
        routes=[
            *routes,
            Route("/mcp", StreamableHTTPASGIApp(agents), methods=["POST"]),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ],
        exception_handlers=dict.fromkeys((ThreadkeepError, HTTPException, Exception), failure),
        lifespan=lambda _: agents.run(),
    )
