"""The search page. With no words it lists the latest sessions, or with a role the latest messages."""

from starlette.responses import Response

from threadkeep.agents import CLIENTS
from threadkeep.base.model import ROLES, Hit, Results, Session
from threadkeep.search.filters import FILTERS, Filters, unscoped
from threadkeep.search.hits import message_hit
from threadkeep.search.request import SORTS, Query
from threadkeep.search.snippets import snippet
from threadkeep.web.failures import MISTAKES, status_of
from threadkeep.web.hit_groups import by_session
from threadkeep.web.request import WebRequest, route

_HITS = 10
_MOST_HITS = 500
_LATEST = 12
# The watcher keeps the index current meanwhile, so a keystroke need not check every file.
_STALE_SECONDS = 15


def _search(request: WebRequest) -> Response:
    query, warnings = request.values.get("q", ""), request.catch_up(_STALE_SECONDS)
    filters, limit = request.given(FILTERS), min(request.count("limit", _HITS), _MOST_HITS)
    is_search, sort = bool(query.strip() or "file" in filters), request.text("sort") or "best"
    hits: Results[Hit] = Results()
    sessions: Results[Session] = Results()
    latest: list[Session] = []
    error = None
    try:
        asked = Query(query, Filters.of(**filters), limit, sort=sort)
        if is_search:
            hits = request.corpus.search(asked)
        else:
            sessions = request.corpus.sessions(asked._replace(filters=asked.filters._replace(role=())))
            latest = [one for one in sessions if one.depth == 0 or filters.keys() & {"session", "family"}]
            if "role" in filters:
                hits, latest = _latest_messages(request, latest, asked), []
    except MISTAKES as raised:
        error = raised
    is_empty = not (hits or sessions) and request.is_new()
    return request.page(
        "search",
        status_of(error) if error else 200,
        query=query,
        filters=filters,
        error=error,
        is_search=is_search or "role" in filters,
        hits=hits,
        groups=by_session(hits),
        more=len(hits) == limit < _MOST_HITS and request.changed(limit=3 * limit),
        latest=latest[:_LATEST],
        projects=sorted({session.project for session in sessions if session.project}),
        is_empty=is_empty,
        is_provisional=is_empty or bool(warnings),
        clients=list(CLIENTS),
        roles=ROLES,
        sort=sort,
        order=sort if is_search else "newest",
        sorts=SORTS,
        warnings=warnings + hits.warnings + sessions.warnings,
    )


def _latest_messages(request: WebRequest, sessions: list[Session], query: Query) -> Results[Hit]:
    found = request.details.latest(sessions, unscoped(query.filters), query.limit)
    hits = (
        message_hit("message", one.ref, one.role, one.time, [session])._replace(snippet=snippet(one.text, []))
        for session, one in found
    )
    return Results(hits, found.warnings)


ROUTES = [route("/", _search)]
