"""What may go to the hub from this machine: the user's choice, less what they exclude or seal."""

import os
from collections.abc import Iterable

from threadkeep.access.scope import Scope, place_of_note, places
from threadkeep.archive import catalog
from threadkeep.archive.catalog import Place
from threadkeep.archive.database import Connection
from threadkeep.base.errors import NotFound
from threadkeep.base.model import Session, SessionKey
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import expand, repository_root
from threadkeep.notes.note import Note
from threadkeep.remote import wire
from threadkeep.remote.projects import Choice, KnownProjects, key_of, key_of_folder, keys_named
from threadkeep.tuples import NamedTuple


class LocalSession(NamedTuple):
    """A session of this store, with its edges by name."""

    row: int
    key: SessionKey
    session: Session
    place: Place
    parent: SessionKey | None
    origin: SessionKey | None


class Inventory:
    """This store's sessions and projects at one moment."""

    def __init__(self, db: Connection, settings: Settings) -> None:
        self._settings, self._scope = settings, Scope(settings)
        self.projects = KnownProjects(known := places(db))
        self._places = [place for place in map(self.projects.identified, known) if self._scope.admits(place)]
        entries = catalog.entries(db)
        keys = {entry.row: entry.key for entry in entries}
        self.sessions = [
            LocalSession(
                row=entry.row,
                key=entry.key,
                session=entry.session,
                place=self.projects.identified(entry.place),
                parent=keys.get(entry.parent or 0)
                or (SessionKey(entry.key.client, entry.session.parent) if entry.session.parent else None),
                origin=keys.get(entry.origin or 0),
            )
            for entry in entries
        ]

    def place_of_note(self, note: Note) -> Place:
        return self.projects.identified(place_of_note(note.project, note.conversation, note.repository))

    def allows(self, choice: Choice, place: Place) -> bool:
        """Naming a project does not open a sealed folder within it."""
        sealed = self._scope.is_sealed(place)
        if sealed and not self._scope.is_wholly_sealed(place):
            return False
        return choice.covers(place, sealed) and self._scope.admits(place)

    def keys_named(self, name: str) -> set[str]:
        """A repository can be chosen before it has history. A folder of projects leaves out the sealed."""
        settings = self._settings
        try:
            keys = keys_named(name, self._places, settings, "on this machine")
        except NotFound:
            folder = expand(name, settings.home)
            if not (name.strip() and os.path.isdir(folder) and repository_root(folder, settings.home)):
                raise
            return {key_of_folder(name, settings)}
        is_named = keys == {key_of_folder(name, settings)} or not os.path.isdir(expand(name, settings.home))
        return keys if len(keys) == 1 and is_named else keys - self.sealed(keys)

    def sealed(self, keys: Iterable[str]) -> set[str]:
        return {key_of(place) for place in self._places if self._scope.is_wholly_sealed(place)} & set(keys)

    def keys(self) -> list[str]:
        """The most recently active first."""
        open_ones = (
            one.place for one in self.sessions if not one.place.peer and self._scope.admits(one.place)
        )
        return list(filter(None, dict.fromkeys(map(key_of, open_ones))))


def project_of(place: Place) -> wire.Project:
    return wire.Project(place.project, place.repository)
