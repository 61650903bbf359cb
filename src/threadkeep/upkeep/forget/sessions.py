"""Planning to forget a session, a project or a chat peer. A name that could mean two is refused."""

import os
from collections.abc import Collection, Iterable

from threadkeep.access.resolver import resolve_strictly
from threadkeep.access.scope import Scope, places
from threadkeep.archive import catalog
from threadkeep.archive.catalog import Entry, Place
from threadkeep.archive.database import Connection
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstone
from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound
from threadkeep.base.model import Forgotten
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import expand, is_within, repository_root
from threadkeep.notes.note import Note
from threadkeep.search.filters import in_project
from threadkeep.upkeep.forget.plan import (
    ForgetPlan,
    Request,
    as_of_now,
    as_one_act,
    remains,
    with_descendants,
)


def plan_sessions(db: Connection, settings: Settings, request: Request, notes: Iterable[Note]) -> ForgetPlan:
    entries, known = catalog.entries(db), places(db)
    if request.session is not None:
        named = {resolve_strictly(db, request.session).row}
    elif request.project is not None:
        named = _project_rows(known, request.project, settings)
    else:
        named = _peer_rows(known, request.peer or "")
    rows = with_descendants(named, entries, request.with_forks)
    going = [entry for entry in entries if entry.row in rows]
    group_rows = rows - {entry.row for entry in going}
    owners = {_owner(place) for place in known if place.row in group_rows}
    origins = {name for entry in going for name in (str(entry.key), entry.key.id)}
    paths = [
        note.path for note in notes if note.session in origins or (note.project, note.conversation) in owners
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
        table.renewed(db, as_one_act(items)), summary, emptied=[entry.key for entry in going], notes=paths
    )


def _project_rows(known: list[Place], project: str, settings: Settings) -> set[int]:
    name = project.rstrip("/")
    if namesakes := [place for place in known if name == os.path.basename(place.project or "/")]:
        # Two clones of one repository are one project.
        if len({place.repository or place.project for place in namesakes}) > 1:
            raise _ambiguous(project, {place.project or "" for place in namesakes})
    else:
        folder = os.path.realpath(expand(project, settings.home))
        root = repository_root(folder, settings.home) if os.path.isdir(folder) else None
        if root and root != folder and is_within(folder, root) and not os.path.exists(f"{folder}/.git"):
            raise BadRequest(
                f"{folder} is only a part of the project {root}", "Name the whole project, or its sessions"
            )
    return in_project(known, project, Scope(settings))


def _peer_rows(known: list[Place], peer: str) -> set[int]:
    chats = [place for place in known if place.peer and peer in (place.peer, f"{place.channel}:{place.peer}")]
    names = {f"{place.channel}:{place.peer}" for place in chats if place.channel}
    if len(names) > 1 and peer not in names:
        raise _ambiguous(peer, names)
    return {place.row for place in chats}


def _ambiguous(name: str, candidates: Collection[str]) -> AmbiguousName:
    return AmbiguousName(f"{name!r} is ambiguous: {', '.join(sorted(candidates))}", "Use one of those")


def _owner(group: Place) -> tuple[str | None, tuple[str, str | None, str] | None]:
    return group.project, (group.client, group.channel, group.peer) if group.peer else None


def _project_names(entries: Iterable[Entry]) -> set[str]:
    return {name for entry in entries for name in (entry.session.project, entry.session.repository) if name}
