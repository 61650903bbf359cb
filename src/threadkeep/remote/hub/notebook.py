"""The notebook of a signed-in store, which also takes the refs of notes on the hub."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

from threadkeep.access.scope import Scope, place_of_note
from threadkeep.base.arguments import require
from threadkeep.base.errors import BadRequest, NotFound, ThreadkeepError, Unreachable
from threadkeep.base.model import HUB_NOTE_PREFIX, NOTE_PREFIX, Json
from threadkeep.fs.encoding import well_formed
from threadkeep.notes import drafts, front_matter
from threadkeep.notes.errors import Conflict
from threadkeep.notes.likeness import is_like_path
from threadkeep.notes.note import Note, parse_note
from threadkeep.notes.notebook import Notebook
from threadkeep.notes.versions import Version
from threadkeep.remote import wire
from threadkeep.remote.hub.audience import ONLY_YOU, audience, own_audiences
from threadkeep.remote.hub.chosen import Inventory
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.own_notes import was_pushed
from threadkeep.remote.hub.screen import Screen
from threadkeep.remote.projects import key_of
from threadkeep.remote.replica import Replica

_TIMEOUT_SECONDS = 30


class JoinedNotebook(Notebook):
    """An edit of a note on the hub is made there at once, and only from the version that was read."""

    def __init__(self, replica: Replica, scope: Scope, delivers_queued: bool) -> None:
        super().__init__(replica.settings, replica.syncer.notes_changed)
        self._replica, self._scope, self._delivers_queued = replica, scope, delivers_queued

    def read(self, path: str) -> Note:
        path = self._named(path)
        return self._fetch(path)[0] if self._is_on_hub(path) else super().read(path)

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
        if not self._is_on_hub(path := self._named(path)):
            return super().edit(
                path, version, body=body, title=title, description=description, tags=tags, session=session
            )
        change = drafts.NoteEdit.of(body, title, description, tags, session)
        note, data = self._fetch(path)
        if note.version != version:
            raise _changed(note)
        return self._put(note, change.applied(note, data, self._masker), version)

    def write(self, path: str, data: bytes, version: str | None = None) -> None:
        if not self._is_on_hub(path):
            super().write(path, data, version)
        elif version is None:
            raise BadRequest("A note on the hub can only be changed", "Give its version, or add a note here")
        else:
            self._put(self.read(path), data, version)

    def delete(self, path: str, version: str | None = None) -> None:
        """One on the hub goes for good, unless a machine that has it changes it, and pushes it again."""
        if not self._is_on_hub(path):
            with self._only_here(path, lambda ref: f"Only its author can delete it there, by the ref {ref}"):
                super().delete(path, version)
            return
        note, link = self.read(path), self._link
        author, slash, rest = note.ref.removeprefix(HUB_NOTE_PREFIX).partition("/")
        if author != link.user:
            raise BadRequest(f"{note.ref} is {author}'s to delete", "You can edit it")
        gone = wire.PushedNote.deletion(slash + rest, version or note.version)
        if link.client.send("POST", "push", wire.Batch(link.machine, [], [gone]), wire.Receipt).conflicts:
            raise _changed(note)

    def versions(self, path: str) -> list[Version]:
        with self._only_here(path, self._history_page):
            return super().versions(path)

    def restore(self, path: str, version: str | None = None) -> Note:
        with self._only_here(path, self._history_page):
            return super().restore(path, version)

    @contextmanager
    def _only_here(self, name: str, remedy: Callable[[str], str]) -> Iterator[None]:
        """Guards what only works on this machine's notes, so that one on the hub is not called missing."""
        require(str, path=name)
        if not self._is_on_hub(name):
            try:
                yield
                return
            except NotFound:
                if not self._is_on_hub(name := self._named(name)):
                    raise
        ref = self.read(name).ref
        raise NotFound("That note is on the hub, not on this machine", remedy(ref))

    def _history_page(self, ref: str) -> str:
        return f"Its page {self._link.url}/note?{urlencode({'ref': ref}, safe='/:@')} has its versions"

    def _audience(self, note: Note) -> str | None:
        try:
            link = self._link.waiting(self._settings.hub_patience_ms / 1000)
            projects = link.client.get("projects", wire.ProjectList)
            if self._is_on_hub(note.path):
                stored = link.client.get("note", wire.StoredNote, ref=note.ref)
                return audience(
                    projects, link.user, stored.author, stored.project.key, bool(note.conversation)
                )
            return self._own_audience(link, projects, note)
        except ThreadkeepError:
            return "you, and any team that has its project: the hub cannot say which just now"

    def _own_audience(self, link: Link, projects: wire.ProjectList, note: Note) -> str:
        """Who can see its copy on the hub, if it has one, and who will once it is pushed."""
        now = ONLY_YOU
        if was_pushed(link, note.path):  # The hub must not learn the path of any other.
            with suppress(NotFound):
                stored = link.client.get("note", wire.StoredNote, ref=wire.note_ref(link.user, note.path))
                is_sealed = bool(_parsed(stored).conversation)
                now = audience(projects, link.user, link.user, stored.project.key, is_sealed)
        with self._replica.archive.reading() as db:
            inventory = Inventory(db, self._settings)
        if inventory.allows(link.choice, place := inventory.place_of_note(note)):
            then = audience(projects, link.user, link.user, key_of(place), bool(note.conversation))
            if then != now:
                return f"{now} for now, and to {then} once it is pushed"
        return now if now == ONLY_YOU else f"{now}, as last pushed"

    def _audiences(self) -> dict[str, str] | None:
        with suppress(ThreadkeepError):
            link = self._link.waiting(self._settings.hub_patience_ms / 1000)
            return own_audiences(link.client.get("projects", wire.ProjectList), link.user)
        return None

    def _source(self, path: str) -> bytes:
        return self._fetch(path)[1] if self._is_on_hub(path) else super()._source(path)

    def _mark(self, path: str, marks: dict[str, Json], version: str | None = None) -> Note:
        if not self._is_on_hub(path := self._named(path)):
            return super()._mark(path, marks, version)
        note, data = self._fetch(path)
        if version not in (None, note.version):
            raise _changed(note)
        return self._put(note, drafts.revised(note, data, marks), note.version)

    def _named(self, name: str) -> str:
        """The ref on the hub for a title that only a note there has, or else the name as it is."""
        # The hub's list of candidates knows nothing of an agent's seals.
        if is_like_path(name) or self._is_on_hub(name) or self._scope.folder is not None:
            return name
        with suppress(NotFound):
            return self._path(name)
        with suppress(NotFound, Unreachable):
            return self._link.client.get("note", wire.StoredNote, ref=name, conversations="no").ref
        return name

    def _is_on_hub(self, path: str) -> bool:
        """Whether this is the ref of a note on the hub, or its `path` and no local folder's name."""
        is_marked = path.startswith((HUB_NOTE_PREFIX, "@"))
        return is_marked and not os.path.lexists(
            f"{self._settings.notes_dir}/{path.removeprefix(NOTE_PREFIX)}"
        )

    @property
    def _link(self) -> Link:
        return Link.of(self._replica).waiting(_TIMEOUT_SECONDS)

    def _fetch(self, ref: str) -> tuple[Note, bytes]:
        ref = NOTE_PREFIX + ref.removeprefix(NOTE_PREFIX)
        screen = Screen(link := self._link, self._scope, self._delivers_queued)
        stored = link.client.get("note", wire.StoredNote, ref=ref, conversations=screen.conversations)
        note, place = _parsed(stored), place_of_note(stored.project.folder or stored.project.repository, None)
        place = place._replace(machine=stored.author, repository=stored.project.repository)
        if not screen.admits(place):
            raise NotFound(f"There is no note {ref!r}", "Use the ref of a hit")
        return note._replace(project=screen.rehomed(place).project), stored.text.encode()

    def _put(self, old: Note, data: bytes, base: str) -> Note:
        text = self._replica.masker.mask(well_formed(front_matter.clean_text(data)))
        stored = self._link.client.send(
            "PUT", "note", wire.NoteReplacement(text, base), wire.StoredNote, ref=old.ref
        )
        return _parsed(stored)._replace(project=old.project)


def _parsed(stored: wire.StoredNote) -> Note:
    """A stored note, parsed. Its `path` starts with `@` and its author, so its `ref` is the hub's."""
    name = stored.ref.removeprefix(NOTE_PREFIX)
    note = parse_note("/" + name.partition("/")[2], stored.text.encode(), stored.time / 1000, "")
    return note._replace(path=name, version=stored.version)


def _changed(note: Note) -> Conflict:
    return Conflict(
        f"{note.ref} has changed since that version", "Read it again, and redo the edit on what it says now"
    )
