"""Reading and writing notes on the hub. Whoever may read one may edit it, from the version that they read."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from msgspec import structs

from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Json, now_milliseconds
from threadkeep.fs.encoding import well_formed
from threadkeep.hub.hub import Hub
from threadkeep.hub.store import filing, notes, spaces
from threadkeep.hub.store.database import Connection
from threadkeep.hub.store.notes import HeldNote, Revision
from threadkeep.hub.store.outbox import Changes
from threadkeep.hub.store.selecting import is_called
from threadkeep.hub.store.spaces import READABLE
from threadkeep.hub.store.tombstones import UserTombstones
from threadkeep.notes import drafts
from threadkeep.notes.errors import Conflict
from threadkeep.notes.likeness import Saved, additions, twin_among
from threadkeep.notes.note import Note, parse_note, version_of
from threadkeep.notes.paths import home_folder, slug
from threadkeep.notes.replacement import check_replacement
from threadkeep.notes.scrubbing import without_texts
from threadkeep.remote import wire
from threadkeep.remote.hub.audience import audience
from threadkeep.web.failures import Refused

MACHINE = "hub"  # Where that was made which no machine pushed.

# The owner's machine files a note by these keys.
_FILING = ("project", "project_remote", "conversation")


class _Writing(Protocol):
    def __call__(self, owner: int | None, scope: str = ...) -> AbstractContextManager[Changes]: ...


class SharedNotes:
    def __init__(
        self,
        hub: Hub,
        author: str,
        reading: Callable[[], AbstractContextManager[Connection]],
        writing: _Writing,
    ) -> None:
        self._hub, self._author, self._reading, self._writing = hub, author, reading, writing

    def read(self, name: str) -> HeldNote:
        """The note that has a ref or a title."""
        with self._reading() as db:
            return notes.named(db, name)

    def current(self, project: str | None) -> list[HeldNote]:
        """Those of a project and the member's own global ones, or else all, the latest first."""
        with self._reading() as db:
            found = notes.select(db, f"space = {READABLE} AND is_current ORDER BY time DESC, notes.id")
        return [
            held
            for held in found
            if not project
            or (is_called(held.project.key, project) if held.project.key else held.author == self._author)
        ]

    def latest(self, limit: int, offset: int) -> list[HeldNote]:
        with self._reading() as db:
            condition = f"space = {READABLE} ORDER BY time DESC, notes.id LIMIT %s OFFSET %s"
            return notes.select(db, condition, limit, offset)

    def stored(self, name: str) -> wire.StoredNote:
        with self._reading() as db:
            held = notes.named(db, name)
            return structs.replace(held.stored, earlier=notes.earlier_versions(db, held))

    def versions(self, held: HeldNote, limit: int, offset: int) -> list[Revision]:
        with self._reading() as db:
            return notes.versions(db, held, limit, offset)

    def audience(self, held: HeldNote) -> str:
        return self.audiences([held])[0]

    def audiences(self, found: Sequence[HeldNote]) -> list[str]:
        """Who can see each."""
        with self._reading() as db:
            projects = spaces.projects(db)
        return [
            audience(projects, self._author, held.author, held.project.key, bool(held.note.conversation))
            for held in found
        ]

    def project_called(self, name: str) -> wire.Project:
        # A token that may only write has to file its notes too.
        with self._writing(None) as changes:
            return filing.project_called(changes.db, name)

    def add(
        self,
        body: str,
        title: str | None,
        tags: Sequence[str],
        project: wire.Project,
        supersedes: Sequence[str] = (),
        pinned: bool = False,
        share_with: str | None = None,
    ) -> Saved:
        """Save a text, unless its project has it already.

        The notes that it supersedes, which must be the author's own, are deprecated. With `share_with`,
        the author's part of the project is shared with that team, if the note is saved.
        """
        masker = self._hub.masker
        body = masker.mask(drafts.checked_body(body))
        about = drafts.described(title or "", None, tags)
        about["title"] = masker.mask(about["title"] or drafts.title_from(body, masker))
        fields = {"type": drafts.DEFAULT_TYPE, **about, **drafts.stamped(None)}
        with self._writing(None, "manage" if share_with else "write") as changes:
            db = changes.db
            if share_with:
                spaces.space_for(db, changes.owner, project, is_sealed=False)
                spaces.share(db, changes.owner, wire.Share(project.key, share_with))
            older = {held.ref: held for held in (notes.named(db, name) for name in supersedes)}
            same = {held.ref: held for held in notes.perhaps_saying(db, body) if _is_in(held, project)}
            # A teammate's note will do as it is, but only the author's own can take on more.
            is_plain = not (older or pinned or tags)
            usable = (held.shared_note for held in same.values() if is_plain or held.owner == changes.owner)
            paths = [held.shared_note.path for held in older.values()]
            found = twin_among(usable, body, title and about["title"], paths)
            twin = same[found.ref] if found else None
            if not twin or twin.owner == changes.owner:
                filing.check_shared(db, self._author, project.key)
            replaced = [held for held in older.values() if not (twin and held.id == twin.id)]
            for old in replaced:
                if old.owner != changes.owner:
                    raise BadRequest(f"{old.ref} is {old.author}'s", "Rewrite it with its ref and version")
                marked = drafts.revised(old.note, old.data, drafts.marks(None, retire=True))
                notes.replace(changes, old, marked, old.time, self._author)
            fields["supersedes"] = [old.path for old in replaced] or None
            fields["pinned"] = pinned or any(old.note.is_pinned for old in replaced) or None
            ref = (
                self._extend(changes, twin, fields) if twin else self._create(changes, fields, body, project)
            )
            held = notes.by_ref(db, ref)
            others = _namesakes(db, held, about["title"])
        return Saved(held.shared_note, not twin, [old.shared_note for old in replaced], others)

    def namesakes(self, held: HeldNote) -> list[Note]:
        with self._reading() as db:
            return _namesakes(db, held, held.note.title)

    def mark(self, name: str, version: str | None, marks: dict[str, Json]) -> HeldNote:
        """Pin, unpin or retire a note."""
        held = self.read(name)
        text = drafts.revised(held.note, held.data, marks).decode()
        return self.write(held.ref, text, version or held.version)

    def edit(
        self, ref: str, version: str, body: str, title: str | None, tags: Sequence[str] | None
    ) -> HeldNote:
        """Change the parts given, and keep the rest of its front matter."""
        if not version:
            raise BadRequest("An edit needs the version that it is based on", "memory_read gives it")
        held, body = self.read(ref), drafts.checked_body(body)
        if held.version != version:
            raise _conflict(held)
        fields = drafts.described(title, None, tags) | drafts.stamped(None)
        return self.write(held.ref, drafts.revised(held.note, held.data, fields, body).decode(), version)

    def write(self, ref: str, text: str, base: str) -> HeldNote:
        """Replace the whole file. Writing what it already says is no conflict, so a retry is safe."""
        named = self.read(ref)
        with self._writing(named.owner) as changes:
            held, data = notes.by_ref(changes.db, named.ref), self._checked(changes, text)
            if held.version == version_of(data):
                return held
            if held.version != base:
                raise _conflict(held)
            check_replacement(held.data, data)
            if _filing(parse_note(held.path, data, 0, "")) != _filing(held.note):
                raise BadRequest(
                    "An edit cannot change a note's project or conversation", "Leave those lines"
                )
            notes.replace(changes, held, data, now_milliseconds(), self._author)
            return notes.by_ref(changes.db, held.ref)

    def restore(self, ref: str, version: str, base: str) -> HeldNote:
        """Bring back an earlier version, as a new edit. The note stays filed where it is."""
        with self._reading() as db:
            held = notes.by_ref(db, ref)
            data = notes.earlier_text(db, held, version)
        if _filing(then := parse_note(held.path, data, 0, "")) != _filing(held.note):
            data = drafts.revised(then, data, {key: held.note.fields.get(key) for key in _FILING})
        return self.write(held.ref, data.decode(errors="replace"), base)

    def delete(self, ref: str, base: str) -> None:
        """Only its author may, and only the version that they have seen."""
        with self._writing(None) as changes:
            held = notes.by_ref(changes.db, ref)
            if held.owner != changes.owner:
                raise BadRequest(f"{held.ref} is {held.author}'s to delete", "You can edit or retire it")
            if held.version != base:
                raise Conflict(
                    f"{held.editor} has changed {held.ref}, so it was not deleted", "Read it again first"
                )
            notes.delete(changes, held)

    def _create(self, changes: Changes, fields: dict[str, Json], body: str, project: wire.Project) -> str:
        data = self._checked(changes, drafts.new(fields, body).decode())
        # No machine will come upon this name by itself.
        name = f"{slug(parse_note('/note.md', data, 0, '').title)}-{secrets.token_hex(3)}.md"
        path = f"{home_folder(project.key, None)}/{name}"
        notes.create(changes, parse_note(path, data, 0, ""), data, project, now_milliseconds(), MACHINE)
        return wire.note_ref(self._author, path)

    def _extend(self, changes: Changes, twin: HeldNote, fields: dict[str, Json]) -> str:
        if gained := additions(twin.note, fields):
            data = self._checked(changes, drafts.revised(twin.note, twin.data, gained).decode())
            notes.replace(changes, twin, data, twin.time, self._author)
        return twin.ref

    def _checked(self, changes: Changes, text: str) -> bytes:
        data, limit = self._hub.masker.mask(well_formed(text)).encode(), self._hub.settings.note_limit_mb
        if len(data) > limit << 20:
            raise Refused(413, f"The note is over the limit of {limit} MiB", "Split it")
        return without_texts(data, UserTombstones.load(changes.db, changes.owner).tombstones.texts)


def _namesakes(db: Connection, held: HeldNote, title: str) -> list[Note]:
    """The other current notes in a note's project that have a title."""
    others = (one for one in notes.titled(db, title) if one.id != held.id and _is_in(one, held.project))
    return [one.shared_note for one in others if not one.note.is_deprecated]


def _filing(note: Note) -> tuple[object, ...]:
    return note.project, note.repository, note.conversation


def _is_in(held: HeldNote, project: wire.Project) -> bool:
    return held.project.key == project.key and not held.note.conversation


def _conflict(held: HeldNote) -> Conflict:
    return Conflict(
        f"{held.editor} has changed {held.ref}, which is now at version {held.version}, so nothing was saved",
        "Read it again, and merge your change into it",
    )
