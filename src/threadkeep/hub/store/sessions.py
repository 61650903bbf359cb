"""Reading sessions. Row-level security leaves out the rest, so they answer as if they did not exist."""

import re
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from threadkeep.access.resolver import NameKind, not_found, resolve_in
from threadkeep.agents import CLIENTS
from threadkeep.archive.messages import is_ref, ref_text
from threadkeep.base.errors import NotFound
from threadkeep.base.model import DEPTH_LIMIT, Message, Session, Transcript, exact_name, to_datetime
from threadkeep.hub.store.database import Connection, column, one, storable
from threadkeep.hub.store.spaces import READABLE
from threadkeep.remote import wire
from threadkeep.tuples import NamedTuple

# The fields of `Session` that the hub has, each with its column.
_FIELDS = {
    **{name: name for name in ("client", "agent", "title", "cwd", "relation", "depth", "started", "updated")},
    **{name: name for name in ("messages", "channel", "peer", "machine", "repository")},
    "id": "sessions.name",
    "key": "sessions.key",
    "project": "coalesce(folder, repository)",
    "parent": "parent_name",
    "author": "people.name",
}
# The column `elder` holds a session's origin.
COLUMNS = (
    f"sessions.id, sessions.owner, sessions.space, sessions.parent, elder, {', '.join(_FIELDS.values())}"
)
_IN_ORDER = "ORDER BY time, number, serial"
_MOST = 1 << 31
# A key counts only after an id, or a teammate's could take the name of one's own session.
_NAMED: dict[NameKind, str] = {
    "id": "sessions.name = %s",
    "loose key": f"space = {READABLE} AND sessions.key = %s",
    "loose title": f"space = {READABLE} AND lower(title) = lower(%s)",
    "prefix": f"space = {READABLE} AND starts_with(sessions.name, %s)",
}
_CANDIDATES_LISTED = 10


class Held(NamedTuple):
    """A session's row. `parent` and `origin` are the digests of other sessions of the same owner."""

    id: int
    owner: int
    space: int
    parent: str | None
    origin: str | None
    session: Session

    @classmethod
    def of(cls, row: tuple[Any, ...]) -> "Held":
        """The session in a row of `COLUMNS`."""
        id, owner, space, parent, origin, *values = row
        fields = dict(zip(_FIELDS, values, strict=True))
        fields |= {name: to_datetime(fields[name]) for name in ("started", "updated")}
        session = Session(**fields, path=None, on_disk=False, acp=None)
        return cls(id=id, owner=owner, space=space, parent=parent, origin=origin, session=session)

    @property
    def name(self) -> str:
        return f"{self.session.client}:{self.session.id}"


def select(db: Connection, condition: str, *values: object) -> list[Held]:
    query = f"SELECT {COLUMNS} FROM sessions JOIN people ON people.id = owner WHERE {condition}"
    return list(map(Held.of, db.execute(query, values).fetchall()))


def lineage(db: Connection, held: Held) -> list[Held]:
    """The session, then each that its turns were inherited from, as far as they can be seen."""
    found = [held]
    while found[-1].origin and len(found) < DEPTH_LIMIT:
        origins = select(db, "owner = %s AND digest = %s", held.owner, found[-1].origin)
        if not origins or origins[0] in found:
            break
        found += origins
    return found


def family(db: Connection, held: Held) -> list[int]:
    query = """
        WITH RECURSIVE tree AS (
            SELECT id, digest, parent FROM sessions WHERE id = %s
            UNION SELECT other.id, other.digest, other.parent FROM tree JOIN sessions other
            ON other.owner = %s AND (other.digest = tree.parent OR other.parent = tree.digest)
        ) SELECT id FROM tree
    """
    return column(db, query, held.id, held.owner)


def locate(db: Connection, name: str) -> tuple[Held, int | None]:
    """The session that a name or a message's ref leads to, and that message's serial."""
    author, ref = _split(name)
    if is_ref(ref):
        query = """
            SELECT session, serial FROM messages JOIN sessions ON sessions.id = session
            JOIN people ON people.id = owner AND people.name = coalesce(%s, people.name)
            WHERE ref = %s ORDER BY owner <> me(), session LIMIT 1
        """
        for session, serial in db.execute(query, (author, int(ref[1:], 16))).fetchall():
            for held in select(db, "sessions.id = %s", session):
                return held, serial
    return _named(db, name), None


def transcript(db: Connection, name: str, context: int | None, offset: int, limit: int | None) -> Transcript:
    held, serial = locate(db, name)
    if serial is not None and context is not None:
        query = """
            SELECT count(*) FROM messages WHERE session = %s AND (time, number, serial)
                < (SELECT time, number, serial FROM messages WHERE session = %s AND serial = %s)
        """
        position = one(db, query, held.id, held.id, serial)
        offset = max(position - context, 0)
        limit = position + context + 1 - offset
    query = (
        f"SELECT ref, role, label, time, text FROM messages WHERE session = %s {_IN_ORDER} LIMIT %s OFFSET %s"
    )
    rows = db.execute(query, (held.id, limit and min(limit, _MOST), min(offset, _MOST)), binary=True)
    messages = [
        Message(ref=ref_text(ref), role=role, label=label, time=to_datetime(time), text=text.decode())
        for ref, role, label, time, text in rows
    ]
    return Transcript(session=held.session, messages=messages, offset=offset, resume=None)


def latest_checkpoint(db: Connection, name: str) -> wire.PushedCheckpoint:
    query = "SELECT digest, time, messages FROM checkpoints WHERE session = %s ORDER BY time DESC LIMIT 1"
    for digest, time, data in db.execute(query, (locate(db, name)[0].id,), binary=True):
        return wire.PushedCheckpoint(digest, time, msgspec.json.decode(data))
    raise NotFound(f"{name!r} has no checkpoint", "Name another session")


def _split(name: str) -> tuple[str | None, str]:
    """The author in `@ada/NAME`, if there is one, and the rest."""
    prefixed = re.fullmatch(r"@([^/\s]+)/(.+)", bare := storable(name).strip())
    return (prefixed[1], prefixed[2]) if prefixed else (None, bare)


def _named(db: Connection, name: str) -> Held:
    """The session with that name. `@ada/NAME` is hers, and otherwise one's own comes first."""
    author, bare = _split(name)
    lookup = partial(_with_name, db, author)
    client, colon, rest = bare.partition(":")
    # A newer member may have pushed an agent that this hub does not know.
    if colon and client not in CLIENTS:
        with suppress(NotFound):
            return resolve_in(lambda kind, text, _: lookup(kind, text, client), rest)
    try:
        return resolve_in(lookup, bare)
    except NotFound:
        raise not_found(name.strip()) from None


def _with_name(
    db: Connection, author: str | None, kind: NameKind, name: str, client: str | None
) -> dict[str, Held]:
    if kind not in _NAMED:
        return {}
    condition = f"""
        {_NAMED[kind]} AND client = coalesce(%s, client) AND people.name = coalesce(%s, people.name)
        ORDER BY owner <> me(), updated DESC LIMIT %s
    """
    # A key outlives resets, and names its latest holder.
    found = select(db, condition, name, client, author, 1 if kind == "loose key" else _CANDIDATES_LISTED)
    if len(found) > 1:
        me = one(db, "SELECT me()")
        found = [held for held in found if held.owner == me] or found
    return {exact_name(held.session): held for held in found}
