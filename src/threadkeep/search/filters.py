"""The filters that narrow a search or a listing, and what they select on this machine.

A new one takes a field of `Filters`, a row of `FILTERS` and a branch of `select`, the same branch for the
hub in `hub/store/selecting.py`, and an argument of `Memory.search`. All else is built from the table.
"""

from collections.abc import Collection, Mapping
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from threadkeep.access.resolver import resolve
from threadkeep.access.scope import Scope
from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog
from threadkeep.archive.database import Connection
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import ROLES, Role, to_milliseconds
from threadkeep.search.places import narrowed_to, touching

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
    Filter("project", "DIR", "a project's name, or a folder in it to narrow to"),
    Filter("file", "PATH", "only sessions that touched this file, or this folder/"),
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
    roles: tuple[str, ...]  # Empty for every role.
    since: int
    until: int
    groups: Mapping[int, int] | None = None

    def has(self, row: int) -> bool:
        return self.rows is None or row in self.rows

    def has_role(self, role: str) -> bool:
        return not self.roles or role in self.roles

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
    return Selection(rows=None, roles=(filters.role,) if filters.role else (), since=since, until=until)


def select(db: Connection, filters: Filters, scope: Scope) -> Selection:
    selection, visible = unscoped(filters), scope.rows(db)
    narrowings = [] if visible is None else [visible]
    if filters.session is not None:
        narrowings.append({resolve(db, filters.session, visible).row})
    if filters.family is not None:
        narrowings.append(catalog.family_of(db, resolve(db, filters.family, visible).row))
    if filters.file:
        narrowings.append(touching(db, filters.file, scope))
    if filters.client:
        narrowings.append({place.row for place in catalog.places(db) if place.client == filters.client})
    if filters.project:
        narrowings.append(narrowed_to(db, filters.project, scope, visible))
    return selection._replace(rows=set.intersection(*narrowings) if narrowings else None)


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
