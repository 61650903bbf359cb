"""Linking sessions that no sync has read yet to those that are stored."""

from collections.abc import Iterator, Mapping

from threadkeep.archive import catalog, clusters
from threadkeep.archive.catalog import Entry, Placement
from threadkeep.archive.database import Connection
from threadkeep.base.masking import Masker
from threadkeep.base.model import AGENT_FILE, Session, SessionKey, blank_session
from threadkeep.derive.summaries import masked, updated
from threadkeep.family.forest import Forest
from threadkeep.family.links import cluster_with
from threadkeep.family.tree import Member, member_of
from threadkeep.formats.family import Ruling
from threadkeep.formats.items import Began, Details, Parent
from threadkeep.formats.summary import Summary


def bearing_on(db: Connection, unsynced: Mapping[SessionKey, Summary]) -> set[int]:
    return cluster_with(db, filter(None, (catalog.row_of(db, key) for key in unsynced)), unsynced.values())


def relinked(
    db: Connection, entries: dict[SessionKey, Entry], unsynced: dict[SessionKey, Summary], masker: Masker
) -> dict[SessionKey, Member]:
    """The members that what is not synced bears on. Sessions that no sync has seen get rows below zero."""
    rows = bearing_on(db, unsynced) if clusters.is_current(db) else {one.row for one in entries.values()}
    stored = catalog.summaries(db, rows).items()
    known = {SessionKey(client, one.id): (row, one) for row, (client, one) in stored}
    known = {key: pair for key, pair in known.items() if key in entries}
    for key, summary in unsynced.items():
        if summary.tally.listed and summary.details.channel != AGENT_FILE:
            known[key] = (known[key][0] if key in known else -1 - len(known), masked(summary, masker))
    keys = {row: key for key, (row, _) in known.items()}
    placements = Forest(
        db, {row: (key.client, summary) for key, (row, summary) in known.items()}
    ).placements()
    members = {}
    for key, (row, summary) in known.items():
        placement = placements[row]
        session = _placed(entries[key].session if key in entries else _unseen(key, summary), placement)
        members[key] = member_of(session, keys.get(placement.parent or 0), placement.chosen_name, placement)
    return members


def with_rulings(
    fresh: Mapping[SessionKey, Summary], rulings: Mapping[SessionKey, Ruling]
) -> Iterator[tuple[SessionKey, Summary]]:
    yield from ((key, summary) for key, summary in fresh.items() if key not in rulings)
    for key, ruling in rulings.items():
        summary = fresh.get(key) or Summary(key.id, {})
        parent = Parent(None if summary.lineage.parents else ruling.parent, ruling.relation)
        for item in (Began(), parent, Details(cwd=summary.details.cwd or ruling.cwd)):
            summary = updated(summary, item)
        yield key, summary


def _unseen(key: SessionKey, summary: Summary) -> Session:
    details, tally = summary.details, summary.tally
    session = blank_session(key, tally.started or 0, tally.updated or 0, details.path)
    return session._replace(agent=details.agent, key=details.key, acp=details.acp)


def _placed(session: Session, placement: Placement) -> Session:
    shared = {
        name: getattr(placement, name)
        for name in ("title", "cwd", "project", "channel", "peer", "relation", "depth")
    }
    return session._replace(parent=placement.parent_name, **shared)
