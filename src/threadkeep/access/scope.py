"""Who may see which session. Every command, tool and hook asks here."""

import os
from contextlib import suppress
from itertools import chain

from threadkeep.access.identity import Conversation
from threadkeep.access.projects import Projects, folder_rules, is_folder
from threadkeep.archive import catalog, indexed_notes
from threadkeep.archive.catalog import Place
from threadkeep.archive.database import Connection
from threadkeep.base.errors import StoreError
from threadkeep.base.model import AGENT_FILE, SessionKey
from threadkeep.base.rules import matches
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import comparable, expand, native, part_below

ANY_CLIENT = "any"  # For the place of a mere folder. One with no client would be taken for a group of notes.


class Scope:
    """The owner's view, or an agent's: it has the `folder` that it runs in. Make one for each request.

    An agent that has a `reach` sees no session but those.
    """

    def __init__(
        self,
        settings: Settings,
        folder: str | None = None,
        project: str | None = None,
        conversation: Conversation | None = None,
        repository: str | None = None,
        projects: Projects | None = None,
        reach: frozenset[SessionKey] | None = None,
    ) -> None:
        self.reach = reach
        self.settings, self.folder, self.project = settings, folder, project
        self.conversation, self.repository, self._projects = conversation, repository, projects
        self._owners: dict[tuple[str | None, str | None, str | None, bool], bool] = {}
        self._here = Place(0, "", project, folder, None, None, None, repository=repository)

    @property
    def projects(self) -> Projects:
        self._projects = self._projects or Projects.of_store(self.settings)
        return self._projects

    @property
    def is_in_excluded_folder(self) -> bool:
        return self._is_excluded(self._here)

    @property
    def is_kept_apart(self) -> bool:
        """Whether what this agent writes must stay in its project, or else its folder."""
        return not self.settings.cross_project or self.is_sealed(self._here)

    @property
    def sees_everything(self) -> bool:
        settings = self.settings
        return self.folder is None and not (
            settings.exclude_clients or settings.exclude_projects or settings.exclude_paths
        )

    @property
    def warnings(self) -> list[str]:
        if self.reach is None or self.reach:
            return []
        return ["No session is shown: `reach_only` is set, and the calling session is unknown."]

    def admits(self, place: Place, session: SessionKey | None = None) -> bool:
        """A session that is not named is beyond any reach, as a hub's are."""
        # A conversation's notes have its client too.
        is_session = session or not (place.peer or place.client in ("", ANY_CLIENT))
        if self.reach is not None and is_session and session not in self.reach:
            return False
        return self._admits_place(place)

    def _admits_place(self, place: Place) -> bool:
        if self._is_excluded(place):
            return False
        if self.folder is None:
            return True
        if place.peer or self.conversation:
            return self.conversation == (place.client, place.channel, place.peer)
        if _is_global(place):
            return True
        if self._is_sealed_elsewhere(place) or self._may_tell_of_any_project(place):
            return False
        return self.settings.cross_project or self.is_own(place)

    def is_own(self, place: Place) -> bool:
        """Whether a session is in the project that the agent runs in."""
        # The start hook asks this of one session after another, and thousands have only a few projects.
        if (owner := (place.project, place.repository, place.machine, not place.client)) not in self._owners:
            self._owners[owner] = self._is_own(place)
        return self._owners[owner]

    def _is_own(self, place: Place) -> bool:
        if place.project is None or self.project is None:
            is_same_remote = bool(place.repository) and place.repository == self.repository
            return place.project == self.folder or is_same_remote or _is_global(place)
        key = self.projects.key_of(place) or ""
        if key in (self.projects.key_of(self._here), comparable(self.project)):
            return True
        if not (is_folder(key) or (place.machine and not self.repository)):
            return False
        # A subfolder that was archived before `git init`, or on another machine, is its own project.
        parts = [part_below(name, self.project) for name in self.projects.names(place.project, key)]
        if place.machine and parts[0] == "":
            return True
        return any(parts) and not os.path.exists(f"{native(place.project)}/.git")

    def is_sealed(self, place: Place) -> bool:
        """Whether a session or note has been in any sealed folder."""
        seals = self.settings.sealed_projects
        return bool(seals) and (self.projects.covers(seals, place) or bool(self._entered(place, seals)))

    def is_wholly_sealed(self, place: Place) -> bool:
        """Whether a seal covers its whole project, and not only a folder that it has been in."""
        seals = self.settings.sealed_projects
        return bool(seals) and self.projects.covers(seals, place._replace(cwd=None))

    def may_add_to(self, place: Place) -> bool:
        """Whether this agent's words may join a session: it is the agent's project's, and sealed alike."""
        is_alike = self.is_sealed(self._here) == self.is_sealed(place)
        return is_alike and self._admits_place(place) and (self.is_own(place) or not place.project)

    def rows(self, db: Connection) -> set[int] | None:
        """The sessions and note groups in this scope, or None for all of them."""
        if self.sees_everything or self._hides_nothing(db):
            return None
        gathered = self._gathered(db)
        admitted = [rows for place, rows in gathered if self._admits_place(place)]
        if self.reach is not None:
            reached = {catalog.row_of(db, key) or 0 for key in self.reach} | {
                place.row for place in indexed_notes.places(db)
            }
            return reached.intersection(chain.from_iterable(admitted))
        return None if len(admitted) == len(gathered) else set(chain.from_iterable(admitted))

    def own_rows(self, db: Connection) -> set[int]:
        """Those in the project that the agent runs in, whether it may see them or not."""
        self._projects = self._projects or Projects.load(db, self.settings)
        own = (one for one in catalog.project_places(db) if self.is_own(one._replace(client=ANY_CLIENT)))
        notes = (place.row for place in indexed_notes.places(db) if self.is_own(place))
        return {*notes, *(row for place in own for row in catalog.rows_in_project(db, place))}

    def _hides_nothing(self, db: Connection) -> bool:
        """Whether no rule binds this agent and there is no chat, which takes no look at each session."""
        settings = self.settings
        is_bound = settings.exclude_clients or folder_rules(settings) or not settings.cross_project
        if is_bound or self.conversation or self.reach is not None:
            return False
        return not (catalog.has_chats(db) or any(place.peer for place in indexed_notes.places(db)))

    def _gathered(self, db: Connection) -> list[tuple[Place, list[int]]]:
        settings = self.settings
        self._projects = self._projects or Projects.load(db, settings)
        by_folders = bool(settings.sealed_projects or settings.exclude_projects)
        sessions = catalog.gathered(db, bool(settings.exclude_paths), by_folders)
        return [*sessions, *((place, [place.row]) for place in indexed_notes.places(db))]

    def _may_tell_of_any_project(self, place: Place) -> bool:
        """Whether an agent's file of no one project could give away one that is sealed or excluded."""
        is_guarded = self.settings.sealed_projects or self.settings.exclude_projects
        return bool(is_guarded) and place.channel == AGENT_FILE and not place.cwd

    def _is_excluded(self, place: Place) -> bool:
        settings = self.settings
        if not (settings.exclude_projects or settings.exclude_paths):
            return place.client in settings.exclude_clients
        key = self.projects.key_of(place)
        return excludes(settings, self.projects, place) or any(
            self.projects.fits(settings.exclude_projects, folder, key) for folder in place.folders
        )

    def _entered(self, place: Place, seals: tuple[str, ...]) -> list[str]:
        """The sealed folders that a session went on to."""
        key = self.projects.key_of(place)
        return [one for one in _other_folders(self.settings, place) if self.projects.fits(seals, one, key)]

    def _is_sealed_elsewhere(self, place: Place) -> bool:
        for seal in ((rule,) for rule in self.settings.sealed_projects):
            starts_inside, entered = self.projects.covers(seal, place), self._entered(place, seal)
            if not (starts_inside or entered):
                continue
            if not self.projects.covers(seal, self._here):
                return True
            # One rule may seal several projects, each from the others too.
            if starts_inside and not self.is_own(place):
                return True
            if not all(self._overlaps_own(folder, place) for folder in entered):
                return True
        return False

    def _overlaps_own(self, folder: str, place: Place) -> bool:
        own = self.project or self.folder or ""
        return any(
            part_below(name, own) is not None or part_below(own, name) is not None
            for name in self.projects.names(folder, self.projects.key_of(place))
        )


def folders_of(settings: Settings, place: Place) -> list[str | None]:
    """Every folder that a session has been in."""
    return [place.project, place.cwd, *_other_folders(settings, place)]


def _other_folders(settings: Settings, place: Place) -> list[str]:
    return [*place.folders, *(expand(one, settings.home) if one[:1] == "~" else one for one in place.visited)]


def places(db: Connection) -> list[Place]:
    """Every session, and every group of notes."""
    return catalog.places(db) + indexed_notes.places(db)


def place_of_note(
    project: str | None, conversation: tuple[str, str | None, str] | None, repository: str | None = None
) -> Place:
    client, channel, peer = conversation or ("", None, None)
    return Place(0, client, project, project, None, channel, peer, repository=repository)


def _is_global(place: Place) -> bool:
    """A group of notes that belong to no project and no conversation."""
    return not (place.client or place.project)


def agent_scope(
    db: Connection,
    settings: Settings,
    folder: str,
    conversation: Conversation | None,
    reach: frozenset[SessionKey] | None = None,
) -> Scope:
    """Outside a repository, a folder is a project if agents have worked there before."""
    projects = Projects.load(db, settings, with_worktrees=False)
    if here := projects.look(folder):
        return Scope(settings, folder, here.project, conversation, here.remote or None, projects, reach)
    is_moved_to = any(move.new == folder for move in projects.moves)
    is_project = folder not in ("/", settings.home) and (is_moved_to or catalog.is_project(db, folder))
    return Scope(settings, folder, folder if is_project else None, conversation, None, projects, reach)


def place_on_disk(projects: Projects, client: str, cwd: str | None, path: str | None = None) -> Place:
    """For a session that is not in the catalog yet."""
    held = projects.holder(cwd) if cwd else None
    project, remote = (held.project, held.remote or None) if held else (None, None)
    return Place(0, client, project, cwd, path, None, None, repository=remote)


def excludes(settings: Settings, projects: Projects, place: Place) -> bool:
    """Whether the user keeps a session out of the archive. One archived earlier is hidden."""
    return (
        place.client in settings.exclude_clients
        or projects.covers((*settings.exclude_projects, *settings.exclude_paths), place)
        or (bool(settings.exclude_paths) and matches(place.path, settings.exclude_paths))
    )


def is_excluded(settings: Settings, client: str, cwd: str | None, path: str | None) -> bool:
    """The same for a hook or a checkpoint."""
    if not (settings.exclude_projects or settings.exclude_paths):
        return client in settings.exclude_clients
    projects = peek_at_projects(settings)
    return excludes(settings, projects, place_on_disk(projects, client, cwd, path))


def peek_at_projects(settings: Settings) -> Projects:
    """For what must not depend on the database. Sync keeps out whatever this misses."""
    with suppress(StoreError):
        return Projects.of_store(settings)
    return Projects(settings)
