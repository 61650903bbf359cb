"""Requests to a hub, and its failures as our errors. No redirect is followed, so only it gets the token."""

import ssl
import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import TypeVar
from urllib.parse import unquote, urlencode, urlsplit

import msgspec

from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound, ThreadkeepError, Unreachable
from threadkeep.base.masking import MASK
from threadkeep.notes.errors import Conflict
from threadkeep.remote import wire
from threadkeep.remote.hub.login import Login
from threadkeep.tuples import NamedTuple

Parameter = str | int | tuple[str, ...] | None

_Reply = TypeVar("_Reply")
_CONNECT_SECONDS = 10
_PASSING = (429, 500, 502, 503, 504)
_LONGEST_PAUSE = 60


class Down(Unreachable):
    """The hub does not answer now, but may well after `pause` seconds."""

    def __init__(self, cause: str, remedy: str, pause: int = 0) -> None:
        super().__init__(cause, remedy)
        self.pause = pause


class Denied(Unreachable):
    """The token is good, but does not allow this."""


class RequestTooLarge(Unreachable):
    """The hub, or a proxy before it, takes no request of this size."""


class HubClient(NamedTuple):
    """A hub's client. It bears `timeout` seconds of silence, and `retries` while the hub is down."""

    login: Login
    env: Mapping[str, str]
    timeout: float = 120
    retries: int = 0

    def get(self, route: str, kind: type[_Reply], /, **values: Parameter) -> _Reply:
        return self.send("GET", route, None, kind, **values)

    def send(
        self, method: str, route: str, body: object, kind: type[_Reply], /, **values: Parameter
    ) -> _Reply:
        given = {name: value for name, value in values.items() if value is not None}
        query = urlencode(given, doseq=True, errors="replace")
        target = f"{urlsplit(self.login.url).path}{wire.PREFIX}/{route}?{query}"
        data = None if body is None else msgspec.json.encode(body)
        for attempt in range(self.retries):
            try:
                return self._ask(method, target, data, kind)
            except Down as error:
                time.sleep(min(error.pause or 2**attempt / 2, _LONGEST_PAUSE))
        return self._ask(method, target, data, kind)

    def _ask(self, method: str, target: str, data: bytes | None, kind: type[_Reply]) -> _Reply:
        headers = {"Authorization": f"Bearer {self.login.token}", "Content-Type": "application/json"}
        try:
            with closing(self._connection()) as connection:
                connection.connect()
                connection.sock.settimeout(self.timeout)
                with suppress(BrokenPipeError, ConnectionResetError):  # It may have said why it hung up.
                    connection.request(method, target.removesuffix("?"), data, headers)
                response = connection.getresponse()
                reply = response.read()
        except ssl.SSLCertVerificationError as error:
            raise Unreachable(
                f"The certificate of {self.login.url} is not trusted ({error.verify_message})",
                "If your own authority signed it, name that one's file in SSL_CERT_FILE",
            ) from error
        except (OSError, HTTPException, ValueError) as error:
            reason = self._quoted(getattr(error, "strerror", None) or str(error) or type(error).__name__)
            raise Down(
                f"The hub at {self.login.url} cannot be reached ({reason})", "Check that it is up"
            ) from error
        if response.status != 200:
            raise self._failure(method, response, reply)
        try:
            return msgspec.json.decode(reply, type=kind)
        except ValueError as error:
            raise self.not_a_hub() from error

    def not_a_hub(self) -> Unreachable:
        return Unreachable(
            f"{self.login.url} does not answer as a hub of this release does",
            "Check the address, and upgrade the older of the two",
        )

    def _connection(self) -> HTTPConnection:
        address, timeout = urlsplit(self.login.url), min(self.timeout, _CONNECT_SECONDS)
        if address.scheme == "http":
            return HTTPConnection(address.netloc, timeout=timeout)
        trust = _trust(self.env.get("SSL_CERT_FILE") or None, self.env.get("SSL_CERT_DIR") or None)
        if not (proxy := _proxy_for(address.netloc, self.env)):
            return HTTPSConnection(address.netloc, timeout=timeout, context=trust)
        user, _, host = urlsplit(proxy if "://" in proxy else f"//{proxy}").netloc.rpartition("@")
        connection = HTTPSConnection(host, timeout=timeout, context=trust)
        proof = {"Proxy-Authorization": f"Basic {b64encode(unquote(user).encode()).decode()}"} if user else {}
        connection.set_tunnel(address.netloc, headers=proof)
        return connection

    def _failure(self, method: str, response: HTTPResponse, reply: bytes) -> ThreadkeepError:
        status, url = response.status, self.login.url
        try:
            told = msgspec.json.decode(reply, type=wire.Failure).error
            cause, remedy = self._quoted(told.cause), self._quoted(told.remedy)
        except ValueError:
            if 300 <= status < 400:
                onward = self._quoted(response.getheader("Location", "")).partition(wire.PREFIX)[0]
                return Unreachable(f"{url} redirects to {onward}", "If that is your hub, sign in to it")
            if status not in (*_PASSING, 413):
                return self.not_a_hub()
            cause, remedy = f"status {status}", "Try again shortly"
        if status in _PASSING:
            pause = response.getheader("Retry-After", "")
            cause = f"The hub at {url} cannot answer now ({cause})"
            return Down(cause, remedy, int(pause) if pause.isdecimal() else 0)
        if status == 401:
            return Unreachable(
                f"The hub at {url} refuses the token, which is wrong, expired or revoked",
                "Ask its operator for another, and run `threadkeep hub login` with that",
            )
        clash = AmbiguousName if method == "GET" else Conflict
        kinds = {400: BadRequest, 403: Denied, 404: NotFound, 409: clash, 413: RequestTooLarge}
        return kinds.get(status, Unreachable)(cause, remedy)

    def _quoted(self, text: str) -> str:
        return " ".join(text.replace(self.login.token, MASK).split())[:1500]


@cache
def _trust(file: str | None, folder: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=file, capath=folder)


def _proxy_for(host: str, env: Mapping[str, str]) -> str | None:
    """The proxy for https to a host. In anything else, a proxy would read the token."""
    if not (proxy := env.get("https_proxy") or env.get("HTTPS_PROXY")):
        return None
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    spared = env.get("no_proxy") or env.get("NO_PROXY") or ""
    return None if proxy_bypass_environment(host, {"no": spared}) else proxy
