"""Connections and transactions, safe to use from any thread."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from threadkeep.archive import schema
from threadkeep.errors import StoreError
from threadkeep.fs.locks import locked
from threadkeep.fs.private import make_folder
from threadkeep.model import Json

Connection = sqlite3.Connection

# In `meta` from when the archive is erased until the files, the index and the free pages are too.
FORGETTING = "forgetting"

_BUSY_SECONDS = 60
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some disk space; nothing already kept is lost",
    sqlite3.SQLITE_CORRUPT: "Run `threadkeep salvage`, or restore a backup",
    sqlite3.SQLITE_NOTADB: "Restore a backup, or set THREADKEEP_HOME to another folder",
    sqlite3.SQLITE_BUSY: "Close the other program that is writing to it, and try again",
}
_ACCESS_REMEDY = "Check its permissions and its disk, or set THREADKEEP_HOME to another folder"


class Archive:
    """The database of one store. Opening creates or migrates it."""

    def __init__(self, store: str, patience: float = _BUSY_SECONDS) -> None:
        """`patience` is how many seconds to wait for another writer."""
        self._patience = patience
        self.store = store
        self.path = os.path.join(store, "archive.sqlite")
        self._idle: list[Connection] = []
        self._closed = False
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    def drop_caches(self) -> None:
        with ExitStack() as taken:
            for _ in range(len(self._idle)):
                taken.enter_context(self._connection()).execute("PRAGMA shrink_memory")

    def lock_path(self, name: str) -> str:
        return os.path.join(self.store, f"{name}.lock")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A snapshot. It never waits for a writer."""
        with self._connection() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends."""
        with self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.execute("COMMIT")

    def vacuum(self) -> bool:
        """Rewrite the file and empty its WAL. False if a reader stood in the way."""
        with self._connection() as db:
            db.execute("VACUUM")
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def copy_to(self, path: str) -> None:
        """Write one snapshot to a new file, durably."""
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        with self.reading() as db, closing(sqlite3.connect(path)) as copy:
            copy.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
            db.backup(copy)

    def _prepare(self) -> None:
        try:
            make_folder(self.store)
            # SQLite gives its side files the mode of this one.
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError as error:
            raise StoreError(
                f"Cannot use {self.store} as the store: {error.strerror}", _ACCESS_REMEDY
            ) from error
        with self.reading() as db:
            is_current = schema.format_version(db, self.path) == len(schema.MIGRATIONS)
        if not is_current:
            with locked(self.lock_path("migrate")), self._connection() as db:
                schema.migrate(db, schema.format_version(db, self.path))

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        if self._closed:
            raise StoreError("This memory is closed", "Open it again with Memory.open")
        try:
            db = self._take()
            try:
                yield db
            finally:
                db.rollback()
                if self._closed:
                    db.close()
                else:
                    self._idle.append(db)
        except sqlite3.DatabaseError as error:
            remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _ACCESS_REMEDY)
            raise StoreError(f"Cannot use {self.path}: {error}", remedy) from error

    def _take(self) -> Connection:
        with suppress(IndexError):
            return self._idle.pop()
        db = sqlite3.connect(self.path, timeout=self._patience, isolation_level=None, check_same_thread=False)
        try:
            db.executescript(
                "PRAGMA page_size = 8192; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                "PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 8000000;"
            )
        except BaseException:
            db.close()
            raise
        return db


@contextmanager
def paused(db: Connection) -> Iterator[None]:
    """Commit what a long `writing` block has done so far, and let others write for a moment."""
    db.execute("COMMIT")
    yield
    db.execute("BEGIN IMMEDIATE")


def get_meta(db: Connection, name: str, default: Json = None) -> Json:
    row = db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return default if row is None else row[0]


def set_meta(db: Connection, name: str, value: str | int) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))
