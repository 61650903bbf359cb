"""Which version of each reader the derived rows came from. `meta` has the oldest that is still in use."""

from collections.abc import Iterable

from threadkeep.agents import CLIENTS
from threadkeep.archive.database import Connection, set_meta

_PREFIX = "reader "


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
        " WHERE client = ? AND json_extract(facts, '$.version') < ?"
    )
    found = (row for client in outdated_clients(db) for row in db.execute(query, (client, current(client))))
    return [session for _, session in sorted(found, reverse=True)]


def note_used(db: Connection, clients: Iterable[str]) -> None:
    query = (
        "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = min(value, excluded.value)"
    )
    db.executemany(query, ((_PREFIX + client, current(client)) for client in clients))


def note_current(db: Connection) -> None:
    for client in outdated_clients(db):
        set_meta(db, _PREFIX + client, current(client))


def clear(db: Connection) -> None:
    db.execute("DELETE FROM meta WHERE name GLOB ?", (f"{_PREFIX}*",))
