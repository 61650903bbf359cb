"""What understory's clients expect of HTTP itself: a closing slash, errors as strings, and batches."""

import json
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from threadkeep.base.model import Json
from threadkeep.web import understory_api
from threadkeep.web.failures import HAS_PLAIN_ERRORS
from threadkeep.web.guard import replaying

_PATHS = {"/mcp", *(route.path for route in understory_api.ROUTES)}


def with_its_conventions(app: ASGIApp) -> ASGIApp:
    """Let its routes end in a slash and fail in its way. This goes before the guard, which may refuse."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (path := scope["path"].removesuffix("/")) in _PATHS:
            scope = {**scope, "path": path, HAS_PLAIN_ERRORS: True}
        await app(scope, receive, send)

    return answer


def with_batches(app: ASGIApp) -> ASGIApp:
    """Answer an array of MCP messages one by one, as the SDK takes only one. This goes behind the guard."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["method"], scope["path"]) != ("POST", "/mcp"):
            return await app(scope, receive, send)
        body = await Request(scope, receive).body()
        if not (messages := _batch_in(body)):
            return await app(scope, replaying(body, receive), send)
        replies: list[bytes] = []
        for message in messages:
            status, reply = await _asked(app, scope, receive, json.dumps(message).encode())
            if status >= 400 and not replies:  # Such as for a missing header, which all of them share.
                return await Response(reply, status, media_type="application/json")(scope, receive, send)
            replies += [reply] if reply else []
        # understory gives a lone reply without its array.
        joined = b"[%s]" % b",".join(replies) if len(replies) > 1 else b"".join(replies)
        return await Response(joined, 200 if replies else 202, media_type="application/json")(
            scope, receive, send
        )

    return answer


def _batch_in(body: bytes) -> list[Json]:
    with suppress(ValueError, RecursionError):
        if body.lstrip().startswith(b"["):
            return list(json.loads(body))
    return []


async def _asked(app: ASGIApp, scope: Scope, receive: Receive, body: bytes) -> tuple[int, bytes]:
    """The status and body with which the app answers this request, given another body."""
    scope, sent = dict(scope), list[Message]()
    MutableHeaders(scope=scope)["content-length"] = str(len(body))

    async def keep(message: Message) -> None:
        sent.append(message)

    await app(scope, replaying(body, receive), keep)
    return sent[0]["status"], b"".join(message.get("body", b"") for message in sent)
