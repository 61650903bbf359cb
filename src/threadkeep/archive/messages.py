"""The table of messages: where each one is in the records, and what identifies it."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence

from xxhash import xxh3_64_intdigest

from threadkeep.archive.database import Connection
from threadkeep.base.model import Role, SessionKey
from threadkeep.tuples import NamedTuple

_NUMBER_BITS = 32
_LAST_NUMBER = (1 << _NUMBER_BITS) - 1
_READABLE = "id BETWEEN ? AND ? AND successor IS NULL"
# Some agents write a summary as a reply first. Sharing a seed makes the two one hit.
_ROLE_SEEDS: dict[Role, int] = {"user": 0, "assistant": 1, "summary": 1, "tool": 2}
_REF = r"m[0-7][0-9a-f]{15}"
# A ref, and each that its record had after something was forgotten from it, or given back.
_MOVES = """
WITH RECURSIVE moves (ref) AS (SELECT ? UNION SELECT new FROM moved_refs JOIN moves ON old = moves.ref)
SELECT ref FROM moves
"""


class Row(NamedTuple):
    """`fingerprint` stands for role and text. With `anchor`, it stands for this very turn."""

    id: int
    ref: int
    role: Role
    time: int
    chunk: int
    record: int
    part: int
    fingerprint: int
    anchor: int
    masked: bool
    successor: int | None  # The message that took its place, such as a longer one that it grew into.
    is_reasoning: bool

    @property
    def session(self) -> int:
        return session_of(self.id)


def message_id(session: int, number: int) -> int:
    return session << _NUMBER_BITS | number


def session_of(message: int) -> int:
    return message >> _NUMBER_BITS


def number_of(message: int) -> int:
    return message & _LAST_NUMBER


def digest(data: str | bytes, seed: int = 0) -> int:
    """63 bits, which SQLite stores as an integer."""
    return xxh3_64_intdigest(data.encode(errors="replace") if isinstance(data, str) else data, seed) >> 1


def fingerprint(role: Role, text: str) -> int:
    return xxh3_64_intdigest(text.encode(), _ROLE_SEEDS[role]) >> 1


def anchor_digest(anchor: object) -> int:
    return digest(str(anchor))


def ref_seed(session: SessionKey) -> int:
    return digest(str(session))


def make_ref(seed: int, record: bytes, part: int) -> int:
    """A message's ref. Refs are stored outside the archive, so this must never change."""
    return xxh3_64_intdigest(record.strip().removeprefix(BOM_UTF8), seed + part) >> 1


def ref_text(ref: int) -> str:
    return f"m{ref:016x}"


def add(db: Connection, rows: Iterable[tuple[object, ...]], successions: Iterable[tuple[int, int]]) -> None:
    """`successions` pairs a message with the one that it replaces."""
    db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    db.executemany("UPDATE messages SET successor = ? WHERE id = ?", successions)


def by_id(db: Connection, message: int) -> Row | None:
    return next(_select(db, "id = ?", message), None)


def is_ref(name: str) -> bool:
    return bool(re.fullmatch(_REF, name))


def by_ref(db: Connection, ref: str) -> Row | None:
    row = next(_select(db, f"ref IN ({_MOVES})", int(ref[1:], 16)), None) if is_ref(ref) else None
    while row and row.successor:
        row = by_id(db, row.successor)
    return row


def first_copy(
    db: Connection, session: int, fingerprint: int, role: str, since: int, until: int
) -> Row | None:
    """A session's first message with this role and text, within a period."""
    condition = (
        "fingerprint = ? AND id BETWEEN ? AND ? AND role = ? AND time BETWEEN ? AND ? AND successor IS NULL"
        " ORDER BY id LIMIT 1"
    )
    return next(_select(db, condition, fingerprint, *id_range(session), role, since, until), None)


def has_turn(db: Connection, session: int, fingerprint: int, anchor: int | None) -> bool:
    """Without an anchor, the same role and text are enough."""
    query = (
        "SELECT 1 FROM messages WHERE fingerprint = ? AND anchor = coalesce(?, anchor) AND id BETWEEN ? AND ?"
    )
    return bool(db.execute(query, (fingerprint, anchor, *id_range(session))).fetchone())


def sessions_with_turns(db: Connection, turns: Iterable[Sequence[int]]) -> dict[tuple[int, ...], list[int]]:
    """The sessions that hold each turn, which is given as its fingerprint, anchor and time."""
    holders: dict[tuple[int, ...], list[int]] = {tuple(turn): [] for turn in turns}
    query = "SELECT messages.id, fingerprint, anchor, time FROM json_each(?)"
    query += " JOIN messages ON fingerprint = value"
    for found in db.execute(query, (str(list({turn[0] for turn in holders})),)):
        if found[1:] in holders:
            holders[found[1:]].append(session_of(found[0]))
    return holders


def turns_of(db: Connection, session: int) -> set[tuple[int, int, int]]:
    """The time, fingerprint and anchor of each message."""
    return set(
        db.execute(f"SELECT time, fingerprint, anchor FROM messages WHERE {_READABLE}", id_range(session))
    )


def in_session(db: Connection, session: int, offset: int = 0, limit: int | None = None) -> list[Row]:
    """In reading order. Side files arrive apart from their transcript, so time decides first."""
    page = (-1 if limit is None else min(limit, _LAST_NUMBER), min(offset, _LAST_NUMBER))
    return list(_select(db, f"{_READABLE} ORDER BY time, id LIMIT ? OFFSET ?", *id_range(session), *page))


def as_numbered(db: Connection, session: int) -> list[Row]:
    """In the order of their arrival, with those that have grown since."""
    return list(_select(db, "id BETWEEN ? AND ? ORDER BY id", *id_range(session)))


def in_chunk(db: Connection, session: int, chunk: int) -> list[Row]:
    return list(_select(db, "id BETWEEN ? AND ? AND chunk = ?", *id_range(session), chunk))


def former_refs(db: Connection, session: int) -> list[int]:
    """Refs that a session's messages had before their records changed."""
    is_current = "EXISTS (SELECT 1 FROM messages WHERE ref = old)"
    rows = db.execute(f"SELECT old FROM moved_refs WHERE session = ? AND NOT {is_current}", (session,))
    return [ref for (ref,) in rows]


def numbered(db: Connection, session: int) -> int:
    """How many `as_numbered` gives."""
    (last,) = db.execute(
        "SELECT max(id) FROM messages WHERE id BETWEEN ? AND ?", id_range(session)
    ).fetchone()
    return 0 if last is None else number_of(last) + 1


def said_after(db: Connection, row: Row, role: Role, until: int, limit: int) -> list[Row]:
    """The next messages with this role in reading order, up to a time."""
    later = f"{_READABLE} AND role = ? AND (time, id) > (?, ?) AND time <= ? ORDER BY time, id LIMIT ?"
    return list(_select(db, later, *id_range(row.session), role, row.time, row.id, until, limit))


def position_of(db: Connection, row: Row) -> int:
    """How many messages come before it in reading order."""
    query = f"SELECT count(*) FROM messages WHERE {_READABLE} AND (time, id) < (?, ?)"
    return int(db.execute(query, (*id_range(row.session), row.time, row.id)).fetchone()[0])


def count_within(db: Connection, session: int, since: int, until: int) -> int:
    query = f"SELECT count(*) FROM messages WHERE {_READABLE} AND time BETWEEN ? AND ?"
    return int(db.execute(query, (*id_range(session), since, until)).fetchone()[0])


def last_with_role(db: Connection, session: int, role: Role) -> Row | None:
    return next(
        _select(db, "id BETWEEN ? AND ? AND role = ? ORDER BY id DESC LIMIT 1", *id_range(session), role),
        None,
    )


def sessions_holding(
    db: Connection, anchors: Iterable[int], among: Iterable[int] | None = None
) -> Iterator[tuple[int, int]]:
    """Pairs of anchor and session. It reads every message of the sessions, and only old titles need it."""
    query = f"SELECT anchor, messages.id >> {_NUMBER_BITS} FROM"
    is_wanted = "anchor IN (SELECT value FROM json_each(?))"
    if among is None:
        return db.execute(f"{query} messages WHERE {is_wanted}", (str(list(anchors)),))
    query += f" json_each(?) AS holder CROSS JOIN messages ON {in_session_sql('holder.value')}"
    return db.execute(f"{query} WHERE {is_wanted}", (str(list(among)), str(list(anchors))))


def in_session_sql(session: str) -> str:
    """The condition that a message is in the session that an SQL expression gives."""
    return (
        f"messages.id BETWEEN {session} << {_NUMBER_BITS} AND ({session} << {_NUMBER_BITS}) + {_LAST_NUMBER}"
    )


def id_range(session: int) -> tuple[int, int]:
    return message_id(session, 0), message_id(session + 1, 0) - 1


def _select(db: Connection, condition: str, *values: int | str) -> Iterator[Row]:
    return map(Row._make, db.execute(f"SELECT * FROM messages WHERE {condition}", values).fetchall())
