"""Reading notes: the tree, one note, its history, the log and conformance. All of it is masked."""

import posixpath

from starlette.responses import Response

from threadkeep.base.errors import NotFound
from threadkeep.fs.encoding import decode
from threadkeep.notes import bundle, versions
from threadkeep.notes.note import Note
from threadkeep.notes.owner import namesakes
from threadkeep.tuples import NamedTuple
from threadkeep.web import diffs, markup
from threadkeep.web.request import LocalRequest, route

_LOG_LINES = 1000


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
    note = request.view.notes.read(request.required("ref"))
    body = markup.prose(request.store.masker.mask(note.body), note.path)
    return request.page("note", note=note, body=body, namesakes=namesakes(request.view.settings, note))


def _history(request: LocalRequest) -> Response:
    """What changed between one earlier version and the note as it is now."""
    path, settings = request.view.notes._past_path(request.required("ref")), request.view.settings
    mask = request.store.masker.mask
    kept = request.view.notes.versions(path)
    try:
        now = decode(bundle.load(settings, path).data)
    except NotFound:
        if not kept:
            raise
        now = None
    chosen = request.text("version") or (kept[0].version if kept else None)
    changes = (
        diffs.between(mask(decode(versions.fetch(settings, path, chosen))), mask(now or "")) if chosen else []
    )
    return request.page(
        "note_history", path=path, exists=now is not None, kept=kept, chosen=chosen, changes=changes
    )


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
    route("/notes/log", _log),
    route("/notes/check", _check),
    route("/note", _note),
    route("/note/history", _history),
]
