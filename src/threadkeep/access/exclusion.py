"""Keeping out what ran in an excluded folder: sessions, their descendants, and turns after a `cd`."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from threadkeep.access.projects import Projects
from threadkeep.access.scope import excludes, peek_at_projects, place_on_disk
from threadkeep.agents import CLIENTS
from threadkeep.archive import sources
from threadkeep.archive.database import Connection
from threadkeep.archive.records import split_lines
from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.formats import tail
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.scan import Source
from threadkeep.formats.sources import Log, Owner
from threadkeep.formats.values import first_object, objects, string
from threadkeep.fs.encoding import well_formed

_CWD = re.compile(rb'"cwd": ?"[^"\\]*(?:\\.[^"\\]*)*"')


class Exclusions:
    def __init__(self, db: Connection, settings: Settings) -> None:
        self._db, self._settings = db, settings
        self._folders = sources.excluded_folders(db)
        self.projects = Projects.load(db, settings)

    @property
    def sessions(self) -> Iterable[tuple[str, str]]:
        return self._folders.keys()

    def keeps_out(self, client: str, owner: Owner) -> bool:
        """Whether a session is excluded, or came from one that is. It is remembered if so."""
        if self._folders.get((client, well_formed(owner.session))):
            return True
        place = place_on_disk(self.projects, client, owner.cwd)
        origins = [(client, name) for name in (*owner.observed.get("parents", ()), owner.origin)]
        if excludes(self._settings, self.projects, place):
            is_whole = self.projects.fits(self._settings.exclude_projects, place.project)
            folder = place.project if is_whole else owner.cwd
        elif origin := next((key for key in origins if key in self._folders), None):
            folder = self._folders[origin]
        else:
            return (client, well_formed(owner.session)) in self._folders
        names = [owner.session, *owner.observed.get("aliases", ())]
        sources.exclude(self._db, client, names, folder)
        self._folders |= {(client, well_formed(name)): folder for name in names}
        return True

    def look_ahead(self, found: Iterable[Source]) -> None:
        """Learn which of these are excluded before any is read, as a sub-agent may come before its parent."""
        if not (self._settings.exclude_projects or self._settings.exclude_paths):
            return
        left = [(source.client, owner) for source in found if (owner := self._owner(source))]
        while len(admitted := [pair for pair in left if not self.keeps_out(*pair)]) < len(left):
            left = admitted

    def _owner(self, source: Source) -> Owner | None:
        # A failure is reported when the file is read.
        with suppress(OSError, Unreadable, *SHAPE_ERRORS):
            if isinstance(source.format, Log):
                with tail.open_lines(source.path, self._settings.store, source.format.unfolding) as file:
                    blocks = tail.blocks(file, tail.Cursor(), tail.VERIFIED_BYTES)
                    lines = (line for block, _ in blocks for line in split_lines(block))
                    return source.format.identify(source.path, objects(lines))
        return None


class FolderFilter:
    """Empties a transcript's lines for as long as it works in an excluded folder."""

    def __init__(
        self,
        settings: Settings,
        client: str,
        cursor: Mapping[str, Json] = {},
        projects: Projects | None = None,
    ) -> None:
        """`cursor` has the `state` that an earlier gate reached in the same file."""
        self._rules, self._client = settings.exclude_projects, client
        self._settings, self._projects = settings, projects
        self._is_shut, self._was_shut = bool(cursor.get("is_excluded")), bool(cursor.get("was_excluded"))

    @property
    def state(self) -> dict[str, Json]:
        return {"is_excluded": self._is_shut, "was_excluded": True} if self._was_shut else {}

    def __call__(self, block: bytes) -> bytes:
        if not self._rules:
            return block
        named = (first_object([b"{%s}" % field]).get("cwd") for field in set(_CWD.findall(block)))
        if not (self._is_shut or any(self._is_excluded(string(folder)) for folder in named)):
            return block
        return b"".join(line if self._admits(line) else b"\n" for line in split_lines(block))

    def _is_excluded(self, folder: str | None) -> bool:
        projects = self._projects = self._projects or peek_at_projects(self._settings)
        held = projects.holder(folder) if folder else None
        return projects.fits(self._rules, folder, held and projects.key_of_checkout(held))

    def _admits(self, line: bytes) -> bool:
        if folder := string(CLIENTS[self._client].layout.folder_of(first_object([line]))):
            self._is_shut = self._is_excluded(folder)
            self._was_shut |= self._is_shut
        return not self._is_shut
