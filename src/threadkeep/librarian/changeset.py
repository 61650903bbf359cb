"""A run's changes. The model sees them at once, and the disk when the run has succeeded."""

import os
import posixpath
import re
import time
from collections.abc import Mapping

from threadkeep.access.scope import Scope, place_of_note
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Json
from threadkeep.fs.paths import is_within
from threadkeep.librarian.concepts import Concept, Concepts, is_in_owners_folder
from threadkeep.notes import bundle, drafts
from threadkeep.notes.batch import NoteChange
from threadkeep.notes.errors import Conflict
from threadkeep.notes.listing import RESERVED
from threadkeep.notes.note import NO_FRONT_MATTER, Note, version_of
from threadkeep.notes.paths import home_folder, note_path, numbered, slug
from threadkeep.notes.writer import is_free

# Whose a note is, where it came from and who vouched for it are not for a model to say.
_PROTECTED = (
    "project",
    "project_remote",
    "conversation",
    "session",
    "edited_in",
    "generated",
    "timestamp",
    "verified",
    "supersedes",
)
_KEY = re.compile(r"[A-Za-z_][\w-]{0,99}")


class Changeset:
    """A run's pending changes. New concepts are global, unless the caller is kept apart."""

    def __init__(self, concepts: Concepts, scope: Scope, session: str | None) -> None:
        self.concepts, self._scope, self._session = concepts, scope, session
        self._settings = concepts.settings
        self._before = dict(concepts.by_path)
        self._changes: dict[str, NoteChange] = {}
        self._project = None if concepts.is_plain else _project_kept_apart(scope)
        self.home = home_folder(self._project, scope.conversation)

    @property
    def changes(self) -> list[NoteChange]:
        """The changes in the order of their making, without those that come to nothing."""
        return [change for change in self._changes.values() if change.version or change.data]

    def write(self, name: str, fields: Mapping[str, Json], body: str, reason: str) -> str:
        """Create a concept or replace its text, and return its path. Keys that are not named stay."""
        path = self.placed(name)
        old = self.concepts.by_path.get(path)
        if old and old.note.fault in (None, NO_FRONT_MATTER):
            return self.patch(path, fields, body, reason)
        if old:
            self._own(path)
        else:
            self._check_is_free(path)
        given = self._checked(fields, None)
        stamp = drafts.stamped(self._session, "edited_in" if old else "session")
        origin = {} if self.concepts.is_plain else self._owner(old) | stamp
        dated = {"timestamp": stamp["generated"]["at"]}  # For readers of version 0.1.
        keys = {"type": given["type"], **given, **origin, **dated}
        self._stage(path, drafts.new(keys, drafts.checked_body(body)), reason)
        return path

    def patch(self, name: str, fields: Mapping[str, Json], body: str | None, reason: str) -> str:
        note = self._own(name)
        data, current = self._data(note), self.concepts[name].fields
        given = {
            key: value for key, value in self._checked(fields, note).items() if current.get(key) != value
        }
        body = None if body is None else drafts.checked_body(body)
        if given or (body and body.strip("\n") != note.body):
            self._stage(note.path, drafts.revised(note, data, self._stamped(given, note), body), reason)
        return note.path

    def ignored(self, fields: Mapping[str, Json]) -> list[str]:
        """Those of these keys that a write or patch leaves as they are."""
        return [] if self.concepts.is_plain else [key for key in fields if key in _PROTECTED]

    def delete(self, name: str, reason: str) -> str:
        self._stage(path := self._own(name).path, None, reason)
        return path

    def placed(self, name: str) -> str:
        """Where a path leads. A caller that is kept apart has its own folder, and meets no other's names."""
        path = note_path(name)
        if (
            not self.home
            or is_within(path, self.home)
            or (path in self._before and self._may_change(self._before[path].note))
        ):
            return path
        return note_path(self.home + path)

    def free_path(self, wanted: str | None, title: str) -> str:
        """Where a new concept goes. `wanted` is a hint: a path, or a folder."""
        hint = (wanted or "").strip().rstrip("/")
        stem = hint[:-3] if hint.endswith(".md") else f"{hint}/{slug(self.concepts.masker.mask(title))}"
        if f"{posixpath.basename(stem)}.md".lower() in RESERVED:
            stem += "-note"
        return next(path for path in map(self.placed, numbered(stem)) if is_free(self._settings, path))

    def _checked(self, fields: Mapping[str, Json], old: Note | None) -> dict[str, Json]:
        """The keys that a model may set. In a plain bundle that is any."""
        given = dict(fields) if self.concepts.is_plain else _unprotected(fields)
        kind = given.get("type", old and (old.type or drafts.DEFAULT_TYPE))
        if not (isinstance(kind, str) and kind.strip()):
            raise BadRequest("The front matter needs a `type`", "Give one of the types in use, or a new one")
        return given

    def _owner(self, old: Concept | None) -> dict[str, Json]:
        if old is None:
            return drafts.owned(self._project, self._scope.conversation)
        return drafts.owned(old.note.project, old.note.conversation) | {"project_remote": old.note.repository}

    def _stamped(self, changes: dict[str, Json], note: Note) -> dict[str, Json]:
        """The changes with their time. A plain bundle gains no key of ours."""
        stamp = drafts.stamped(self._session, "edited_in")
        if not self.concepts.is_plain:
            return changes | stamp
        # Readers of version 0.2 prefer `generated` to `timestamp`, so it must not fall behind.
        renewed = {"generated": stamp["generated"]} if isinstance(note.fields.get("generated"), dict) else {}
        return renewed | changes | {"timestamp": stamp["generated"]["at"]}

    def _check_is_free(self, path: str) -> None:
        is_others = not (self.home or self.concepts.is_plain) and is_in_owners_folder(path)
        is_taken = path not in self._before and os.path.lexists(self._settings.notes_dir + path)
        if is_others or is_taken or posixpath.basename(path).lower() in RESERVED:
            raise BadRequest(f"{path} cannot be written", "Choose another path")

    def _own(self, name: str) -> Note:
        note = self.concepts[name].note
        if not self._may_change(note):
            raise BadRequest(f"{note.path} belongs to another project", "Leave it, or write a new concept")
        return note

    def _may_change(self, note: Note) -> bool:
        scope = self._scope
        if self.concepts.is_plain:
            return True
        if scope.folder is None or scope.conversation:
            return scope.folder is None or note.conversation == scope.conversation
        is_global = not (note.project or "").startswith("/")  # Other writers use the key for a mere label.
        return is_global or scope.is_own(place_of_note(note.project, None, note.repository))

    def _data(self, note: Note) -> bytes:
        staged = self._changes.get(note.path)
        data = (staged and staged.data) or bundle.load(self._settings, note.path).data
        if version_of(data) != note.version:
            raise Conflict(f"{note.path} was changed by someone else meanwhile", "Try again")
        return data

    def _stage(self, path: str, data: bytes | None, reason: str) -> None:
        scope = self._scope
        if scope.folder and scope.is_in_excluded_folder:
            raise BadRequest("The user keeps this folder out of threadkeep", "Save nothing about it")
        if data is None:
            del self.concepts.by_path[path]
        else:
            bundle.check_size(path, len(data), self._settings.note_limit_mb)
            concept = Concept(path, data, time.time(), self._settings.home, self.concepts.masker)
            self.concepts.by_path[path] = concept
        before, earlier = self._before.get(path), self._changes.get(path)
        reasons = dict.fromkeys(filter(None, (earlier and earlier.reason, reason.strip())))
        self._changes[path] = NoteChange(
            path=path, version=before.note.version if before else None, data=data, reason=" ".join(reasons)
        )


def _project_kept_apart(scope: Scope) -> str | None:
    if scope.folder is None or scope.conversation:
        return None
    return (scope.project or scope.folder) if scope.is_kept_apart else None


def _unprotected(fields: Mapping[str, Json]) -> dict[str, Json]:
    given = {key: value for key, value in fields.items() if key not in _PROTECTED}
    for key in given:
        if not _KEY.fullmatch(key):
            raise BadRequest(f"{key[:100]!r} cannot be a front matter key", "Use letters, digits, _ and -")
    return given
