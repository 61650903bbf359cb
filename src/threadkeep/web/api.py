"""The JSON API. Each route answers as the command of the same name does with `--json`."""

from collections.abc import Callable
from typing import NamedTuple

from starlette.responses import Response
from starlette.routing import Route

from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Hit, Message, Session
from threadkeep.continuity.handoff.brief import DEFAULT_TOKENS
from threadkeep.upkeep.doctor.report import Report
from threadkeep.web.failures import json_reply
from threadkeep.web.openapi import PREFIX, Operation, describe
from threadkeep.web.visit import Reading, Visit, route

_FILTERS = ("client", "project", "file", "since", "until")
SEARCH_FILTERS = (*_FILTERS, "role", "session", "family")


class Hits(NamedTuple):
    hits: list[Hit]
    warnings: list[str]


class Sessions(NamedTuple):
    sessions: list[Session]
    warnings: list[str]


class Shown(NamedTuple):
    session: Session
    messages: list[Message]
    offset: int
    resume: str | None
    warnings: list[str]


class Brief(NamedTuple):
    brief: str
    warnings: list[str]


def search(visit: Reading) -> Hits:
    """Rank messages and notes by a query's words. It needs `q` or `file`."""
    if not (visit.values.get("q") or visit.text("file")):
        raise BadRequest("There is nothing to search for", "Add q=… to the request")
    warnings = visit.catch_up(0)
    hits = visit.memory.search(
        visit.values.get("q", ""), visit.count("limit", 10), **visit.given(SEARCH_FILTERS)
    )
    return Hits(hits, warnings + hits.warnings)


def sessions(visit: Reading) -> Sessions:
    """List sessions, the most recently active first."""
    warnings = visit.catch_up(0)
    found = visit.memory.sessions(**visit.given(_FILTERS))
    return Sessions(found[: visit.count("limit", len(found))], warnings + found.warnings)


def family(visit: Visit) -> Sessions:
    """List every session with its current edges, or one session's tree from the top down."""
    warnings = visit.catch_up(0)
    found = visit.memory.family(visit.text("session"))
    return Sessions(found, warnings + found.warnings)


def show(visit: Reading) -> Shown:
    """Read a session, a note, or the messages around a hit."""
    warnings = visit.catch_up(0)
    limit = visit.count("limit", 0) if visit.text("limit") else None
    found = visit.memory.show(
        visit.required("ref"), context=visit.count("context", 3), offset=visit.count("offset", 0), limit=limit
    )
    return Shown(found.session, found.messages, found.offset, found.resume, [*warnings, *found.warnings])


def handoff(visit: Reading) -> Brief:
    """Make a brief for carrying on with a session."""
    warnings = visit.catch_up(0)
    tokens = visit.count("tokens", DEFAULT_TOKENS)
    brief = visit.memory.handoff(visit.required("session"), tokens=tokens)
    return Brief(brief, warnings + brief.warnings)


def doctor(visit: Visit) -> Report:
    """Report each agent's stores and sessions, and every gap."""
    return visit.memory.diagnose(deep=False)


def checked_route(operation: Operation, *more: str) -> Route:
    known = (*operation.required, *operation.optional, *more)
    return _route(operation.answer.__name__, operation.answer, known)


def _route(name: str, answer: Callable[[Visit], object], known: tuple[str, ...]) -> Route:
    def checked(visit: Visit) -> Response:
        # A misspelt filter must not pass for an answer.
        for unknown in visit.values.keys() - known:
            raise BadRequest(f"There is no parameter {unknown!r}", f"Use only: {', '.join(known) or 'none'}")
        return json_reply(answer(visit))

    return route(f"{PREFIX}/{name}", checked)


READING_OPERATIONS = (
    Operation(search, (), ("q", "limit", *SEARCH_FILTERS)),
    Operation(sessions, (), ("limit", *_FILTERS)),
    Operation(show, ("ref",), ("context", "offset", "limit")),
    Operation(handoff, ("session",), ("tokens",)),
)
_OPERATIONS = (*READING_OPERATIONS, Operation(family, (), ("session",)), Operation(doctor, (), ()))
ROUTES = [
    *map(checked_route, _OPERATIONS),
    _route("openapi.json", lambda visit: describe(_OPERATIONS), ()),
]
