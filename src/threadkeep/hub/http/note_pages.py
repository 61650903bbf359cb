"""The hub's pages for notes: the list, one note, its history and the editor."""

from starlette.responses import Response

from threadkeep.base.model import HUB_NOTE_PREFIX, NOTE_PREFIX, to_datetime
from threadkeep.hub.http.request import HubRequest
from threadkeep.hub.notebook import MACHINE
from threadkeep.hub.store.filing import NotShared
from threadkeep.notes.front_matter import clean_text
from threadkeep.notes.likeness import Saved
from threadkeep.notes.note import parse_note, version_of
from threadkeep.remote.hub.audience import own_audiences
from threadkeep.web import diffs, markup
from threadkeep.web.editing import Fields, NoteEditor, OpenNote, tags_in
from threadkeep.web.pages.note_editor import marks_of
from threadkeep.web.request import go_to, route

_NOTES = 50
_VERSIONS = 20


def _notes(request: HubRequest) -> Response:
    offset, notes = request.count("offset", 0), request.member.notes
    found = notes.latest(_NOTES + 1, offset)
    audiences = zip(found, notes.audiences(found), strict=True)
    return request.page(
        "hub/notes",
        notes=[(held, held.note, to_datetime(held.time), audience) for held, audience in audiences][:_NOTES],
        older=len(found) > _NOTES and request.changed(offset=offset + _NOTES),
    )


def _note(request: HubRequest) -> Response:
    notes, offset = request.member.notes, request.count("offset", 0)
    held = notes.read(_ref(request))
    # One more is read, for what the last one shown has changed.
    versions = notes.versions(held, _VERSIONS + 1, offset)
    texts = [*(version.data.decode(errors="replace") for version in versions), ""]
    history = [
        (
            one.editor,
            to_datetime(one.time),
            diffs.between(before, after),
            one.data != held.data and version_of(one.data),
        )
        for one, after, before in zip(versions[:_VERSIONS], texts, texts[1:], strict=False)
    ]
    return request.page(
        "hub/note",
        held=held,
        note=held.note,
        time=to_datetime(held.time),
        audience=notes.audience(held),
        body=markup.prose(held.note.body, held.path, prefix=f"@{held.author}"),
        history=history if offset or versions[1:] else [],
        newer=offset and request.changed(offset=max(offset - _VERSIONS, 0), merged=None, known=None),
        older=len(versions) > _VERSIONS
        and request.changed(offset=offset + _VERSIONS, merged=None, known=None),
        namesakes=notes.namesakes(held),
        is_from_machine=held.machine != MACHINE,
    )


def _mark(request: HubRequest) -> Response:
    held = request.member.notes.mark(_ref(request), request.text("version"), marks_of(request))
    return go_to("/note", ref=held.ref)


def _restore(request: HubRequest) -> Response:
    """`current` is the version that the page showed."""
    held = request.member.notes.restore(
        _ref(request), request.required("version"), request.required("current")
    )
    return go_to("/note", ref=held.ref)


def _delete(request: HubRequest) -> Response:
    request.member.notes.delete(_ref(request), request.required("version"))
    return go_to("/notes")


class _Editor(NoteEditor):
    """An existing note is edited as its whole file."""

    _request: HubRequest
    _audience = ""

    def _read(self) -> OpenNote:
        notes = self._request.member.notes
        held = notes.read(_ref(self._request))
        text, self._audience = clean_text(held.data), notes.audience(held)
        return OpenNote(held.ref, held.version, {"body": text}, {"project": held.project.key}, held.editor)

    def _add(self, form: Fields) -> Saved:
        notes = self._request.member.notes
        project = notes.project_called(self._request.text("project") or "")
        tags, team = tags_in(form.get("tags", "")), self._request.text("share_with")
        # The offer was made for one project, and the person may have typed another since.
        team = team if form.get("offered_for") == form.get("project") else None
        return notes.add(form.get("body", ""), form.get("title"), tags, project, share_with=team)

    def _write(self, note: OpenNote, fields: Fields) -> None:
        self._request.member.notes.write(note.ref, fields["body"], note.version)

    def _as_new(self, form: Fields) -> Fields:
        note = parse_note(form["ref"], form.get("body", "").encode(), 0, "")
        about = {"title": note.title, "tags": ", ".join(note.tags), "project": form.get("project", "")}
        return about | {"body": note.body}

    def _page(self, status: int, **context: object) -> Response:
        member, error = self._request.member, context["error"]
        projects = member.projects()
        offered = error.teams if isinstance(error, NotShared) and "manage" in member.grant.scopes else []
        return self._request.page(
            "hub/editor",
            status,
            projects=sorted({held.key for held in projects.projects} - {""}),
            audience=self._audience,
            audiences=None if offered else own_audiences(projects, member.grant.name),
            offered=offered,
            **context,
        )


def _ref(request: HubRequest) -> str:
    """The reader leaves out `note:` when it sends a hit here."""
    ref = request.required("ref")
    return ref if ref.startswith(HUB_NOTE_PREFIX) else NOTE_PREFIX + ref


ROUTES = [
    route("/notes", _notes),
    route("/note", _note),
    route("/note/edit", lambda request: _Editor(request).open()),
    route("/note/edit", lambda request: _Editor(request).save(), "POST"),
    route("/note/mark", _mark, "POST"),
    route("/note/restore", _restore, "POST"),
    route("/note/delete", _delete, "POST"),
]
