"""understory's `/api` routes. Like ours they are the owner's, and masked. An error is a string."""

from collections.abc import Callable, Generator

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.compat.understory import browsing, chat, log
from threadkeep.librarian.concepts import Concepts
from threadkeep.librarian.librarian import Librarian
from threadkeep.librarian.ranking import ranked
from threadkeep.web.failures import json_reply, status_of
from threadkeep.web.request import LocalRequest, route

_HITS = 20


class _Events(StreamingResponse):
    """Starlette would leave the events unfinished when their reader goes."""

    def __init__(self, events: Generator[str, None, None]) -> None:
        super().__init__(events, headers=chat.HEADERS, media_type="text/event-stream")
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await run_in_threadpool(self._events.close)


def _concepts(request: LocalRequest) -> Concepts:
    return Librarian(request.view).concepts()


def _search(request: LocalRequest) -> object:
    query, tags = request.text("q") or "", [request.text("tag") or ""]
    return [
        found.described() for found in ranked(_concepts(request), query, _HITS, request.text("type"), tags)
    ]


def _validate(request: LocalRequest) -> object:
    return browsing.validation(concepts := _concepts(request), concepts.graph())


def _trace(request: LocalRequest) -> Response:
    try:
        return json_reply(msgspec.to_builtins(Librarian(request.view).traces[request.text("id") or ""]))
    except NotFound:
        return json_reply({"error": "trace not found"}, 404)


async def _chat(http: Request) -> Response:
    request, body = LocalRequest(http, "/api/chat", ()), await http.body()

    def begin(request: LocalRequest) -> Response:
        work = Librarian(request.view).chat(*chat.read_request(body))
        return _Events(chat.stream(request.store, work, request.catch_up(0)))

    return await run_in_threadpool(_replying(begin), request)


def _replying(answer: Callable[[LocalRequest], object]) -> Callable[[LocalRequest], Response]:
    def reply(request: LocalRequest) -> Response:
        try:
            result = answer(request)
        except ThreadkeepError as error:
            return json_reply({"error": str(error)}, status_of(error))
        return result if isinstance(result, Response) else json_reply(result)

    return reply


_READING: dict[str, Callable[[LocalRequest], object]] = {
    "tree": lambda request: browsing.tree(_concepts(request)),
    "concept": lambda request: browsing.concept(_concepts(request), request.required("path")),
    "search": _search,
    "log": lambda request: list(log.entries(_concepts(request))),
    "types": lambda request: _concepts(request).types(),
    "validate": _validate,
    "graph": lambda request: browsing.link_graph(_concepts(request)),
    "traces": lambda request: list(
        map(browsing.trace_summary, Librarian(request.view).traces.newest_first())
    ),
    "trace": _trace,
    "config": lambda request: browsing.configuration(request.view.settings),
}
ROUTES = [
    *(route(f"/api/{name}", _replying(answer)) for name, answer in _READING.items()),
    Route("/api/chat", _chat, methods=["POST"]),
]
