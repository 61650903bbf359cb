"""Changing the bundle while its lock is held. What is replaced is kept first."""

import os
import posixpath
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import quote

from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.base.settings import Settings
from threadkeep.fs.durable import flush, new_file, write_file
from threadkeep.fs.folders import subfolder
from threadkeep.notes import log, versions
from threadkeep.notes.bundle import Stored, check_size, file_mode, folder_mode, load
from threadkeep.notes.errors import Conflict
from threadkeep.notes.indexes import Indexer
from threadkeep.notes.listing import DEEPEST, RESERVED, is_visible
from threadkeep.notes.markdown import link, literal, one_line
from threadkeep.notes.note import Note, parse_note, version_of
from threadkeep.notes.paths import names_by_folder, numbered, slug

_REASON_LENGTH = 500


class BundleWriter:
    """Writes notes below the locked `root`. `finish` then updates the indexes and the log."""

    def __init__(self, settings: Settings, masker: Masker, root: int) -> None:
        self._settings, self._masker, self._root = settings, masker, root
        self._entries: list[str] = []
        self.paths: list[str] = []

    def current(self, path: str, version: str | None = None) -> tuple[Note, Stored]:
        """The note as it is now, which must be `version` if one is given."""
        stored = load(self._settings, path)
        if version is not None and version != version_of(stored.data):
            raise _stale(path)
        return parse_note(path, stored.data, stored.modified, self._settings.home), stored

    def free_path(self, folder_path: str, title: str) -> str:
        """Where a new note with this title goes."""
        paths = numbered(f"{folder_path}/{slug(self._masker.mask(title))}")
        return next(path for path in paths if is_free(self._settings, path))

    def create(self, path: str, data: bytes) -> Note:
        folder_path, name = posixpath.split(path)
        check_size(name, len(data), self._settings.note_limit_mb)
        if name.lower() in RESERVED:  # On macOS it would be the same file.
            raise BadRequest(f"{name!r} is reserved for a folder's index or log", "Choose another name")
        with subfolder(self._root, folder_path, create=True, mode=folder_mode(self._settings)) as folder:
            try:
                write_file(folder, name, [data], replace=False, mode=file_mode(self._settings))
            except FileExistsError as error:
                raise Conflict(f"The file {path} already exists", "Choose another path") from error
        return self._done("Creation", path, data)

    def replace(self, path: str, old: Stored, data: bytes, action: str = "Update") -> Note:
        folder_path, name = posixpath.split(path)
        check_size(name, len(data), self._settings.note_limit_mb)
        if data == old.data:
            return parse_note(path, data, old.modified, self._settings.home)
        versions.keep(self._settings, path, old.data)
        with subfolder(self._root, folder_path) as folder, new_file(folder, name, keeps_mode=True) as file:
            file.write(data)
            self._confirm(path, old)
        return self._done(action, path, data)

    def remove(self, path: str, old: Stored) -> None:
        folder_path, name = posixpath.split(path)
        versions.keep(self._settings, path, old.data)
        self._confirm(path, old)
        with subfolder(self._root, folder_path) as folder:
            os.unlink(name, dir_fd=folder)
            flush(folder)
        self._done("Deletion", path, old.data)

    def index_all(self) -> list[str]:
        """Index every folder. Returns the indexes that are a person's own."""
        indexer, kept = Indexer(self._settings, self._masker), []
        for place, subfolders, _, folder in os.fwalk(dir_fd=self._root):
            path = posixpath.normpath(f"/{place}")
            subfolders[:] = filter(is_visible, subfolders) if path.count("/") < DEEPEST else ()
            if not indexer.update(folder, path, None):
                kept.append(posixpath.join(path, "index.md"))
        return sorted(kept)

    def explain(self, reasons: Mapping[str, str]) -> None:
        """Have the log say why each of these paths changed."""
        for number, path in enumerate(self.paths):
            if reason := one_line(self._masker.mask(reasons.get(path, "")))[:_REASON_LENGTH]:
                action, _, subject = self._entries[number].partition(": ")
                named = "" if f"]({quote(path)})" in reason else f" ({subject})"
                self._entries[number] = f"{action}: {reason}{named}"

    def finish(self) -> None:
        """Update the indexes and the log. The notes are safe by now, so a failure here only warns."""
        try:
            indexer = Indexer(self._settings, self._masker)
            for path, names in names_by_folder(self.paths).items():
                with subfolder(self._root, path) as folder:
                    indexer.update(folder, path, names)
            for entry in self._entries:
                log.record(self._settings, self._root, datetime.now(UTC).date(), entry)
        except (OSError, ThreadkeepError) as error:
            print(f"warning: the note is saved, but index.md or log.md is behind: {error}", file=sys.stderr)

    def _confirm(self, path: str, old: Stored) -> None:
        # A person's editor takes no lock, so look again at the last moment.
        if load(self._settings, path).data != old.data:
            raise _stale(path)

    def _done(self, action: str, path: str, data: bytes) -> Note:
        is_note = path.endswith(".md")
        note = parse_note(path, data if is_note else b"", datetime.now(UTC).timestamp(), self._settings.home)
        is_gone = action == "Deletion"
        subject = literal(note.title, self._masker) if is_gone else link(note.title, path, self._masker)
        self._entries.append(f"**{action}**: {subject}")
        self.paths.append(path)
        return note


def is_free(settings: Settings, path: str) -> bool:
    """Whether a new note may take a path. A deleted note keeps its own, as refs and versions point there."""
    is_taken = os.path.lexists(settings.notes_dir + path) or versions.exist(settings, path)
    return not is_taken and posixpath.basename(path) not in RESERVED


def _stale(path: str) -> Conflict:
    return Conflict(
        f"{path} has changed since that version", "Read it again, and redo the edit on what it says now"
    )
