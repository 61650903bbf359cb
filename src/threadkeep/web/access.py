"""Who may come in: the token, the cookie that stands for it, and the names of this server."""

import hmac
import re
import secrets
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import quote

from threadkeep.base.errors import BadSetting

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")


class Access:
    def __init__(self, token: str, bound: tuple[str, int], names: Iterable[str]) -> None:
        host, port = bound
        self._token = token
        self._names = {"localhost", "127.0.0.1", "::1", *(_name_in(name) or name for name in names)}
        self._is_loopback = ip_address(host).is_loopback
        host = "127.0.0.1" if host == "0.0.0.0" else "::1" if host == "::" else host
        self.address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self.link = f"{self.address}/?token={quote(token, safe='')}"
        # Browsers send a cookie to every port of a host, so it must not give the token away.
        self.cookie_name = f"threadkeep-{port}"
        self.cookie = hmac.new(token.encode(), b"browser", "sha256").hexdigest()

    def is_token(self, offered: str) -> bool:
        return _same(offered, self._token)

    def is_cookie(self, offered: str) -> bool:
        return _same(offered, self.cookie)

    def answers_to(self, host: str) -> bool:
        """A stranger's name can be made to lead here, and its pages would then count as ours."""
        name = _name_in(host)
        return name is not None and (name in self._names or (not self._is_loopback and _is_address(name)))


def checked_token(chosen: str) -> str:
    if not (chosen.isascii() and chosen.isprintable()):
        raise BadSetting("The token cannot be sent in a header", "Set `token` to printable ASCII")
    return chosen.strip() or secrets.token_urlsafe(24)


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
