"""Listing projects, and pointing one that has no remote to its new folder."""

import os
from collections import Counter
from datetime import UTC, datetime

from threadkeep.access.projects import Projects, is_folder
from threadkeep.access.scope import Scope, place_of_note, places
from threadkeep.api.store import Store
from threadkeep.api.view import View
from threadkeep.archive import catalog, checkouts
from threadkeep.archive.catalog import Place
from threadkeep.archive.checkouts import Move
from threadkeep.archive.tombstones import table
from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound
from threadkeep.base.model import Results, to_milliseconds
from threadkeep.family.links import relink
from threadkeep.fs.paths import comparable, expand, part_below
from threadkeep.notes import drafts
from threadkeep.notes.note import Note
from threadkeep.notes.notebook import Notebook
from threadkeep.notes.owner import project_at
from threadkeep.search.filters import Filters, unscoped
from threadkeep.search.places import in_project, keys_called
from threadkeep.search.request import Query
from threadkeep.tuples import NamedTuple


class ProjectSummary(NamedTuple):
    """`folder` is where a project is now, if that can be found. `folders` are all that it has had."""

    name: str
    remote: str | None
    folder: str | None
    folders: list[str]
    sessions: int
    notes: int
    updated: datetime


class Repointed(NamedTuple):
    old: str
    new: str
    sessions: int
    notes: int


def list_projects(view: View, filters: Filters) -> Results[ProjectSummary]:
    """This machine's projects, the most recently active first. The counts are of what the filters select."""
    sessions, notebook = view.local.sessions(Query(filters=filters)), _notes(view.store)
    with view.store.archive.reading() as db:
        projects = Projects.load(db, view.settings)
    held = [(catalog.place_of(one), one.updated) for one in sessions if one.project]
    notes = [(_place(note), note.time) for note in notebook.all() if note.project]
    notes = [(place._replace(row=row), time) for row, (place, time) in enumerate(notes)]
    # What is on disk decides which folders are one project, so it is looked at before they are grouped.
    for folder in {place.project for place, _ in (*held, *notes) if not place.machine}:
        projects.look(folder)
    projects.look_for_moved()
    counts = Counter(projects.key_of(place) for place, _ in held)
    notes = _selected(notes, filters, view.scope, projects, set(counts))
    note_counts = Counter(projects.key_of(place) for place, _ in notes)
    grouped: dict[str, list[tuple[Place, datetime]]] = {}
    for place, time in sorted((*held, *notes), key=lambda pair: pair[1], reverse=True):
        grouped.setdefault(projects.key_of(place) or "", []).append((place, time))
    listed = Results[ProjectSummary]((), sessions.warnings)
    for key, members in grouped.items():
        recorded = (place.project or "" for place, _ in members)
        folders = list({comparable(one): one for one in (*projects.folders(key)[::-1], *recorded)}.values())
        folder = projects.present_folder(key)
        listed.append(
            ProjectSummary(
                name=os.path.basename(folder or members[0][0].project or ""),
                remote=None if is_folder(key) else key,
                folder=folder,
                folders=folders,
                sessions=counts[key],
                notes=note_counts[key],
                updated=members[0][1],
            )
        )
    return listed


def repoint(store: Store, project: str, folder: str) -> Repointed:
    """Give the sessions and notes that a project has so far to the project at `folder`."""
    settings = store.settings
    if not os.path.isdir(expand(folder, settings.home)):
        raise BadRequest(f"There is no folder {folder}", "Name the folder that the project is in now")
    new, notebook = project_at(settings, folder) or folder, _notes(store)
    with store.syncer.exclusively():
        with store.archive.reading() as db:
            known, projects = places(db), Projects.load(db, settings)
        old = _folder_without_remote(known, project, Scope(settings), projects)
        if part_below(new, old) == "":
            raise BadRequest(f"That project is in {new} already", "Name the folder that it has moved to")
        # The move comes first: it is what lets a seal on the old folder follow the notes.
        with store.archive.writing() as db:
            checkouts.add_move(db, Move(old, new, to_milliseconds(datetime.now(UTC))))
            projects.look(new)
            checkouts.save(db, projects.take_unsaved(), table.load(db).texts.erased)
            relink(db, ())
            moved = set(catalog.places(db)) - set(known)
    notes = [(note, part_below(note.project or "", old)) for note in notebook.all() if not note.repository]
    moving = [(note, new + part) for note, part in notes if part is not None]
    for note, target in moving:
        data = drafts.revised(note, notebook._source(note.path), drafts.owned(target, None))
        notebook.write(note.path, data, note.version)
    return Repointed(old, new, len(moved), len(moving))


def _folder_without_remote(known: list[Place], name: str, scope: Scope, projects: Projects) -> str:
    folder, keys = expand(name, scope.settings.home), keys_called(known, name.rstrip("/\\"), projects)
    local = [place for place in known if place.project and not place.machine]
    named = [place for place in local if projects.key_of(place) in keys]
    named = named or [place for place in local if part_below(place.project or "", folder) == ""]
    if not named:
        raise NotFound(f"There is no project {name!r}", "See `threadkeep projects`")
    folders = {
        comparable(place.project or ""): place.project or "" for place in named if not place.repository
    }
    if not folders:
        raise BadRequest(
            f"That project is known by its remote, {named[0].repository}",
            "Any clone of it is the same project already",
        )
    if len(folders) > 1:
        raise AmbiguousName(
            f"{name!r} is ambiguous: {', '.join(sorted(folders.values()))}", "Use one of those"
        )
    return next(iter(folders.values()))


def _selected(
    notes: list[tuple[Place, datetime]],
    filters: Filters,
    scope: Scope,
    projects: Projects,
    keys: set[str | None],
) -> list[tuple[Place, datetime]]:
    """The filters that only a session can pass leave the notes of the projects with `keys`."""
    selection = unscoped(filters)
    places = [place for place, _ in notes]
    rows = {row for project in filters.project for row in in_project(places, project, scope, projects)}
    needs_session = filters.client or filters.file or filters.branch or filters.model
    return [
        (place, time)
        for place, time in notes
        if scope.admits(place) and selection.since <= to_milliseconds(time) <= selection.until
        if projects.key_of(place) in keys
        or (not needs_session and (not filters.project or place.row in rows))
    ]


def _notes(store: Store) -> Notebook:
    return Notebook(store.settings, store.notes_changed)


def _place(note: Note) -> Place:
    return place_of_note(note.project, note.conversation, note.repository)
