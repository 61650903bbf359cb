"""Keeping answers fresh, and a sync whose progress the page can show."""

import threading
import time
from collections.abc import Callable

from threadkeep.api.store import Store
from threadkeep.base.errors import ThreadkeepError
from threadkeep.sync.batches import Observer, Progress
from threadkeep.sync.watch import Follower

_TIMEOUT_SECONDS = 2.0
_CLOSING_SECONDS = 30
_UNFINISHED = "Still syncing in the background, so some messages may be missing."


class CatchingUp:
    """Starts by catching up. Owns its thread, which `close` stops."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._starting = threading.Lock()
        self._is_closed = False
        self._thread: threading.Thread | None = None
        self._looked = float("-inf")
        self._warnings: list[str] = []
        self.progress: Progress | None = None
        self.failure: str | None = None
        # Not a full sync, which would wait for vectors. The follower makes those, and reports failures.
        self._start(store.catch_up)

    @property
    def is_running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def sync(self) -> None:
        """Start what `threadkeep sync` does, unless one is at work."""
        self._start(self._store.sync)

    def now(self, follower: Follower) -> list[str]:
        """Catch up as a command does, waiting briefly. Returns warnings for the answer that follows."""
        if self._thread:
            self._thread.join(_TIMEOUT_SECONDS)
        if self.is_running:
            return [_UNFINISHED]
        self._warnings, self._looked = follower.refresh(_TIMEOUT_SECONDS), time.monotonic()
        return list(self._warnings)

    def lately(self, follower: Follower, stale_seconds: float) -> list[str]:
        """Catch up unless that was just done. Pages come at every keystroke, and must not wait long."""
        if self.is_running:
            return [_UNFINISHED]
        # A warning is looked into again sooner, so that it does not outstay its cause.
        is_recent = time.monotonic() - self._looked < (_TIMEOUT_SECONDS if self._warnings else stale_seconds)
        return list(self._warnings) if is_recent else self.now(follower)

    def close(self) -> None:
        self._is_closed = True
        if self._thread:
            # It may be waiting for another process's lock. The store is safe at any instant.
            self._thread.join(_CLOSING_SECONDS if self.progress else _TIMEOUT_SECONDS)

    def _start(self, work: Callable[[Observer], object]) -> None:
        with self._starting:
            if not self.is_running:
                self.progress = self.failure = None
                self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
                self._thread.start()

    def _run(self, work: Callable[[Observer], object]) -> None:
        try:
            work(self._observe)
        except Exception as error:  # The failure must reach the page.
            self.failure = str(error) if isinstance(error, ThreadkeepError) else repr(error)

    def _observe(self, progress: Progress) -> bool:
        self.progress = progress
        return self._is_closed
