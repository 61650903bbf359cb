"""Reading and writing notes on the hub. Whoever may read one may edit it, from the version that they read."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from threadkeep.base.errors import BadRequest
from threadkeep.base.model import now_milliseconds
from threadkeep.fs.encoding import well_formed
from threadkeep.hub.hub import Hub
from threadkeep.hub.store import notes
from threadkeep.hub.store.database import Connection
from threadkeep.hub.store.notes import HeldNote, Revision
from threadkeep.hub.store.outbox import Changes
from threadkeep.hub.store.spaces import READABLE
from threadkeep.hub.store.tombstones import UserTombstones
from threadkeep.notes import drafts
from threadkeep.notes.errors import Conflict
from threadkeep.notes.note import parse_note, version_of
from threadkeep.notes.paths import home_folder, slug
from threadkeep.notes.scrubbing import without_texts
from threadkeep.remote import wire
from threadkeep.web.failures import Refused

MACHINE = "hub"  # Where that was made which no machine pushed.

_REVISIONS_SHOWN = 20


class SharedNotes:
    def __init__(
        self,
        hub: Hub,
        author: str,
        reading: Callable[[], AbstractContextManager[Connection]],
        writing: Callable[[int | None], AbstractContextManager[Changes]],
    ) -> None:
        self._hub, self._author, self._reading, self._writing = hub, author, reading, writing

    def read(self, ref: str) -> HeldNote:
        with self._reading() as db:
            return notes.by_ref(db, ref)

    def latest(self, limit: int, offset: int) -> list[HeldNote]:
        with self._reading() as db:
            condition = f"space = {READABLE} ORDER BY time DESC, notes.id LIMIT %s OFFSET %s"
            return notes.select(db, condition, limit, offset)

    def revisions(self, held: HeldNote) -> list[Revision]:
        with self._reading() as db:
            return notes.revisions(db, held, _REVISIONS_SHOWN)

    def add(
        self,
        body: str,
        title: str | None,
        tags: Sequence[str],
        project: wire.Project,
        supersedes: Sequence[str] = (),
    ) -> HeldNote:
        """The notes that it supersedes, which must be the author's own, are deprecated."""
        body, masker = drafts.checked_body(body), self._hub.masker
        about = drafts.described(title or "", None, tags)
        about["title"] = masker.mask(about["title"] or drafts.title_from(body, masker))
        with self._writing(None) as changes:
            older = [notes.by_ref(changes.db, ref) for ref in dict.fromkeys(supersedes)]
            for old in older:
                if old.owner != changes.owner:
                    raise BadRequest(f"{old.ref} is {old.author}'s", "Rewrite it with its ref and version")
                marked = drafts.revised(old.note, old.data, {"status": "deprecated"})
                notes.replace(changes, old, marked, old.time, self._author)
            fields = {"type": drafts.DEFAULT_TYPE, **about, **drafts.stamped(None)}
            fields["supersedes"] = [old.path for old in older] or None
            data = self._checked(changes, drafts.new(fields, body).decode())
            # No machine will come upon this name by itself.
            name = f"{slug(parse_note('/note.md', data, 0, '').title)}-{secrets.token_hex(3)}.md"
            path = f"{home_folder(project.key, None)}/{name}"
            notes.create(changes, parse_note(path, data, 0, ""), data, project, now_milliseconds(), MACHINE)
            return notes.by_ref(changes.db, wire.note_ref(self._author, path))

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
        return self.write(ref, drafts.revised(held.note, held.data, fields, body).decode(), version)

    def write(self, ref: str, text: str, base: str) -> HeldNote:
        """Replace the whole file. Writing what it already says is no conflict, so a retry is safe."""
        with self._writing(self.read(ref).owner) as changes:
            held, data = notes.by_ref(changes.db, ref), self._checked(changes, text)
            if held.version == version_of(data):
                return held
            if held.version != base:
                raise _conflict(held)
            old, new = held.note, parse_note(held.path, data, 0, "")
            # The owner's machine files a note by these, so changing them would move it.
            if (new.project, new.conversation) != (old.project, old.conversation):
                raise BadRequest(
                    "An edit cannot change a note's project or conversation", "Leave those lines"
                )
            notes.replace(changes, held, data, now_milliseconds(), self._author)
            return notes.by_ref(changes.db, ref)

    def _checked(self, changes: Changes, text: str) -> bytes:
        data, limit = self._hub.masker.mask(well_formed(text)).encode(), self._hub.settings.note_limit_mb
        if len(data) > limit << 20:
            raise Refused(413, f"The note is over the limit of {limit} MiB", "Split it")
        return without_texts(data, UserTombstones.load(changes.db, changes.owner).tombstones.texts)


def _conflict(held: HeldNote) -> Conflict:
    return Conflict(
        f"{held.editor} has changed {held.ref}, which is now at version {held.version}, so nothing was saved",
        "Read it again, and merge your change into it",
    )
