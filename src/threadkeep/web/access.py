"""Who may come in: the token, the cookie that stands for it, this server's names, and other sites."""

import hmac
import re
import secrets
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import quote

from threadkeep.base.errors import BadRequest, BadSetting

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")
_ORIGIN = re.compile(rf"[a-z][a-z0-9+.-]*://{_HOST.pattern}")
_ANY = "*"


class Access:
    """With no `token` it is open to this whole machine. Pages of the `origins` may call it as programs do."""

    def __init__(
        self, token: str | None, bound: tuple[str, int], names: Iterable[str], origins: Iterable[str] = ()
    ) -> None:
        host, port = bound
        self.is_open, self.origins = token is None, [_checked_origin(origin) for origin in origins]
        self._token = token = token or secrets.token_urlsafe(24)
        self._names = {"localhost", "127.0.0.1", "::1", *(_name_in(name) or name for name in names)}
        self._is_loopback = ip_address(host).is_loopback
        if self.is_open and not self._is_loopback:
            raise BadRequest("--no-token would let other machines in", "Leave out --host, or use a token")
        if self.is_open and _ANY in self.origins:
            raise BadRequest("--no-token would let every web site in", "Name each origin, or use a token")
        host = "127.0.0.1" if host == "0.0.0.0" else "::1" if host == "::" else host
        self.address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self.link = f"{self.address}/" + ("" if self.is_open else f"?token={quote(token, safe='')}")
        # Browsers send a cookie to every port of a host, so it must not give the token away.
        self.cookie_name = f"threadkeep-{port}"
        self.cookie = hmac.new(token.encode(), b"browser", "sha256").hexdigest()

    def is_token(self, offered: str) -> bool:
        return _same(offered, self._token)

    def is_cookie(self, offered: str) -> bool:
        return _same(offered, self.cookie)

    def allows_origin(self, origin: str | None) -> bool:
        return origin is not None and (_ANY in self.origins or origin in self.origins)

    def answers_to(self, host: str) -> bool:
        """A stranger's name can be made to lead here, and its pages would then count as ours."""
        name = _name_in(host)
        return name is not None and (name in self._names or (not self._is_loopback and _is_address(name)))


def checked_token(chosen: str, is_waived: bool) -> str | None:
    """The token that was chosen, or "" for a new one, or None for none at all."""
    if is_waived and chosen.strip():
        raise BadRequest("--no-token is given, but a token is set", "Leave out one of the two")
    if not (chosen.isascii() and chosen.isprintable()):
        raise BadSetting("The token cannot be sent in a header", "Set `token` to printable ASCII")
    return None if is_waived else chosen.strip()


def _checked_origin(written: str) -> str:
    """An origin as browsers send it."""
    origin = re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", written.lower().removesuffix("/"))
    if origin != _ANY and not _ORIGIN.fullmatch(origin):
        raise BadRequest(f"{written!r} is not an origin", "Give one like http://localhost:5180, or *")
    return origin


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())


def _name_in(host: str) -> str | None:
    """The name in a Host header. Any port will do, since a tunnel may change it."""
    match = _HOST.fullmatch(host.lower())
    return (match[1] or match[2]) if match else None


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
