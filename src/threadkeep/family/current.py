"""The family tree as it is now: the last sync's, with edges refreshed from the files. Nothing is written."""

import threading
from collections.abc import Callable

from threadkeep.agents import AGENTS, OWN_CLIENT
from threadkeep.agents.discovery import Found, find_files, scans_for
from threadkeep.archive import catalog, clusters, patterns, queue, sources
from threadkeep.archive.catalog import IS_AMONG, Entry, among
from threadkeep.archive.database import Archive, Connection, get_meta
from threadkeep.archive.tombstones import table
from threadkeep.base.masking import Masker
from threadkeep.base.model import Gap, Json, SessionKey, blank_session
from threadkeep.base.settings import Settings
from threadkeep.family.ledger import Ledger
from threadkeep.family.tree import Member, Tree, member_of
from threadkeep.formats.family import FamilyRules, Ruling, Walk
from threadkeep.formats.scan import NOTHING_KNOWN, Scan, Source
from threadkeep.formats.summary import Summary
from threadkeep.fs.encoding import well_formed


class CurrentTree:
    """Remembers the last whole tree, and gives it again while nothing that it rests on has changed."""

    def __init__(self, archive: Archive, settings: Settings, discovers: bool) -> None:
        self._archive, self._settings, self._agents = archive, settings, list(AGENTS) if discovers else []
        self._lock = threading.Lock()
        self._rules: dict[str, FamilyRules] = {}
        self._last: tuple[object, Tree] | None = None

    def get(self, rows_of: Callable[[Connection], set[int]] | None = None) -> Tree:
        """The whole tree, or any part that has the whole families of `rows_of` and of what is not synced."""
        with self._lock, self._archive.reading() as db:
            scans, _ = scans_for(self._settings, self._agents)
            walks = self._walks(scans)
            Ledger(self._settings.store).find(own := Scan(OWN_CLIENT, "", {}))
            surveyed = [name for name in self._agents if name not in walks]
            is_derived = not queue.waiting_bytes(db)
            has_files = any(scan.client in surveyed for scan in scans)
            known = sources.known(db, sources.END_OF_TIME) if is_derived and has_files else NOTHING_KNOWN
            found = find_files(self._settings, surveyed, known, also=[own])
            files = [(source.path, source.signature) for source in found.sources]
            state = get_meta(db, "revision"), files, found.gaps, walks
            if self._last and self._last[0] == state:
                return self._last[1]
            if is_derived:
                found = found._replace(sources=sources.unsynced(db, found.sources))
            if rows_of and clusters.is_current(db):
                return self._build(db, found, walks, rows_of(db))
            self._last = state, self._build(db, found, walks, None)
            return self._last[1]

    def _walks(self, scans: list[Scan]) -> dict[str, Walk]:
        """What each agent that has family rules of its own makes of its files."""
        for name in {scan.client for scan in scans} - self._rules.keys():
            if make_rules := AGENTS[name].family:
                self._rules[name] = make_rules()
        return {
            name: rules.walk([scan for scan in scans if scan.client == name])
            for name, rules in self._rules.items()
        }

    def _build(self, db: Connection, found: Found, walks: dict[str, Walk], rows: set[int] | None) -> Tree:
        masker = patterns.masker(db, self._settings)
        rulings = {SessionKey(name, one.id): one for name, walk in walks.items() for one in walk.rulings}
        fresh, faults = _headers(self._archive, db, found.sources) if found.sources else ({}, [])
        if rows is not None:
            rows = clusters.around(db, rows)
            if fresh or rulings:
                from threadkeep.family.unsynced import bearing_on

                rows |= bearing_on(db, {key: Summary(key.id, {}) for key in rulings} | fresh)
        listed = catalog.entries(db) if rows is None else catalog.entries(db, IS_AMONG, among(rows))
        entries = {entry.key: entry for entry in listed}
        members = _stored(entries)
        if fresh:
            from threadkeep.family.unsynced import relinked, with_rulings

            news = {key: one for key, one in rulings.items() if key in fresh or key not in entries}
            members |= relinked(db, entries, dict(with_rulings(fresh, news)), masker)
        members |= {key: _judged(key, members.get(key), ruling, masker) for key, ruling in rulings.items()}
        ruled = {name for name in {key.client for key in members} if name in AGENTS and AGENTS[name].family}
        for key, member in members.items():
            if key.client in ruled and key not in rulings and member.session.path:
                members[key] = member._replace(has_reach=False)
        forgotten = table.load(db)
        for key in (*forgotten.sessions, *(forgotten.faded.keys() - entries.keys())):
            members.pop(key, None)
        gaps = (*found.gaps, *faults, *(fault for walk in walks.values() for fault in walk.faults))
        disputes = (f"{key}: {dispute}" for key, dispute in catalog.disputes(db).items())
        return Tree(members.values(), [*map(str, gaps), *disputes])


def _headers(
    archive: Archive, db: Connection, unread: list[Source]
) -> tuple[dict[SessionKey, Summary], list[Gap]]:
    """Most often every file is synced, and then neither readers nor linking are loaded."""
    from threadkeep.family.headers import HeaderScan

    headers = HeaderScan(unread, lambda key: catalog.summary_of(db, key), archive.store)
    return headers.summaries, headers.gaps


def _stored(entries: dict[SessionKey, Entry]) -> dict[SessionKey, Member]:
    keys = {entry.row: key for key, entry in entries.items()}
    return {
        key: member_of(entry.session, keys.get(entry.parent or 0), entry.name, entry)
        for key, entry in entries.items()
    }


def _judged(key: SessionKey, member: Member | None, ruling: Ruling, masker: Masker) -> Member:
    """A member after its agent's own rules, which have the last word on its edge."""
    edge: dict[str, Json] = {"relation": ruling.relation, "parent": ruling.parent, "depth": ruling.depth}
    source = SessionKey(key.client, ruling.parent) if ruling.parent else None
    if member is None or not member.session.path:
        name = (member and member.name) or (ruling.name and masker.mask(well_formed(ruling.name)))
        seen = blank_session(key, ruling.started, ruling.updated, ruling.path)
        seen = seen._replace(title=name, cwd=ruling.cwd, project=ruling.cwd, **edge)
        if member is None:
            return Member(seen, source, name, ruling.namespace, ruling.has_reach)
        member = Member(seen, member.source, name, key.client, member.has_reach)
    member = member._replace(catalog=ruling.namespace, has_reach=member.has_reach and ruling.has_reach)
    is_placed_by_ledger = ruling.relation != "subagent" and member.session.relation == "subagent"
    if not ruling.is_rejected and (ruling.parent is None or is_placed_by_ledger):
        return member
    return member._replace(session=member.session._replace(**edge), source=source)
