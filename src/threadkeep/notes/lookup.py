"""Finding notes without reading them all: through the database, and in the files that it has yet to see.

It takes no lock and writes nothing. Whatever it gives was read from its file just now.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property

from threadkeep.access.scope import Scope, place_of_note
from threadkeep.archive import indexed_notes
from threadkeep.archive.database import Archive, Connection
from threadkeep.archive.messages import digest
from threadkeep.base.errors import BadRequest, NotFound, ThreadkeepError
from threadkeep.base.model import NOTE_PREFIX
from threadkeep.base.settings import Settings
from threadkeep.notes import listing
from threadkeep.notes.bundle import load_note
from threadkeep.notes.likeness import is_like_path, only_one, plain_text, plain_title
from threadkeep.notes.note import Note
from threadkeep.notes.paths import note_path
from threadkeep.tuples import NamedTuple

# Up to here, looking at every file takes about a millisecond.
_FEW_NOTES = 300


class NoteKeys(NamedTuple):
    """Digests of a note's title and text, and the paths that it supersedes."""

    title: str
    text: str
    supersedes: tuple[str, ...]

    @classmethod
    def of(cls, note: Note) -> "NoteKeys":
        return cls(_key(plain_title(note.title)), _key(plain_text(note.body)), note.supersedes)


# By notes folder and path, with the file's signature. Saving many notes in a row then parses each once.
_seen: dict[tuple[str, str], tuple[str, NoteKeys]] = {}


class NoteLookup:
    """One look at the notes.

    In a large bundle, a file that someone else put there since the last sync is noticed only in `folders`,
    and a file that they edited is found by what it said before.
    """

    def __init__(self, db: Connection, settings: Settings, folders: Iterable[str] | None = None) -> None:
        """Without `folders`, every file is looked at, however many there are."""
        self._db, self._settings, self._folders = db, settings, folders

    @cached_property
    def unindexed(self) -> dict[str, str | None]:
        """The signature of each note that differs from what was indexed. It is None for one that is gone."""
        db, notes_dir = self._db, self._settings.notes_dir
        if self._folders is None or not indexed_notes.are_more_than(db, _FEW_NOTES):
            now, then = listing.signatures(notes_dir), indexed_notes.signatures(db)
            return {path: now.get(path) for path, _ in now.items() ^ then.items()}
        paths = set(indexed_notes.stale(db))
        for folder in self._folders:
            with suppress(OSError):
                names = (name for name in os.listdir(notes_dir + folder) if name.endswith(".md"))
                paths |= {f"{folder}/{name}" for name in names} - indexed_notes.paths_below(db, folder)
        return {path: listing.signature(notes_dir, path) for path in paths}

    def read(self, paths: Iterable[str]) -> Iterator[Note]:
        """Those of the notes that can be read. A sync reports the others."""
        for path in paths:
            with suppress(ThreadkeepError):
                yield load_note(self._settings, path, indexed_notes.front_matter(self._db, path))

    def titled(self, title: str) -> list[Note]:
        """Retired and superseded notes too."""
        title = plain_title(title)
        return [note for note in self._with_key(_key(title)) if plain_title(note.title) == title]

    def saying(self, body: str) -> list[Note]:
        text = plain_text(body)
        return [note for note in self._with_key(_key(text)) if plain_text(note.body) == text]

    def is_current(self, note: Note) -> bool:
        """Whether it is neither retired nor superseded."""
        is_superseded = note.path in self._newly_superseded or self.is_superseded_in_index(note)
        return not (note.is_deprecated or is_superseded)

    def is_superseded_in_index(self, note: Note) -> bool:
        """Whether a note that has not changed since it was indexed supersedes this one."""
        return any(newer not in self.unindexed for newer in indexed_notes.superseding(self._db, note.path))

    def path_of_title(self, title: str, *choices: Callable[[Note], bool]) -> str:
        """The note that a title names, among those of the first choice that admits any. Current ones win."""
        title = title.removeprefix(NOTE_PREFIX)
        notes = self.titled(title)
        current = list(filter(self.is_current, notes))
        groups = (list(filter(choice, among)) for among in (current, notes) for choice in choices or (bool,))
        refs = [note.ref for note in next(filter(None, groups), [])]
        return only_one(title, refs).removeprefix(NOTE_PREFIX)

    def _with_key(self, key: str) -> Iterator[Note]:
        fresh = (path for path, keys in self._unindexed_keys.items() if key in (keys.title, keys.text))
        return self.read(sorted({*indexed_notes.with_key(self._db, key), *fresh}))

    @cached_property
    def _newly_superseded(self) -> set[str]:
        return {older for keys in self._unindexed_keys.values() for older in keys.supersedes}

    @cached_property
    def _unindexed_keys(self) -> dict[str, NoteKeys]:
        found, notes_dir = {}, self._settings.notes_dir
        for path, signature in self.unindexed.items():
            known = _seen.get((notes_dir, path))
            if known and known[0] == signature:
                found[path] = known[1]
            elif signature and (note := next(self.read([path]), None)):
                found[path] = NoteKeys.of(note)
                _seen[notes_dir, path] = signature, found[path]
        return found


@contextmanager
def looking_up(settings: Settings, folders: Iterable[str] | None = None) -> Iterator[NoteLookup]:
    """A lookup for a caller without a connection."""
    with closing(Archive(settings.store)) as archive, archive.reading() as db:
        yield NoteLookup(db, settings, folders)


def as_path(name: str) -> str | None:
    """The path that a name spells. None if it can only be a title."""
    with suppress(BadRequest):
        return note_path(name)
    return None


def as_meant(name: str, error: ThreadkeepError) -> str:
    """For a name that is no note's title: the path that it was meant as, or else `error`."""
    if not is_like_path(name):
        raise error
    return note_path(name)


def is_own(scope: Scope, note: Note) -> bool:
    """Whether a note is for an agent: its conversation's, or else its project's or a global one."""
    if scope.conversation or note.conversation:
        return note.conversation == scope.conversation
    place = place_of_note(note.project, None, note.repository)
    return note.project is None or (scope.is_own(place) and scope.admits(place))


def is_in_scope(scope: Scope, note: Note) -> bool:
    return scope.admits(place_of_note(note.project, note.conversation, note.repository))


def path_within(lookup: NoteLookup, scope: Scope, name: str, *choices: Callable[[Note], bool]) -> str:
    """The path that a ref, a path or a title means. Only notes that one of `choices` admits have titles."""
    if (path := as_path(name)) and any(is_in_scope(scope, note) for note in lookup.read([path])):
        return path
    try:
        return lookup.path_of_title(name, *choices)
    except NotFound as error:
        return as_meant(name, error)


def _key(text: str) -> str:
    return f"{digest(text):016x}"
