"""Keeping the catalog's edges up to date, at a cost that follows what changed.

Only the clusters of the changed sessions are linked again, which gives what linking all sessions would.
"""

from collections.abc import Iterable, Iterator, Mapping

from threadkeep.archive import catalog, checkouts, clusters, messages
from threadkeep.archive.clusters import Claims
from threadkeep.archive.database import Connection, get_meta, set_meta
from threadkeep.family.forest import Forest, may_be_unmarked_copy
from threadkeep.formats.summary import Summary
from threadkeep.fs.encoding import well_formed

_Sessions = Mapping[int, tuple[str, Summary]]


def relink(db: Connection, changed: Iterable[int]) -> None:
    """Call it once the summaries or messages of the `changed` sessions are saved, or removed.

    It finds out by itself what follows from a new exclusion or a moved project.
    """
    _follow_moves(db)
    rows = {*changed, *clusters.stale(db)}
    sessions, before = catalog.summaries(db, rows), clusters.digests(db, rows)
    claims = {row: _claims(*session) for row, session in sessions.items()}
    claims = {row: one for row, one in claims.items() if one.digest != before.get(row)}
    removed = before.keys() - sessions.keys()
    repositories = clusters.repositories(db, [*claims, *removed])
    bereft = clusters.around(db, removed) - removed
    clusters.remove(db, removed)
    _regroup(db, sessions, claims)
    repositories |= clusters.repositories(db, claims)
    due = [*claims, *bereft, *clusters.tied_by_messages(db, rows), *_misplaced(db, repositories)]
    members = clusters.around(db, due)
    known = {row: sessions[row] for row in members & sessions.keys()}
    forest = Forest(db, known | catalog.summaries(db, members - known.keys()))
    catalog.save_placements(db, forest.placements())


def cluster_with(db: Connection, rows: Iterable[int], unsynced: Iterable[Summary]) -> set[int]:
    """The stored sessions that bear on the edges of these, and of others that have changed since the sync."""
    summaries = list(unsynced)
    groups = clusters.tied(db, (tie for summary in summaries for tie in name_ties(summary)))
    copies = messages.sessions_with_turns(db, (one.tally.opening for one in summaries if one.tally.opening))
    return clusters.around(db, [*rows, *(row for group in (*groups, *copies.values()) for row in group)])


def name_ties(summary: Summary) -> set[int]:
    """For the names that a session has, and those by which it refers to others."""
    lineage, links = summary.lineage, summary.links
    names = [summary.id, *links.aliases, *links.children, *lineage.parents]
    if lineage.recorded_parent:
        names.append(lineage.recorded_parent[1])
    if lineage.continues:
        names.append(lineage.continues.partition(":")[2])
    return set(map(clusters.name_tie, names))


def _follow_moves(db: Connection) -> None:
    moves = checkouts.moves(db)
    if (digest := messages.digest(repr(moves)) if moves else 0) != get_meta(db, "moves", 0):
        clusters.mark_stale(db)
        set_meta(db, "moves", digest)


def _claims(client: str, summary: Summary) -> Claims:
    tally, details = summary.tally, summary.details
    ties = name_ties(summary) | set(_titled_anchors(summary))
    if tally.opening and may_be_unmarked_copy(client, summary):
        ties.add(clusters.turn_tie(tally.opening))
    stated = (summary.title.text, details._replace(acp=None), summary.lineage, summary.links)
    tallied = (tally.started, tally.prompt, tally.prompt_rank, tally.branch, tally.opening)
    return Claims(
        digest=messages.digest(repr([stated[0], *map(tuple, stated[1:]), tallied])),
        ties=ties,
        repository=well_formed(details.repository) if details.repository else None,
        project=well_formed(details.project) if details.repository and details.project else None,
        is_local=not details.machine,
        started=tally.started or 0,
    )


def _titled_anchors(summary: Summary) -> Iterator[int]:
    return map(messages.anchor_digest, summary.links.leaf_titles)


def _regroup(db: Connection, sessions: _Sessions, claims: Mapping[int, Claims]) -> None:
    """Save new claims, and merge the clusters that they or any of the sessions' messages tie together."""
    earlier = clusters.ties_of(db, claims)
    clusters.save(db, claims)
    new = {(tie, row) for row, one in claims.items() for tie in one.ties} - earlier
    pairs = {*clusters.seekers(db, sessions), *_holders(db, {row: sessions[row] for row in claims}, new)}
    clusters.merge(db, [*clusters.tied(db, {tie for tie, _ in new}), *pairs])
    clusters.note_tied_by_messages(db, {row for pair in pairs for row in pair})


def _holders(db: Connection, sessions: _Sessions, new: set[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Pairs of a session that has a message, and one of these whose `new` tie looks for it."""
    openings = {
        row: tuple(opening)
        for row, (_, summary) in sessions.items()
        if (opening := summary.tally.opening) and (clusters.turn_tie(opening), row) in new
    }
    copies = messages.sessions_with_turns(db, openings.values())
    for row, turn in openings.items():
        yield from ((holder, row) for holder in copies.get(turn, ()) if holder != row)
    titled: dict[int, list[int]] = {}
    for row, (_, summary) in sessions.items():
        for anchor in _titled_anchors(summary):
            if (anchor, row) in new:
                titled.setdefault(anchor, []).append(row)
    for anchor, holder in messages.sessions_holding(db, titled) if titled else ():
        yield from ((holder, row) for row in titled[anchor])


def _misplaced(db: Connection, repositories: Iterable[str]) -> Iterator[int]:
    """The sessions of other machines whose repository has another folder now."""
    for repository in repositories:
        (folder,) = clusters.folder_of(db, repository) or (None,)
        yield from catalog.pulled_elsewhere(db, repository, folder)
