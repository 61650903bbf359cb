"""Filing and finding the work of sessions, by the rules in `remote.work_wire`."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.masking import Masker
from threadkeep.base.model import Json, SessionKey, to_json
from threadkeep.hub.store import sessions
from threadkeep.hub.store.database import Connection, column, one, storable
from threadkeep.hub.store.spaces import READABLE
from threadkeep.notes.errors import Conflict
from threadkeep.remote import wire, work_wire
from threadkeep.remote.work_wire import (
    FoundWork,
    PushedWork,
    WorkBatch,
    WorkHoldings,
    WorkOfSession,
    WorkRecord,
)
from threadkeep.tuples import NamedTuple

_MOST_RECORDS, _MOST_BYTES = 100_000, 32 << 20
_SESSIONS = f"""
sessions.space = {READABLE} AND (%(project)s = '' OR sessions.space IN (
    SELECT id FROM spaces WHERE digest = %(project)s
))
"""
_FOUND = f"""
SELECT session, kind, name, began, time,
    CASE WHEN sum(length(body)) OVER latest <= {_MOST_BYTES} THEN body END
FROM (
    SELECT work.* FROM work JOIN sessions ON id = session
    WHERE {_SESSIONS} AND kind = %(kind)s AND time >= %(since)s AND began <= %(until)s AND {{}}
    ORDER BY time DESC, work.digest LIMIT %(limit)s
) AS found WINDOW latest AS (ORDER BY time DESC, digest ROWS UNBOUNDED PRECEDING) ORDER BY time DESC, digest
"""
_NAMED = "work.name <> '' AND work.name = ANY (%(names)s)"
_LIKE = "strpos(' ' || work.name || ' ', %(like)s) > 0"
_LACKING = f"""
SELECT count(*) FROM sessions
WHERE {_SESSIONS} AND owner <> me() AND work_updated < 0 AND relation <> 'subagent'
AND updated >= %(since)s AND started <= %(until)s
AND EXISTS (SELECT FROM messages WHERE session = id AND role = 'tool')
"""
_SUBAGENTS = """
SELECT top.id, min(one.id) FROM sessions top
JOIN sessions one ON one.owner = top.owner AND one.digest = ANY (top.work_sources)
WHERE top.id = ANY (%s) AND (one.client, one.cwd) IS DISTINCT FROM (top.client, top.cwd)
GROUP BY top.id, one.client, one.cwd
"""


class WorkQuery(NamedTuple):
    kind: str
    project: str | None
    names: list[str]
    like: str | None
    since: int
    until: int
    limit: int


def holdings(db: Connection) -> WorkHoldings:
    query = "SELECT client || ':' || name, work_updated FROM sessions WHERE owner = me()"
    return WorkHoldings(dict(db.execute(query).fetchall()))


def add(db: Connection, batch: WorkBatch, gone: Tombstones, masker: Masker) -> int:
    """Store what is not forgotten, and return how many records that is."""
    if batch.heeded != work_wire.heeded_digest(gone):
        raise Conflict(
            "Something was forgotten during this push, so the hub lacks some work", "The next push sends it"
        )
    return sum(_add(db, pushed, gone, masker) for pushed in batch.work)


def _add(db: Connection, pushed: PushedWork, gone: Tombstones, masker: Masker) -> int:
    query = "SELECT id FROM sessions WHERE owner = me() AND digest = %s AND work_updated <= %s"
    if not (session := one(db, query, wire.session_digest(pushed.session), pushed.updated)):
        return 0
    subagents = [*map(wire.session_digest, pushed.subagents)]
    if pushed.is_first:
        db.execute("DELETE FROM work WHERE session = %s AND time > %s", (session, pushed.expired_until))
        # A sub-agent that came before its parent had its work to itself.
        query = """
            DELETE FROM work USING sessions WHERE id = session AND owner = me() AND sessions.digest = ANY (%s)
        """
        db.execute(query, (subagents,))
    rows = []
    for record in pushed.records if gone.sessions.isdisjoint(pushed.subagents) else ():
        if not (gone.covers(record.time, pushed.session) or _holds_text(gone, [record.name, record.body])):
            name, body = (
                storable(masker.mask(record.name)),
                msgspec.json.encode(masker.mask_json(record.body)),
            )
            digest = wire.digest(f"{name} {record.time} {body.decode()}")
            rows.append((session, digest, storable(record.kind), name, record.began, record.time, body))
    db.cursor().executemany(
        "INSERT INTO work VALUES (%s, %s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING", rows
    )
    query = """
        UPDATE sessions SET work_updated = %s, work_sources = ARRAY(
            SELECT unnest(work_sources) UNION SELECT unnest(%s::text[])
        ) WHERE id = %s
    """
    db.execute(query, (pushed.updated if pushed.is_last else -1, subagents, session))
    return len(rows)


def find(db: Connection, asked: WorkQuery) -> FoundWork:
    limit = min(asked.limit, _MOST_RECORDS)
    values = asked._asdict() | {
        "kind": storable(asked.kind),
        "project": wire.digest(asked.project) if asked.project else "",
        "names": [*map(storable, asked.names)],
        "like": f" {storable(asked.like or '')} ",
        "limit": limit + 1,
    }
    condition = _NAMED if asked.names else _LIKE if asked.like else "true"
    rows = db.execute(_FOUND.format(condition), values, binary=True).fetchall()
    records: dict[int, list[WorkRecord]] = {}
    for session, kind, name, began, time, body in rows[:limit]:
        if body is not None:
            records.setdefault(session, []).append(
                WorkRecord(kind, name, began, time, msgspec.json.decode(body))
            )
    pairs = db.execute(_SUBAGENTS, (list(records),)).fetchall()
    listed = sessions.select(db, "sessions.id = ANY (%s)", [*records, *(subagent for _, subagent in pairs)])
    held = {one.id: to_json(one.session) for one in listed}
    answers = {id: WorkOfSession(held[id], found) for id, found in records.items() if id in held}
    for top, subagent in pairs:
        if top in held and subagent in held:
            answers[top].subagents.append(held[subagent])
    (lacking,) = db.execute(_LACKING, values).fetchone() or (0,)
    return FoundWork(
        sessions=list(answers.values()),
        is_cut=sum(map(len, records.values())) < len(rows),
        lacking=lacking,
    )


@contextmanager
def following(db: Connection, new: Tombstones) -> Iterator[None]:
    """Around a `forget`: erase the work of whatever loses a message in it, since it quotes them in part."""
    query = "SELECT digest, messages FROM sessions WHERE owner = me()"
    before = set(db.execute(query))
    yield
    thinned = [digest for digest, _ in before - set(db.execute(query))]
    query = "SELECT id FROM sessions WHERE owner = me() AND (digest = ANY (%s) OR work_sources && %s::text[])"
    spoiled = set(column(db, query, thinned, thinned))
    # A record may also have a few lines around an edit, or a model call, that no message has.
    query = "SELECT id, client, name FROM sessions WHERE owner = me()"
    for session, *key in db.execute(query).fetchall() if new.only("text", "words", "period", "cut") else ():
        rows = db.execute("SELECT name, time, body FROM work WHERE session = %s", (session,), binary=True)
        if any(
            new.covers(time, SessionKey(*key)) or _holds_text(new, [name, msgspec.json.decode(body)])
            for name, time, body in rows
        ):
            spoiled.add(session)
    db.execute("DELETE FROM work WHERE session = ANY (%s)", (list(spoiled),))
    db.execute("UPDATE sessions SET work_updated = -1 WHERE id = ANY (%s)", (list(spoiled),))


def _holds_text(gone: Tombstones, value: Json) -> bool:
    return bool(gone.texts and gone.texts.found_in("\n".join(_strings(value)).encode()))


def _strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
