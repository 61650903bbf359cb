"""An error as a reply: JSON for a program and a page for a person, each with cause and remedy."""

import json
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound, ThreadkeepError, Unreachable
from threadkeep.base.model import to_json
from threadkeep.notes.errors import Conflict
from threadkeep.web.templating import render, url

# What a form shows beside what was typed, since a half-typed date is no reason to lose the rest.
MISTAKES = (AmbiguousName, BadRequest, NotFound)

# A key of a request's scope, for the routes of a stand-in whose clients expect `error` to be a string.
HAS_PLAIN_ERRORS = "threadkeep.has_plain_errors"

_STATUSES = {BadRequest: 400, NotFound: 404, AmbiguousName: 409, Conflict: 409, Unreachable: 502}
_CAUSE_LENGTH = 1500


class Refused(ThreadkeepError):
    """A request that breaks a rule of HTTP's or of the guard's."""

    def __init__(self, status: int, cause: str, remedy: str, retry_seconds: int = 0) -> None:
        super().__init__(cause, remedy)
        self.status, self.retry_seconds = status, retry_seconds


def is_for_program(request: Request) -> bool:
    return request.scope["path"].split("/")[1:2] in (["api"], ["mcp"])


def json_reply(value: object, status: int = 200) -> Response:
    return Response(json.dumps(to_json(value)), status, media_type="application/json")


def status_of(error: ThreadkeepError) -> int:
    if isinstance(error, Refused):
        return error.status
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def failure(request: Request, raised: Exception) -> Response:
    error = _explained(request, raised)
    status, told = status_of(error), {"cause": error.cause[:_CAUSE_LENGTH], "remedy": error.remedy}
    if request.scope.get(HAS_PLAIN_ERRORS):
        response = json_reply({"error": str(ThreadkeepError(**told))}, status)
    elif is_for_program(request):
        response = json_reply({"error": told}, status)
    else:
        kept = [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
        heading = "Sign in" if status == 401 else HTTPStatus(status).phrase
        page = {"heading": heading, "signs_in": status == 401, "kept": kept, **told}
        if hasattr(request.state, "user"):  # On a hub.
            page |= {"user": request.state.user, "onward": url(request.scope["path"], **dict(kept))}
        response = render("failure", status, **page)
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="threadkeep"'
    if isinstance(error, Refused) and error.retry_seconds:
        response.headers["Retry-After"] = str(error.retry_seconds)
    if isinstance(raised, HTTPException):
        response.headers.update(raised.headers or {})
    return response


def _explained(request: Request, error: Exception) -> ThreadkeepError:
    if isinstance(error, ThreadkeepError):
        return error
    if not isinstance(error, HTTPException):
        return ThreadkeepError(
            f"threadkeep failed with {type(error).__name__}", "The server's terminal has the details"
        )
    path = request.scope["path"]
    listing = "docs/hub-server.md" if hasattr(request.state, "user") else "/api/v1/openapi.json"
    remedy = f"See {listing}" if is_for_program(request) else "Start again from the search page"
    causes = {404: f"There is nothing at {path}", 405: f"{path} does not take {request.method}"}
    return Refused(error.status_code, causes.get(error.status_code, error.detail), remedy)
