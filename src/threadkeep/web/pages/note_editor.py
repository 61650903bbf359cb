"""Writing notes. The editor alone shows a note unmasked, so that saving it loses no secret."""

from starlette.responses import Response

from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.model import Json
from threadkeep.notes.errors import Conflict
from threadkeep.notes.note import Note
from threadkeep.notes.owner import project_at
from threadkeep.web import diffs
from threadkeep.web.failures import status_of
from threadkeep.web.visit import Visit, go_to, route

_FIELDS = ("title", "description", "tags", "body")


def _open(visit: Visit) -> Response:
    if not (ref := visit.text("ref")):
        return visit.page("note_editor", form={}, error=None, changes=[])
    note = visit.memory.notes.read(ref)
    form = _fields_of(note) | {"ref": note.path, "version": note.version, "whole": "1" if note.fault else ""}
    return visit.page("note_editor", form=form, error=None, changes=[])


def _save(visit: Visit) -> Response:
    """Whatever goes wrong, the text that was typed comes back in the editor."""
    typed = {name: visit.values.get(name, "").replace("\r\n", "\n") for name in _FIELDS}
    form, changes = visit.values | typed, []
    try:
        if not (ref := visit.text("ref")):
            return go_to("/note", ref=_add(visit, typed).path)
        note = visit.memory.notes.read(ref)
        if note.version != visit.required("version"):
            form["version"] = note.version
            changes = diffs.between(_as_text(_fields_of(note)), _as_text(typed))
            raise Conflict(
                "The note changed while you were editing it, so nothing was saved",
                "Saving again makes the changes below, and keeps the other version in the history",
            )
        _edit(visit, note, typed)
        return go_to("/note", ref=note.path)
    except ThreadkeepError as error:
        return visit.page("note_editor", status_of(error), form=form, error=error, changes=changes)


def _add(visit: Visit, typed: dict[str, str]) -> Note:
    folder = visit.text("project")
    return visit.memory.notes.add(
        typed["body"],
        typed["title"],
        description=typed["description"],
        tags=_tags(typed["tags"]),
        project=folder and project_at(visit.memory.settings, folder),
    )


def _edit(visit: Visit, note: Note, typed: dict[str, str]) -> None:
    """A field that was left alone is not written, since a form cannot hold every value exactly."""
    changed: dict[str, Json] = {
        name: typed[name] for name, old in _fields_of(note).items() if typed[name] != old
    }
    if visit.text("whole"):
        # Without sound front matter there are no fields, and the body is the whole file.
        if "body" in changed:
            visit.memory.notes.write(note.path, (typed["body"].rstrip("\n") + "\n").encode(), note.version)
    elif changed:
        if "tags" in changed:
            changed["tags"] = _tags(typed["tags"])
        visit.memory.notes.edit(note.path, note.version, **changed)


def _delete(visit: Visit) -> Response:
    visit.memory.notes.delete(ref := visit.required("ref"), visit.required("version"))
    return go_to("/note/history", ref=ref)


def _restore(visit: Visit) -> Response:
    return go_to(
        "/note", ref=visit.memory.notes.restore(visit.required("ref"), visit.required("version")).path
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
    route("/note/delete", _delete, "POST"),
    route("/note/restore", _restore, "POST"),
]
