"""The filters that narrow a search or a listing, and what they select on this machine.

A new one takes a field of `Filters`, a row of `FILTERS` and a branch of `select`, the same branch for the
hub in `hub/store/selecting.py`, and an argument of `Memory.search`. All else is built from the table.
"""

import os
from collections.abc import Collection, Mapping
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from threadkeep.access.resolver import resolve
from threadkeep.access.scope import Scope, places
from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog
from threadkeep.archive.catalog import Place
from threadkeep.archive.database import Connection
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import ROLES, Role, to_milliseconds
from threadkeep.fs.paths import expand, is_within, repository_root
from threadkeep.fs.remotes import remote_of

Moment = str | date | datetime

_ALL_TIME = (0, 1 << 62)
_AGO = {"h": "hours", "d": "days", "w": "weeks"}
_DAYS_BACK = {"today": 0, "yesterday": 1}


class Filters(NamedTuple):
    client: str | None = None
    project: str | None = None
    role: str | None = None
    file: str | None = None
    session: str | None = None
    since: Moment | None = None
    until: Moment | None = None
    family: str | None = None


class Filter(NamedTuple):
    """How a field of `Filters` is offered: as a flag, a tool's argument and an HTTP parameter."""

    name: str
    metavar: str
    help: str
    choices: Collection[str] = ()
    type: Any = str  # In a tool's schema.
    is_for_listings: bool = True
    is_for_agents: bool = True

    @property
    def description(self) -> str:
        return f"{self.help[0].upper()}{self.help[1:]}."


FILTERS = (
    Filter("client", "NAME", f"one of: {', '.join(CLIENTS)}", choices=CLIENTS),
    Filter("project", "DIR", "a project's name, or any folder in it"),
    Filter("file", "PATH", "only sessions that touched this file"),
    Filter("since", "DATE", "such as 2026-03-14, yesterday or 7d"),
    Filter("until", "DATE", "a date without a time includes that whole day"),
    Filter("role", "ROLE", f"one of: {', '.join(ROLES)}", choices=ROLES, type=Role, is_for_listings=False),
    Filter("session", "NAME", "only within this session", is_for_listings=False),
    Filter(
        "family", "NAME", "only within this session's whole tree", is_for_listings=False, is_for_agents=False
    ),
)
LISTING_FILTERS = tuple(each for each in FILTERS if each.is_for_listings)


class Selection(NamedTuple):
    """Filters and a scope, worked out. `rows` is None for every session. Both times are inclusive.

    On a hub, `groups` has those that the user may see, each with its number of documents.
    """

    rows: set[int] | None
    role: str | None
    since: int
    until: int
    groups: Mapping[int, int] | None = None

    def has(self, row: int) -> bool:
        return self.rows is None or row in self.rows

    @property
    def is_timeless(self) -> bool:
        return (self.since, self.until) == _ALL_TIME


def unscoped(filters: Filters) -> Selection:
    """Check the filters, and work out those that name no sessions."""
    for each in FILTERS:
        if each.choices and (value := getattr(filters, each.name)) not in (None, *each.choices):
            raise BadRequest(f"There is no {each.name} {value!r}", f"Use one of: {', '.join(each.choices)}")
    since = _ALL_TIME[0] if filters.since is None else _period(filters.since)[0]
    until = _ALL_TIME[1] if filters.until is None else _period(filters.until)[1]
    if since > until:
        raise BadRequest("The period ends before it starts", "Swap `since` and `until`")
    return Selection(rows=None, role=filters.role, since=since, until=until)


def select(db: Connection, filters: Filters, scope: Scope) -> Selection:
    selection, visible = unscoped(filters), scope.rows(db)
    narrowings = [] if visible is None else [visible]
    if filters.session is not None:
        narrowings.append({resolve(db, filters.session, visible).row})
    if filters.family is not None:
        narrowings.append(catalog.family_of(db, resolve(db, filters.family, visible).row))
    if filters.file:
        narrowings.append(catalog.touching(db, file_here(filters.file, scope.settings.home)))
    if filters.client:
        narrowings.append({place.row for place in catalog.places(db) if place.client == filters.client})
    if filters.project:
        narrowings.append(in_project(places(db), filters.project, scope))
    return selection._replace(rows=set.intersection(*narrowings) if narrowings else None)


def file_here(file: str, home: str) -> str:
    """A file filter as a path's last components, or as a whole path if it means one only on this machine."""
    return expand(file, home) if file.startswith(("~", "../")) else file


def folder_here(project: str, scope: Scope) -> str:
    """The folder that a project filter means if it is a path, which may be relative to the agent's."""
    path = project if project.startswith("~") else os.path.join(scope.folder or "", project)
    return expand(path, scope.settings.home)


def in_project(known: list[Place], project: str, scope: Scope) -> set[int]:
    """The rows in `project`: a project's name or remote, any folder in it, or a folder of projects."""
    name = project.rstrip("/")
    if named := {
        place.row for place in known if name in (os.path.basename(place.project or "/"), place.repository)
    }:
        return named
    folder = folder_here(project, scope)
    root = repository_root(folder, scope.settings.home) if "/" in project or os.path.isdir(folder) else None
    remote = remote_of(root) or next((place.repository for place in known if place.project == folder), None)
    return {
        place.row
        for place in known
        if place.project and (is_within(place.project, root or folder) or is_within(place.cwd or "", folder))
    } | {place.row for place in known if place.machine and remote and place.repository == remote}


def _period(moment: Moment) -> tuple[int, int]:
    """The first and last millisecond of a moment. A date is a whole local day."""
    try:
        parsed = _parse(moment.strip()) if isinstance(moment, str) else moment
        if isinstance(parsed, datetime):
            return to_milliseconds(parsed), to_milliseconds(parsed)
        midnight = datetime(parsed.year, parsed.month, parsed.day)
        return to_milliseconds(midnight), to_milliseconds(midnight + timedelta(days=1)) - 1
    except (ValueError, OverflowError) as error:
        raise BadRequest(
            f"{str(moment)!r} is not a date", "Write it like 2026-03-14, 2026-03-14T09:30, yesterday or 7d"
        ) from error


def _parse(text: str) -> date | datetime:
    if text in _DAYS_BACK:
        return date.today() - timedelta(days=_DAYS_BACK[text])
    if text[:-1].isdecimal() and text[-1] in _AGO:
        return datetime.now() - timedelta(**{_AGO[text[-1]]: int(text[:-1])})
    return date.fromisoformat(text) if len(text) <= len("2026-03-14") else datetime.fromisoformat(text)
