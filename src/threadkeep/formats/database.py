"""Reading an agent's live SQLite database without blocking or changing it."""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json
from threadkeep.fs.encoding import decode
from threadkeep.fs.paths import database_uri

# Up to this size, a database is compared by content, which also finds rows edited in place.
COMPARED_BYTES = 64 << 20

_BUSY_SECONDS = 0.5
_REMEDY = "Check that the agent can still open it; if it can, upgrade threadkeep"


class AgentDatabase:
    """One consistent snapshot, WAL included."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}

    def require(self, *tables: str) -> None:
        if missing := [table for table in tables if table not in self.tables]:
            raise Unreadable(f"has an unknown layout, with no table {missing[0]}", UNKNOWN_FORMAT)

    def columns(self, table: str) -> set[str]:
        return {name for (name,) in self.tuples("SELECT name FROM pragma_table_info(?)", table)}

    def tuples(self, query: str, *values: Json) -> Iterator[Json]:
        return _fetched(self._execute(query, values))

    def rows(self, query: str, *values: Json) -> Iterator[dict[str, Json]]:
        """Rows as dicts, without their NULLs."""
        cursor = self._execute(query, values)
        names = [column[0] for column in cursor.description]
        return (
            {name: value for name, value in zip(names, row, strict=True) if value is not None}
            for row in _fetched(cursor)
        )

    def _execute(self, query: str, values: Sequence[Json]) -> sqlite3.Cursor:
        with _reported():
            return self._connection.execute(query, values)


def _fetched(cursor: sqlite3.Cursor) -> Iterator[Json]:
    with _reported():
        while (row := cursor.fetchone()) is not None:
            yield row


@contextmanager
def _reported() -> Iterator[None]:
    """Rows may be fetched while ours are being stored, where the error would pass for one of our store."""
    try:
        yield
    except sqlite3.Error as error:
        raise Unreadable(f"cannot be read as a database ({error})", _REMEDY) from error


@contextmanager
def open_database(path: str, allowed: Sequence[str]) -> Iterator[AgentDatabase]:
    """Open `path` so that only the `allowed` tables can be read: the others hold credentials."""
    readable = {*allowed, "sqlite_master", "sqlite_schema", "pragma_table_info"}

    def authorize(action: int, table: str | None, *_: str | None) -> int:
        denied = action == sqlite3.SQLITE_READ and table not in readable
        return sqlite3.SQLITE_DENY if denied else sqlite3.SQLITE_OK

    uri = database_uri(path, "ro", is_read_only=not os.access(os.path.dirname(path), os.W_OK))
    with (
        _reported(),
        closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)) as db,
    ):
        db.text_factory = decode
        db.execute("BEGIN")
        db.set_authorizer(authorize)
        yield AgentDatabase(db)


def checksum(row: Json) -> int:
    return zlib.crc32(ascii(row).encode())
