"""The pages that only a hub has: signing in and projects. Notes aside, the rest are the local server's."""

import re

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from threadkeep.hub.http import note_pages
from threadkeep.hub.http.guard import COOKIE, SIGN_IN
from threadkeep.hub.http.request import HubRequest
from threadkeep.hub.store import accounts
from threadkeep.hub.store.database import Database
from threadkeep.remote import wire
from threadkeep.web.failures import Refused
from threadkeep.web.pages import search, session, timeline
from threadkeep.web.request import form_of, go_to, route


async def _sign_in(request: Request) -> Response:
    """The token comes in a form, as an address would reach proxies' logs."""
    form, database = await form_of(request), request.app.state.hub.database
    cookie = await run_in_threadpool(_new_cookie, database, form.get("token", "").strip())
    onward = form.get("onward", "/")
    # A browser reads two leading slashes, of either kind, as another host.
    is_ours = re.match(r"/(?!sign-|mcp)[a-z?]", onward)
    response = RedirectResponse(onward if is_ours else "/", 303)
    is_secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, cookie, accounts.SIGN_IN_DAYS * 86400, secure=is_secure, httponly=True)
    return response


def _new_cookie(database: Database, token: str) -> str:
    with database.as_operator() as db:
        if not (grant := accounts.grant_of_token(db, token)):
            raise Refused(401, "That token is wrong, expired or revoked", "Ask the hub's operator for one")
        return accounts.sign_in(db, grant)


def _sign_out(request: Request) -> Response:
    with request.app.state.hub.database.as_operator() as db:
        accounts.sign_out(db, request.cookies.get(COOKIE, ""))
    response = go_to("/")
    response.delete_cookie(COOKIE)
    return response


def _projects(request: HubRequest) -> Response:
    member = request.member
    return request.page(
        "hub/projects",
        projects=member.projects().projects,
        teams=member.me().teams if "manage" in member.grant.scopes else [],
    )


def _share(request: HubRequest) -> Response:
    is_shared = request.required("shared") == "yes"
    request.member.share(wire.Share(request.required("project"), request.required("team"), is_shared))
    return go_to("/projects")


ROUTES = [
    *search.ROUTES,
    *session.READING_ROUTES,
    *timeline.ROUTES,
    Route(SIGN_IN, _sign_in, methods=["POST"]),
    Route(SIGN_IN, lambda _: go_to("/")),  # Which asks for a token, if need be.
    Route("/sign-out", _sign_out, methods=["POST"]),
    route("/projects", _projects),
    route("/projects/share", _share, "POST"),
    *note_pages.ROUTES,
]
