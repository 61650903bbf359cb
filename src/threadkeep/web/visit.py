"""One request, as a page or an API route sees it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from threadkeep.api.service import Service
from threadkeep.archive.patterns import current_masker
from threadkeep.base.errors import BadRequest
from threadkeep.base.masking import Masker
from threadkeep.base.model import Brief, Hit, Json, Results, Session, Transcript
from threadkeep.sync.watch import Follower
from threadkeep.web.catching_up import CatchingUp
from threadkeep.web.failures import Refused
from threadkeep.web.templating import render, url

_FORM = "application/x-www-form-urlencoded"
_MOST_FIELDS = 100
_MOST_DIGITS = 18


class Site(NamedTuple):
    memory: Service
    follower: Follower
    catching_up: CatchingUp

    @property
    def masker(self) -> Masker:
        return current_masker(self.memory.settings)


class Browsable(Protocol):
    """The part of `Memory` that a hub has too."""

    def search(self, query: str, limit: int, *_: Any, **filters: Any) -> Results[Hit]: ...

    def sessions(self, *_: Any, **filters: Any) -> Results[Session]: ...

    def show(
        self, name: str, *, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript: ...

    def handoff(self, session: str, *, tokens: int) -> Brief: ...

    def export(self, session: str, format: str) -> str: ...

    def is_new(self) -> bool: ...


class Reading:
    """A visit to a page that a hub serves too. `values` come from a POST's form, or else from the address."""

    def __init__(self, memory: Browsable, path: str, values: dict[str, str]) -> None:
        self.memory, self.path, self.values = memory, path, values

    def text(self, name: str) -> str | None:
        """A form sends its empty fields too, and they count as not given."""
        if "\0" in (value := self.values.get(name, "")):
            raise BadRequest(f"`{name}` holds a NUL character", "Leave that out")
        return value if value.strip() else None

    def required(self, name: str) -> str:
        if (value := self.text(name)) is None:
            raise BadRequest(f"`{name}` is missing", f"Add {name}=… to the request")
        return value

    def count(self, name: str, default: int) -> int:
        value = (self.text(name) or str(default)).strip()
        if not value.isdecimal() or len(value) > _MOST_DIGITS:
            raise BadRequest(f"`{name}` cannot be {value[:40]!r}", "Give a whole number, 0 or more")
        return int(value)

    def given(self, names: Iterable[str]) -> dict[str, Json]:
        return {name: value for name in names if (value := self.text(name))}

    def catch_up(self, stale_seconds: float = 2) -> list[str]:
        """Returns warnings. A hub has no files to catch up with."""
        return []

    def changed(self, **values: object) -> str:
        """This address, with other values."""
        return url(self.path, **(self.values | values))

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return render(template, status, visit=self, **context)


class Visit(Reading):
    memory: Service

    def __init__(self, request: Request, path: str, values: dict[str, str]) -> None:
        self.site: Site = request.app.state.site
        super().__init__(self.site.memory, path, values)

    def catch_up(self, stale_seconds: float = 2) -> list[str]:
        if not stale_seconds:
            return self.site.catching_up.now(self.site.follower)
        return self.site.catching_up.lately(self.site.follower, stale_seconds)

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return super().page(template, status, home=self.memory.home, mask=self.site.masker.mask, **context)


def go_to(path: str, **values: object) -> Response:
    return RedirectResponse(url(path, **values), 303)


def route(path: str, answer: Callable[[Any], Response], method: str = "GET") -> Route:
    """`answer` runs on a thread, as the store's calls block. It is given the app's kind of `Reading`."""

    async def endpoint(request: Request) -> Response:
        values = await form_of(request) if method == "POST" else dict(request.query_params)
        return await run_in_threadpool(answer, request.app.state.visit(request, path, values))

    return Route(path, endpoint, methods=[method])


async def form_of(request: Request) -> dict[str, str]:
    body = await request.body()
    if body and not request.headers.get("content-type", "").lower().startswith(_FORM):
        raise Refused(415, "The request is not a form", f"Send it as {_FORM}")
    try:
        return dict(parse_qsl(body.decode(), True, errors="strict", max_num_fields=_MOST_FIELDS))
    except ValueError as error:
        raise BadRequest(
            "The form cannot be read", f"Send at most {_MOST_FIELDS} fields, in UTF-8"
        ) from error
