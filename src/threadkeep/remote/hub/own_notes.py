"""Keeping the user's notes level with their copies on the hub, which teammates may edit too."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.errors import BadRequest, NotFound, ThreadkeepError, Unreachable
from threadkeep.base.masking import MASK
from threadkeep.base.model import NOTE_PREFIX, size_text, to_milliseconds
from threadkeep.base.settings import Settings
from threadkeep.fs.encoding import well_formed
from threadkeep.notes import bundle, drafts, front_matter, listing
from threadkeep.notes.errors import Conflict
from threadkeep.notes.note import Note, parse_note, version_of
from threadkeep.notes.replacement import check_replacement
from threadkeep.notes.scrubbing import without_texts
from threadkeep.remote import wire
from threadkeep.remote.hub.client import Denied
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.parts import Limits, Part
from threadkeep.remote.pull.notes import gist
from threadkeep.tuples import NamedTuple

_CURSOR = "note "
_VERSIONS_REMEMBERED = 20


class Agreed(NamedTuple):
    """When the two last agreed: the version of the masked text here, and the hub's versions until then.

    `time` is the latest that any of those was dated. Release 0.1.0 did not keep it.
    """

    ours: str | None = None
    theirs: tuple[str, ...] = ()
    time: int | None = None


class OwnNote(NamedTuple):
    """A note here, its text, that text as it may leave, and when its file last changed."""

    note: Note
    project: wire.Project
    whole: str
    text: str
    modified: float

    @property
    def version(self) -> str:
        return version_of(self.text.encode())


class OwnNotes:
    """The notes' part of one push. `held` has the hub's versions, and `taken` what was changed here."""

    def __init__(self, link: Link, gone: Tombstones, held: wire.Holdings, warnings: list[str]) -> None:
        self._link, self._settings, self._gone = link, link.replica.settings, gone
        self._held, self._deleted = held.notes, held.deleted_notes or {}
        self._warnings, self._cursors = warnings, link.marks.under(_CURSOR)
        self._masker = link.replica.masker
        self.taken: list[str] = []
        self.conflicts: list[str] = []

    def parts(self, chosen: Iterable[tuple[Note, wire.Project]], limits: Limits) -> Iterator[Part]:
        for note, project in chosen:
            if wire.covers_note(self._gone, note.path, note.session, project, to_milliseconds(note.time)):
                continue
            try:
                part = self._levelled(self.own(note.path, project))
            except (Conflict, Denied):
                self.conflicts.append(note.path)
            except NotFound:
                continue  # Deleted a moment ago, here or there.
            except Unreachable:
                raise
            except ThreadkeepError as error:
                self._warnings.append(str(error))
            else:
                if part and part.size > limits.bytes * 15 // 16:
                    self._warnings.append(
                        f"{note.ref} is {size_text(part.size)}, which is too much for the hub."
                    )
                elif part:
                    yield part
        yield from self._deletions()

    def own(self, path: str, project: wire.Project) -> OwnNote:
        stored = bundle.load(self._settings, path)
        note = parse_note(path, stored.data, stored.modified, self._settings.home)
        whole = well_formed(front_matter.clean_text(stored.data))
        return OwnNote(note, project, whole, self._outgoing(whole), stored.modified)

    def theirs(self, path: str) -> wire.StoredNote:
        return self._link.client.get("note", wire.StoredNote, ref=wire.note_ref(self._link.user, path))

    def over(self, own: OwnNote, base: str | None) -> Part:
        """The part that puts ours in the place of that version."""
        time = max(to_milliseconds(own.note.time), 0)
        sent = wire.PushedNote(path=own.note.path, project=own.project, time=time, text=own.text, base=base)
        if base and self._masker.own_patterns:  # The hub's text may date from before one of them.
            with suppress(Denied):
                found = self._masker.find(self.theirs(sent.path).text)
                sent.secrets = [(secret.start, secret.end) for secret in found]
        return Part(sent, len(msgspec.json.encode(sent)), self._agreement(own, own.version, time))

    def take(self, own: OwnNote, theirs: wire.StoredNote, at_any_cost: bool = False) -> None:
        """Put the hub's text in the place of ours, with our secrets and our project's folder."""
        path, secrets = own.note.path, {self._outgoing(line): line for line in own.whole.split("\n")}
        text = "\n".join(
            secrets.get(line, line) if MASK in line else line for line in theirs.text.split("\n")
        )
        if not at_any_cost and text.count(MASK) > own.whole.count(MASK):
            raise Conflict(f"The hub's text would cost {own.note.ref} a secret", "Merge it by hand")
        data, project = text.encode(), own.note.fields.get("project")
        if not at_any_cost:
            try:
                check_replacement(own.whole.encode(), data)  # An older hub takes any text.
            except BadRequest as error:
                raise Conflict(error.cause, error.remedy) from error
        if (new := parse_note(path, data, 0, "")).fields.get("project") != project:
            with suppress(BadRequest):
                data = drafts.revised(new, data, {"project": project})
        self._link.replica.notebook.write(path, data, own.note.version)
        self._link.marks.save(
            self._agreement(own._replace(text=self._outgoing(data.decode())), theirs.version, theirs.time)
        )
        self.taken.append(path)

    def _levelled(self, own: OwnNote) -> Part | None:
        """What to send, if anything. Raises Conflict if both sides have changed."""
        path = own.note.path
        held, agreed = self._held.get(path), self._agreed(path)
        is_ours_same = agreed.ours == self._state(own)
        deleted = self._deleted.get(wire.digest(path))
        # A copy that was pulled has no agreement with the hub, but it keeps its date.
        if held is None and deleted and (is_ours_same or own.modified * 1000 <= deleted):
            return None
        if held is None or (held,) == agreed.theirs[-1:]:
            return None if held and is_ours_same else self.over(own, held)
        if held == own.version:
            return self.over(own, held)
        theirs = self.theirs(path)
        if _is_from_backup(theirs, agreed, own):
            return self.over(own, theirs.version)
        ours_read, theirs_read = (parse_note(path, text.encode(), 0, "") for text in (own.text, theirs.text))
        if gist(ours_read) == gist(theirs_read):
            self._link.marks.save(self._agreement(own, theirs.version, theirs.time))
        elif self._outgoing(theirs.text) == own.text:
            return self.over(own, theirs.version)  # It dates from before a secret was known as one.
        elif (agreed.ours or "").partition(" ")[0] == own.version:
            self.take(own, theirs)
        else:
            raise Conflict(f"{own.note.ref} differs here and on the hub", "Resolve it")
        return None

    def _deletions(self) -> Iterator[Part]:
        """A folder of notes that is missing as a whole was not deleted note by note."""
        folder = self._settings.notes_dir
        here = listing.signatures(folder) if os.path.isdir(folder) and os.listdir(folder) else self._held
        for path in self._held.keys() - here.keys():
            if (agreed := self._agreed(path)).theirs and _is_missing(folder + path):
                cursors: dict[str, str | None] = {_CURSOR + self._name(path): None}
                if self._held[path] == agreed.theirs[-1]:
                    sent = wire.PushedNote.deletion(path, self._held[path])
                    yield Part(sent, len(msgspec.json.encode(sent)), cursors)
                else:
                    ref = wire.note_ref(self._link.user, path)
                    self._warnings.append(
                        f"{ref} was deleted here but changed on the hub, so it stays there."
                        " `threadkeep notes delete` takes that ref too."
                    )
                    self._link.marks.save(cursors)

    def _outgoing(self, text: str) -> str:
        return without_texts(self._masker.mask(text).encode(), self._gone.texts).decode()

    def _agreed(self, path: str) -> Agreed:
        ours, theirs, *time = json.loads(self._cursors.get(self._name(path), "[null, []]"))
        return Agreed(ours, tuple(theirs), *time)

    def _agreement(self, own: OwnNote, theirs: str, time: int) -> dict[str, str | None]:
        before = self._agreed(own.note.path)
        versions = (*(version for version in before.theirs if version != theirs), theirs)
        agreed = Agreed(self._state(own), versions[-_VERSIONS_REMEMBERED:], max(time, before.time or 0))
        return {_CURSOR + self._name(own.note.path): json.dumps(agreed)}

    def _state(self, own: OwnNote) -> str:
        """A repository may get its remote while its notes stay as they are."""
        return f"{own.version} {wire.digest(own.project.key)}"

    def _name(self, path: str) -> str:
        return _cursor_name(self._settings, path)


def was_pushed(link: Link, path: str) -> bool:
    return link.marks.get(_CURSOR + _cursor_name(link.replica.settings, path)) is not None


def _cursor_name(settings: Settings, path: str) -> str:
    """It has the folder, so setting another `notes_dir` deletes nothing."""
    return wire.digest(os.path.relpath(settings.notes_dir, settings.store) + path)


def _is_from_backup(theirs: wire.StoredNote, agreed: Agreed, own: OwnNote) -> bool:
    """Whether the hub went back to an earlier text by losing the later ones, and not by someone's edit.

    An edit that undoes another is dated after it, and leaves it in the note's history.
    """
    if theirs.version not in agreed.theirs or agreed.theirs[-1] in theirs.earlier:
        return False
    return theirs.time <= (to_milliseconds(own.note.time) if agreed.time is None else agreed.time)


def _is_missing(path: str) -> bool:
    """Whether a file is gone, and not merely out of reach."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def conflict_text(path: str) -> str:
    ref = NOTE_PREFIX + path
    return (
        f"{ref} differs here and on the hub, and both are kept as they are."
        f" `threadkeep hub resolve {shlex.quote(ref)}` shows how, and lets you choose."
    )
