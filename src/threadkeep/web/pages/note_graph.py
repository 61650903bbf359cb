"""The links between notes, as arcs beside a list. Unlike a cloud, that stays legible at any size."""

from collections.abc import Iterable
from math import sqrt

from starlette.responses import Response

from threadkeep.notes.check import Edge
from threadkeep.tuples import NamedTuple
from threadkeep.web.request import LocalRequest, route

_ROW = 30
_NARROWEST, _WIDEST = 24, 130


class _Arc(NamedTuple):
    """A link's curve, which ends at the height `end` and bulges by `reach`."""

    end: int
    reach: int


class _Node(NamedTuple):
    path: str
    title: str
    y: int
    is_orphan: bool
    arcs: list[_Arc]


def _graph(request: LocalRequest) -> Response:
    review = request.view.notes.check()
    titles = {note.path: note.title for note in request.view.notes.all()}
    links = [link for link in review.links if link.source in titles and link.target in titles]
    orphans = set(review.orphans)
    nodes = {
        path: _Node(path, titles[path], row * _ROW + _ROW // 2, path in orphans, [])
        for row, path in enumerate(_linked_together(titles, links))
    }
    for source, target in links:
        distance = abs(nodes[target].y - nodes[source].y)
        nodes[source].arcs.append(_Arc(nodes[target].y, min(round(4 * sqrt(distance)), _WIDEST)))
    margin = 4 + max((arc.reach for node in nodes.values() for arc in node.arcs), default=_NARROWEST)
    return request.page(
        "notes_graph", review=review, nodes=nodes.values(), margin=margin, height=len(nodes) * _ROW
    )


def _linked_together(paths: Iterable[str], links: list[Edge]) -> list[str]:
    """An order that keeps arcs short: depth first from the best-linked notes."""
    neighbours: dict[str, list[str]] = {path: [] for path in sorted(paths)}
    for source, target in links:
        neighbours[source].append(target)
        neighbours[target].append(source)
    pending = sorted(neighbours, key=lambda path: -len(neighbours[path]))[::-1]
    placed: dict[str, None] = {}
    while pending:
        if (path := pending.pop()) not in placed:
            placed[path] = None
            pending += neighbours[path]
    return list(placed)


ROUTES = [route("/notes/graph", _graph)]
