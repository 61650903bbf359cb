"""Tokens and their cost, with each model call counted once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime, timedelta
from functools import cache

from threadkeep.activity.prices import Prices
from threadkeep.activity.results import SharedUsage, UsageReport, UsageRow
from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Session, ancestry, exact_name, to_milliseconds
from threadkeep.formats.items import Usage
from threadkeep.search.models import is_model
from threadkeep.search.selection import Selection
from threadkeep.tuples import NamedTuple

_QUARTER_HOUR = 900_000
_COUNTS = ("input", "output", "cache_read", "cache_write", "cache_write_hour")
_CALLS = """
SELECT key, model, time, input, output, cache_read, cache_write, cache_write_hour, reasoning, cost
FROM usage WHERE session = ?
"""


class PricedCall(NamedTuple):
    """A call, its cost, and the session that the person spoke in."""

    call: Usage
    cost: float | None
    session: Session
    calls: int = 1  # What a hub has is a sum.

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp((self.call.time or 0) / 1000)


_NAMES: dict[str, Callable[[PricedCall], str]] = {
    "day": lambda spent: f"{spent.time:%Y-%m-%d}",
    "week": lambda spent: f"{spent.time - timedelta(spent.time.weekday()):%Y-%m-%d}",
    "month": lambda spent: f"{spent.time:%Y-%m}",
    "project": lambda spent: spent.session.project or "no project",
    "model": lambda spent: spent.call.model or "unknown",
    "agent": lambda spent: spent.session.client,
    "session": lambda spent: exact_name(spent.session),
    "author": lambda spent: spent.session.author or "",  # The asker's own have none.
}
GROUPINGS = tuple(_NAMES)
PERIODS = ("day", "week", "month")


def priced_calls(
    db: Connection,
    selection: Selection,
    models: tuple[str, ...],
    prices: Prices,
    shared: Iterable[tuple[Session, int, SharedUsage]] = (),
) -> list[PricedCall]:
    """With `models`, only theirs. `shared` is what a hub adds, each with its session and its time."""
    entries = {entry.row: entry for entry in catalog.entries(db)}
    is_wanted = cache(lambda name: not models or any(is_model(name or "", model) for model in models))
    spent = []
    for entry, calls in _own_calls(db, entries):
        top = ancestry(entry, lambda one: entries.get(_spawner(one) or 0))[-1]
        if selection.has(entry.row) or selection.has(top.row):
            spent += [
                PricedCall(call, prices.cost(call, _is_total(entry)), top.session)
                for call in calls
                if selection.since <= (call.time or 0) <= selection.until and is_wanted(call.model)
            ]
    for session, time, summed in shared:
        if is_wanted(summed.model):
            fields = summed._asdict()
            count = fields.pop("calls")
            call = Usage(key="", time=time, **fields)
            spent.append(PricedCall(call, prices.cost(call, is_total=True), session, count))
    return spent


def usage_report(spent: list[PricedCall], by: str, user: str | None = None) -> UsageReport:
    """Periods come in order, and all else the dearest first. `user` is the asker's name on a hub."""
    if (by := "agent" if by == "client" else by) not in GROUPINGS:
        raise BadRequest(f"Usage cannot be grouped by {by!r}", f"Use one of: {', '.join(GROUPINGS)}")
    unpriced = (one for one in spent if one.cost is None)
    return UsageReport(by, _rows(spent, by, user), _summed("total", None, spent), _rows(unpriced, "model"))


def usage_to_share(
    db: Connection, sessions: Collection[Entry], origins: Iterable[Entry], prices: Prices
) -> Iterator[tuple[int, SharedUsage]]:
    """Sums of these sessions' own calls, each with its last one's time. Every zone's days divide by them."""
    own = {entry.row: entry for entry in sessions}
    # Only an origin, or a session that ran at the same time, can have the same call.
    first = min(to_milliseconds(entry.session.started) for entry in sessions) - _QUARTER_HOUR
    last = max(to_milliseconds(entry.session.updated) for entry in sessions) + _QUARTER_HOUR
    entries = {
        entry.row: entry for entry in catalog.entries(db, "started <= ? AND updated >= ?", last, first)
    }
    entries |= own | {entry.row: entry for entry in origins}
    groups = defaultdict(list)
    for entry, calls in _own_calls(db, entries):
        for call in calls if entry.row in own else ():
            priced = call._replace(cost=prices.cost(call, _is_total(entry)))
            groups[(call.time or 0) // _QUARTER_HOUR, call.model, priced.cost is None].append(priced)
    for (_, model, is_unpriced), calls in groups.items():
        counts = {name: sum(getattr(call, name) for call in calls) for name in _COUNTS}
        cost = None if is_unpriced else sum(call.cost or 0 for call in calls)
        yield max(call.time or 0 for call in calls), SharedUsage(model, len(calls), cost=cost, **counts)


def _is_total(entry: Entry) -> bool:
    return entry.session.client in CLIENTS and CLIENTS[entry.session.client].totals_usage


def _own_calls(db: Connection, entries: dict[int, Entry]) -> Iterator[tuple[Entry, list[Usage]]]:
    """Each session's calls, less those that a relative has, or any older session at the same time."""
    lines = {
        row: ancestry(entry, lambda one: entries.get(one.origin or one.parent or 0))
        for row, entry in entries.items()
    }
    in_family: set[tuple[str, int]] = set()
    at_time: set[tuple[str, int | None]] = set()
    for row in sorted(lines, key=lambda row: (len(lines[row]), entries[row].session.started, row)):
        calls, family = list(map(Usage._make, db.execute(_CALLS, (row,)))), lines[row][-1].row
        yield (
            entries[row],
            [
                one
                for one in calls
                if (one.key, family) not in in_family and (one.key, one.time) not in at_time
            ],
        )
        in_family.update((call.key, family) for call in calls)
        at_time.update((call.key, call.time) for call in calls)


def _spawner(entry: Entry) -> int | None:
    return entry.parent if entry.session.relation == "subagent" else None


def _rows(spent: Iterable[PricedCall], by: str, user: str | None = None) -> list[UsageRow]:
    groups = defaultdict(list)
    for one in spent:
        groups[_NAMES[by](one) or user or "you"].append(one)
    rows = sorted(
        _summed(name, group[0].session.title if by == "session" else None, group)
        for name, group in groups.items()
    )
    return rows if by in PERIODS else sorted(rows, key=lambda row: (-(row.cost or 0), -row.tokens))


def _summed(name: str, title: str | None, spent: list[PricedCall]) -> UsageRow:
    calls, costs = [one.call for one in spent], [one.cost for one in spent if one.cost is not None]
    return UsageRow(
        name=name,
        title=title,
        calls=sum(one.calls for one in spent),
        input=sum(call.input for call in calls),
        output=sum(call.output for call in calls),
        cache_read=sum(call.cache_read for call in calls),
        cache_write=sum(call.cache_write for call in calls),
        tokens=sum(map(_tokens, calls)),
        cost=round(sum(costs), 6) if costs or not spent else None,
        unpriced=sum(_tokens(one.call) for one in spent if one.cost is None),
    )


def _tokens(call: Usage) -> int:
    return call.input + call.output + call.cache_read + call.cache_write
