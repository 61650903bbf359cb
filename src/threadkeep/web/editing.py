"""Saving a form's text to a note, here or on a hub, so that neither it nor anyone else's edit is lost.

The form carries each field twice: as it was typed, and as `base_FIELD`, what the note said at `version`.
"""

from abc import ABC, abstractmethod

from starlette.responses import Response

from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.notes.errors import Conflict
from threadkeep.notes.likeness import Saved
from threadkeep.notes.merging import merged
from threadkeep.tuples import NamedTuple
from threadkeep.web import diffs
from threadkeep.web.failures import status_of
from threadkeep.web.request import WebRequest, go_to

Fields = dict[str, str]


class OpenNote(NamedTuple):
    """A note as a form holds it. `editor` names who changed it last, and `more` is only carried along."""

    ref: str
    version: str
    fields: Fields
    more: Fields
    editor: str = "Someone else"

    def form(self, typed: Fields) -> Fields:
        bases = {f"base_{name}": value for name, value in self.fields.items()}
        return {"ref": self.ref, "version": self.version} | bases | self.more | typed


class NoteEditor(ABC):
    """One request to an editor. Whatever goes wrong, the text that was typed comes back in the form."""

    def __init__(self, request: WebRequest) -> None:
        self._request = request
        self._form = {name: value.replace("\r\n", "\n") for name, value in request.values.items()}
        self._changes: list[diffs.Line] = []

    def open(self) -> Response:
        note = self._read() if self._request.text("ref") else None
        return self._page(200, form=note.form(note.fields) if note else {}, error=None, changes=[])

    def save(self) -> Response:
        try:
            if self._request.text("ref"):
                return self._edit()
            saved = self._add(self._form)
            return go_to("/note", ref=saved.note.path, known=None if saved.is_new else "yes")
        except ThreadkeepError as error:
            return self._page(status_of(error), form=self._form, error=error, changes=self._changes)

    def _edit(self) -> Response:
        self._request.required("version")
        try:
            note = self._read()
        except NotFound:
            note = self._deleted()
        typed = {name: self._form.get(name, old) for name, old in note.fields.items()}
        is_stale = note.version != self._form["version"]
        self._write(note, self._joined(note, typed) if is_stale else typed)
        return go_to("/note", ref=note.ref, merged="yes" if is_stale and note.fields != typed else None)

    def _joined(self, note: OpenNote, typed: Fields) -> Fields:
        """What was typed, with the other changes since. If they clash, the person has to decide."""
        joined, clashes = {}, False
        for name, ours in typed.items():
            theirs = note.fields[name]
            if (base := self._form.get(f"base_{name}")) is None:
                joined[name], clash = ours, ours != theirs
            else:
                joined[name], clash = merged(base, ours, theirs)
            clashes |= clash
        if not clashes:
            return joined
        self._form = note.form(joined)
        self._changes = diffs.between(_as_text(note.fields), _as_text(joined))
        raise Conflict(
            f"{note.editor} changed the same lines while you were editing, so nothing was saved",
            "Their other changes are now in your text. Saving again makes the changes below, "
            "and keeps their version in the history",
        )

    def _deleted(self) -> OpenNote:
        """Make the form one for a new note. An editor that can bring the note back returns it instead."""
        self._form = self._as_new(self._form)
        raise NotFound(
            "The note was deleted while you were editing it", "Saving again keeps your text as a new note"
        )

    @abstractmethod
    def _read(self) -> OpenNote: ...

    @abstractmethod
    def _add(self, form: Fields) -> Saved: ...

    @abstractmethod
    def _write(self, note: OpenNote, fields: Fields) -> None:
        """Raises Conflict unless the note is still at its version."""

    @abstractmethod
    def _as_new(self, form: Fields) -> Fields:
        """The form for a new note that says what this one does."""

    @abstractmethod
    def _page(self, status: int, **context: object) -> Response: ...


def tags_in(text: str) -> list[str]:
    return [tag.strip() for tag in text.split(",") if tag.strip()]


def _as_text(fields: Fields) -> str:
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if name != "body") + fields["body"]
