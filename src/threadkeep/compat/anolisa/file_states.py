"""What is known of a file beyond its bytes: whose it is, whether it was ever used, and whether it is cold."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterable
from contextlib import closing
from urllib.parse import quote

from threadkeep.base.errors import StoreError
from threadkeep.compat.anolisa.catalog import IndexedFile
from threadkeep.compat.anolisa.layout import StoreLayout
from threadkeep.fs.locks import locked
from threadkeep.tuples import NamedTuple

_TABLE = "CREATE TABLE marks (path TEXT PRIMARY KEY, agent TEXT, is_used INTEGER, chilled REAL) WITHOUT ROWID"
_TIMEOUT_SECONDS = 20

_log = logging.getLogger(__name__)


class FileState(NamedTuple):
    """A file's agent and use. It is cold from `cold_since` until it next changes."""

    agent: str | None = None
    is_used: bool = False
    cold_since: float = 0.0

    def is_cold(self, entry: IndexedFile) -> bool:
        return bool(self.cold_since) and self.cold_since >= entry.modified


class FileStates:
    """Every file's state, in SQLite, as it cannot be remade. agent-memory's are taken over once."""

    def __init__(self, layout: StoreLayout) -> None:
        self._agent, self._lock = layout.agent, threading.RLock()
        self._known: dict[str, FileState] = {}
        self._version = None
        path = os.path.join(layout.settings.store, "marks.sqlite")
        try:
            with locked(f"{path}.lock"):
                if not os.path.exists(path):
                    os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
                self._db = sqlite3.connect(path, timeout=_TIMEOUT_SECONDS, check_same_thread=False)
                self._prepare(os.path.join(layout.meta, "index", "bm25.db"))
        except sqlite3.Error as error:
            raise StoreError(
                f"Cannot use {path}: {error}",
                "Restore it, or remove it and lose the agent tags and cold flags",
            ) from error

    def current(self) -> dict[str, FileState]:
        with self._lock:
            # It differs only after another server's change.
            if (version := self._db.execute("PRAGMA data_version").fetchone()) != self._version:
                self._known = {
                    path: FileState(*rest) for path, *rest in self._db.execute("SELECT * FROM marks")
                }
                self._version = version
            return self._known

    def claim(self, path: str) -> None:
        """Give a new file to this agent."""
        self._put({path: FileState(self._agent)})

    def adopt(self, paths: Iterable[str]) -> None:
        """Give this agent the files that no tool wrote, and that no other agent saw first."""
        with self._lock:
            known = self.current()
            if rows := [(path, *FileState(self._agent)) for path in paths if path not in known]:
                with self._db:
                    self._db.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?)", rows)
                self._version = None

    def use(self, paths: Iterable[str]) -> None:
        """Record that files were used, which warms them. A failure only warns."""
        try:
            with self._lock:
                known = self.current()
                states = {path: known.get(path, FileState(self._agent)) for path in paths}
                self._put(
                    {
                        path: FileState(state.agent, True)
                        for path, state in states.items()
                        if state[1:] != (1, 0)
                    }
                )
        except sqlite3.Error as error:
            _log.warning("a use of a file was not recorded: %s", error)

    def flag_cold(self, entries: Iterable[IndexedFile]) -> int:
        """Flag those that were never used. Returns how many were not cold already."""
        with self._lock:
            known, moment = self.current(), time.time()
            states = ((entry, known.get(entry.path, FileState(self._agent))) for entry in entries)
            idle = {
                entry.path: state._replace(cold_since=moment)
                for entry, state in states
                if not (state.is_used or state.is_cold(entry))
            }
            self._put(idle)
            return len(idle)

    def _put(self, states: dict[str, FileState]) -> None:
        with self._lock:
            with self._db:
                rows = [(path, *state) for path, state in states.items()]
                self._db.executemany("INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?)", rows)
            self._known.update(states)

    def _prepare(self, theirs: str) -> None:
        self._db.execute("PRAGMA journal_mode = WAL")
        # Only a tag is worth waiting for the disk.
        self._db.execute(f"PRAGMA synchronous = {'FULL' if self._agent else 'NORMAL'}")
        if not self._db.execute("PRAGMA user_version").fetchone()[0]:
            with self._db:
                self._db.execute("BEGIN")
                self._db.execute(_TABLE)
                self._db.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?)", _inherited(theirs))
                self._db.execute("PRAGMA user_version = 1")


def _inherited(path: str) -> list[tuple[str, str | None, bool, float]]:
    """The rows of agent-memory's database. Its older schemas lack some of the columns."""
    if not os.path.isfile(path):
        return []
    try:
        with closing(sqlite3.connect(f"file:{quote(os.fsencode(path))}?mode=ro", uri=True)) as db:
            db.row_factory = sqlite3.Row
            rows = list(map(dict, db.execute("SELECT * FROM files")))
    except sqlite3.Error as error:
        _log.warning("the agent tags and cold flags in %s cannot be read: %s", path, error)
        return []
    now = time.time()
    return [
        (row["path"], row.get("agent_id"), bool(row.get("access_count")), now if row.get("is_cold") else 0.0)
        for row in rows
        if row.get("path")
    ]
