"""The JSON API. Each route answers as the command of the same name does with `--json`."""

from collections.abc import Callable, Sequence
from typing import Any, get_type_hints

import msgspec
from starlette.responses import Response
from starlette.routing import Route

from threadkeep import __version__
from threadkeep.activity.results import SessionDay, UsageReport
from threadkeep.api.maintenance import diagnose
from threadkeep.api.paging import session_page
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Hit, Json, Message, Session
from threadkeep.continuity.handoff.brief import DEFAULT_TOKENS
from threadkeep.remote import wire
from threadkeep.search.filters import FILTERS, LISTING_FILTERS
from threadkeep.search.request import SORTS, Query
from threadkeep.tuples import NamedTuple
from threadkeep.upkeep.doctor.report import Report
from threadkeep.web.failures import json_reply
from threadkeep.web.request import LocalRequest, WebRequest, route
from threadkeep.work.results import Attribution, FileVersion, Fix

_COUNTS = {
    "limit": "The most to return. By default a search returns 10, `why` 5, `fix` 3, and the others all.",
    "offset": "Messages of a session to skip.",
    "context": "Messages on each side of a hit, 3 by default.",
    "tokens": "The brief's budget.",
    "line": "A line of the file, from 1.",
    "show": "The number of the one version to return, with its text.",
}
_TEXTS = {
    "by": "`day` by default, or `week`, `month`, `project`, `model`, `agent` or `session`.",
    "q": 'Words are ranked, and a "quoted phrase" is required.',
    "sort": "`best` by default. `newest` gives the good matches, the newest first.",
    "path": "A file's whole path, or its last components. For `why`, also a commit.",
    "error": "An error's text, or a command's output.",
    "ref": "A hit's ref, or any name of a session.",
    **{each.name: each.description for each in FILTERS},
    "session": "Any name of a session.",
}


class Operation(NamedTuple):
    """One route of the API. Its `answer` gives it a name, a summary and a type."""

    answer: Callable[[Any], object]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


def describe(operations: Sequence[Operation]) -> Json:
    """The API's description, made from the types that it returns so that the two cannot differ."""
    types = [wire.json_type(get_type_hints(each.answer)["return"], is_complete=True) for each in operations]
    (failure, *answers), schemas = msgspec.json.schema_components(
        [wire.Failure, *types], ref_template="#/components/schemas/{name}"
    )
    paths = {
        f"{wire.PREFIX}/{answer.__name__}": {
            "get": {
                "operationId": answer.__name__,
                "summary": answer.__doc__,
                "parameters": [
                    _parameter(name, name in required, "client" in optional) for name in required + optional
                ],
                "responses": {
                    "200": _reply("The answer. Later releases may add fields.", schema),
                    "default": _reply("What went wrong, and what to do.", failure),
                },
            }
        }
        for (answer, required, optional), schema in zip(operations, answers, strict=True)
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "threadkeep", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _reply(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _parameter(name: str, is_required: bool, takes_filters: bool) -> Json:
    schema: Json = {"type": "integer", "minimum": 0} if name in _COUNTS else {"type": "string"}
    described = (_COUNTS | _TEXTS)[name]
    if name == "sort":
        schema["enum"] = SORTS
    elif takes_filters and any(each.name == name and each.is_repeatable for each in FILTERS):
        schema = {"anyOf": [schema, {"type": "array", "items": schema}]}
        described += " Repeat it for any of several."
    return {"name": name, "in": "query", "required": is_required, "description": described, "schema": schema}


class HitsReply(NamedTuple):
    hits: list[Hit]
    warnings: list[str]


class RecapReply(NamedTuple):
    recap: list[SessionDay]
    warnings: list[str]


class SessionsReply(NamedTuple):
    sessions: list[Session]
    warnings: list[str]


class ShownReply(NamedTuple):
    session: Session
    messages: list[Message]
    offset: int
    resume: str | None
    warnings: list[str]
    no_resume: str | None


class BriefReply(NamedTuple):
    brief: str
    warnings: list[str]


class EditsReply(NamedTuple):
    edits: list[Attribution]
    warnings: list[str]


class FixesReply(NamedTuple):
    fixes: list[Fix]
    warnings: list[str]


class VersionsReply(NamedTuple):
    versions: list[FileVersion]
    warnings: list[str]


def search(request: WebRequest) -> HitsReply:
    """Rank messages and notes by a query's words. It needs `q` or `file`."""
    text, filters = request.values.get("q", ""), request.filters(FILTERS)
    if not (text or filters.file):
        raise BadRequest("There is nothing to search for", "Add q=… to the request")
    warnings = request.catch_up(0)
    query = Query(text, filters, request.count("limit", 10), sort=request.text("sort") or "best")
    hits = request.corpus.search(query)
    return HitsReply(hits, warnings + hits.warnings)


def sessions(request: WebRequest) -> SessionsReply:
    """List sessions, the most recently active first."""
    warnings = request.catch_up(0)
    query = Query(filters=request.filters(LISTING_FILTERS))
    limit = request.count("limit", 0) if request.text("limit") else None
    page = session_page(request.corpus.sessions, query, limit)
    return SessionsReply(page.sessions, warnings + page.warnings)


def family(request: LocalRequest) -> SessionsReply:
    """List every session with its current edges, or one session's tree from the top down."""
    warnings = request.catch_up(0)
    found = request.view.families.sessions(request.text("session"))
    return SessionsReply(found, warnings + found.warnings)


def show(request: WebRequest) -> ShownReply:
    """Read a session, a note, or the messages around a hit."""
    warnings = request.catch_up(0)
    limit = request.count("limit", 0) if request.text("limit") else None
    ref, context, offset = request.required("ref"), request.count("context", 3), request.count("offset", 0)
    found = request.corpus.read(ref, context=context, offset=offset, limit=limit)
    return ShownReply(**found._replace(warnings=[*warnings, *found.warnings])._asdict())


def handoff(request: WebRequest) -> BriefReply:
    """Make a brief for carrying on with a session."""
    warnings = request.catch_up(0)
    tokens = request.count("tokens", DEFAULT_TOKENS)
    brief = request.corpus.brief(request.required("session"), tokens=tokens)
    return BriefReply(brief, warnings + brief.warnings)


def why(request: LocalRequest) -> EditsReply:
    """Find the edits that wrote a line, a file or a commit, each with its request."""
    warnings = request.catch_up(0)
    query = Query(request.required("path"), request.filters(LISTING_FILTERS), request.count("limit", 5))
    edits = request.view.work.why(query, request.count("line", 0) if request.text("line") else None)
    return EditsReply(edits, warnings + edits.warnings)


def fix(request: LocalRequest) -> FixesReply:
    """Find where an error came up before, and what made it go away."""
    warnings = request.catch_up(0)
    query = Query(request.required("error"), request.filters(LISTING_FILTERS), request.count("limit", 3))
    fixes = request.view.work.fixes(query)
    return FixesReply(fixes, warnings + fixes.warnings)


def versions(request: LocalRequest) -> VersionsReply:
    """List the states of a file that the history holds, or give one of them with its text."""
    warnings = request.catch_up(0)
    query, work = Query(request.required("path"), request.filters(LISTING_FILTERS)), request.view.work
    if request.text("show"):
        found = work.some_versions(query, [request.count("show", 0)])
    else:
        found = work.versions(query, with_text=())
    return VersionsReply(found, warnings + found.warnings)


def usage(request: LocalRequest) -> UsageReport:
    """Sum tokens and their cost, with each model call counted once."""
    warnings = request.catch_up(0)
    report = request.view.work.usage(request.filters(LISTING_FILTERS), request.text("by") or "day")
    return report._replace(warnings=[*warnings, *report.warnings])


def recap(request: LocalRequest) -> RecapReply:
    """Tell what each session did on each day of a period."""
    warnings = request.catch_up(0)
    days = request.view.work.recap(request.filters(LISTING_FILTERS))
    return RecapReply(days, warnings + days.warnings)


def doctor(request: LocalRequest) -> Report:
    """Report each agent's stores and sessions, and every gap."""
    return diagnose(request.store, deep=False)


def checked_route(operation: Operation, *more: str, name: str | None = None) -> Route:
    """The operation's route, which takes no parameters but its own and `more`."""
    answer, known = operation.answer, (*operation.required, *operation.optional, *more)

    def checked(request: LocalRequest) -> Response:
        # A misspelt filter must not pass for an answer.
        for unknown in request.values.keys() - known:
            raise BadRequest(f"There is no parameter {unknown!r}", f"Use only: {', '.join(known) or 'none'}")
        return json_reply(answer(request))

    return route(f"{wire.PREFIX}/{name or answer.__name__}", checked)


READING_OPERATIONS = (
    Operation(search, optional=("q", "limit", "sort", *(each.name for each in FILTERS))),
    Operation(sessions, optional=("limit", *(each.name for each in LISTING_FILTERS))),
    Operation(show, required=("ref",), optional=("context", "offset", "limit")),
    Operation(handoff, required=("session",), optional=("tokens",)),
)
_NARROWING = tuple(each.name for each in LISTING_FILTERS)
_OPERATIONS = (
    *READING_OPERATIONS,
    Operation(family, optional=("session",)),
    Operation(why, required=("path",), optional=("line", "limit", *_NARROWING)),
    Operation(fix, required=("error",), optional=("limit", *_NARROWING)),
    Operation(versions, required=("path",), optional=("show", *_NARROWING)),
    Operation(usage, optional=("by", *_NARROWING)),
    Operation(recap, optional=_NARROWING),
    Operation(doctor),
)
ROUTES = [
    *map(checked_route, _OPERATIONS),
    checked_route(Operation(lambda request: describe(_OPERATIONS)), name="openapi.json"),
]
