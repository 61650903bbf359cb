"""The routes that `remote.wire` lists."""

from collections.abc import Callable
from typing import TypeVar

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from threadkeep.base.errors import BadRequest
from threadkeep.hub.http.request import HubRequest
from threadkeep.hub.store.work import WorkQuery
from threadkeep.remote import wire, work_wire
from threadkeep.search.selection import ALL_TIME
from threadkeep.web import api

_Body = TypeVar("_Body")


def _route(method: str, name: str, answer: Callable[[HubRequest, bytes], object]) -> Route:
    async def endpoint(http: Request) -> Response:
        request = HubRequest(http, path, http.query_params.multi_items())
        reply = await run_in_threadpool(answer, request, await http.body())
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


def _share(request: HubRequest, body: bytes) -> wire.ProjectList:
    request.member.share(_read(body, wire.Share))
    return request.member.projects()


def _withdraw(request: HubRequest, body: bytes) -> wire.ProjectList:
    # The empty key is that of what belongs to no project.
    request.member.withdraw("" if request.values.get("project") == "" else request.required("project"))
    return request.member.projects()


def _write_note(request: HubRequest, body: bytes) -> wire.StoredNote:
    edit = _read(body, wire.NoteReplacement)
    return request.member.notes.write(request.required("ref"), edit.text, edit.base).stored


def _find_work(request: HubRequest, body: bytes) -> work_wire.FoundWork:
    query = WorkQuery(
        kind=request.required("kind"),
        project=request.text("project"),
        names=request.every("name"),
        like=request.text("like"),
        since=request.time("since", ALL_TIME[0]),
        until=request.time("until", ALL_TIME[1]),
        limit=request.count("limit", 1000),
    )
    return request.member.work(query)


ROUTES = [
    *(api.checked_route(each, "conversations", "home") for each in api.READING_OPERATIONS),
    _route("GET", "me", lambda request, _: request.member.me()),
    _route("GET", "held", lambda request, _: request.member.holdings()),
    _route("POST", "push", lambda request, body: request.member.push(_read(body, wire.Batch))),
    _route(
        "POST", "tombstones", lambda request, body: request.member.forget(_read(body, wire.PackedTombstones))
    ),
    _route("GET", "work/held", lambda request, _: request.member.work_holdings()),
    _route("GET", "work", _find_work),
    _route("POST", "work", lambda request, body: request.member.push_work(_read(body, work_wire.WorkBatch))),
    _route("POST", "earlier", lambda request, body: request.member.recollect(_read(body, work_wire.Prompt))),
    _route("GET", "projects", lambda request, _: request.member.projects()),
    _route("DELETE", "projects", _withdraw),
    _route("POST", "shares", _share),
    _route("GET", "note", lambda request, _: request.member.notes.stored(request.required("ref"))),
    _route("PUT", "note", _write_note),
    _route("GET", "checkpoint", lambda request, _: request.member.checkpoint(request.required("session"))),
]
