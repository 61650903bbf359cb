"""What every request passes first: its host, its origin, its token and its size."""

from abc import ABC, abstractmethod
from contextlib import suppress
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from threadkeep.base.settings import Settings
from threadkeep.mcp.repair import repaired
from threadkeep.web.access import Access
from threadkeep.web.failures import Refused, failure, is_for_program

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, our own forms would have no origin either.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
# Long enough that a page does not wait for its styles, and short enough for an upgrade.
_STATIC_CACHING = "max-age=300"
READING = ("GET", "HEAD")
_COOKIE_SECONDS = 30 * 24 * 3600


class Gate(ABC):
    """What a hub's guard and the local one share."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                is_static = message["status"] < 400 and scope["path"].startswith("/static/")
                caching = {"Cache-Control": _STATIC_CACHING if is_static else "no-store"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        request = Request(scope, receive)
        try:
            answer = await self._admit(request)
            if request.method not in READING:
                receive = replaying(await self._body(request), receive)
        except Refused as refusal:
            answer = failure(request, refusal)
        except ClientDisconnect:
            return
        await answer(scope, receive, send_guarded)

    @abstractmethod
    async def _admit(self, request: Request) -> ASGIApp:
        """What answers the request. Raises `Refused` if nothing may."""

    def _bearer_token(self, request: Request) -> str | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return token.strip() if scheme.lower() == "bearer" else None

    def _check_origin(self, request: Request) -> None:
        headers, host = request.headers, request.headers.get("host", "")
        own = (f"http://{host.lower()}", f"https://{host.lower()}")
        if (origin := headers.get("origin")) is not None and origin.lower() not in own:
            raise Refused(403, f"The Origin {origin!r} is another site", "Use threadkeep's own page")
        # A page on another port of this host is sent our cookie. It may link here, and nothing more.
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_foreign and (headers.get("sec-fetch-dest") != "document" or request.method not in READING):
            raise Refused(403, "Another site made this request", "Use threadkeep's own page")

    def _limit(self, path: str) -> tuple[int, str]:
        """The largest body for a path in MiB, and the setting that raises it."""
        # A form spells a byte with up to three. The extra MiB is for what surrounds the content.
        if path == "/mcp":
            return 1 + self._settings.checkpoint_limit_mb, "checkpoint_limit_mb"
        copies = 2 if path == "/note/edit" else 1  # An editor also sends the text that it began with.
        return 1 + 3 * copies * self._settings.note_limit_mb, "note_limit_mb"

    async def _body(self, request: Request) -> bytes:
        is_call = request.scope["path"] == "/mcp"
        limit, setting = self._limit(request.scope["path"])
        remedy = f"Send less, or raise `{setting}`" if setting else "Send less"
        too_large = Refused(413, f"The request is over {limit} MiB", remedy)
        if int(request.headers.get("content-length", 0)) > limit << 20:
            raise too_large
        body = bytearray()
        async for piece in request.stream():
            body += piece
            if len(body) > limit << 20:
                raise too_large
        return repaired(body.decode(errors="replace")).encode() if is_call else bytes(body)


class Guard(Gate):
    def __init__(self, app: ASGIApp, access: Access, settings: Settings) -> None:
        super().__init__(app, settings)
        self._access = access

    async def _admit(self, request: Request) -> ASGIApp:
        if not self._access.answers_to(host := request.headers.get("host", "")):
            raise Refused(
                403, f"The Host {host!r} is not this server", "Use the printed link, or add --allow-host"
            )
        if is_for_program(request) and self._access.allows_origin(request.headers.get("origin")):
            if self._is_authorized(request):
                return self._app
            with suppress(Refused):  # Our own page goes on to show its cookie, which no other may use.
                self._check_origin(request)
                return self._admitted(request)
            raise _no_token()
        self._check_origin(request)
        return self._sign_in(request) or self._admitted(request)

    def _is_authorized(self, request: Request) -> bool:
        return self._access.is_open or self._access.is_token(self._bearer_token(request) or "")

    def _sign_in(self, request: Request) -> Response | None:
        """Trade a link's token for a cookie, so that the address can be shared."""
        offered = request.query_params.get("token")
        if offered is None or request.method != "GET" or is_for_program(request):
            return None
        if not (self._access.is_open or self._access.is_token(offered.strip())):
            raise Refused(401, "That token is not this server's", "Open the link that it printed last")
        rest = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        # Two leading slashes would name another host.
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{rest}" if rest else path, 303)
        response.set_cookie(
            self._access.cookie_name,
            self._access.cookie,
            _COOKIE_SECONDS,
            secure=request.scope["scheme"] == "https",
            httponly=True,
        )
        return response

    def _admitted(self, request: Request) -> ASGIApp:
        path = request.scope["path"]
        if self._is_authorized(request):
            return self._app
        if path.startswith("/static/") and request.method in READING:
            return self._app  # The sign-in page needs them, and they are the same for everyone.
        if path != "/mcp" and self._access.is_cookie(request.cookies.get(self._access.cookie_name, "")):
            if request.method not in READING and "origin" not in request.headers:
                raise Refused(403, "This write has no Origin", "Use threadkeep's own page, or a bearer token")
            return self._app
        if is_for_program(request):
            raise _no_token()
        raise Refused(401, "You are not signed in", "Open the link that `threadkeep serve` printed")


def _no_token() -> Refused:
    return Refused(401, "The token is missing or wrong", "Send `Authorization: Bearer TOKEN`")


def replaying(body: bytes, receive: Receive) -> Receive:
    """`receive` for a request whose body has been read."""
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
