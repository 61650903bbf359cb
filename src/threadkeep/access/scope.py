"""Who may see which session. Every command, tool and hook asks here."""

import os
from functools import cache
from itertools import chain
from typing import NamedTuple

from threadkeep.access.identity import Conversation
from threadkeep.archive import catalog, indexed_notes
from threadkeep.archive.catalog import Place
from threadkeep.archive.database import Connection
from threadkeep.base.rules import matches
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import expand, is_within, repository_root
from threadkeep.fs.remotes import remote_of


class Scope(NamedTuple):
    """The owner's view, or an agent's: it has the `folder` that it runs in."""

    settings: Settings
    folder: str | None = None
    project: str | None = None
    conversation: Conversation | None = None
    repository: str | None = None

    @property
    def sees_everything(self) -> bool:
        settings = self.settings
        return self.folder is None and not (
            settings.exclude_clients or settings.exclude_projects or settings.exclude_paths
        )

    def admits(self, place: Place) -> bool:
        if place.machine and place.repository:
            place = place._replace(project=self._restricted_clone(place.repository) or place.project)
        if is_excluded(self.settings, place.client, place.project, place.cwd, place.path):
            return False
        if any(matches(folder, self.settings.exclude_projects) for folder in place.folders):
            return False
        if self.folder is None:
            return True
        if place.peer or self.conversation:
            return self.conversation == (place.client, place.channel, place.peer)
        if _is_global(place):
            return True
        if self._is_sealed_elsewhere(place):
            return False
        return self.settings.cross_project or self.is_own(place)

    def is_own(self, place: Place) -> bool:
        """Whether a session is in the project that the agent runs in."""
        if place.machine and place.repository and self.repository:
            return place.repository == self.repository
        if place.project is None or self.project is None:
            return place.project == self.folder or _is_global(place)
        if place.project == self.project:
            return True
        # A subfolder that was archived before `git init`, or on another machine, is its own project.
        return is_within(place.project, self.project) and not os.path.exists(f"{place.project}/.git")

    def may_add_to(self, place: Place) -> bool:
        """Whether this agent's words may join a session: it is the agent's project's, and sealed alike."""
        here = place_of_note(self.project, None)._replace(cwd=self.folder)
        is_alike = is_sealed(self.settings, here) == is_sealed(self.settings, place)
        return is_alike and self.admits(place) and (self.is_own(place) or not place.project)

    def rows(self, db: Connection) -> set[int] | None:
        """The sessions and note groups in this scope, or None for all of them."""
        if self.sees_everything:
            return None
        gathered = self._gathered(db)
        admitted = [rows for place, rows in gathered if self.admits(place)]
        return None if len(admitted) == len(gathered) else set(chain.from_iterable(admitted))

    def own_rows(self, db: Connection) -> set[int]:
        """Those in the project that the agent runs in, whether it may see them or not."""
        return {row for place, rows in self._gathered(db) if self.is_own(place) for row in rows}

    def _gathered(self, db: Connection) -> list[tuple[Place, list[int]]]:
        settings = self.settings
        by_folders = bool(settings.sealed_projects or settings.exclude_projects)
        sessions = catalog.gathered(db, bool(settings.exclude_paths), by_folders)
        return [*sessions, *((place, [place.row]) for place in indexed_notes.places(db))]

    def _restricted_clone(self, repository: str) -> str | None:
        """A rule for a folder here holds for its repository, wherever another machine keeps that."""
        settings = self.settings
        rules = (*settings.exclude_projects, *settings.exclude_paths, *settings.sealed_projects)
        return _clones(rules).get(repository) if rules else None

    def _is_sealed_elsewhere(self, place: Place) -> bool:
        for seal in self.settings.sealed_projects:
            starts_inside = matches(place.project, [seal]) or matches(place.cwd, [seal])
            entered = [one for one in _other_folders(self.settings, place) if matches(one, [seal])]
            if not (starts_inside or entered):
                continue
            if not (matches(self.project, [seal]) or matches(self.folder, [seal])):
                return True
            # One rule may seal several projects, each from the others too.
            own = self.project or self.folder or ""
            if (starts_inside and not self.is_own(place)) or not all(
                is_within(folder, own) or is_within(own, folder) for folder in entered
            ):
                return True
        return False


def is_sealed(settings: Settings, place: Place) -> bool:
    """Whether a session or note has been in any sealed folder."""
    return any(matches(folder, settings.sealed_projects) for folder in folders_of(settings, place))


def folders_of(settings: Settings, place: Place) -> list[str | None]:
    """Every folder that a session has been in."""
    return [place.project, place.cwd, *_other_folders(settings, place)]


def _other_folders(settings: Settings, place: Place) -> list[str]:
    return [*place.folders, *(expand(one, settings.home) if one[:1] == "~" else one for one in place.visited)]


@cache
def _clones(rules: tuple[str, ...]) -> dict[str | None, str]:
    """The repositories that these paths name, or hold at their top, by their remotes."""
    from glob import glob

    folders = (found for rule in rules if rule[0] == "/" for found in (*glob(f"{rule}/*"), *glob(rule), rule))
    return {remote_of(folder): folder for folder in folders}


def places(db: Connection) -> list[Place]:
    """Every session, and every group of notes."""
    return catalog.places(db) + indexed_notes.places(db)


def place_of_note(project: str | None, conversation: tuple[str, str | None, str] | None) -> Place:
    client, channel, peer = conversation or ("", None, None)
    return Place(0, client, project, project, None, channel, peer)


def _is_global(place: Place) -> bool:
    """A group of notes that belong to no project and no conversation."""
    return not (place.client or place.project)


def agent_scope(db: Connection, settings: Settings, folder: str, conversation: Conversation | None) -> Scope:
    """Outside a repository, a folder is a project if agents have worked there before."""
    project = repository_root(folder, settings.home)
    if project is None and folder not in ("/", settings.home) and catalog.is_project(db, folder):
        project = folder
    return Scope(settings, folder, project, conversation, remote_of(project))


def is_excluded(
    settings: Settings, client: str, project: str | None, cwd: str | None, path: str | None
) -> bool:
    """Whether the user keeps a session out of the archive. One archived earlier is hidden."""
    if client in settings.exclude_clients:
        return True
    folders = (*settings.exclude_projects, *settings.exclude_paths)
    return bool(folders) and (
        matches(project, folders) or matches(cwd, folders) or matches(path, settings.exclude_paths)
    )
