"""Writing notes. The editor alone shows a note unmasked, so that saving it loses no secret."""

from starlette.responses import Response

from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import Json
from threadkeep.notes import drafts
from threadkeep.notes.errors import Conflict
from threadkeep.notes.likeness import Saved
from threadkeep.notes.note import Note
from threadkeep.notes.owner import project_at
from threadkeep.web import diffs
from threadkeep.web.failures import status_of
from threadkeep.web.request import LocalRequest, WebRequest, go_to, route

_FIELDS = ("title", "description", "tags", "body")
_MARKS = {
    "pin": drafts.marks(True, retire=False),
    "unpin": drafts.marks(False, retire=False),
    "retire": drafts.marks(None, retire=True),
}


def _open(request: LocalRequest) -> Response:
    if not (ref := request.text("ref")):
        return request.page("note_editor", form={}, error=None, changes=[])
    note = request.view.notes.read(ref)
    form = _fields_of(note) | {"ref": note.path, "version": note.version, "whole": "1" if note.fault else ""}
    return request.page("note_editor", form=form, error=None, changes=[])


def _save(request: LocalRequest) -> Response:
    """Save a note. Whatever goes wrong, the text that was typed comes back in the editor."""
    typed = {name: request.values.get(name, "").replace("\r\n", "\n") for name in _FIELDS}
    form, changes = request.values | typed, []
    try:
        if not (ref := request.text("ref")):
            saved = _add(request, typed)
            return go_to("/note", ref=saved.note.path, known=None if saved.is_new else "yes")
        note = request.view.notes.read(ref)
        if note.version != request.required("version"):
            form["version"] = note.version
            changes = diffs.between(_as_text(_fields_of(note)), _as_text(typed))
            raise Conflict(
                "The note changed while you were editing it, so nothing was saved",
                "Saving again makes the changes below, and keeps the other version in the history",
            )
        _edit(request, note, typed)
        return go_to("/note", ref=note.path)
    except ThreadkeepError as error:
        return request.page("note_editor", status_of(error), form=form, error=error, changes=changes)


def _add(request: LocalRequest, typed: dict[str, str]) -> Saved:
    folder = request.text("project")
    draft = drafts.Draft(
        body=drafts.checked_body(typed["body"]),
        title=typed["title"],
        description=typed["description"],
        tags=_tags(typed["tags"]),
        project=folder and project_at(request.view.settings, folder),
    )
    return request.view.notes._save(draft, ())


def _edit(request: LocalRequest, note: Note, typed: dict[str, str]) -> None:
    """A field that was left alone is not written, since a form cannot hold every value exactly."""
    changed: dict[str, Json] = {
        name: typed[name] for name, old in _fields_of(note).items() if typed[name] != old
    }
    if request.text("whole"):
        # Without sound front matter there are no fields, and the body is the whole file.
        if "body" in changed:
            request.view.notes.write(note.path, (typed["body"].rstrip("\n") + "\n").encode(), note.version)
    elif changed:
        if "tags" in changed:
            changed["tags"] = _tags(typed["tags"])
        request.view.notes.edit(note.path, note.version, **changed)


def marks_of(request: WebRequest) -> dict[str, Json]:
    """The keys that the pressed button sets."""
    if (pressed := request.required("mark")) not in _MARKS:
        raise BadRequest(f"A note cannot be marked {pressed[:40]!r}", f"Use one of: {', '.join(_MARKS)}")
    return _MARKS[pressed]


def _mark(request: LocalRequest) -> Response:
    note = request.view.notes._mark(request.required("ref"), marks_of(request), request.text("version"))
    return go_to("/note", ref=note.path)


def _delete(request: LocalRequest) -> Response:
    request.view.notes.delete(ref := request.required("ref"), request.required("version"))
    return go_to("/note/history", ref=ref)


def _restore(request: LocalRequest) -> Response:
    return go_to(
        "/note", ref=request.view.notes.restore(request.required("ref"), request.required("version")).path
    )


def _fields_of(note: Note) -> dict[str, str]:
    lines = {"title": note.title, "description": note.description or "", "tags": ", ".join(note.tags)}
    return {name: " ".join(text.split()) for name, text in lines.items()} | {"body": note.body}


def _as_text(fields: dict[str, str]) -> str:
    return "".join(f"{name}: {fields[name]}\n" for name in _FIELDS[:-1]) + fields["body"]


def _tags(text: str) -> list[str]:
    return [tag.strip() for tag in text.split(",") if tag.strip()]


ROUTES = [
    route("/note/edit", _open),
    route("/note/edit", _save, "POST"),
    route("/note/mark", _mark, "POST"),
    route("/note/delete", _delete, "POST"),
    route("/note/restore", _restore, "POST"),
]
