"""Who a request is from. Every one is checked against the database, so revoking takes effect at once."""

import math
import time
from collections.abc import Callable
from zoneinfo import ZoneInfo

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import ASGIApp

from threadkeep.base.zone import READER_ZONE
from threadkeep.hub.hub import Hub
from threadkeep.hub.member import HubMember
from threadkeep.hub.store import accounts
from threadkeep.hub.store.accounts import Grant
from threadkeep.hub.store.database import Connection
from threadkeep.web.failures import Refused, is_for_program
from threadkeep.web.guard import READING, Gate

COOKIE = "threadkeep-hub"
SIGN_IN = "/sign-in"

_ZONE_COOKIE = "threadkeep-zone"
_FAILURES_PER_MINUTE = 60
_SIGN_IN_MB = 1
_MOST_ASKERS = 100_000


class HubGuard(Gate):
    """The hub's gate. It needs no list of host names: a stranger's name is sent no cookie of ours."""

    def __init__(self, app: ASGIApp, hub: Hub) -> None:
        super().__init__(app, hub.settings)
        self._hub = hub
        self._users = RateLimit(hub.settings.hub_requests_per_minute)
        self._strangers = RateLimit(_FAILURES_PER_MINUTE)

    async def _admit(self, request: Request) -> ASGIApp:
        path, request.state.user = request.scope["path"], ""
        READER_ZONE.set(_zone_of(request))
        self._check_origin(request)
        if _is_open(path):
            if request.method not in READING:
                self._strangers.spend(request.client and request.client.host)
            return self._app
        if not (grant := await self._grant(request)):
            self._strangers.spend(request.client and request.client.host)
            if is_for_program(request):
                raise Refused(
                    401, "The token is missing, wrong, expired or revoked", "Ask the hub's operator for one"
                )
            raise Refused(401, "You are not signed in", "The hub's operator gives out tokens")
        request.state.user, request.state.member = grant.name, HubMember(self._hub, grant)
        self._users.spend(grant.person)
        return self._app

    def _limit(self, path: str) -> tuple[int, str]:
        if _is_open(path):
            return _SIGN_IN_MB, ""
        if path.startswith("/api/"):
            return self._settings.hub_request_limit_mb, "hub_request_limit_mb"
        return super()._limit(path)

    async def _grant(self, request: Request) -> Grant | None:
        if (token := self._bearer_token(request)) is not None:
            return await run_in_threadpool(self._look_up, accounts.grant_of_token, token)
        if is_for_program(request) or COOKIE not in request.cookies:
            return None
        if request.method not in READING and "origin" not in request.headers:
            raise Refused(403, "This write has no Origin", "Use the hub's own page, or a bearer token")
        return await run_in_threadpool(self._look_up, accounts.grant_of_cookie, request.cookies[COOKIE])

    def _look_up(self, find: Callable[[Connection, str], Grant | None], secret: str) -> Grant | None:
        with self._hub.database.as_operator() as db:
            return find(db, secret)


class RateLimit:
    """How often one user, or one address without a valid token, may ask this process.

    A minute's allowance may be spent at once, and comes back evenly. For the event loop's thread only.
    """

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._whole_at: dict[object, float] = {}

    def spend(self, asker: object) -> None:
        if not self._per_minute:
            return
        now = time.monotonic()
        whole_at = max(self._whole_at.get(asker, now), now) + 60 / self._per_minute
        if (wait := math.ceil(round(whole_at - now - 60, 6))) > 0:
            raise Refused(429, f"That is over {self._per_minute:,} requests a minute", f"Wait {wait} s", wait)
        if len(self._whole_at) >= _MOST_ASKERS:
            self._whole_at.clear()
        self._whole_at[asker] = whole_at


def _zone_of(request: Request) -> ZoneInfo | None:
    """The zone that a browser has named, if this machine knows it."""
    try:
        return ZoneInfo(request.cookies[_ZONE_COOKIE])
    except (KeyError, ValueError, OSError):
        return None


def _is_open(path: str) -> bool:
    """Whether a path needs no token."""
    return path in ("/healthz", "/metrics", SIGN_IN) or path.startswith("/static/")
