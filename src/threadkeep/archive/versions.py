"""Which version of each reader the derived rows came from. `meta` has the oldest that is still in use."""

from collections.abc import Iterable

from threadkeep.agents import CLIENTS
from threadkeep.archive.database import Connection, get_meta, set_meta

_PREFIX = "reader "
_UNINDEXED = "unindexed"
_OLDEST = -1  # Below even the version of a client that only a later release knows.


def current(client: str) -> int:
    """0 for a client that only a later release knows."""
    return CLIENTS[client].version if client in CLIENTS else 0


def outdated_clients(db: Connection) -> list[str]:
    rows = db.execute(
        "SELECT substr(name, ?), value FROM meta WHERE name GLOB ?", (len(_PREFIX) + 1, f"{_PREFIX}*")
    )
    return [client for client, version in rows if version < current(client)]


def outdated_sessions(db: Connection) -> list[int]:
    """The rows of the sessions that an older reader read, the newest first."""
    query = (
        "SELECT updated, session FROM catalog JOIN facts USING (session) JOIN sessions ON id = session"
        " WHERE client = ? AND (NOT json_valid(facts) OR json_extract(facts, '$.version') < ?)"
    )
    found = (row for client in outdated_clients(db) for row in db.execute(query, (client, current(client))))
    return [session for _, session in sorted(found, reverse=True)]


def note_used(db: Connection, clients: Iterable[str]) -> None:
    query = (
        "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = min(value, excluded.value)"
    )
    db.executemany(query, ((_PREFIX + client, current(client)) for client in clients))


def outdate_all(db: Connection) -> None:
    """Note that every session is to be derived again, and is in no index until then."""
    db.execute("UPDATE facts SET facts = json_set(facts, '$.version', ?) WHERE json_valid(facts)", (_OLDEST,))
    db.execute("REPLACE INTO meta SELECT DISTINCT ? || client, ? FROM sessions", (_PREFIX, _OLDEST))
    set_meta(db, _UNINDEXED, db.execute("SELECT count(*) FROM facts").fetchone()[0])


def unindexed(db: Connection) -> int:
    """How many sessions a search misses until an upgrade has come to them."""
    return int(get_meta(db, _UNINDEXED, 0))


def note_left(db: Connection, sessions: int) -> None:
    """Note how many sessions are still outdated."""
    set_meta(db, _UNINDEXED, min(sessions, unindexed(db)))
    for client in () if sessions else outdated_clients(db):
        set_meta(db, _PREFIX + client, current(client))


def clear(db: Connection) -> None:
    db.execute("DELETE FROM meta WHERE name GLOB ? OR name = ?", (f"{_PREFIX}*", _UNINDEXED))
