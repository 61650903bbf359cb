"""A query's filters as requests to the hub. Days, names and folders mean what they mean on this machine."""

import os
from itertools import product
from math import prod

from threadkeep.base.errors import Unreachable
from threadkeep.base.model import Hit, Session, to_datetime
from threadkeep.fs.paths import is_within
from threadkeep.remote.hub.screen import Screen
from threadkeep.remote.projects import key_of, key_of_folder
from threadkeep.search.filters import unscoped
from threadkeep.search.places import file_here, folder_here, in_project, parts_by_name
from threadkeep.search.request import Query
from threadkeep.tuples import NamedTuple

_MOST_REQUESTS = 16


class _Folder(NamedTuple):
    """A folder of projects, which have these `keys`. The hub cannot take one."""

    path: str
    keys: frozenset[str]

    def holds(self, found: Hit | Session) -> bool:
        return is_within(found.project or "", self.path) or (found.repository or found.project) in self.keys


class Question(NamedTuple):
    """One request's parameters. If it has `folders`, only what is in one of them is wanted."""

    values: dict[str, tuple[str, ...]]
    folders: tuple[_Folder, ...] = ()

    def wants(self, found: Hit | Session) -> bool:
        return not self.folders or any(folder.holds(found) for folder in self.folders)

    @property
    def combinations(self) -> int:
        return prod(map(len, self.values.values()))


def questions(screen: Screen, query: Query) -> list[Question]:
    """Those whose answers together are the query's. Its sessions must have the names that the hub knows."""
    filters, scope = query.filters, screen.scope
    selection, home = unscoped(filters), query.own_only and (scope.repository or scope.project)
    given = filters._asdict() | {
        "project": (),
        "file": tuple(file_here(file, scope.settings.home) for file in filters.file),
        "since": () if filters.since is None else (to_datetime(selection.since).isoformat(),),
        "until": () if filters.until is None else (to_datetime(selection.until).isoformat(),),
        "home": (home,) if home else (),
    }
    values = {name: value for name, value in given.items() if value}
    projects = [_project(screen, name) for name in filters.project]
    asked = []
    if names := tuple(dict.fromkeys(one for one in projects if isinstance(one, str))):
        asked.append(Question(values | {"project": names}))
    if (folders := tuple(one for one in projects if isinstance(one, _Folder))) or not names:
        asked.append(Question(values, folders))
    return asked


def without_repeats(asked: list[Question]) -> list[Question]:
    """The same questions for a hub that heeds only the last value of a parameter."""
    if sum(question.combinations for question in asked) > _MOST_REQUESTS:
        raise Unreachable(
            f"The hub is too old for over {_MOST_REQUESTS} combinations of repeated filters",
            "Repeat fewer, or have the hub upgraded",
        )
    return [
        question._replace(values={name: (one,) for name, one in zip(question.values, chosen, strict=True)})
        for question in asked
        for chosen in product(*question.values.values())
    ]


def _project(screen: Screen, name: str) -> str | _Folder:
    scope, known = screen.scope, screen.known
    folder = folder_here(name, scope)
    rows = in_project(known, name, scope)
    if not rows and (parts := parts_by_name(known, name, scope, scope.projects)):
        rows = {place.row for place in known if scope.projects.key_of(place) in parts}
    keys = {key_of(screen.projects.identified(place)) for place in known if place.row in rows}
    is_folder = os.path.isdir(folder) or name.startswith(("/", "~", "."))
    own_key = key_of_folder(folder, scope.settings) if is_folder else name
    if len(keys) == 1 and (not is_folder or own_key in keys or not os.path.isdir(folder)):
        (key,) = keys
        return key if is_folder or not key.startswith("/") else name
    if keys and is_folder:
        return _Folder(folder, frozenset({*keys, own_key}))
    is_plain_folder = own_key == folder and not name.startswith(("/", "~", "."))
    return name if is_plain_folder else own_key
