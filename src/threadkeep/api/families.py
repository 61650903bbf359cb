"""The current family tree, as one scope may see it and act on it."""

from threadkeep.access.resolver import choose, not_found, resolve
from threadkeep.access.scope import Scope
from threadkeep.agents import AGENTS
from threadkeep.agents.discovery import prime_folders
from threadkeep.archive.database import Archive
from threadkeep.base.errors import NotFound, OutOfReach
from threadkeep.base.model import Gap, Results, Session, SessionKey
from threadkeep.base.settings import Settings
from threadkeep.family.current import PRIME, CurrentTree
from threadkeep.family.kin import Kin
from threadkeep.family.tree import Member, Tree
from threadkeep.formats.scan import Source
from threadkeep.sync.run import Syncer

# Prime Agent has a stricter walk of its own.
_SURVEYED = [name for name in AGENTS if name != PRIME]


class Families:
    def __init__(self, settings: Settings, archive: Archive, syncer: Syncer, discovers: bool) -> None:
        self._settings, self._archive, self._syncer, self._discovers = settings, archive, syncer, discovers
        self._current = CurrentTree(archive, self._find, syncer.masker)

    def sessions(self, scope: Scope, name: str | None) -> Results[Session]:
        tree = self._current.get()
        if name is None:
            sessions = tree.sessions
        else:
            top = tree.lineage(self._choose(tree, scope, name).key)[-1]
            sessions = [member.session for _, member in tree.descendants(top.key)]
        if not scope.sees_everything:
            sessions = [
                one for one in sessions if scope.admits(tree.members[SessionKey(one.client, one.id)].place)
            ]
        return Results(sessions, tree.warnings)

    def outline(self, scope: Scope, name: str | None) -> list[tuple[int, Session]]:
        """Sessions in drawing order with their levels: one tree, or all, the most recently active last."""
        tree = self._current.get()
        keys = (
            [self._choose(tree, scope, name).key]
            if name
            else [SessionKey(one.client, one.id) for one in tree.sessions]
        )
        tops = reversed(dict.fromkeys(tree.lineage(key)[-1].key for key in keys))
        drawn = (pair for top in tops for pair in tree.descendants(top))
        return [(level, member.session) for level, member in drawn if scope.admits(member.place)]

    def find(self, scope: Scope, name: str) -> Member:
        return self._choose(self._current.get(), scope, name)

    def kin(self, scope: Scope, me: SessionKey | None) -> Kin:
        return Kin(self._archive, self._current.get, scope, me)

    def kin_of(self, scope: Scope, caller: str | None) -> Kin:
        """For the session that a host names. An unknown caller is refused."""
        try:
            return self.kin(scope, self.find(Scope(self._settings), caller or "").key)
        except NotFound:
            remedy = "Launch the server with --session, or from a host that names the session"
            raise OutOfReach("The calling session is unknown", remedy) from None

    def _choose(self, tree: Tree, scope: Scope, name: str) -> Member:
        """The tree knows what is not synced yet, and the catalog knows keys and run ids."""
        visible = [member for member in tree.members.values() if scope.admits(member.place)]
        try:
            return choose(name, visible)
        except NotFound:
            with self._archive.reading() as db:
                session = resolve(db, name, scope.rows(db)).session
        if member := tree.members.get(SessionKey(session.client, session.id)):
            return member
        raise not_found(name)

    def _find(self) -> tuple[list[str], list[Source], list[Gap]]:
        found = self._syncer.discover(_SURVEYED)
        return prime_folders(self._settings) if self._discovers else [], found.sources, found.gaps
