"""How far this store has come with each peer: a machine that it pulls from, or a hub.

Losing a mark costs only work, since every exchange may be repeated.
"""

from collections.abc import Mapping

from threadkeep.archive.database import Connection
from threadkeep.base.model import Json


def get(db: Connection, peer: str, name: str) -> Json:
    row = db.execute("SELECT value FROM marks WHERE peer = ? AND name = ?", (peer, name)).fetchone()
    return row and row[0]


def under(db: Connection, peer: str, prefix: str) -> dict[str, Json]:
    """By the rest of their names."""
    query = "SELECT name, value FROM marks WHERE peer = ?1 AND name >= ?2 AND name < ?2 || x'ff'"
    return {name.removeprefix(prefix): value for name, value in db.execute(query, (peer, prefix))}


def peers_with(db: Connection, name: str) -> list[str]:
    return [peer for (peer,) in db.execute("SELECT peer FROM marks WHERE name = ?", (name,))]


def put(db: Connection, peer: str, values: Mapping[str, str | bytes | int | None]) -> None:
    """None removes a mark."""
    db.executemany(
        "INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", ((peer, *item) for item in values.items())
    )
    gone = ((peer, name) for name, value in values.items() if value is None)
    db.executemany("DELETE FROM marks WHERE peer = ? AND name = ?", gone)
