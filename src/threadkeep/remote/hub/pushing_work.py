"""Sending the work of the sessions that the hub has. A session's is sent whole whenever that has changed."""

from collections.abc import Iterator

import msgspec
from xxhash import xxh3_64

from threadkeep.access.projects import Projects
from threadkeep.activity.prices import Prices
from threadkeep.activity.recap import requests_by_day
from threadkeep.activity.usage import usage_to_share
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.model import ancestry, to_json, to_milliseconds
from threadkeep.notes.errors import Conflict
from threadkeep.remote import wire, work_wire
from threadkeep.remote.hub.chosen import LocalSession
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.parts import PartMaker
from threadkeep.remote.projects import key_of
from threadkeep.remote.work_wire import DAY, EDIT, FIX, USAGE, PushedWork, WorkBatch, WorkHoldings, WorkRecord
from threadkeep.tuples import NamedTuple
from threadkeep.work.history import History
from threadkeep.work.sharing import edits_to_share, fixes_to_share

_CURSOR = "work "
_VERSION = 2  # Raising it sends all work again.
_BATCH_BYTES = 1 << 20


class _Group(NamedTuple):
    """A session and its sub-agents in one project. Nothing outside the sessions `visible` is quoted."""

    members: list[LocalSession]
    visible: set[int]

    @property
    def name(self) -> str:
        return str(self.members[0].key)

    @property
    def updated(self) -> int:
        return max(0, *(to_milliseconds(one.session.updated) for one in self.members))


class WorkPusher:
    def __init__(self, link: Link, gone: Tombstones, request_bytes: int, warnings: list[str]) -> None:
        self._link, self._gone, self._warnings = link, gone, warnings
        self._largest, self._room = request_bytes // 2, min(request_bytes // 4, _BATCH_BYTES)
        self._prices = Prices(link.replica.settings.prices)

    def push(self, sessions: list[LocalSession]) -> None:
        try:
            self._push(sessions)
        except Conflict as error:
            self._warnings.append(str(error))

    def _push(self, sessions: list[LocalSession]) -> None:
        link, archive = self._link, self._link.replica.archive
        held, sent = link.client.get("work/held", WorkHoldings).sessions, link.marks.under(_CURSOR)
        with archive.reading() as db:
            maker, projects = PartMaker(link, db, []), Projects.load(db, link.replica.settings)
            lifts = sorted(self._gone.versions.items())  # What a tombstone kept out may go now.
            rules = _VERSION, link.replica.masker.own_patterns, link.replica.settings.prices, lifts
            groups = list(_groups([one for one in sessions if str(one.key) in held]))
            states = {
                group.name: xxh3_64(
                    ascii((rules, [maker.state(db, one) for one in group.members])).encode()
                ).hexdigest()
                for group in groups
            }
        batch, size, cursors = list[PushedWork](), 0, dict[str, str]()
        for group in groups:
            if sent.get(group.name) == states[group.name] and held[group.name] >= group.updated:
                continue
            with archive.reading() as db:
                parts = self._parts(db, projects, group)
            for part in parts:
                length = len(msgspec.json.encode(part))
                if batch and size + length > self._room:
                    self._send(batch, cursors)
                    batch, size, cursors = [], 0, {}
                batch.append(part)
                size += length
            cursors[_CURSOR + group.name] = states[group.name]
        if batch:
            self._send(batch, cursors)

    def _send(self, batch: list[PushedWork], cursors: dict[str, str]) -> None:
        heeded = work_wire.heeded_digest(self._gone)
        self._link.client.send("POST", "work", WorkBatch(batch, heeded), wire.Receipt)
        self._link.marks.save(cursors)

    def _parts(self, db: Connection, projects: Projects, group: _Group) -> list[PushedWork]:
        top, *subagents = (one.key for one in group.members)
        expired_until, size = table.load(db).expired_until, 0
        lists: list[list[WorkRecord]] = [[]]
        for record in self._records(db, projects, group):
            if (length := len(msgspec.json.encode(record))) > self._largest:
                self._warnings.append(
                    f"Some work of {top} is too large for the hub, so `why` lacks it there."
                )
                continue
            if lists[-1] and size + length > self._room:
                lists.append([])
                size = 0
            lists[-1].append(record)
            size += length
        return [
            PushedWork(
                session=top,
                subagents=subagents,
                updated=group.updated,
                records=records,
                is_first=records is lists[0],
                is_last=records is lists[-1],
                expired_until=expired_until or -1,
            )
            for records in lists
        ]

    def _records(self, db: Connection, projects: Projects, group: _Group) -> Iterator[WorkRecord]:
        history = History(db, self._link.replica.masker, group.visible)
        entries = [entry for one in group.members if (entry := history.entry(one.row))]
        times = [(row.time, entry.key) for entry in entries for row in history.rows(entry.row)]
        # What another machine forgot may still be here, and any record may quote it.
        if not entries or any(self._gone.covers(*one) for one in times):
            return
        rows, origins = {entry.row for entry in entries}, _origins(history, entries)

        def record(kind: str, name: str, began: int, time: int, body: object) -> WorkRecord:
            return WorkRecord(kind, name, max(began, 0), max(time, 0), history.masked_again(to_json(body)))

        for row, path, edit in edits_to_share(history, projects, rows, origins):
            yield record(EDIT, path, row.time, row.time, edit)
        for row, signature, fix in fixes_to_share(history, projects, rows, origins):
            yield record(FIX, signature, row.time, row.time, fix)
        if entries[0].session.relation != "subagent":
            for number, (began, ended, day) in enumerate(requests_by_day(history, entries[0])):
                yield record(DAY, f"{number:09}", began, ended, day)
        for time, usage in usage_to_share(db, entries, origins.values(), self._prices):
            yield record(
                USAGE, "", time, time, usage._replace(model=usage.model and history.masked(usage.model))
            )


def _groups(sessions: list[LocalSession]) -> Iterator[_Group]:
    """A project is what is shared, so a sub-agent that worked in another is a group of its own."""
    projects: dict[tuple[str, bool], list[LocalSession]] = {}
    for one in sessions:
        projects.setdefault((key_of(one.place), bool(one.place.peer)), []).append(one)
    for in_project in projects.values():
        rows, by_row = {one.key: one.row for one in in_project}, {one.row: one for one in in_project}
        spawners = {
            one.row: rows[one.parent]
            for one in in_project
            if one.session.relation == "subagent" and one.parent in rows
        }
        members: dict[int, list[LocalSession]] = {}
        visible = set(by_row)
        for one in in_project:
            top = by_row[ancestry(one.row, spawners.get)[-1]]
            members.setdefault(top.row, [top]).extend([] if one is top else [one])
        yield from (_Group(group, visible) for group in members.values())


def _origins(history: History, entries: list[Entry]) -> dict[int, Entry]:
    """The other sessions that these descend from, and so may have copied."""
    own = {entry.row for entry in entries}
    lines = (ancestry(entry, lambda one: history.entry(one.origin or one.parent)) for entry in entries)
    return {entry.row: entry for line in lines for entry in line if entry.row not in own}
