"""One immutable view of every session's kin, on which reach and names are decided."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

from threadkeep.access.resolver import NameKind, is_of_agent, resolve_in
from threadkeep.archive.catalog import Entry, Place, Placement, place_of
from threadkeep.base.model import Kinship, Session, SessionKey
from threadkeep.tuples import NamedTuple


class Member(NamedTuple):
    """`source` is the session that this one came from in any way. `name` is a title that someone chose.

    Roots are siblings only within one `catalog`: a client, or what its own family rules name.
    """

    session: Session
    source: SessionKey | None
    name: str | None
    catalog: str
    has_reach: bool
    folders: tuple[str, ...] = ()
    visited: tuple[str, ...] = ()

    @property
    def place(self) -> Place:
        return place_of(self.session)._replace(folders=self.folders, visited=self.visited)

    @property
    def key(self) -> SessionKey:
        return SessionKey(self.session.client, self.session.id)


def member_of(
    session: Session, source: SessionKey | None, name: str | None, known: Entry | Placement
) -> Member:
    is_gone = session.machine or (session.path is not None and not session.on_disk)
    return Member(
        session, source, name, session.client, known.stands and not is_gone, known.folders, known.visited
    )


class Tree:
    def __init__(self, members: Iterable[Member], warnings: Iterable[str]) -> None:
        self.members = {member.key: member for member in members}
        self.warnings = tuple(warnings)

    @cached_property
    def sessions(self) -> list[Session]:
        sessions = sorted(
            (member.session for member in self.members.values()), key=lambda session: session.id
        )
        return sorted(sessions, key=lambda session: session.updated, reverse=True)

    def lineage(self, key: SessionKey) -> list[Member]:
        """A session and then its ancestors, forks' sources included."""
        line = [self.members[key]]
        while (above := line[-1].source) in self.members and len(line) <= len(self.members):
            line.append(self.members[above])
        return line

    def descendants(self, key: SessionKey) -> Iterator[tuple[int, Member]]:
        """A session and all that came from it, in drawing order, each with its level."""
        pending = [(0, self.members[key])]
        while pending:
            level, member = pending.pop()
            yield level, member
            pending += [(level + 1, child) for child in reversed(self._children.get(member.key, ()))]

    def parent(self, member: Member) -> Member | None:
        """Who spawned a session. A fork's ancestry is only history, and a continuation keeps its place."""
        for above in self.lineage(member.key) if member.session.depth else ():
            if above.session.relation != "continuation":
                return (
                    self.members.get(above.source)
                    if above.source and above.session.relation == "subagent"
                    else None
                )
        return None

    def kinship(self, member: Member, other: Member) -> Kinship | None:
        """What `other` is to `member`, or None if it is out of reach."""
        if member.key == other.key or not (self.stands(member) and self.stands(other)):
            return None
        mine, theirs = self.parent(member), self.parent(other)
        if mine and mine.key == other.key:
            return "parent"
        if theirs and theirs.key == member.key:
            return "child"
        return "sibling" if self.namespace(member) == self.namespace(other) else None

    def reach(self, key: SessionKey) -> frozenset[SessionKey]:
        """A session and all that it reaches. Nothing, if it is unknown."""
        if not (member := self.members.get(key)):
            return frozenset()
        return frozenset(
            {key, *(other.key for other in self.members.values() if self.kinship(member, other))}
        )

    def stands(self, member: Member) -> bool:
        """Whether a session and every spawn above it hold good."""
        while member.has_reach and (parent := self.parent(member)):
            member = parent
        return member.has_reach and member.session.depth == 0

    def namespace(self, member: Member) -> tuple[object, ...]:
        """Siblings share one. An equal claim is enough, even if that parent is unknown."""
        if member.session.depth == 0:
            return 0, member.catalog
        parent = self.parent(member)
        return member.session.depth, parent.key if parent else (member.session.client, member.session.parent)

    @cached_property
    def _children(self) -> dict[SessionKey, list[Member]]:
        children: dict[SessionKey, list[Member]] = {}
        for member in sorted(self.members.values(), key=lambda member: (member.session.started, member.key)):
            if member.source:
                children.setdefault(member.source, []).append(member)
        return children


def choose(name: str, members: Sequence[Member]) -> Member:
    """Resolve a name among members of a tree, which may hold sessions that no sync has seen."""

    def lookup(kind: NameKind, name: str, client: str | None, agent: str | None = None) -> dict[str, Member]:
        found = [
            one
            for one in members
            if client in (None, one.session.client) and _has_name(one, kind, name)
            if is_of_agent(one.session, agent)
        ]
        # A key or a name passes on to another session when its holder is gone.
        live = [one for one in found if (one.session.on_disk if kind == "key" else one.has_reach)]
        return {str(one.key): one for one in (live if live and kind in ("key", "title") else found)}

    return resolve_in(lookup, name, lambda agent: partial(lookup, agent=agent))


def _has_name(member: Member, kind: NameKind, name: str) -> bool:
    session = member.session
    if kind == "prefix":
        return session.id.startswith(name)
    return name in {"key": (session.key,), "id": (session.id,), "title": (member.name, session.title)}.get(
        kind, ()
    )
