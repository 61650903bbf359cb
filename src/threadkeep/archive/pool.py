"""Reusing SQLite connections, but never across a fork, and never to a file that has been replaced.

Either would acknowledge writes that nobody can read afterwards.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from threadkeep.base.errors import StoreError
from threadkeep.fs.paths import database_uri

FileId = tuple[int, int]

_PRAGMAS = (
    "PRAGMA page_size = 8192; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
    "PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 8000000;"
)


class Connection(sqlite3.Connection):
    file: FileId


class Pool:
    def __init__(self, path: str, timeout: float, is_read_only: bool) -> None:
        self._path, self._timeout, self._is_read_only = path, timeout, is_read_only
        self._idle: list[Connection] = []
        self._lent: list[FileId] = []
        self._is_closed = False
        with _guard:
            _pools.add(self)

    def file(self) -> FileId:
        """Identify the file that is at the path now."""
        try:
            status = os.stat(self._path)
        except OSError as error:
            raise StoreError(
                f"Cannot use {self._path}: {error.strerror}", "Put the store back, or restart this program"
            ) from error
        return status.st_dev, status.st_ino

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        if self._is_closed:
            raise StoreError("This memory is closed", "Open it again with Memory.open")
        file = self.file()
        if file in _inherited:
            raise StoreError(
                "This process was forked while its parent was using the store",
                "Fork while no call is running, or start the process with multiprocessing's `spawn`",
            )
        with _guard:
            self._lent.append(file)
            db = self._idle.pop() if self._idle else None
        try:
            if db and db.file != file:
                db.close()
                db = None
            db = db or self._connect(file)
            try:
                yield db
            finally:
                db.rollback()
        finally:
            self._give_back(db, file)

    def drop_caches(self) -> None:
        with _guard:
            for db in self._idle:
                db.execute("PRAGMA shrink_memory")

    def close(self) -> None:
        with _guard:
            self._is_closed = True
            self._close_idle()

    def _connect(self, file: FileId) -> Connection:
        db = sqlite3.connect(
            database_uri(self._path, "rw", self._is_read_only),
            timeout=self._timeout,
            isolation_level=None,
            check_same_thread=False,
            factory=Connection,
            uri=True,
        )
        db.file = file
        try:
            db.executescript(_PRAGMAS)
        except BaseException:
            db.close()
            raise
        return db

    def _give_back(self, db: Connection | None, file: FileId) -> None:
        with _guard:
            self._lent.remove(file)
            # A read-only connection may have been told that the file never changes.
            if db and (self._is_closed or self._is_read_only):
                db.close()
            elif db:
                self._idle.append(db)

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()


_guard = threading.RLock()
_pools: WeakSet[Pool] = WeakSet()
# SQLite believes that a child holds the locks of every connection that was open at the fork.
_inherited: set[FileId] = set()


def _before_fork() -> None:
    _guard.acquire()
    for pool in _pools:
        pool._close_idle()


def _in_child() -> None:
    _inherited.update(file for pool in _pools for file in pool._lent)
    _guard.release()


os.register_at_fork(before=_before_fork, after_in_parent=_guard.release, after_in_child=_in_child)
