"""What a project filter and a file filter mean on this machine."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache

from threadkeep.access.projects import Projects, is_folder
from threadkeep.access.scope import Scope
from threadkeep.archive import catalog, indexed_notes
from threadkeep.archive.catalog import Place
from threadkeep.archive.database import Connection
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.paths import comparable, expand, is_from_windows, native, part_below, portable


def without_line(file: str) -> str:
    """`api/limit.py` for `api/limit.py:8`, `:8:14` or `:8-20`."""
    return re.sub(r"(?<=.):\d+(?:[:-]\d+)?$", "", file)


def file_here(file: str, home: str) -> str:
    """A file filter without its line: a path's last components, or a whole one if only this machine knows it.

    A folder keeps the slash at its end.
    """
    file = without_line(portable(file))
    file = file if file.startswith("/") else file.replace("\\", "/")
    slash = "/" if file.endswith("/") else ""
    if file.startswith(("~", "../")) or file == "./":
        return expand(file, home).rstrip("/") + slash
    return file.removeprefix("./")


def touching(db: Connection, file: str, scope: Scope) -> set[int]:
    """The sessions that touched a file, or any in a folder. A whole path counts in every clone."""
    wanted = well_formed(file_here(file, scope.settings.home))
    if (whole := native(wanted)).startswith("/"):
        projects = Projects.load(db, scope.settings)
        holder = projects.holder(whole := os.path.normpath(whole))
        names = projects.names(whole, holder and projects.key_of_checkout(holder))
        return _touching_any(db, names)
    is_a_folder, tail = wanted.endswith("/"), f"/{wanted}"

    def fits(path: str) -> bool:
        path, end = (f"/{path}".lower(), tail.lower()) if is_from_windows(path) else (f"/{path}", tail)
        # A file's own name may end like a line number.
        return end in path if is_a_folder else path.endswith((end, f"/{file}"))

    return _touching(db, [wanted], fits)


def folder_here(project: str, scope: Scope) -> str:
    """The folder that a project filter means if it is a path, which may be relative to the agent's."""
    project = native(project)
    path = project if project.startswith("~") else os.path.join(scope.folder or "", project)
    return expand(path, scope.settings.home)


def in_project(known: list[Place], project: str, scope: Scope, projects: Projects | None = None) -> set[int]:
    """The rows of the whole of `project`: a name or a remote, any folder in it, or a folder of projects."""
    projects, name = projects or scope.projects, project.rstrip("/\\")
    if keys := keys_called(known, name, projects):
        return _rows_of(known, keys, projects)
    folder = folder_here(project, scope)
    is_path = os.path.isdir(folder) or ("/" in portable(project) and not _may_be_name(project, folder))
    if is_path and (holder := projects.holder(folder)):
        key = projects.key_of_checkout(holder)
        nested = {place.row for place in known if _is_nested(place, holder.project, folder, projects)}
        return _rows_of(known, {key}, projects) | nested
    at_it = [place for place in known if part_below(place.project or "", folder) == ""]
    at_it += [_at(move.new) for move in projects.moves if not at_it and part_below(move.old, folder) == ""]
    below = {place.row for place in known if place.project and _is_below(place, folder, folder)}
    if rows := below | _rows_of(known, {projects.key_of(place) for place in at_it}, projects):
        return rows
    projects.look_for_moved(lambda found: os.path.basename(found) == name)
    return _rows_of(known, keys_called(known, name, projects), projects)


def narrowed_to(db: Connection, project: str, scope: Scope, visible: set[int] | None) -> set[int]:
    """The rows that a project filter selects.

    A folder below a project's top gives the sessions that ran or touched files in it, and the project's
    notes. If there are no such sessions, or it is given as ".", it gives the whole project, unless it may
    as well be another project's name.
    """
    # One place stands for all the sessions that share it.
    gathered = catalog.gathered(db, by_path=False, by_folders=False)
    gathered += [(place, [place.row]) for place in indexed_notes.places(db)]
    shared = [(place, rows if visible is None else visible.intersection(rows)) for place, rows in gathered]
    known = [place._replace(row=number) for number, (place, rows) in enumerate(shared) if rows]

    def rows_at(numbers: Iterable[int]) -> set[int]:
        return {row for number in numbers for row in shared[number][1]}

    projects = Projects.load(db, scope.settings)
    whole, parts = in_project(known, project, scope, projects), _parts(known, project, scope, projects)
    if not parts:
        return rows_at(whole)
    is_named = whole or parts_by_name(known, project, scope, projects)
    whole = rows_at(whole | _rows_of(known, parts.keys(), projects))
    folders = [top + part for key, part in parts.items() for top in _tops(known, key, projects)]
    ran = rows_at(place.row for place in known if _is_in_any(place.cwd or "", folders))
    notes = {row for row in whole if row >= indexed_notes.FIRST_NOTE_GROUP}
    there = (ran | _touching_any(db, folders)) & whole - notes
    if there:
        return there | notes
    return whole if is_named or not _may_be_name(project, folder_here(project, scope)) else set()


def keys_called(known: Iterable[Place], name: str, projects: Projects) -> set[str | None]:
    """The projects with that remote, or that have or had a main folder of that name."""

    def is_called(folder: str | None) -> bool:
        base = os.path.basename(portable(folder or "/"))
        return base == name or (base.lower() == name.lower() and is_from_windows(folder or ""))

    if not name:
        return set()
    mains = {projects.key_of_checkout(one) for one in projects.seen if is_called(one.project)}
    mains |= {projects.key(move.new) or "" for move in projects.moves if is_called(move.old)}
    keyed = [(place, projects.key_of(place)) for place in _distinct(known)]
    remote = None if name.startswith("/") else name
    return {
        key
        for place, key in keyed
        if key in mains or is_called(place.project) or (remote and remote in (key, place.repository))
    }


def parts_by_name(
    known: list[Place], project: str, scope: Scope, projects: Projects
) -> dict[str | None, str]:
    """The projects whose name starts a filter such as `shop/api`, with the rest of it."""
    words = portable(project).rstrip("/").replace("\\", "/").split("/")
    if _may_be_name(project, folder_here(project, scope)):
        for count in range(len(words) - 1, 0, -1):
            if keys := keys_called(known, "/".join(words[:count]), projects):
                return dict.fromkeys(keys, "/" + "/".join(words[count:]))
    return {}


def _may_be_name(project: str, folder: str) -> bool:
    """Whether a filter, which as a path means `folder`, neither looks like one nor is on disk."""
    return not (native(project).startswith(("/", "~", ".")) or os.path.exists(folder))


def _parts(known: list[Place], project: str, scope: Scope, projects: Projects) -> dict[str | None, str]:
    """The projects in which a filter names a folder below the top, with that folder, such as "/api"."""
    name = portable(project).rstrip("/")
    if name == "." or keys_called(known, name, projects):
        return {}
    if parts := parts_by_name(known, project, scope, projects):
        return parts
    folder = folder_here(project, scope)
    if "/" not in name and not os.path.isdir(folder):
        return {}
    if holder := projects.holder(folder):
        part = part_below(os.path.realpath(folder), holder.folder) or part_below(folder, holder.folder)
        return {projects.key_of_checkout(holder): part} if part else {}
    # A project that cannot be seen from here, such as one on Windows, is known only by its sessions.
    above = [place for place in known if place.project and part_below(folder, place.project) is not None]
    nearest = max(above, key=lambda place: len(native(place.project or "")), default=None)
    if nearest and not os.path.isdir(native(nearest.project or "")):
        part = part_below(folder, nearest.project or "")
        return {projects.key_of(nearest): part} if part else {}
    return {}


def _tops(known: list[Place], key: str | None, projects: Projects) -> set[str]:
    recorded = (place.project for place in _distinct(known) if projects.key_of(place) == key)
    return {*projects.folders(key), *filter(None, recorded)}


def _rows_of(known: list[Place], keys: Iterable[str | None], projects: Projects) -> set[int]:
    wanted, key_of = set(keys) - {None}, cache(lambda *owner: projects.key_of(_at(*owner)))
    return {place.row for place in known if key_of(place.project, place.repository, place.machine) in wanted}


def _is_nested(place: Place, top: str, folder: str, projects: Projects) -> bool:
    """Whether it is in a project within the one at `top`, and not in another that once had that folder."""
    if not (place.project and _is_below(place, top, folder)):
        return False
    key = projects.key_of(place) or ""
    if part_below(place.project, top):
        return is_folder(key) or os.path.isdir(native(place.project))
    return key == comparable(top) or (bool(place.machine) and is_folder(key))


def _is_below(place: Place, top: str, folder: str) -> bool:
    return part_below(place.project or "", top) is not None or part_below(place.cwd or "", folder) is not None


def _distinct(known: Iterable[Place]) -> list[Place]:
    return [_at(*owner) for owner in {(place.project, place.repository, place.machine) for place in known}]


def _at(project: str | None, repository: str | None = None, machine: str | None = None) -> Place:
    return Place(0, "", project, None, None, None, None, machine, repository)


def _touching_any(db: Connection, paths: list[str]) -> set[int]:
    """The sessions that touched one of these whole paths, or anything below one."""
    return _touching(db, paths, lambda path: _is_in_any(path, paths))


def _is_in_any(path: str, folders: list[str]) -> bool:
    return any(part_below(path, folder) is not None for folder in folders)


def _touching(db: Connection, paths: list[str], fits: Callable[[str], bool]) -> set[int]:
    # A drive is spelled in several ways, so its letter is no clue.
    names = {
        name if len(name := os.path.basename(path.rstrip("/")).rstrip(":")) > 1 else "" for path in paths
    }
    fits = cache(fits)
    return {row for name in names for row, path in catalog.touched_like(db, name) if fits(path)}
