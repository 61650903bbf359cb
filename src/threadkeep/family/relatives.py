"""What a session may do to its family. Each act is decided on one snapshot of the tree."""

import os
from collections.abc import Callable

from threadkeep.access.scope import Scope
from threadkeep.agents import CLIENTS, OWN_CLIENT
from threadkeep.archive.database import Archive
from threadkeep.base.errors import BadRequest, NameTaken, NotFound, OutOfReach
from threadkeep.base.model import DEPTH_LIMIT, Kinship, Mail, Relative, SessionKey, size_text
from threadkeep.family import mail
from threadkeep.family.ledger import Ledger
from threadkeep.family.tree import Member, Tree, choose

_NAME_LENGTH = 200
_MAIL_BYTES = 1 << 20
_ROSTER_ORDER = ("parent", "sibling", "child")
_SEEN_FROM_THERE: dict[Kinship, Kinship] = {"parent": "child", "sibling": "sibling", "child": "parent"}


class Relatives:
    """Acts for `me`, or for the owner if that is None. Only the owner acts beyond reach."""

    def __init__(
        self, archive: Archive, tree: Callable[[], Tree], scope: Scope, me: SessionKey | None
    ) -> None:
        self._archive, self._tree, self._scope, self._me = archive, tree, scope, me
        self._ledger = Ledger(archive.store)

    def roster(self) -> list[Relative]:
        """The parent, then siblings by name, then children by name."""
        tree = self._tree()
        relatives = [
            Relative(relation, other.name or other.session.id, other.session)
            for other, relation in self._reach(tree)
        ]
        return sorted(
            relatives, key=lambda found: (_ROSTER_ORDER.index(found.relation), found.name, found.session.id)
        )

    def spawn(
        self, name: str, child: str | None = None, cwd: str | None = None, exist_ok: bool = False
    ) -> SessionKey:
        """Record a child, or for the owner a root. `child` is its `client:id`, if it has one already.

        With `exist_ok`, a sibling that has the name is given instead.
        """
        name, key = _checked_name(name), _new_key(child)
        with self._ledger.writing() as entries:
            tree = self._tree()
            parent = self._me and self._standing(tree)
            if known := tree.members.get(key):
                self._require_adoptable(tree, parent, known)
            depth = parent.session.depth + 1 if parent else 0
            if depth > DEPTH_LIMIT:
                raise BadRequest(
                    f"A family is at most {DEPTH_LIMIT} levels deep", "Spawn from a session higher up"
                )
            namespace = (depth, parent.key if parent else key.client)
            if exist_ok and (namesake := _namesake(tree, namespace, name, key)):
                return namesake
            _require_free(tree, namespace, name, key)
            place = {"channel": parent.session.channel, "peer": parent.session.peer} if parent else {}
            cwd = cwd or (parent.session.cwd if parent and not known else None)
            entries.add("spawn", key, parent=parent and parent.key, name=name, cwd=cwd, **place)
        return key

    def rename(self, session: str | None, name: str) -> SessionKey:
        name = _checked_name(name)
        with self._ledger.writing() as entries:
            tree = self._tree()
            member = self._own(tree, session)
            _require_free(tree, tree.namespace(member), name, member.key)
            entries.add("rename", member.key, name=name)
        return member.key

    def delete(self, session: str) -> SessionKey:
        """End a session's reach and free its name. Its history stays."""
        with self._ledger.writing() as entries:
            member = self._own(self._tree(), session)
            entries.add("delete", member.key)
        return member.key

    def send(self, to: str, text: str, once: str | None = None) -> int:
        if not text.strip() or len(text.encode(errors="replace")) > _MAIL_BYTES:
            raise BadRequest(
                f"Mail must have text, of at most {size_text(_MAIL_BYTES)}", "Send a ref or a path instead"
            )
        tree = self._tree()
        reach = self._reach(tree)
        parents = [other for other, relation in reach if relation == to == "parent"]
        try:
            recipient = parents[0] if parents else choose(to, [other for other, _ in reach])
        except NotFound:
            raise OutOfReach(
                f"No parent, sibling or child is called {to!r}", "The roster lists who is in reach"
            ) from None
        relation = next(relation for other, relation in reach if other is recipient)
        with self._archive.writing() as db:
            return mail.post(
                db, self._caller(tree).key, recipient.key, _SEEN_FROM_THERE[relation], text, once
            )

    def inbox(self, acknowledge: int | None = None) -> list[Mail]:
        """Acknowledge mail up to an id, then list what is left."""
        me = self._caller(self._tree()).key
        with self._archive.reading() if acknowledge is None else self._archive.writing() as db:
            if acknowledge is not None:
                mail.acknowledge(db, me, acknowledge)
            return mail.unacknowledged(db, me)

    def _caller(self, tree: Tree) -> Member:
        if self._me not in tree.members:
            raise OutOfReach(
                "The calling session is unknown", "Launch the server with --session, or let its host name it"
            )
        return tree.members[self._me]

    def _standing(self, tree: Tree) -> Member:
        if not tree.stands(me := self._caller(tree)):
            raise OutOfReach(f"{me.key} was deleted or its parentage was rejected", "See `threadkeep doctor`")
        return me

    def _reach(self, tree: Tree) -> list[tuple[Member, Kinship]]:
        me = self._standing(tree)
        related = ((other, tree.kinship(me, other)) for other in tree.members.values())
        return [
            (other, relation)
            for other, relation in related
            if relation and self._scope.admits(other.place, other.key)
        ]

    def _own(self, tree: Tree, session: str | None) -> Member:
        """The caller or one of its children. The owner may name any session."""
        if self._me is None:
            return choose(
                session or "",
                [other for other in tree.members.values() if self._scope.admits(other.place, other.key)],
            )
        me, children = (
            self._standing(tree),
            (other for other, relation in self._reach(tree) if relation == "child"),
        )
        try:
            return choose(session, [me, *children]) if session else me
        except NotFound:
            raise OutOfReach(
                f"{session!r} is neither this session nor its child", "Name one of those"
            ) from None

    def _require_adoptable(self, tree: Tree, parent: Member | None, known: Member) -> None:
        """Recording a spawn must not gain anyone reach that they lacked."""
        relation = parent and self._scope.admits(known.place, known.key) and tree.kinship(parent, known)
        is_free_root = relation == "sibling" and known.session.depth == 0
        if not (relation == "child" or is_free_root or (parent is None and known.session.depth == 0)):
            raise OutOfReach(
                f"{known.key} cannot be recorded as a child of this session", "Leave the id out for a new one"
            )


def _checked_name(name: str) -> str:
    name = name.strip()
    if not name or len(name) > _NAME_LENGTH or not name.isprintable():
        raise BadRequest("That name cannot be used", f"Give one line of 1 to {_NAME_LENGTH} characters")
    return name


def _new_key(child: str | None) -> SessionKey:
    client, _, name = (child or "").partition(":")
    if client in CLIENTS and name:
        return SessionKey(client, _checked_name(name))
    return SessionKey(OWN_CLIENT, _checked_name(child) if child else os.urandom(12).hex())


def _require_free(tree: Tree, namespace: tuple[object, ...], name: str, taker: SessionKey) -> None:
    if _namesake(tree, namespace, name, taker):
        raise NameTaken(f"A sibling is already called {name!r}", "Choose another name")


def _namesake(tree: Tree, namespace: tuple[object, ...], name: str, taker: SessionKey) -> SessionKey | None:
    named = (one for one in tree.members.values() if one.name == name and one.key != taker and one.has_reach)
    return next((one.key for one in named if tree.namespace(one) == namespace), None)
