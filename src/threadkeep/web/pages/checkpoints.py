"""Saved checkpoints, and what one holds."""

import json
from contextlib import suppress

from starlette.responses import Response

from threadkeep.api.checkpoints import read_masked
from threadkeep.base.errors import NotFound
from threadkeep.base.model import Json
from threadkeep.search.request import Query
from threadkeep.web.request import LocalRequest, route

_PAGE = 100
_ITEM_LENGTH = 20_000


def _listing(request: LocalRequest) -> Response:
    saved, older = request.paged(request.store.checkpoints.saved()[::-1], _PAGE)
    return request.page("checkpoints", saved=saved, titles=_titles(request), older=older)


def _checkpoint(request: LocalRequest) -> Response:
    session, name = request.required("session"), request.required("name")
    saved = request.store.checkpoints.saved(session)
    found = next((each for each in saved if each.path.endswith(f"/{name}")), None)
    if found is None:
        raise NotFound("There is no such checkpoint", "It may have been pruned: choose one from the list")
    items = read_masked(request.store, found.path)
    shown, later = request.paged(items, _PAGE)
    return request.page(
        "checkpoint",
        checkpoint=found,
        title=_titles(request).get(session) or session,
        total=len(items),
        items=list(map(_readable, shown)),
        longest=_ITEM_LENGTH,
        later=later,
    )


def _titles(request: LocalRequest) -> dict[str, str | None]:
    return {session.id: session.title for session in request.corpus.sessions(Query())}


def _readable(item: Json) -> tuple[str, str]:
    """A heading and a text. An item is any JSON, or a line of an agent's own file."""
    if isinstance(item, str):
        with suppress(ValueError, RecursionError):
            return "line", json.dumps(json.loads(item), indent=2, ensure_ascii=False)
        return "line", item
    fields = item if isinstance(item, dict) else {}
    is_plain = fields.keys() == {"role", "content"} and isinstance(fields["content"], str)
    text = fields["content"] if is_plain else json.dumps(item, indent=2, ensure_ascii=False)
    return str(fields.get("role", "message")), text


ROUTES = [route("/checkpoints", _listing), route("/checkpoint", _checkpoint)]
