"""Planning to forget a session, a project or a chat peer. A name that could mean two is refused."""

import os
from collections.abc import Collection, Iterable

from threadkeep.access.projects import Projects, folder_rules
from threadkeep.access.resolver import resolve_strictly
from threadkeep.access.scope import Scope, places
from threadkeep.archive import catalog
from threadkeep.archive.catalog import Entry, Place
from threadkeep.archive.checkouts import Checkout, Move
from threadkeep.archive.database import Connection
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstone
from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound
from threadkeep.base.model import Forgotten
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import expand, part_below
from threadkeep.notes.note import Note
from threadkeep.search.places import in_project, keys_called
from threadkeep.upkeep.forget.plan import (
    ForgetPlan,
    Request,
    as_of_now,
    as_one_act,
    remains,
    with_descendants,
)


def plan_sessions(db: Connection, settings: Settings, request: Request, notes: Iterable[Note]) -> ForgetPlan:
    entries, known = catalog.entries_and_files(db), places(db)
    projects = Projects.load(db, settings)
    if request.session is not None:
        named = {resolve_strictly(db, request.session).row}
    elif request.project is not None:
        named = _project_rows(known, request.project, settings, projects)
    else:
        named = _peer_rows(known, request.peer or "")
    rows = with_descendants(named, entries, request.with_forks)
    going = [entry for entry in entries if entry.row in rows]
    group_rows = rows - {entry.row for entry in going}
    owners = {_owner(place) for place in known if place.row in group_rows}
    origins = {name for entry in going for name in (str(entry.key), entry.key.id)}
    paths = [
        note.path
        for note in notes
        if note.session in origins or (note.project, note.conversation, note.repository) in owners
    ]
    if not going and not paths:
        raise NotFound(
            f"Nothing is kept for {request.project or request.peer!r}", "See `threadkeep sessions`"
        )

    staying = _project_names(entry for entry in entries if entry.row not in rows)
    items = as_of_now("project", sorted(_project_names(going) - staying) if request.project else ())
    items += [
        Tombstone("session", entry.key) for entry in sorted(going, key=lambda one: one.row not in named)
    ]
    items += as_of_now("note", paths)
    messages = sum(entry.session.messages for entry in going)
    summary = Forgotten([entry.session for entry in going], messages, paths, remains(db, going, entries))
    return ForgetPlan(
        table.renewed(db, as_one_act(items)),
        summary,
        emptied=[entry.key for entry in going],
        notes=paths,
        folders=_unused_folders(known, rows, settings, projects),
    )


def _project_rows(known: list[Place], project: str, settings: Settings, projects: Projects) -> set[int]:
    if len(keys := keys_called(known, project.rstrip("/\\"), projects)) > 1:
        folders = {projects.key_of(place): place.project or "" for place in known}
        names = {folders[key] for key in keys}
        # One folder may have held two repositories.
        raise _ambiguous(project, names if len(names) == len(keys) else set(filter(None, keys)))
    folder = os.path.realpath(expand(project, settings.home))
    if not keys and (held := projects.holder(folder)) and part_below(folder, held.folder):
        if "/" not in project and not os.path.isdir(folder):
            return set()
        raise BadRequest(
            f"{folder} is only a part of the project {held.project}",
            "Name the whole project, or its sessions",
        )
    return in_project(known, project, Scope(settings), projects)


def _unused_folders(
    known: list[Place], rows: set[int], settings: Settings, projects: Projects
) -> list[Checkout | Move]:
    """What is known of the projects that nothing is left of. A rule that follows one still needs it."""
    keys = {projects.key_of(place) for place in known if place.row in rows}
    keys -= {projects.key_of(place) for place in known if place.row not in rows}
    rules = folder_rules(settings)
    keys = {key for key in keys if not any(projects.fits(rules, one, key) for one in projects.folders(key))}
    moves = (move for move in projects.moves if projects.key_of_move(move) in keys)
    return [*(one for one in projects.seen if projects.key_of_checkout(one) in keys), *moves]


def _peer_rows(known: list[Place], peer: str) -> set[int]:
    chats = [place for place in known if place.peer and peer in (place.peer, f"{place.channel}:{place.peer}")]
    names = {f"{place.channel}:{place.peer}" for place in chats if place.channel}
    if len(names) > 1 and peer not in names:
        raise _ambiguous(peer, names)
    return {place.row for place in chats}


def _ambiguous(name: str, candidates: Collection[str]) -> AmbiguousName:
    return AmbiguousName(f"{name!r} is ambiguous: {', '.join(sorted(candidates))}", "Use one of those")


def _owner(group: Place) -> tuple[str | None, tuple[str, str | None, str] | None, str | None]:
    return group.project, (group.client, group.channel, group.peer) if group.peer else None, group.repository


def _project_names(entries: Iterable[Entry]) -> set[str]:
    return {name for entry in entries for name in (entry.session.project, entry.session.repository) if name}
