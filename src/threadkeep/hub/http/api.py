"""The routes that `remote.wire` lists."""

from collections.abc import Callable
from typing import TypeVar

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from threadkeep.base.errors import BadRequest
from threadkeep.hub.http.visit import HubVisit
from threadkeep.remote import wire
from threadkeep.web import api

_Body = TypeVar("_Body")


def _route(method: str, name: str, answer: Callable[[HubVisit, bytes], object]) -> Route:
    async def endpoint(request: Request) -> Response:
        visit = HubVisit(request, path, dict(request.query_params))
        reply = await run_in_threadpool(answer, visit, await request.body())
        return Response(msgspec.json.encode(reply), media_type="application/json")

    return Route(path := f"{wire.PREFIX}/{name}", endpoint, methods=[method])


def _read(body: bytes, kind: type[_Body]) -> _Body:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise BadRequest(
            f"The request cannot be read: {error}",
            "Send JSON in UTF-8, from a threadkeep as new as the hub's",
        ) from error


def _share(visit: HubVisit, body: bytes) -> wire.Projects:
    visit.memory.share(_read(body, wire.Share))
    return visit.memory.projects()


def _withdraw(visit: HubVisit, body: bytes) -> wire.Projects:
    # The empty key is that of what belongs to no project.
    visit.memory.withdraw("" if visit.values.get("project") == "" else visit.required("project"))
    return visit.memory.projects()


def _write_note(visit: HubVisit, body: bytes) -> wire.StoredNote:
    edit = _read(body, wire.NoteEdit)
    return visit.memory.notes.write(visit.required("ref"), edit.text, edit.base).stored


ROUTES = [
    *(api.checked_route(each, "conversations", "home") for each in api.READING_OPERATIONS),
    _route("GET", "me", lambda visit, _: visit.memory.me()),
    _route("GET", "held", lambda visit, _: visit.memory.holdings()),
    _route("POST", "push", lambda visit, body: visit.memory.push(_read(body, wire.Batch))),
    _route("POST", "tombstones", lambda visit, body: visit.memory.forget(_read(body, wire.Tombstones))),
    _route("GET", "projects", lambda visit, _: visit.memory.projects()),
    _route("DELETE", "projects", _withdraw),
    _route("POST", "shares", _share),
    _route("GET", "note", lambda visit, _: visit.memory.notes.read(visit.required("ref")).stored),
    _route("PUT", "note", _write_note),
    _route("GET", "checkpoint", lambda visit, _: visit.memory.checkpoint(visit.required("session"))),
]
