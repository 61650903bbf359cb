"""One family as a tree, or the list of all that have more than one session."""

from starlette.responses import Response

from threadkeep.base.model import Session
from threadkeep.tuples import NamedTuple
from threadkeep.web.request import LocalRequest, route

_PAGE = 100


class _Node(NamedTuple):
    session: Session
    children: list["_Node"]
    below: list[Session]  # At any depth.


def _family(request: LocalRequest) -> Response:
    ref, warnings = request.text("ref"), request.catch_up()
    tops = _trees(request.view.families.outline(ref))
    if ref:
        current = request.view.families.find(ref).session
        return request.page("family", tops=tops, current=current, warnings=warnings)
    families, older = request.paged([top for top in reversed(tops) if top.children], _PAGE)
    return request.page("families", families=families, older=older, warnings=warnings)


def _trees(outline: list[tuple[int, Session]]) -> list[_Node]:
    """An excluded session is missing from an outline, so a level may be skipped."""
    tops: list[_Node] = []
    above: list[tuple[int, _Node]] = []
    for level, session in outline:
        while above and above[-1][0] >= level:
            above.pop()
        node = _Node(session, [], [])
        (above[-1][1].children if above else tops).append(node)
        for _, ancestor in above:
            ancestor.below.append(session)
        above.append((level, node))
    return tops


ROUTES = [route("/family", _family)]
