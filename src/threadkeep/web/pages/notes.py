"""Reading notes: the tree, one note, its history, the deleted, the log and conformance, all masked."""

import posixpath
from contextlib import suppress

from starlette.responses import Response

from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.fs.encoding import decode
from threadkeep.notes import bundle, versions
from threadkeep.notes.note import Note, parse_note, version_of
from threadkeep.notes.owner import namesakes
from threadkeep.tuples import NamedTuple
from threadkeep.web import diffs, markup
from threadkeep.web.failures import status_of
from threadkeep.web.request import LocalRequest, route

_LOG_LINES = 1000
_PAGE = 100


class _Folder(NamedTuple):
    folders: dict[str, "_Folder"]
    notes: list[Note]


def _tree(request: LocalRequest) -> Response:
    notes, top = request.view.notes.all(), _Folder({}, [])
    for note in notes:
        folder = top
        for name in filter(None, posixpath.dirname(note.path).split("/")):
            folder = folder.folders.setdefault(name, _Folder({}, []))
        folder.notes.append(note)
    superseded = {path for note in notes for path in note.supersedes}
    return request.page("notes", top=top, total=len(notes), superseded=superseded, warnings=notes.warnings)


def _note(request: LocalRequest) -> Response:
    try:
        note = request.view.notes.read(request.required("ref"))
    except NotFound:
        with suppress(ThreadkeepError):
            return history_page(
                request, NotFound("This note is deleted", "Restoring a version brings it back")
            )
        raise
    author, slash, path = note.path.partition("/")  # Only a note on the hub has one.
    body = markup.prose(request.store.masker.mask(note.body), slash + path, prefix=author)
    return request.page(
        "note",
        note=note,
        body=body,
        audience=request.view.notes._audience(note),
        namesakes=namesakes(request.view.settings, note),
    )


def history_page(request: LocalRequest, error: ThreadkeepError | None = None) -> Response:
    """What changed between one earlier version and the note as it is now."""
    path, settings = request.view.notes._past_path(request.required("ref")), request.view.settings
    mask, kept = request.store.masker.mask, request.view.notes.versions(path)
    try:
        now = bundle.load(settings, path).data
    except NotFound:
        if not kept:
            raise
        now = None
    chosen = request.text("version") or (kept[0].version if kept else None)
    then = versions.fetch(settings, path, chosen) if chosen else now
    return request.page(
        "note_history",
        status_of(error) if error else 200,
        error=error,
        path=path,
        current=None if now is None else version_of(now),
        kept=kept,
        chosen=chosen,
        changes=diffs.between(*(mask(decode(data or b"")) for data in (then, now))),
    )


def _deleted(request: LocalRequest) -> Response:
    settings = request.view.settings
    paths = (path for path in versions.deleted(settings) if path.endswith(".md"))
    found = [(kept[0].replaced, path) for path in paths if (kept := versions.earlier(settings, path))]
    shown, older = request.paged(sorted(found, reverse=True), _PAGE)
    notes = [
        parse_note(path, versions.fetch(settings, path, None), 0, settings.home)._replace(time=deleted)
        for deleted, path in shown
    ]
    return request.page("notes_deleted", notes=notes, older=older)


def _log(request: LocalRequest) -> Response:
    try:
        text = decode(bundle.load(request.view.settings, "/log.md").data)
    except NotFound:
        text = ""
    lines = request.store.masker.mask(text).splitlines()
    body = markup.prose("\n".join(lines[:_LOG_LINES]), "/log.md")
    return request.page("notes_log", body=body, left_out=len(lines[_LOG_LINES:]))


def _check(request: LocalRequest) -> Response:
    return request.page("notes_check", review=request.view.notes.check())


ROUTES = [
    route("/notes", _tree),
    route("/notes/deleted", _deleted),
    route("/notes/log", _log),
    route("/notes/check", _check),
    route("/note", _note),
    route("/note/history", history_page),
]
