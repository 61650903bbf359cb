"""One file: the requests behind it or behind some of its lines, and its versions."""

import re

from starlette.responses import Response

from threadkeep.base.errors import BadRequest, NotFound
from threadkeep.base.model import Results
from threadkeep.search.request import Query
from threadkeep.tuples import NamedTuple
from threadkeep.web import diffs
from threadkeep.web.failures import MISTAKES, status_of
from threadkeep.web.request import LocalRequest, route
from threadkeep.work.changes import split_lines
from threadkeep.work.results import Attribution, FileVersion
from threadkeep.work.versions import shortcomings

_EDITS, _MOST_EDITS = 20, 500
_VERSIONS = 50
_LINES = 5000


class _Opened(NamedTuple):
    """A version's text, and its `changes` since an `earlier` one, if any can be compared with it."""

    version: FileVersion
    lines: list[str]
    earlier: FileVersion | None
    changes: list[diffs.Line]
    warnings: list[str]


def _authors(request: LocalRequest) -> Response:
    path, lines, warnings = request.text("path"), (request.text("line") or "").strip(), request.catch_up()
    limit = min(request.count("limit", _EDITS), _MOST_EDITS)
    edits: Results[Attribution] = Results()
    error = None
    try:
        if lines and not re.fullmatch(r"\d+(-\d+)?", lines):
            raise BadRequest(f"{lines[:40]!r} is not a line", "Give a number, or a range such as 12-20")
        if path:
            edits = request.view.work.why(Query(f"{path}:{lines}" if lines else path, limit=limit))
    except MISTAKES as raised:
        error = raised
    more = len(edits) == limit < _MOST_EDITS and request.changed(limit=3 * limit)
    return request.page(
        "file",
        status_of(error) if error else 200,
        path=path,
        error=error,
        edits=edits,
        more=more,
        # The button for more says that better.
        warnings=warnings + [one for one in edits.warnings if not (more and "raise the limit" in one)],
    )


def _versions(request: LocalRequest) -> Response:
    path, number, warnings = request.text("path"), request.count("show", 0), request.catch_up()
    versions: Results[FileVersion] = Results()
    opened = error = None
    try:
        if path:
            versions = request.view.work.versions(Query(path), with_text=range(1, number + 1)[-_VERSIONS:])
        if number:
            opened = _opened(versions, number)
    except MISTAKES as raised:
        error = raised
    listed, older = request.paged(versions[::-1], _VERSIONS)
    return request.page(
        "file_versions",
        status_of(error) if error else 200,
        path=path,
        error=error,
        versions=listed,
        total=len(versions),
        opened=opened,
        most_lines=_LINES,
        older=older,
        warnings=warnings + versions.warnings,
    )


def _opened(versions: list[FileVersion], number: int) -> _Opened:
    if number > len(versions):
        raise NotFound(f"The history has no version {number} of that file", "Choose one from the list")
    version = versions[number - 1]
    # Each clone has its own line of versions, and a part of a file says nothing about the rest.
    earlier = next((one for one in reversed(versions[: number - 1]) if one.path == version.path), None)
    if earlier and not _is_comparable(earlier, version):
        earlier = None
    changes = diffs.between(earlier.text or "", version.text or "") if earlier else []
    return _Opened(version, split_lines(version.text or ""), earlier, changes, shortcomings(version))


def _is_comparable(old: FileVersion, new: FileVersion) -> bool:
    if "partial" in (old.extent, new.extent):
        return old.extent == new.extent and old.ref == new.ref
    return old.text is not None and (new.text is not None or new.kind == "deleted")


ROUTES = [route("/file", _authors), route("/file/versions", _versions)]
