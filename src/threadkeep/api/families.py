"""The current family tree, as one scope may see it and act on it."""

from contextlib import suppress
from functools import partial

from threadkeep.access.resolver import may_be_named, not_found, resolve
from threadkeep.access.scope import Scope
from threadkeep.archive.database import Archive, Connection
from threadkeep.base.errors import AmbiguousName, NotFound, OutOfReach
from threadkeep.base.model import Results, Session, SessionKey
from threadkeep.family.current import CurrentTree
from threadkeep.family.relatives import Relatives
from threadkeep.family.tree import Member, Tree, choose


class Families:
    """The part of a `View` that knows who descends from whom, with no need for a sync."""

    def __init__(self, current: CurrentTree, archive: Archive, scope: Scope) -> None:
        self._current, self._archive, self._scope = current, archive, scope

    def sessions(self, name: str | None) -> Results[Session]:
        tree = self._tree(name)
        if name is None:
            sessions = tree.sessions
        else:
            top = tree.lineage(self._choose(tree, name).key)[-1]
            sessions = [member.session for _, member in tree.descendants(top.key)]
        if not self._scope.sees_everything:
            sessions = [one for one in sessions if self._admits(tree.members[SessionKey(one.client, one.id)])]
        return Results(sessions, tree.warnings)

    def outline(self, name: str | None) -> Results[tuple[int, Session]]:
        """Sessions in drawing order with their levels: one tree, or all, the most recently active last."""
        tree = self._tree(name or None)
        keys = (
            [self._choose(tree, name).key]
            if name
            else [SessionKey(one.client, one.id) for one in tree.sessions]
        )
        tops = reversed(dict.fromkeys(tree.lineage(key)[-1].key for key in keys))
        drawn = (pair for top in tops for pair in tree.descendants(top))
        return Results(((level, one.session) for level, one in drawn if self._admits(one)), tree.warnings)

    def find(self, name: str) -> Member:
        return self._choose(self._tree(name), name)

    def reach(self, name: str | None) -> frozenset[SessionKey]:
        """The session that a host names, and all that it reaches. Nothing, if it is unknown."""
        tree = self._current.get()
        try:
            return tree.reach(self._choose(tree, name or "").key)
        except NotFound:
            return frozenset()

    def relatives(self, me: SessionKey | None) -> Relatives:
        return Relatives(self._archive, self._current.get, self._scope, me)

    def relatives_of(self, caller: str | None) -> Relatives:
        """The relatives of the session that a host names. An unknown caller is refused."""
        try:
            everyone = Families(self._current, self._archive, Scope(self._scope.settings))
            return self.relatives(everyone.find(caller or "").key)
        except NotFound:
            remedy = "Launch the server with --session, or from a host that names the session"
            raise OutOfReach("The calling session is unknown", remedy) from None

    def _tree(self, name: str | None) -> Tree:
        """One that has the family of whichever session is so named, or else the whole."""
        return self._current.get(None if name is None else partial(self._candidates, name))

    def _candidates(self, name: str, db: Connection) -> set[int]:
        rows = may_be_named(db, name)
        with suppress(NotFound, AmbiguousName):
            rows.add(resolve(db, name, self._scope.rows(db)).row)
        return rows

    def _admits(self, member: Member) -> bool:
        return self._scope.admits(member.place, member.key)

    def _choose(self, tree: Tree, name: str) -> Member:
        """Resolve a name: the tree knows what is not synced yet, and the catalog knows keys and run ids."""
        visible = [member for member in tree.members.values() if self._admits(member)]
        try:
            return choose(name, visible)
        except NotFound:
            with self._archive.reading() as db:
                session = resolve(db, name, self._scope.rows(db)).session
        if member := tree.members.get(SessionKey(session.client, session.id)):
            return member
        raise not_found(name)
