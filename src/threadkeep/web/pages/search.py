"""The search page. With no query it lists the latest sessions."""

from starlette.responses import Response

from threadkeep.agents import CLIENTS
from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound
from threadkeep.base.model import ROLES, Hit, Results, Session
from threadkeep.search.filters import FILTERS, LISTING_FILTERS, Filters
from threadkeep.search.request import SORTS, Query
from threadkeep.search.snippets import highlights
from threadkeep.web.failures import status_of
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
    error = None
    try:
        if is_search:
            hits = request.corpus.search(Query(query, Filters.of(**filters), limit, sort=sort))
        else:
            sessions = request.corpus.sessions(Query(filters=request.filters(LISTING_FILTERS)))
    except (AmbiguousName, BadRequest, NotFound) as raised:
        error = raised  # Shown under the form, since a half-typed date is no reason to lose it.
    return request.page(
        "search",
        status_of(error) if error else 200,
        query=query,
        filters=filters,
        error=error,
        is_search=is_search,
        hits=[(hit, list(highlights(hit.snippet, query))) for hit in hits],
        more=len(hits) == limit < _MOST_HITS and request.changed(limit=3 * limit),
        latest=[session for session in sessions if session.depth == 0][:_LATEST],
        projects=sorted({session.project for session in sessions if session.project}),
        is_empty=not (hits or sessions) and request.is_new(),
        clients=list(CLIENTS),
        roles=ROLES,
        sort=sort,
        sorts=SORTS,
        warnings=warnings + hits.warnings + sessions.warnings,
    )


ROUTES = [route("/", _search)]
