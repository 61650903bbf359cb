"""Writing notes. The editor alone shows a note unmasked, so that saving it loses no secret."""

from starlette.responses import Response

from threadkeep.base.errors import BadRequest, NotFound
from threadkeep.base.model import Json
from threadkeep.notes import drafts, versions
from threadkeep.notes.errors import Conflict
from threadkeep.notes.likeness import Saved
from threadkeep.notes.note import Note
from threadkeep.notes.owner import project_at
from threadkeep.web.editing import Fields, NoteEditor, OpenNote, tags_in
from threadkeep.web.pages.notes import history_page
from threadkeep.web.request import LocalRequest, WebRequest, go_to, route

_MARKS = {
    "pin": drafts.marks(True, retire=False),
    "unpin": drafts.marks(False, retire=False),
    "retire": drafts.marks(None, retire=True),
}


class _Editor(NoteEditor):
    _request: LocalRequest
    _note: Note | None = None

    def _read(self) -> OpenNote:
        note = self._note = self._request.view.notes.read(self._request.required("ref"))
        lines = {"title": note.title, "description": note.description or "", "tags": ", ".join(note.tags)}
        fields = {name: " ".join(text.split()) for name, text in lines.items()} | {"body": note.body}
        # Without sound front matter there are no fields, and the body is the whole file.
        more = {"whole": "1" if note.fault else "", "project": note.project or ""}
        return OpenNote(note.path, note.version, {"body": note.body} if note.fault else fields, more)

    def _add(self, form: Fields) -> Saved:
        view, folder = self._request.view, self._request.text("project")
        draft = drafts.Draft(
            body=drafts.checked_body(form.get("body", "")),
            title=form.get("title"),
            description=form.get("description"),
            tags=tags_in(form.get("tags", "")),
            project=folder and project_at(view.settings, folder),
        )
        return view.notes._save(draft, ())

    def _write(self, note: OpenNote, fields: Fields) -> None:
        """A field that was left alone is not written, since a form cannot hold every value exactly."""
        notes, masker = self._request.view.notes, self._request.store.masker
        changed: dict[str, Json] = {name: new for name, new in fields.items() if new != note.fields[name]}
        if changed and note.more["whole"]:
            notes.write(note.ref, (fields["body"].rstrip("\n") + "\n").encode(), note.version)
        elif changed:
            if "tags" in changed:
                changed["tags"] = tags_in(fields["tags"])
            # Unless it is given, such a title would follow the first line. The form shows it as a field.
            if fields["title"] == drafts.title_from(note.fields["body"], masker):
                changed["title"] = fields["title"]
            notes.edit(note.ref, note.version, **changed)

    def _deleted(self) -> OpenNote:
        view, path = self._request.view, self._request.required("ref")
        if not (path.startswith("/") and view.notes.versions(path)):
            return super()._deleted()
        if not self._form.get("revives"):
            self._form["revives"] = "yes"
            raise NotFound(
                "The note was deleted while you were editing it", "Saving again brings it back with your text"
            )
        self._form["version"] = view.notes.restore(path).version
        return self._read()

    def _as_new(self, form: Fields) -> Fields:
        return {name: form.get(name, "") for name in ("title", "description", "tags", "body", "project")}

    def _page(self, status: int, **context: object) -> Response:
        notes, note = self._request.view.notes, self._note
        audience, audiences = (notes._audience(note), None) if note else (None, notes._audiences())
        return self._request.page("note_editor", status, audience=audience, audiences=audiences, **context)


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
    """`current` is the version that the page showed the changes against, and is empty for a deleted note."""
    notes, version = request.view.notes, request.required("version")
    path = notes._past_path(request.required("ref"))
    if "current" not in request.values:
        return go_to("/note", ref=notes.restore(path, version).path)
    data = versions.fetch(request.view.settings, path, version)
    try:
        notes.write(path, data, request.text("current"))
    except (Conflict, NotFound):
        error = Conflict(
            "The note has changed since that page was shown, so nothing was restored",
            "Restoring now would undo the changes below",
        )
        return history_page(request, error)
    return go_to("/note", ref=path)


ROUTES = [
    route("/note/edit", lambda request: _Editor(request).open()),
    route("/note/edit", lambda request: _Editor(request).save(), "POST"),
    route("/note/mark", _mark, "POST"),
    route("/note/delete", _delete, "POST"),
    route("/note/restore", _restore, "POST"),
]
