"""The notes, as their owner reads and writes them. What only writing needs is imported late."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from threadkeep.archive.patterns import current_masker
from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.base.model import Results
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import expand
from threadkeep.notes import bundle, drafts, listing, versions
from threadkeep.notes.note import Note
from threadkeep.notes.paths import Conversation, file_path, home_folder, note_path
from threadkeep.notes.versions import Version

if TYPE_CHECKING:
    from threadkeep.notes.check import Review
    from threadkeep.notes.writer import BundleWriter


class Notebook:
    """A folder of Markdown notes. Safe to share between threads, and to open in many processes.

    A `path` is a note's ref, or its path within the folder. Every write is durable and searchable
    when it returns, and keeps what it replaces.
    """

    def __init__(self, settings: Settings, changed: Callable[[list[str]], None]) -> None:
        self._settings, self._changed = settings, changed

    @property
    def _masker(self) -> Masker:
        return current_masker(self._settings)

    def read(self, path: str) -> Note:
        """A note exactly as it is: secrets are not masked."""
        return bundle.load_note(self._settings, note_path(path))

    def all(self) -> Results[Note]:
        """Every note, the newest first, with a warning for each that cannot be read."""
        notes: Results[Note] = Results()
        listed = listing.survey(self._settings.notes_dir)
        notes.warnings += [f"{gap.path} {gap.cause}. {gap.remedy}." for gap in listed.gaps]
        for path in sorted(listed.signatures):
            try:
                notes.append(bundle.load_note(self._settings, path))
            except NotFound:
                continue
            except ThreadkeepError as error:
                notes.warnings.append(str(error))
        notes.sort(key=lambda note: note.time, reverse=True)
        return notes

    def add(
        self,
        body: str,
        title: str | None = None,
        *,
        description: str | None = None,
        tags: Iterable[str] = (),
        type: str = drafts.DEFAULT_TYPE,
        project: str | os.PathLike[str] | None = None,
        conversation: Conversation | None = None,
        session: str | None = None,
        supersedes: Iterable[str] = (),
    ) -> Note:
        """Save a note in a new file, even if its title is taken. The notes it supersedes are deprecated."""
        body = drafts.checked_body(body)
        project = expand(os.fspath(project), self._settings.home) if project else None
        about = drafts.described(title or "", description, tags)
        about["title"] = about["title"] or drafts.title_from(body, self._masker)
        names = [supersedes] if isinstance(supersedes, str) else supersedes
        older = list(dict.fromkeys(map(note_path, names)))
        fields = {"type": type.strip() or drafts.DEFAULT_TYPE, **about, **drafts.owned(project, conversation)}
        data = drafts.new({**fields, **drafts.stamped(session), "supersedes": older or None}, body)
        with self._writing() as writer:
            replaced = [writer.current(path) for path in older]
            note = writer.create(writer.free_path(home_folder(project, conversation), about["title"]), data)
            for old, stored in replaced:
                # The new note already says so. This is for other readers, where the file allows it.
                with suppress(OSError, ThreadkeepError):
                    marked = drafts.revised(old, stored.data, {"status": "deprecated"})
                    writer.replace(old.path, stored, marked, "Deprecation")
        return note

    def edit(
        self,
        path: str,
        version: str,
        *,
        body: str | None = None,
        title: str | None = None,
        description: str | None = None,
        tags: Iterable[str] | None = None,
        session: str | None = None,
    ) -> Note:
        """Change the parts given. Raises Conflict unless the note is still at `version`."""
        path, change = note_path(path), drafts.NoteEdit.of(body, title, description, tags, session)
        with self._writing() as writer:
            note, stored = writer.current(path, version or "")
            return writer.replace(path, stored, change.applied(note, stored.data, self._masker))

    def write(self, path: str, data: bytes, version: str | None = None) -> None:
        """Store exact bytes, as a note or a file of any other type.

        Raises Conflict if the file exists and is not at `version`.
        """
        path = file_path(path)
        with self._writing() as writer:
            if version is None:
                writer.create(path, data)
            else:
                writer.replace(path, writer.current(path, version)[1], data)

    def delete(self, path: str, version: str | None = None) -> None:
        """Remove a note. `restore` brings it back."""
        path = note_path(path)
        with self._writing() as writer:
            writer.remove(path, writer.current(path, version)[1])

    def versions(self, path: str) -> list[Version]:
        """What was replaced or deleted at a path, the newest first."""
        return versions.earlier(self._settings, note_path(path))

    def restore(self, path: str, version: str | None = None) -> Note:
        """Bring back an earlier version, by default the last one."""
        path = note_path(path)
        with self._writing() as writer:
            data = versions.fetch(self._settings, path, version)
            try:
                _, stored = writer.current(path)
            except NotFound:
                return writer.create(path, data)
            return writer.replace(path, stored, data)

    def check(self) -> "Review":
        """Validate every note against the Open Knowledge Format, and follow its links. Changes nothing."""
        from threadkeep.notes.check import review

        return review(self._settings)

    def write_indexes(self) -> list[str]:
        """Bring every generated index.md up to date. Returns those left alone as a person's own."""
        with self._writing() as writer:
            return writer.index_all()

    def _source(self, path: str) -> bytes:
        return bundle.load(self._settings, note_path(path)).data

    @contextmanager
    def _writing(self) -> Iterator["BundleWriter"]:
        from threadkeep.notes.writer import BundleWriter

        with bundle.writing(self._settings) as root:
            writer = BundleWriter(self._settings, self._masker, root)
            yield writer
            writer.finish()
        if paths := [path for path in writer.paths if path.endswith(".md")]:
            self._changed(paths)
