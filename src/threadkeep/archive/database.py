"""Connections and transactions, safe to use from any thread."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress

from threadkeep.archive import schema
from threadkeep.archive.pool import FileId, Pool
from threadkeep.base.errors import StoreError
from threadkeep.base.model import Json
from threadkeep.fs.locks import QUIET_SECONDS, announce_wait, holder_of, locked
from threadkeep.fs.private import make_folder

Connection = sqlite3.Connection

# In `meta` from when the archive is erased until the files, the index and the free pages are too.
FORGETTING = "forgetting"

ARCHIVE = "archive.sqlite"
BUSY_SECONDS = 60
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some disk space; nothing already kept is lost",
    sqlite3.SQLITE_CORRUPT: "Run `threadkeep salvage`, or restore a backup",
    sqlite3.SQLITE_NOTADB: "Restore a backup, or set THREADKEEP_HOME to another folder",
    sqlite3.SQLITE_BUSY: "Close the other program that is writing to it, and try again",
}
_READ_ONLY_REMEDY = "Run that where the store can be written, such as outside a sandbox"
_ACCESS_REMEDY = "Check its permissions and its disk, or set THREADKEEP_HOME to another folder"


class Archive:
    """The database of one store. Opening creates or migrates it."""

    def __init__(self, store: str, timeout: float = BUSY_SECONDS) -> None:
        """`timeout` is how many seconds to wait for another writer."""
        self._timeout = timeout
        self.store = store
        self.path = os.path.join(store, ARCHIVE)
        self.is_read_only = os.path.exists(self.path) and not can_write(store)
        self._pool = Pool(self.path, timeout, self.is_read_only)
        try:
            self._create()
            self.upgrade()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._pool.close()

    def drop_caches(self) -> None:
        self._pool.drop_caches()

    def file(self) -> FileId:
        """Changes when the store is replaced, as by a backup."""
        return self._pool.file()

    def lock_path(self, name: str) -> str:
        return os.path.join(self.store, f"{name}.lock")

    def quiescent(self) -> AbstractContextManager[object]:
        """Keep syncs out, where this process is allowed to."""
        return nullcontext() if self.is_read_only else locked(self.lock_path("sync"))

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A snapshot. It never waits for a writer."""
        with self._connection() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self, timeout: float | None = None) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends. `timeout` overrides the usual wait."""
        if self.is_read_only:
            raise StoreError(f"The store {self.store} is read-only here", _READ_ONLY_REMEDY)
        file = self.file()
        with self._connection() as db:
            self._begin(db, self._timeout if timeout is None else timeout)
            yield db
            db.execute("COMMIT")
        if self.file() != file:
            raise StoreError(f"{self.path} was replaced during a write, which is not in it", "Try again")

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

    def upgrade(self) -> None:
        """Migrate the database, if an earlier release wrote it."""
        with self.reading() as db:
            if schema.format_version(db, self.path) == len(schema.MIGRATIONS):
                return
        if self.is_read_only:
            raise StoreError(f"The store {self.store} needs an upgrade, but is read-only", _READ_ONLY_REMEDY)
        with locked(self.lock_path("migrate")), self._connection() as db:
            schema.migrate(db, schema.format_version(db, self.path))

    def _create(self) -> None:
        if self.is_read_only:
            return
        try:
            make_folder(self.store)
            # SQLite gives its side files the mode of this one.
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError as error:
            raise StoreError(
                f"Cannot use {self.store} as the store: {error.strerror}", _ACCESS_REMEDY
            ) from error

    def _begin(self, db: Connection, timeout: float) -> None:
        """Start writing. A wait of more than a moment is announced."""
        try:
            _set_timeout(db, min(timeout, QUIET_SECONDS))
            db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or timeout <= QUIET_SECONDS:
                raise
            announce_wait(holder_of(self.lock_path("sync")), self.path)
            _set_timeout(db, timeout - QUIET_SECONDS)
            db.execute("BEGIN IMMEDIATE")
        finally:
            _set_timeout(db, self._timeout)

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._pool.connection() as db:
                yield db
        except sqlite3.DatabaseError as error:
            remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _ACCESS_REMEDY)
            raise StoreError(f"Cannot use {self.path}: {error}", remedy) from error


def _set_timeout(db: Connection, seconds: float) -> None:
    db.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")


def can_write(store: str) -> bool:
    """Try it: a sandbox may refuse what `os.access` allows. Closing the database would drop its locks."""
    try:
        os.close(os.open(f"{store}/sync.lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600))
    except OSError as error:
        return error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM)
    return True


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
