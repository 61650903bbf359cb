"""Which sessions may bear on each other's placement. Each is in one cluster, and most are alone in theirs.

Sessions that share a tie are in the same cluster. A tie is the digest of a name that a session has or
claims, or of a message that it looks for in others. Clusters only merge, since one that is too large costs
only time.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set

from threadkeep.archive import messages
from threadkeep.archive.database import Connection
from threadkeep.tuples import NamedTuple

_LISTED = "(SELECT value FROM json_each(?))"
_TURN_TIE = "(fingerprint >> 2) + (anchor >> 2) + time"


class Claims(NamedTuple):
    """What one session brings to linking. `digest` changes whenever its summary could change a placement."""

    digest: int
    ties: Set[int]
    repository: str | None
    project: str | None
    is_local: bool
    started: int


def name_tie(name: str) -> int:
    return messages.digest(name, seed=1)  # Unlike an anchor that is spelled the same.


def turn_tie(turn: Sequence[int]) -> int:
    fingerprint, anchor, time = turn
    return (fingerprint >> 2) + (anchor >> 2) + time


def digests(db: Connection, rows: Iterable[int]) -> dict[int, int | None]:
    """Of the claims of these sessions as they were last linked. None for one that is stale."""
    return dict(db.execute(f"SELECT session, claims FROM clusters WHERE session IN {_LISTED}", _json(rows)))


def stale(db: Connection) -> list[int]:
    return [row for (row,) in db.execute("SELECT session FROM clusters WHERE claims IS NULL")]


def is_current(db: Connection) -> bool:
    """Whether the clusters can be relied on, which an earlier release's store has none of."""
    return bool(db.execute("SELECT 1 FROM clusters").fetchone()) and not stale(db)


def mark_stale(db: Connection, names: Iterable[str] | None = None) -> None:
    """Have the sessions that have or claim these names linked again, or else all."""
    if names is None:
        db.execute("UPDATE clusters SET claims = NULL")
    else:
        tied = f"SELECT session FROM ties WHERE tie IN {_LISTED}"
        db.execute(
            f"UPDATE clusters SET claims = NULL WHERE session IN ({tied})", _json(map(name_tie, names))
        )


def reset(db: Connection) -> None:
    """Have every session of the catalog linked afresh."""
    db.execute("DELETE FROM ties")
    columns = "session, cluster, is_local, started"
    db.execute(f"REPLACE INTO clusters ({columns}) SELECT session, session, 0, 0 FROM catalog")


def ties_of(db: Connection, rows: Iterable[int]) -> set[tuple[int, int]]:
    """Pairs of tie and session."""
    return set(db.execute(f"SELECT tie, session FROM ties WHERE session IN {_LISTED}", _json(rows)))


def save(db: Connection, claims: Mapping[int, Claims]) -> None:
    """A session that is new here starts in a cluster of its own."""
    db.executemany(
        "INSERT INTO clusters (session, cluster, claims, repository, project, is_local, started)"
        " VALUES (?1, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (session)"
        " DO UPDATE SET (claims, repository, project, is_local, started) = (?2, ?3, ?4, ?5, ?6)",
        (
            (row, one.digest, one.repository, one.project, one.is_local, one.started)
            for row, one in claims.items()
        ),
    )
    db.execute(f"DELETE FROM ties WHERE session IN {_LISTED}", _json(claims))
    ties = ((tie, row) for row, one in claims.items() for tie in one.ties)
    db.executemany("INSERT INTO ties VALUES (?, ?)", ties)


def remove(db: Connection, rows: Collection[int]) -> None:
    for table in ("clusters", "ties"):
        db.execute(f"DELETE FROM {table} WHERE session IN {_LISTED}", _json(rows))


def tied(db: Connection, ties: Iterable[int]) -> Iterator[list[int]]:
    """The sessions that have each tie."""
    query = f"SELECT json_group_array(session) FROM ties WHERE tie IN {_LISTED} GROUP BY tie"
    return (json.loads(rows) for (rows,) in db.execute(query, _json(ties)).fetchall())


def seekers(db: Connection, holders: Iterable[int]) -> list[tuple[int, int]]:
    """Pairs of one of these sessions and one that looks for a message of its."""
    held = f"FROM json_each(?1) AS holder CROSS JOIN messages ON {messages.in_session_sql('holder.value')}"
    pairs = f"SELECT holder.value, session {held} CROSS JOIN ties"
    query = f"{pairs} ON tie = anchor UNION {pairs} ON tie = {_TURN_TIE} AND session != holder.value"
    return db.execute(query, _json(holders)).fetchall()


def merge(db: Connection, groups: Iterable[Collection[int]]) -> None:
    """Put each group of sessions into one cluster."""
    for group in groups:
        if len(group) > 1:
            query = f"SELECT DISTINCT cluster FROM clusters WHERE session IN {_LISTED}"
            # The oldest cluster is usually the largest, so it keeps its number.
            if len(found := sorted(cluster for (cluster,) in db.execute(query, _json(group)))) > 1:
                query = f"UPDATE clusters SET cluster = ? WHERE cluster IN {_LISTED}"
                db.execute(query, (found[0], *_json(found[1:])))


def note_tied_by_messages(db: Connection, rows: Iterable[int]) -> None:
    db.execute(f"UPDATE clusters SET is_tied_by_messages = 1 WHERE session IN {_LISTED}", _json(rows))


def tied_by_messages(db: Connection, rows: Iterable[int]) -> list[int]:
    """Those of these sessions in which any change to the messages may change a placement."""
    query = f"SELECT session FROM clusters WHERE session IN {_LISTED} AND is_tied_by_messages"
    return [row for (row,) in db.execute(query, _json(rows))]


def around(db: Connection, rows: Iterable[int]) -> set[int]:
    """Every session in the clusters of these."""
    numbers = f"SELECT cluster FROM clusters WHERE session IN {_LISTED}"
    query = f"SELECT session FROM clusters WHERE cluster IN ({numbers})"
    return {row for (row,) in db.execute(query, _json(rows))}


def repositories(db: Connection, rows: Iterable[int]) -> set[str]:
    query = f"SELECT repository FROM clusters WHERE session IN {_LISTED} AND repository IS NOT NULL"
    return {repository for (repository,) in db.execute(query, _json(rows))}


def folder_of(db: Connection, repository: str) -> tuple[str | None] | None:
    """A repository's folder: this machine's latest, if this machine has one. None if no session has it."""
    query = (
        "SELECT project FROM clusters JOIN sessions ON id = session WHERE repository = ?"
        " ORDER BY is_local DESC, started DESC, name DESC, client DESC LIMIT 1"
    )
    found: tuple[str | None] | None = db.execute(query, (repository,)).fetchone()
    return found


def _json(values: Iterable[int]) -> tuple[str]:
    return (json.dumps(list(values)),)
