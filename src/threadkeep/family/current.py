"""The family tree as it is now: the last sync's, with edges refreshed from the files. Nothing is written."""

import threading
from collections.abc import Callable, Iterator

from threadkeep.archive import catalog, queue, sources
from threadkeep.archive.catalog import Entry, Standing
from threadkeep.archive.database import Archive, Connection, get_meta
from threadkeep.archive.tombstones import table
from threadkeep.base.masking import Masker
from threadkeep.base.model import Gap, Session, SessionKey, to_datetime
from threadkeep.family.links import Forest
from threadkeep.family.prime_files import ProfileFiles
from threadkeep.family.prime_rules import Node, Topology
from threadkeep.family.survey import Survey
from threadkeep.family.tree import Member, Tree
from threadkeep.formats.scan import Source
from threadkeep.formats.spec import Facts
from threadkeep.formats.values import string, timestamp
from threadkeep.fs.encoding import well_formed

PRIME = "prime-agent"

_REJECTED_REMEDY = "It takes no part in a family until that is put right"

# Prime Agent's sessions folders, and every other source with what was skipped.
Finder = Callable[[], tuple[list[str], list[Source], list[Gap]]]


class CurrentTree:
    """Remembers the last tree, and gives it again while nothing that it rests on has changed."""

    def __init__(self, archive: Archive, find: Finder, masker: Callable[[Connection], Masker]) -> None:
        self._archive, self._find, self._masker = archive, find, masker
        self._lock = threading.Lock()
        self._profiles: dict[str, tuple[ProfileFiles, Topology]] = {}
        self._last: tuple[object, Tree] | None = None

    def get(self) -> Tree:
        with self._lock, self._archive.reading() as db:
            folders, found, skipped = self._find()
            self._profiles = {folder: self._profile(folder) for folder in folders}
            state = (
                get_meta(db, "revision"),
                [(source.path, source.signature) for source in found],
                skipped,
                self._profiles,
            )
            if self._last is None or self._last[0] != state:
                self._last = state, self._build(db, found, skipped)
            return self._last[1]

    def _profile(self, folder: str) -> tuple[ProfileFiles, Topology]:
        known = self._profiles.get(folder)
        if known and known[0].is_current():
            return known
        files = ProfileFiles(folder, known[0] if known else None)
        return files, Topology(files)

    def _build(self, db: Connection, found: list[Source], skipped: list[Gap]) -> Tree:
        entries = {SessionKey(entry.session.client, entry.session.id): entry for entry in catalog.entries(db)}
        masker, walked = self._masker(db), self._walked()
        survey = Survey(
            found if queue.waiting(db) else sources.unsynced(db, found),
            lambda key: catalog.facts_of(db, key),
            self._archive.store,
        )
        members = _relinked(db, entries, survey.facts, walked, masker) if survey.facts else _stored(entries)
        for key, (files, node) in walked.items():
            members[key] = _judged(members.get(key), files, node, masker)
        faults = (
            Gap(PRIME, f"{files.base}/{path}", cause, _REJECTED_REMEDY)
            for files, topology in self._profiles.values()
            for path, cause in sorted(topology.faults.items())
        )
        unwalked = (
            key
            for key, member in members.items()
            if key.client == PRIME and key not in walked and member.session.path
        )
        members |= {key: members[key]._replace(has_reach=False) for key in unwalked}
        disputes = (f"{key}: {dispute}" for key, dispute in catalog.disputes(db).items())
        forgotten = table.load(db)
        for key in (*forgotten.sessions, *(forgotten.faded.keys() - entries.keys())):
            members.pop(key, None)
        return Tree(members.values(), [*map(str, (*skipped, *survey.gaps, *faults)), *disputes])

    def _walked(self) -> dict[SessionKey, tuple[ProfileFiles, Node]]:
        """A backup repeats ids. The first folder that has one is the agent's own."""
        walked: dict[SessionKey, tuple[ProfileFiles, Node]] = {}
        for files, topology in self._profiles.values():
            for node in topology.nodes.values():
                if node.id:
                    walked.setdefault(SessionKey(PRIME, well_formed(node.id)), (files, node))
        return walked


def _stored(entries: dict[SessionKey, Entry]) -> dict[SessionKey, Member]:
    keys = {entry.row: key for key, entry in entries.items()}
    return {
        key: _member(entry.session, keys.get(entry.parent or 0), entry.name, entry)
        for key, entry in entries.items()
    }


def _member(session: Session, source: SessionKey | None, name: str | None, known: Entry | Standing) -> Member:
    is_gone = session.machine or (session.path is not None and not session.on_disk)
    return Member(
        session, source, name, session.client, known.stands and not is_gone, known.folders, known.visited
    )


def _relinked(
    db: Connection,
    entries: dict[SessionKey, Entry],
    fresh: dict[SessionKey, Facts],
    walked: dict[SessionKey, tuple[ProfileFiles, Node]],
    masker: Masker,
) -> dict[SessionKey, Member]:
    """Sessions that no sync has seen get rows below zero."""
    known = {SessionKey(client, facts.session): (row, facts) for row, client, facts in catalog.all_facts(db)}
    for key, facts in _unsynced(fresh, walked):
        if facts.listed and (key in fresh or key not in known):
            facts.title = facts.title and masker.mask(well_formed(facts.title))
            facts.leaf_titles, facts.child_names, facts.acp = map(
                masker.mask_json, (facts.leaf_titles, facts.child_names, facts.acp)
            )
            known[key] = (known[key][0] if key in known else -1 - len(known), facts)
    keys = {row: key for key, (row, _) in known.items()}
    standings = Forest(db, {row: (key.client, facts) for key, (row, facts) in known.items()}).standings()
    members = {}
    for key, (row, facts) in known.items():
        standing = standings[row]
        session = _placed(entries[key].session if key in entries else _unseen(key, facts), standing)
        members[key] = _member(session, keys.get(standing.parent or 0), standing.chosen_name, standing)
    return members


def _unsynced(
    fresh: dict[SessionKey, Facts], walked: dict[SessionKey, tuple[ProfileFiles, Node]]
) -> Iterator[tuple[SessionKey, Facts]]:
    yield from ((key, facts) for key, facts in fresh.items() if key not in walked)
    for key, (_, node) in walked.items():
        facts = fresh.get(key) or Facts(key.id)
        facts.listed, facts.relation = True, node.relation
        facts.parents = facts.parents or ([node.parent] if node.parent else [])
        facts.cwd = facts.cwd or string(node.transcript.header.get("cwd"))
        yield key, facts


def _unseen(key: SessionKey, facts: Facts) -> Session:
    times = to_datetime(facts.started or 0), to_datetime(facts.updated or 0)
    names = (key.id, key.client, facts.agent, facts.key, None, None, None, "root", None, 0)
    state = (facts.path, 0, bool(facts.path), None, None, facts.acp)
    return Session._make((*names, *times, *state, None, None, None))


def _placed(session: Session, standing: Standing) -> Session:
    shared = {
        name: getattr(standing, name)
        for name in ("title", "cwd", "project", "channel", "peer", "relation", "depth")
    }
    return session._replace(parent=standing.parent_name, **shared)


def _judged(member: Member | None, files: ProfileFiles, node: Node, masker: Masker) -> Member:
    """The walk has the last word on a Prime Agent session's edge."""
    key, path, header = (
        SessionKey(PRIME, well_formed(node.id)),
        f"{files.base}/{node.path}",
        node.transcript.header,
    )
    if member is None or not member.session.path:
        name = (member and member.name) or (node.name and masker.mask(well_formed(node.name)))
        cwd, updated = string(header.get("cwd")), node.transcript.modified_ms
        times = to_datetime(timestamp(header.get("timestamp")) or updated), to_datetime(updated)
        seen = Session(
            key.id,
            PRIME,
            None,
            None,
            name,
            cwd,
            cwd,
            node.relation,
            node.parent,
            node.depth,
            *times,
            path,
            0,
            True,
            None,
            None,
            None,
        )
        member = Member(seen, member and member.source, name, PRIME, member is None or member.has_reach)
    folder, has_reach = f"{files.base}/{files.sessions}", member.has_reach and node.verdict == "live"
    is_ours_to_place = node.relation != "subagent" and member.session.relation == "subagent"  # By our ledger.
    if node.verdict != "rejected" and (node.parent is None or is_ours_to_place):
        return member._replace(catalog=folder, has_reach=has_reach)
    session = member.session
    if (session.relation, session.parent, session.depth) != (node.relation, node.parent, node.depth):
        session = session._replace(relation=node.relation, parent=node.parent, depth=node.depth)
    source = SessionKey(PRIME, node.parent) if node.parent else None
    return member._replace(session=session, source=source, catalog=folder, has_reach=has_reach)
