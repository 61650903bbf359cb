"""One request, as a page or an API route sees it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from threadkeep.api.corpus import Corpus
from threadkeep.api.details import LocalDetails, SessionDetails
from threadkeep.api.store import Store
from threadkeep.api.view import LiveView, View
from threadkeep.base.errors import BadRequest
from threadkeep.search.filters import Filter, Filters
from threadkeep.sync.watch import Follower
from threadkeep.tuples import NamedTuple
from threadkeep.web.catching_up import CatchingUp
from threadkeep.web.failures import Refused
from threadkeep.web.templating import render, url

_Item = TypeVar("_Item")
_FORM = "application/x-www-form-urlencoded"
_MOST_FIELDS = 100
_MOST_DIGITS = 18


class Site(NamedTuple):
    store: Store
    follower: Follower
    catching_up: CatchingUp


class WebRequest(ABC):
    """A request that a hub answers too. `values` come from a POST's form, or else from the address.

    They have the last value of a name that is repeated.
    """

    def __init__(self, path: str, pairs: Iterable[tuple[str, str]]) -> None:
        self._all_values: dict[str, list[str]] = {}
        for name, value in pairs:
            self._all_values.setdefault(name, []).append(value)
        self.path, self.values = path, {name: values[-1] for name, values in self._all_values.items()}

    @property
    @abstractmethod
    def corpus(self) -> Corpus: ...

    @property
    @abstractmethod
    def details(self) -> SessionDetails: ...

    @abstractmethod
    def is_new(self) -> bool:
        """Whether there is no history at all yet."""

    def text(self, name: str) -> str | None:
        """A form sends its empty fields too, and they count as not given."""
        return _text(name, self.values.get(name, ""))

    def required(self, name: str) -> str:
        if (value := self.text(name)) is None:
            raise BadRequest(f"`{name}` is missing", f"Add {name}=… to the request")
        return value

    def count(self, name: str, default: int) -> int:
        value = (self.text(name) or str(default)).strip()
        if not value.isdecimal() or len(value) > _MOST_DIGITS:
            raise BadRequest(f"`{name}` cannot be {value[:40]!r}", "Give a whole number, 0 or more")
        return int(value)

    def given(self, filters: Iterable[Filter]) -> dict[str, list[str]]:
        """The values of each filter that has any."""
        found: dict[str, list[str]] = {}
        for each in filters:
            values = self._all_values.get(each.name, [])
            for value in dict.fromkeys(values) if each.is_repeatable else values[-1:]:
                if _text(each.name, value):
                    found.setdefault(each.name, []).append(value)
        return found

    def filters(self, offered: Iterable[Filter]) -> Filters:
        return Filters.of(**self.given(offered))

    def catch_up(self, stale_seconds: float = 2) -> list[str]:
        """Catch up, and return warnings. A hub has no files to catch up with."""
        return []

    def located(self, ref: str) -> str:
        """A name for the message or session `ref`. Only on a hub can several people hold one."""
        return ref

    def changed(self, **values: object) -> str:
        """This address, with other values."""
        kept = {name: old for name, old in self._all_values.items() if any(old)}
        return url(self.path, **(kept | values))

    def paged(self, items: Sequence[_Item], size: int) -> tuple[Sequence[_Item], str | None]:
        """The items on the page at `offset`, and the next page's address if there is one."""
        end = (offset := self.count("offset", 0)) + size
        return items[offset:end], self.changed(offset=end) if end < len(items) else None

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return render(template, status, request=self, **context)


class LocalRequest(WebRequest):
    def __init__(self, http: Request, path: str, pairs: Iterable[tuple[str, str]]) -> None:
        super().__init__(path, pairs)
        self.site: Site = http.app.state.site
        self.store: Store = self.site.store

    @cached_property
    def view(self) -> View:
        return LiveView(self.store)

    @property
    def corpus(self) -> Corpus:
        return self.view

    @property
    def details(self) -> SessionDetails:
        return LocalDetails(self.store, self.view.scope)

    def is_new(self) -> bool:
        return self.store.is_new()

    def catch_up(self, stale_seconds: float = 2) -> list[str]:
        if not stale_seconds:
            return self.site.catching_up.now(self.site.follower)
        return self.site.catching_up.lately(self.site.follower, stale_seconds)

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return super().page(
            template, status, home=self.store.settings.home, mask=self.store.masker.mask, **context
        )


def _text(name: str, value: str) -> str | None:
    if "\0" in value:
        raise BadRequest(f"`{name}` holds a NUL character", "Leave that out")
    return value if value.strip() else None


def go_to(path: str, **values: object) -> Response:
    return RedirectResponse(url(path, **values), 303)


def route(path: str, answer: Callable[[Any], Response], method: str = "GET") -> Route:
    """A route whose `answer` gets the app's kind of `WebRequest`, on a thread: the store's calls block."""

    async def endpoint(request: Request) -> Response:
        pairs = (await form_of(request)).items() if method == "POST" else request.query_params.multi_items()
        return await run_in_threadpool(answer, request.app.state.request_type(request, path, pairs))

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
