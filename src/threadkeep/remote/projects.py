"""Which project a session or a note is in, by the name that all machines share, and which are chosen."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from threadkeep.access.scope import Scope
from threadkeep.archive.catalog import Place
from threadkeep.base.errors import AmbiguousName, NotFound
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import expand, part_below, repository_root
from threadkeep.fs.remotes import remote_name, remote_of
from threadkeep.search.places import in_project, keys_called
from threadkeep.tuples import NamedTuple

_LISTED = 12


def key_of(place: Place) -> str:
    """The name that all machines have for a place's project, or "" if it has none."""
    return place.repository or place.project or ""


class KnownProjects:
    """What this machine knows of its projects, from its sessions and from the folders that still exist."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._remote_now = cache(remote_of)
        pairs = [
            (place.project, place.repository)
            for place in sorted(places, key=lambda place: (not place.machine, place.row))
            if place.project and place.repository
        ]
        self._repositories = dict(pairs)
        self._folders = {repository: folder for folder, repository in pairs}

    def identified(self, place: Place) -> Place:
        """A place with its repository, even if that got its remote only after the session ended."""
        if place.repository or place.machine or not place.project:
            return place
        return place._replace(
            repository=self._remote_now(place.project) or self._repositories.get(place.project)
        )

    def rehomed(self, place: Place) -> Place:
        """Another machine's place, in the folder that its repository has here."""
        return place._replace(project=self._folders.get(place.repository or "", place.project))


class Choice(NamedTuple):
    """What the user lets cross to or from one peer. `projects` and the `withdrawn` are keys."""

    projects: tuple[str, ...] = ()
    everything: bool = False
    conversations: bool = False
    withdrawn: Sequence[str] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.projects or self.everything or self.conversations)

    def without(self, key: str) -> "Choice":
        """This choice less a project, until that is named again."""
        projects = tuple(name for name in self.projects if name != key)
        return self._replace(projects=projects, withdrawn=sorted({*self.withdrawn, key}))

    def covers(self, place: Place, is_sealed: bool) -> bool:
        """What is sealed crosses only if it was asked for by name."""
        if key_of(place) in self.withdrawn:
            return False
        if place.peer:
            return self.conversations
        is_named = key_of(place) in self.projects or place.project in self.projects
        return is_named or (self.everything and not is_sealed)

    @classmethod
    def parse(cls, stored: str | None) -> "Choice":
        projects, *switches = json.loads(stored or "[[]]")
        return cls(tuple(projects), *switches)

    def __str__(self) -> str:
        every = ["every project"] if self.everything else []
        chats = ["chat conversations"] if self.conversations else []
        but = [f"but not {key}" for key in self.withdrawn if self.everything]
        return ", ".join((*every, *self.projects, *chats, *but)) or "nothing"


class ChoiceRequest(NamedTuple):
    """More to choose, with projects as the user named them."""

    names: Sequence[str] = ()
    everything: bool = False
    conversations: bool = False
    replaces: bool = False

    def added_to(self, before: Choice, keys_of: Callable[[str], set[str]]) -> Choice:
        before = Choice() if self.replaces else before
        named = {key for name in self.names for key in keys_of(name)}
        return Choice(
            tuple(sorted({*before.projects, *named})),
            before.everything or self.everything,
            before.conversations or self.conversations,
            [key for key in before.withdrawn if key not in named],
        )


def keys_named(name: str, places: list[Place], settings: Settings, where: str) -> set[str]:
    """The projects that `name` means: a project's name or remote, a folder in it, or a folder of them."""
    numbered = [place._replace(row=number) for number, place in enumerate(places) if not place.peer]
    name, scope = name.strip(), Scope(settings)
    rows = in_project(numbered, name, scope) if name else set()
    if _is_stray(name, settings) and not keys_called(numbered, name.rstrip("/"), scope.projects):
        folder = expand(name, settings.home)
        rows = {row for row in rows if part_below(places[row].project or "", folder) is not None}
    keys = {key_of(place) for place in numbered if place.row in rows}
    keys = keys or {key_of(place) for place in numbered} & {remote_name(name), key_of_typed(name, settings)}
    if not (keys and name):
        known = sorted({key_of(place) for place in numbered} - {""})
        listed = ", ".join(known[:_LISTED]) + (", …" if known[_LISTED:] else "")
        raise NotFound(
            f"There is no project {name!r} {where}",
            f"Use one of: {listed}" if known else "There are no sessions in any project yet",
        )
    if len(keys) > 1 and all(os.path.basename(places[row].project or "") == name for row in rows):
        raise AmbiguousName(f"{name!r} is ambiguous: {', '.join(sorted(keys))}", "Use one of those")
    return keys


def key_of_folder(folder: str, settings: Settings) -> str:
    path = expand(folder, settings.home)
    root = repository_root(path, settings.home)
    return remote_of(root) or root or path


def key_of_typed(name: str, settings: Settings) -> str:
    """The same for a folder that a person typed, which may be a slip or another project's name."""
    return expand(name, settings.home) if _is_stray(name, settings) else key_of_folder(name, settings)


def _is_stray(name: str, settings: Settings) -> bool:
    """Whether it is no folder, though as a path it lies in a repository, as any word typed in one does."""
    path = expand(name, settings.home)
    return not os.path.isdir(path) and repository_root(path, settings.home) is not None
