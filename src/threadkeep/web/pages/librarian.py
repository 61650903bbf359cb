"""The librarian's chat, and the replay of what a run did."""

from starlette.responses import HTMLResponse, Response

from threadkeep.base.model import NOTE_PREFIX
from threadkeep.librarian.librarian import Librarian
from threadkeep.librarian.traces import TraceStep
from threadkeep.tuples import NamedTuple
from threadkeep.web import markup
from threadkeep.web.request import LocalRequest, route
from threadkeep.web.templating import url

_HITS_DRAWN = 5
_ROW, _COLUMN = 30, 44


class _Row(NamedTuple):
    label: str
    address: str
    y: int


class _Stop(NamedTuple):
    """A step's column. It has a mark in the row of each thing that it touched."""

    step: TraceStep
    x: int
    marks: list[int]
    is_search: bool


def _chat(request: LocalRequest) -> Response:
    librarian = Librarian(request.view)
    return request.page("librarian", endpoint=librarian.endpoint, traces=librarian.traces.newest_first())


def _answer(request: LocalRequest) -> Response:
    """The chat's script has no Markdown renderer, and needs none."""
    return HTMLResponse(markup.cited(request.store.masker.mask(request.values.get("text", ""))))


def _replay(request: LocalRequest) -> Response:
    trace = Librarian(request.view).traces[request.required("id")]
    refs = dict.fromkeys(ref for step in trace.steps for ref in step.paths[:_HITS_DRAWN])
    rows = {ref: _row(ref, number) for number, ref in enumerate(refs, start=1)}
    stops = [
        _Stop(
            step=step,
            x=number * _COLUMN + _COLUMN // 2,
            marks=[rows[ref].y for ref in step.paths[:_HITS_DRAWN]],
            is_search=step.paths != [step.summary],
        )
        for number, step in enumerate(trace.steps)
    ]
    return request.page(
        "trace",
        trace=trace,
        answer=markup.cited(trace.answer),
        rows=rows.values(),
        stops=stops,
        width=len(stops) * _COLUMN,
        height=(len(rows) + 1) * _ROW,
    )


def _row(ref: str, number: int) -> _Row:
    is_note = ref.startswith(("/", NOTE_PREFIX))
    label = ref if is_note else f"message {ref}"
    return _Row(label, url("/note" if is_note else "/session", ref=ref), number * _ROW + _ROW // 2)


ROUTES = [
    route("/librarian", _chat),
    route("/librarian/answer", _answer, "POST"),
    route("/librarian/trace", _replay),
]
