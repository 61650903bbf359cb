"""The filters that narrow a search or a listing, and what they select on this machine.

A new one takes a field of `Filters`, a row of `FILTERS` and a branch of `select`, the same branch for the
hub in `hub/store/selecting.py`, and an argument of `Memory.search`. All else is built from the table.
"""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any

from threadkeep.access.resolver import resolve
from threadkeep.access.scope import Scope
from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog
from threadkeep.archive.database import Connection
from threadkeep.base.errors import BadRequest, did_you_mean
from threadkeep.base.model import ROLES, Role, to_milliseconds
from threadkeep.base.zone import now, zoned
from threadkeep.search.dates import midnight, named_moment
from threadkeep.search.selection import ALL_TIME, FilterValue, Selection
from threadkeep.tuples import NamedTuple

Moment = str | date | datetime | timedelta
Names = str | Sequence[str]
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

# A script passes an unset variable for these, and means no filter.
_MAY_BE_EMPTY = ("project", "file", "branch", "model")


class Filters(NamedTuple):
    """All of these must hold, each for any one of its values."""

    client: tuple[str, ...] = ()
    project: tuple[str, ...] = ()
    role: tuple[str, ...] = ()
    file: tuple[str, ...] = ()
    session: tuple[str, ...] = ()
    since: Moment | None = None
    until: Moment | None = None
    family: tuple[str, ...] = ()
    branch: tuple[str, ...] = ()
    model: tuple[str, ...] = ()

    @classmethod
    def of(cls, **given: Paths | Moment | None) -> "Filters":
        """Filters as a front end has them: None, one value or several. Of several moments, the last holds."""
        fields: dict[str, Any] = {}
        for each in FILTERS:
            if values := _listed(given.get(each.name)):
                fields[each.name] = _texts(each.name, values) if each.is_repeatable else values[-1]
        return cls(**fields)

    @property
    def not_on_hub(self) -> list[str]:
        """The names of those given that a hub has nothing to check against."""
        return [each.name for each in FILTERS if not each.is_on_hub and getattr(self, each.name)]


class Filter(NamedTuple):
    """How a field of `Filters` is offered: as a flag, a tool's argument and an HTTP parameter."""

    name: str
    metavar: str
    help: str
    choices: Collection[str] = ()
    type: Any = str  # In a tool's schema.
    is_for_listings: bool = True
    is_for_agents: bool = True
    is_repeatable: bool = True
    is_on_hub: bool = True

    @property
    def description(self) -> str:
        return f"{self.help[0].upper()}{self.help[1:]}."


FILTERS = (
    Filter("client", "NAME", f"an agent, such as {', '.join(islice(CLIENTS, 3))}", choices=CLIENTS),
    Filter("project", "DIR", "a project's name, or a folder in it to narrow to"),
    Filter("file", "PATH", "only sessions that touched this file, or this folder/"),
    Filter("since", "DATE", "such as 2026-03-14, monday, last week or 7d", is_repeatable=False),
    Filter("until", "DATE", "a date without a time includes that whole day", is_repeatable=False),
    Filter("branch", "NAME", "only sessions on this git branch", is_on_hub=False),
    Filter("model", "NAME", "only sessions with this model, such as opus", is_on_hub=False),
    Filter("role", "ROLE", f"one of: {', '.join(ROLES)}", choices=ROLES, type=Role, is_for_listings=False),
    Filter("session", "NAME", "only within this session", is_for_listings=False),
    Filter(
        "family", "NAME", "only within this session's whole tree", is_for_listings=False, is_for_agents=False
    ),
)
LISTING_FILTERS = tuple(each for each in FILTERS if each.is_for_listings)


def unscoped(filters: Filters) -> Selection:
    """Check the filters, and work out those that name no sessions."""
    for each in FILTERS:
        for value in getattr(filters, each.name) if each.choices else ():
            if value not in each.choices:
                remedy = f"{did_you_mean(value, each.choices)}Use one of: {', '.join(each.choices)}"
                raise BadRequest(f"There is no {each.name} {value!r}", remedy)
    since = ALL_TIME[0] if filters.since is None else _period(filters.since)[0]
    until = ALL_TIME[1] if filters.until is None else _period(filters.until)[1]
    if since > until:
        raise BadRequest("The period ends before it starts", "Swap `since` and `until`")
    return Selection(rows=None, roles=filters.role, since=since, until=until)


def select(db: Connection, filters: Filters, scope: Scope) -> Selection:
    selection, visible = unscoped(filters), scope.rows(db)
    narrowings = [] if visible is None else [visible]
    unknown: list[FilterValue] = []

    def narrow(name: str, rows_of: Callable[[str], set[int]], names_unknown: bool = False) -> None:
        if found := {value: rows_of(value) for value in getattr(filters, name)}:
            narrowings.append(set().union(*found.values()))
            unknown.extend(FilterValue(name, value) for value in found if names_unknown and not found[value])

    narrow("session", lambda name: {resolve(db, name, visible).row})
    narrow("family", lambda name: catalog.family_of(db, resolve(db, name, visible).row))
    # Most searches have no filter, and load none of these.
    if filters.file or filters.project:
        from threadkeep.search.places import narrowed_to, touching

        narrow("file", lambda file: touching(db, file, scope))
        narrow("project", lambda project: narrowed_to(db, project, scope, visible), names_unknown=True)
    if filters.client:
        narrowings.append(catalog.rows_of_clients(db, filters.client))
    if filters.branch:
        from threadkeep.search.branches import on_branch, sessions_by_branch

        narrow("branch", partial(on_branch, sessions_by_branch(db, visible)), names_unknown=True)
    if filters.model:
        from threadkeep.search.models import answered_by, sessions_by_model

        narrow("model", partial(answered_by, sessions_by_model(db, visible)), names_unknown=True)
    rows = set.intersection(*narrowings) if narrowings else None
    return selection._replace(rows=rows, unknown=tuple(unknown))


def unknown_warnings(db: Connection, selection: Selection, scope: Scope) -> dict[FilterValue, str]:
    """A warning for each of a selection's `unknown` values."""
    if not selection.unknown:
        return {}
    from threadkeep.search.unknown_values import unknown_warning

    return {one: unknown_warning(db, one.name, one.value, scope) for one in selection.unknown}


def _listed(given: object) -> list[object]:
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return list(given)
    return [] if given is None else [given]


def _texts(name: str, values: list[object]) -> tuple[str, ...]:
    texts = []
    for value in values:
        if not isinstance(value, str | os.PathLike):
            raise BadRequest(f"`{name}` cannot be {value!r}", "Give a string, or a sequence of strings")
        if value or name not in _MAY_BE_EMPTY:
            texts.append(os.fspath(value))
    return tuple(dict.fromkeys(texts))


def _period(moment: object) -> tuple[int, int]:
    """The first and last millisecond of a moment. A date is a whole local day, and a timedelta is an age."""
    with suppress(ValueError, OverflowError):
        match named_moment(moment.strip(), now()) if isinstance(moment, str) else moment:
            case timedelta() as age:
                return _period(now() - age)
            case datetime() as time:
                return to_milliseconds(zoned(time)), to_milliseconds(zoned(time))
            case date() as day:
                return midnight(day), midnight(day + timedelta(days=1)) - 1
            case date() as first, date() as end:
                return midnight(first), midnight(end) - 1
    raise BadRequest(
        f"{str(moment)!r} is not a date",
        "Write it like 2026-03-14, 2026-03-14T09:30, yesterday, monday, last week, march or 7d",
    )
