"""What `doctor` says: each client's stores and sessions, and every gap."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from threadkeep.agents import AGENTS, CLIENTS, files_of
from threadkeep.agents.discovery import Found
from threadkeep.agents.unreadable import unreadable_agents
from threadkeep.archive import catalog, gaps, queue, sources
from threadkeep.archive.database import Archive, Connection
from threadkeep.base.model import Gap, HubStatus, Session, count_text, size_text
from threadkeep.base.settings import Settings
from threadkeep.formats.sources import Log
from threadkeep.search.index import Index, IndexDamaged
from threadkeep.sync.plan import SyncPlan, known_files, make_plan
from threadkeep.tuples import NamedTuple
from threadkeep.upkeep.doctor import hook_counts, hook_failures
from threadkeep.upkeep.doctor.connections import Connected, State
from threadkeep.upkeep.doctor.warnings import damaged_files, idle_rules


class ClientReport(NamedTuple):
    """`only_here` counts sessions that the agent has deleted. `connection` is None if it takes none."""

    client: str
    stores: list[str]
    sessions: int
    only_here: int
    last_activity: datetime | None
    files_waiting: int
    unknown_records: dict[str, int]
    excluded: bool
    connection: State | None = None


class Report(NamedTuple):
    """`gaps` and `problems` make a store unhealthy. `warnings` are only worth knowing."""

    healthy: bool
    store: str
    store_bytes: int
    config: str
    clients: list[ClientReport]
    gaps: list[Gap]
    problems: list[str]
    warnings: list[str]
    hub: HubStatus | None = None
    acknowledged: Sequence[Gap] = ()
    hints: Sequence[hook_counts.HookCount] = ()

    def with_connections(self, found: Mapping[str, Connected]) -> "Report":
        clients = [
            one._replace(connection=found[one.client].state) if one.client in found else one
            for one in self.clients
        ]
        problems = [*self.problems, *(one.problem for one in found.values() if one.problem)]
        return self._replace(clients=clients, problems=problems, healthy=self.healthy and not problems)

    def present(self) -> list[ClientReport]:
        return [
            one
            for one in self.clients
            if one.stores or one.sessions or one.excluded or one.connection not in (None, "not connected")
        ]

    def absent(self) -> list[str]:
        present = self.present()
        return [one.client for one in self.clients if one not in present]


def report(
    settings: Settings, archive: Archive, index: Index, found: Found, problems: list[str], kinship: list[str]
) -> Report:
    """`kinship` has the warnings of the family tree, of which those about a known gap are left out."""
    with archive.reading() as db:
        plan = make_plan(db, found, known_files(db, retry=False), settings)
        stale = {*gaps.skipped(db), *(gap for gap in gaps.all_gaps(db) if gap.path in plan.gone)}
        skipped = gaps.skipped(db) if plan.gaps is None else plan.gaps
        known = sorted({*(set(gaps.all_gaps(db)) - stale), *skipped})
        missing = gaps.unacknowledged(db, known)
        clients = _clients(db, settings, found, plan)
        warnings = [*_waiting(db, plan), *_unfinished(db, found, plan), *_retention(found)]
        warnings += [*damaged_files(db, found, plan, settings.store), *idle_rules(db, settings)]
        warnings += unreadable_agents(settings)
        named = tuple(f"{gap.path}: " for gap in known)
        rejected = (warning for warning in kinship if not warning.startswith(named))
        problems = [*problems, *rejected, *hook_failures.recent(settings.store)]
        try:
            index.searcher(db)
        except IndexDamaged as damage:
            problems = list(dict.fromkeys([*problems, str(damage)]))
    size = sum(_size(f"{folder}/{name}") for folder, _, names in os.walk(settings.store) for name in names)
    healthy = not missing and not problems
    return Report(
        healthy=healthy,
        store=settings.store,
        store_bytes=size,
        config=settings.config_path,
        clients=clients,
        gaps=missing,
        problems=problems,
        warnings=warnings,
        acknowledged=sorted(set(known) - set(missing)),
        hints=hook_counts.counts(settings),
    )


def _clients(db: Connection, settings: Settings, found: Found, plan: SyncPlan) -> list[ClientReport]:
    sessions: dict[str, list[Session]] = {name: [] for name in CLIENTS}
    for entry in catalog.entries(db):
        sessions[entry.session.client].append(entry.session)
    unknown: dict[str, Counter[str]] = {name: Counter() for name in CLIENTS}
    for _, client, summary in catalog.all_summaries(db, unlisted_too=True):
        unknown[client].update(summary.tally.unknown)
    waiting = Counter(source.client for source in plan.changed)
    return [
        ClientReport(
            client=name,
            stores=found.stores.get(name, []),
            sessions=len(listed),
            only_here=sum(not session.on_disk for session in listed),
            last_activity=listed[0].updated if listed else None,
            files_waiting=waiting[name],
            unknown_records=dict(unknown[name]),
            excluded=name in settings.exclude_clients,
        )
        for name, listed in sessions.items()
        if listed or name in AGENTS
    ]


def _waiting(db: Connection, plan: SyncPlan) -> list[str]:
    if plan.changed:
        return [
            f"Not yet synced: {count_text(len(plan.changed), 'new or changed file')}. Run `threadkeep sync`."
        ]
    size = queue.waiting_bytes(db)
    return [f"{size_text(size)} is kept but not yet searchable. Run `threadkeep sync`."] if size else []


def _unfinished(db: Connection, found: Found, plan: SyncPlan) -> list[str]:
    offsets, changed = sources.read_so_far(db), {source.path for source in plan.changed}
    return [
        f"{source.path} ends in half a line, which is read once its agent finishes it."
        for source in found.sources
        if isinstance(source.format, Log)
        and source.path not in changed
        and 0 < offsets.get(source.path, 0) < source.size
        and _has_open_end(source.path)
    ]


def _has_open_end(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            is_plain = file.read(2) == b'{"'
            file.seek(-1, os.SEEK_END)
            return is_plain and file.read() != b"\n"
    except OSError:
        return False


def _retention(found: Found) -> list[str]:
    warnings = (files_of(name).retention(store) for name, stores in found.stores.items() for store in stores)
    return [f"{warning}. What threadkeep has synced by then is kept." for warning in warnings if warning]


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0  # A merge or a checkpoint removed it.
