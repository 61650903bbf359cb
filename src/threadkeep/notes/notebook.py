"""The notes, as their owner reads and writes them. What only writing needs is imported late."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from threadkeep.archive.patterns import current_masker
from threadkeep.base.arguments import path_text, require, texts
from threadkeep.base.errors import BadRequest, NotFound, ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.base.model import NOTE_PREFIX, Json, Results
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import expand
from threadkeep.notes import bundle, drafts, likeness, listing, receipts, versions
from threadkeep.notes.likeness import Saved
from threadkeep.notes.lookup import as_meant, as_path, looking_up
from threadkeep.notes.note import Note, parse_note
from threadkeep.notes.paths import Conversation, file_path, home_folder
from threadkeep.notes.versions import Version

if TYPE_CHECKING:
    from threadkeep.notes.check import Review
    from threadkeep.notes.writer import BundleWriter


class Notebook:
    """A folder of Markdown notes. Safe to share between threads, and to open in many processes.

    A `path` is a note's ref, its path within the folder, or its title. Every write is durable and searchable
    when it returns, and keeps what it replaces.
    """

    def __init__(self, settings: Settings, changed: Callable[[list[str]], None]) -> None:
        self._settings, self._changed = settings, changed

    @property
    def _masker(self) -> Masker:
        return current_masker(self._settings)

    def read(self, path: str) -> Note:
        """A note exactly as it is: secrets are not masked."""
        return bundle.load_note(self._settings, self._path(path))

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
        pinned: bool = False,
    ) -> Note:
        """Save a note, and deprecate those that it supersedes. The same text again gives the same note.

        Another text under a taken title gets a new file, and a warning on the logger `threadkeep`.
        """
        require(str, body=body, type=type)
        require(str | None, title=title, description=description, session=session)
        if conversation is not None and not (
            isinstance(conversation, tuple | list) and len(conversation) == 3
        ):
            raise BadRequest(
                f"`conversation` cannot be {conversation!r:.100}", "Give a client, channel and peer"
            )
        draft = drafts.Draft(
            body=drafts.checked_body(body),
            title=title,
            description=description,
            tags=texts("tags", tags),
            type=type,
            project=expand(path_text("project", project), self._settings.home) if project else None,
            conversation=conversation,
            session=session,
            pinned=bool(pinned),
        )
        saved = self._save(draft, texts("supersedes", supersedes))
        if saved.namesakes:
            from logging import getLogger

            warning = receipts.title_warning(saved, self._masker, "add it again with supersedes={!r}".format)
            getLogger("threadkeep").warning("%s", warning)
        return saved.note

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
        require(str | None, body=body, title=title, description=description, session=session)
        tags = None if tags is None else texts("tags", tags)
        path, change = self._path(path), drafts.NoteEdit.of(body, title, description, tags, session)
        with self._writing() as writer:
            note, stored = writer.current(path, version or "")
            return writer.replace(path, stored, change.applied(note, stored.data, self._masker))

    def pin(self, path: str, pinned: bool = True) -> Note:
        """Have each new session get a note whole, or no longer."""
        return self._mark(path, drafts.marks(bool(pinned), retire=False))

    def retire(self, path: str) -> Note:
        """Mark a note as no longer true. It is kept, and `restore` undoes this."""
        return self._mark(path, drafts.marks(None, retire=True))

    def write(self, path: str, data: bytes, version: str | None = None) -> None:
        """Store exact bytes, as a note or a file of any other type.

        Raises Conflict if the file exists and is not at `version`.
        """
        require(str, path=path)
        require(bytes | bytearray, data=data)
        is_file = likeness.is_like_path(path) or os.path.lexists(f"{self._settings.notes_dir}/{path}")
        path = file_path(path) if is_file or version is None else self._path(path)
        with self._writing() as writer:
            if version is None:
                writer.create(path, data)
            else:
                writer.replace(path, writer.current(path, version)[1], data)

    def delete(self, path: str, version: str | None = None) -> None:
        """Remove a note. `restore` brings it back."""
        path = self._path(path)
        with self._writing() as writer:
            writer.remove(path, writer.current(path, version)[1])

    def versions(self, path: str) -> list[Version]:
        """What was replaced or deleted at a path, the newest first."""
        return versions.earlier(self._settings, self._past_path(path))

    def restore(self, path: str, version: str | None = None) -> Note:
        """Bring back an earlier version, by default the last one."""
        require(str | None, version=version)
        path = self._past_path(path)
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

    def _audience(self, note: Note) -> str | None:
        """Who can see a note. None unless this machine is signed in to a hub."""
        return None

    def _audiences(self) -> dict[str, str] | None:
        """Who will see a new note, for each project that is shared. None unless a hub has said so."""
        return None

    def _source(self, path: str) -> bytes:
        return bundle.load(self._settings, self._path(path)).data

    def _path(self, name: str) -> str:
        """The path of the note that a name means. A file of that name wins over a title."""
        require(str, path=name)
        path = as_path(name)
        if path and (name in (path, NOTE_PREFIX + path) or os.path.lexists(self._settings.notes_dir + path)):
            return path
        try:
            with looking_up(self._settings) as lookup:
                return lookup.path_of_title(name)
        except NotFound as error:
            return as_meant(name, error)

    def _past_path(self, name: str) -> str:
        """The same, where the note may have been deleted."""
        require(str, path=name)
        if (path := as_path(name)) and versions.exist(self._settings, path):
            return path
        with suppress(NotFound):
            if os.path.lexists(self._settings.notes_dir + (present := self._path(name))):
                return present
        refs = []
        for deleted in sorted(versions.deleted(self._settings)):
            with suppress(ThreadkeepError):
                last = parse_note(deleted, versions.fetch(self._settings, deleted, None), 0, "")
                if likeness.plain_title(last.title) == likeness.plain_title(name):
                    refs.append(last.ref)
        return path if path and not refs else likeness.only_one(name, refs).removeprefix(NOTE_PREFIX)

    def _save(self, draft: drafts.Draft, supersedes: Iterable[str]) -> Saved:
        """`add`, with all that its caller may want to say of it."""
        older = list(dict.fromkeys(map(self._path, supersedes)))
        fields, home = draft.fields(self._masker), home_folder(draft.project, draft.conversation)
        owner = draft.project, draft.conversation, fields["project_remote"]
        # Looked up under the lock, so that of two writers with one text, the second finds the first's.
        with self._writing() as writer:
            with looking_up(self._settings, [home]) as lookup:
                same, namesakes = (
                    [note for note in found if likeness.has_owner(note, *owner) and lookup.is_current(note)]
                    for found in (lookup.saying(draft.body), lookup.titled(fields["title"]))
                )
            twin = likeness.twin_among(same, draft.body, draft.title, older)
            replaced = [writer.current(path) for path in older if not (twin and path == twin.path)]
            fields["supersedes"] = [old.path for old, _ in replaced] or None
            fields["pinned"] = draft.pinned or any(old.is_pinned for old, _ in replaced) or None
            if twin:
                note, stored = writer.current(twin.path)
                if gained := likeness.additions(note, fields):
                    note = writer.replace(note.path, stored, drafts.revised(note, stored.data, gained))
            else:
                note = writer.create(writer.free_path(home, fields["title"]), drafts.new(fields, draft.body))
            for old, stored in replaced:
                # The new note already says so. This is for other readers, where the file allows it.
                with suppress(OSError, ThreadkeepError):
                    marked = drafts.revised(old, stored.data, drafts.marks(None, retire=True))
                    writer.replace(old.path, stored, marked, "Deprecation")
        others = [one for one in namesakes if one.path not in (note.path, *older)]
        others.sort(key=lambda one: one.time, reverse=True)
        return Saved(note, not twin, [old for old, _ in replaced], others)

    def _mark(self, path: str, marks: dict[str, Json], version: str | None = None) -> Note:
        """Set keys that say what to do with a note. Its time stays that of its text."""
        path = self._path(path)
        with self._writing() as writer:
            note, stored = writer.current(path, version)
            action = "Deprecation" if "status" in marks else "Update"
            return writer.replace(path, stored, drafts.revised(note, stored.data, marks), action)

    @contextmanager
    def _writing(self) -> Iterator["BundleWriter"]:
        from threadkeep.notes.writer import BundleWriter

        with bundle.writing(self._settings) as root:
            writer = BundleWriter(self._settings, self._masker, root)
            yield writer
            writer.finish()
        if paths := [path for path in writer.paths if path.endswith(".md")]:
            self._changed(paths)
