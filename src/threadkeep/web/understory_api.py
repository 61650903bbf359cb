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
from threadkeep.web.visit import Visit, route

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


def _librarian(visit: Visit) -> Librarian:
    return visit.memory.librarian(visit.memory.owner)


def _concepts(visit: Visit) -> Concepts:
    return _librarian(visit).concepts()


def _search(visit: Visit) -> object:
    query, tags = visit.text("q") or "", [visit.text("tag") or ""]
    return [found.described() for found in ranked(_concepts(visit), query, _HITS, visit.text("type"), tags)]


def _validate(visit: Visit) -> object:
    return browsing.validation(concepts := _concepts(visit), concepts.graph())


def _trace(visit: Visit) -> Response:
    try:
        return json_reply(msgspec.to_builtins(_librarian(visit).traces[visit.text("id") or ""]))
    except NotFound:
        return json_reply({"error": "trace not found"}, 404)


async def _chat(request: Request) -> Response:
    visit, body = Visit(request, "/api/chat", {}), await request.body()

    def begin(visit: Visit) -> Response:
        work = _librarian(visit).chat(*chat.read_request(body))
        return _Events(chat.stream(visit.memory, work, visit.catch_up(0)))

    return await run_in_threadpool(_replying(begin), visit)


def _replying(answer: Callable[[Visit], object]) -> Callable[[Visit], Response]:
    def reply(visit: Visit) -> Response:
        try:
            result = answer(visit)
        except ThreadkeepError as error:
            return json_reply({"error": str(error)}, status_of(error))
        return result if isinstance(result, Response) else json_reply(result)

    return reply


_READING: dict[str, Callable[[Visit], object]] = {
    "tree": lambda visit: browsing.tree(_concepts(visit)),
    "concept": lambda visit: browsing.concept(_concepts(visit), visit.required("path")),
    "search": _search,
    "log": lambda visit: list(log.entries(_concepts(visit))),
    "types": lambda visit: _concepts(visit).types(),
    "validate": _validate,
    "graph": lambda visit: browsing.link_graph(_concepts(visit)),
    "traces": lambda visit: list(map(browsing.trace_summary, _librarian(visit).traces.newest_first())),
    "trace": _trace,
    "config": lambda visit: browsing.configuration(visit.memory.settings),
}
ROUTES = [
    *(route(f"/api/{name}", _replying(answer)) for name, answer in _READING.items()),
    Route("/api/chat", _chat, methods=["POST"]),
]
