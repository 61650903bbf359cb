"""Turning what each session claims into edges. The result does not depend on reading order."""

import re
from collections.abc import Iterator
from functools import cache, partial

from threadkeep.agents import CLIENTS
from threadkeep.archive import checkouts, clusters, messages, sources
from threadkeep.archive.catalog import Placement
from threadkeep.archive.database import Connection
from threadkeep.base.model import DEPTH_LIMIT
from threadkeep.derive import titles
from threadkeep.family.copies import Histories
from threadkeep.formats.summary import Summary
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.paths import is_from_windows, native, part_below, portable, resolved


def may_be_unmarked_copy(client: str, summary: Summary) -> bool:
    """Whether a session with no known parent is to be compared with those that hold its first message."""
    unmarked_forks = client in CLIENTS and CLIENTS[client].unmarked_forks
    return summary.lineage.relation != "subagent" and bool(unmarked_forks or summary.lineage.parents)


class Forest:
    """Takes each row's client and summary, for whole clusters.

    Only our ledger and our briefs link different clients. Whatever else makes one session's placement
    depend on another session needs a tie in `links.py`.
    """

    def __init__(self, db: Connection, sessions: dict[int, tuple[str, Summary]]) -> None:
        ordered = sorted(sessions.items(), key=lambda item: (item[1][1].id, item[1][0]))
        self._sessions = {row: summary for row, (_, summary) in ordered}
        self._clients = {row: client for row, (client, _) in ordered}
        self._named: dict[tuple[str, str], list[int]] = {}
        self._spawners: dict[tuple[str, str], list[int]] = {}
        for row, (client, summary) in ordered:
            for name in (summary.id, *summary.links.aliases):
                self._named.setdefault((client, name), []).append(row)
            for name in summary.links.children:
                self._spawners.setdefault((client, name), []).append(row)
        self._disputes: dict[int, str] = {}
        self._parents: dict[int, int] = {}
        self._origins: dict[int, int] = {}
        self._spawned: set[int] = set()
        self._briefed: set[int] = set()
        self._link_claims()
        self._link_recorded()
        self._link_continuations()
        self._link_copies(Histories(db, self._sessions))
        self._excluded = sources.excluded_folders(db)
        self._moves = checkouts.moves(db)
        self._titles, self._stray_titles = self._leaf_titles(db)
        self._folder_of = cache(partial(clusters.folder_of, db))

    def placements(self) -> dict[int, Placement]:
        done: dict[int, Placement] = {}
        for row in sorted(self._sessions, key=lambda row: len(list(self._ancestors(row)))):
            parent = self._parents.get(row)
            placement = self._placement(row, parent, done.get(parent) if parent else None)
            done[row] = self._with_folders(row, placement, done.get(self._origins.get(row, 0)))
        return done

    def _link_claims(self) -> None:
        for row, summary in self._sessions.items():
            client = self._clients[row]
            spawners = [
                other
                for name in (summary.id, *summary.links.aliases)
                for other in self._spawners.get((client, name), ())
            ]
            # A fork repeats the record of a spawn, so the oldest session that has it did the spawning.
            spawners.sort(key=lambda other: self._began(other))
            claimed = (
                other for name in summary.lineage.parents for other in self._holders((client, name), summary)
            )
            parent = next((other for other in (*spawners, *claimed) if self._may_link(row, other)), None)
            if parent is not None:
                self._parents[row] = self._origins[row] = parent
                if parent in spawners:
                    self._spawned.add(row)

    def _link_recorded(self) -> None:
        for row, summary in self._sessions.items():
            if not summary.lineage.recorded_parent:
                continue
            client, name = summary.lineage.recorded_parent
            recorded, claimed = next(iter(self._named.get((client, name), ())), None), self._parents.get(row)
            is_subagent = summary.lineage.relation == "subagent" or row in self._spawned
            # A hook may know only the session at the top, which does not contradict a nearer parent.
            if is_subagent and claimed is not None and recorded not in list(self._ancestors(row)):
                named = self._sessions[claimed].id
                self._disputes[row] = f"its file names {named} as its parent, but the ledger names {name}"
            elif not (is_subagent and claimed is not None):
                self._spawned.add(row)
                self._parents.pop(row, None)
                if recorded is not None and self._may_link(row, recorded):
                    self._parents[row] = self._origins[row] = recorded

    def _link_continuations(self) -> None:
        """Link each session that opened with our brief. Anyone can paste one, so it inherits nothing."""
        for row, summary in self._sessions.items():
            if summary.lineage.continues and row not in self._parents and row not in self._spawned:
                client, _, name = summary.lineage.continues.partition(":")
                source = next(iter(self._named.get((client, name), ())), None)
                if source is not None and self._may_link(row, source):
                    self._parents[row] = self._origins[row] = source
                    self._briefed.add(row)

    def _holders(self, name: tuple[str, str], child: Summary) -> list[int]:
        """A key outlives resets: the parent is whichever session had it when the child began."""
        began = child.lineage.created or child.tally.started or 0
        return sorted(
            self._named.get(name, ()), key=lambda row: (self._began(row) > began, -self._began(row))
        )

    def _began(self, row: int) -> int:
        return self._sessions[row].lineage.created or self._sessions[row].tally.started or 0

    def _link_copies(self, histories: Histories) -> None:
        for row, summary in self._sessions.items():
            if row in self._parents or row in self._spawned:
                continue
            if not may_be_unmarked_copy(self._clients[row], summary):
                continue
            candidates = [
                other
                for other in histories.sharing_opening(row)
                if self._clients[other] == self._clients[row] and self._may_link(row, other)
            ]
            if (source := histories.source_of(row, candidates)) is not None:
                self._origins[row] = source
                if summary.lineage.relation == "root":
                    self._parents[row] = source

    def _may_link(self, child: int, parent: int) -> bool:
        above = [parent, *self._ancestors(parent)]
        return child not in above and len(above) <= DEPTH_LIMIT

    def _ancestors(self, row: int) -> Iterator[int]:
        while row in self._origins:
            yield (row := self._origins[row])

    def _leaf_titles(self, db: Connection) -> tuple[dict[int, str], dict[int, str]]:
        """Old titles, by the session that has their message, and those of no known message, by their own."""
        wanted = {
            messages.anchor_digest(anchor): (row, title)
            for row, summary in self._sessions.items()
            for anchor, title in summary.links.leaf_titles.items()
        }
        holders: dict[int, list[int]] = {}
        for anchor, row in messages.sessions_holding(db, wanted, self._sessions) if wanted else ():
            holders.setdefault(anchor, []).append(row)
        strays = {row: title for anchor, (row, title) in wanted.items() if anchor not in holders}
        held = {row: title for anchor, (_, title) in wanted.items() for row in holders.get(anchor, ())}
        return held, strays

    def _placement(self, row: int, parent: int | None, above: Placement | None) -> Placement:
        summary, above = self._sessions[row], None if row in self._briefed else above
        relation = "subagent" if row in self._spawned else summary.lineage.relation
        if parent is not None and relation == "root":
            relation = "continuation" if row in self._briefed else "fork"
        parent_name: str | None
        if parent is not None:
            parent_name = self._sessions[parent].id
        else:
            parent_name = next(
                (name for name in summary.lineage.parents if ":" not in name and relation != "root"), None
            )
        depth = above.depth if above and relation != "fork" else 0
        placed = above if above and not summary.details.cwd else summary.details
        # Whatever descends from a sealed conversation belongs to it.
        talking = above if above and above.peer and not summary.details.peer else summary.details
        name = summary.title.text or (
            self._sessions[parent].links.child_names.get(summary.id) if parent else None
        )
        project = placed.project or placed.cwd
        if project and not (placed.repository or summary.details.machine):
            project = self._moved(_project_name(project), self._began(row))
        if summary.details.machine and placed.repository:  # A repository is one project.
            (project,) = self._folder_of(well_formed(placed.repository)) or (project,)
        return Placement(
            title=name or titles.of_session(summary, self._titles.get(row), self._stray_titles.get(row)),
            cwd=placed.cwd,
            project=project,
            channel=talking.channel,
            peer=talking.peer,
            relation=relation,
            parent_name=parent_name,
            parent=parent,
            origin=self._origins.get(row),
            depth=depth + (relation == "subagent"),
            chosen_name=name,
            stands=not summary.lineage.is_deleted and row not in self._disputes,
            dispute=self._disputes.get(row),
            machine=summary.details.machine,
            repository=placed.repository,
            folders=(),
            visited=(),
        )

    def _moved(self, project: str, began: int) -> str:
        """The folder that the user has since pointed a project to."""
        for move in self._moves:
            if began <= move.time and (part := part_below(project, move.old)) is not None:
                project = move.new + part
        return project

    def _with_folders(self, row: int, own: Placement, origin: Placement | None) -> Placement:
        """Add the other folders whose seal or exclusion binds a session, which holds words from there."""
        summary, client = self._sessions[row], self._clients[row]
        folders = {
            *summary.lineage.folders,
            *(self._excluded.get((client, name)) for name in summary.lineage.parents),
        }
        visited = {_anchored(folder, own.cwd) for folder in summary.lineage.visited}
        # The user chose where a fork runs, and its copies state their own folders.
        if origin and own.relation != "fork" and row not in self._briefed:
            folders |= {origin.project, origin.cwd, *origin.folders}
            visited |= {*origin.visited}
        others = sorted(filter(None, folders - {own.cwd, own.project}))
        return own._replace(folders=tuple(others), visited=tuple(sorted(visited - {own.cwd, *others})))


def _anchored(folder: str, cwd: str | None) -> str:
    """A folder that a command names, from the root or from `~`."""
    folder = re.sub(r"^\$(?:HOME|\{HOME\})(?=/|$)", "~", folder)
    if cwd and portable(cwd)[1:3] == ":/":
        folder = re.sub(r"^/([a-zA-Z])(?:/|$)", r"\1:/", folder)  # As Git Bash names a drive.
    return resolved(folder, cwd)


def _project_name(folder: str) -> str:
    """A folder on Windows keeps its drive. One that Windows reached in WSL is this machine's own."""
    return portable(folder) if is_from_windows(folder) else native(folder)
