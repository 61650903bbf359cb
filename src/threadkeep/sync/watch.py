"""Catching up in the background, for a server. Of a store's servers, one watches for changes."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress

from threadkeep.base.errors import ThreadkeepError
from threadkeep.fs.locks import locked
from threadkeep.fs.watching import Watcher
from threadkeep.sync.batches import Observer
from threadkeep.sync.run import Syncer

_TAKE_OVER_SECONDS = 3
_RESCAN_SECONDS = 10
_REST_SECONDS = 2
_MODEL_RETRY_SECONDS = 30
_MODEL_CLOSE_SECONDS = 2


class Follower:
    """Keeps a store caught up, with two threads and one more for vectors. `close` stops them."""

    def __init__(
        self, syncer: Callable[[], Syncer], catch_up: Callable[[Observer], list[str]], watch_lock: str
    ) -> None:
        """Start the threads. `syncer` is asked each time, as it changes with the settings."""
        self._syncer, self._catch_up_once, self._watch_lock = syncer, catch_up, watch_lock
        self._closed = threading.Event()
        self._change = threading.Condition()
        self._asked, self._answered = 1, 0
        self._warnings: list[str] = []
        self._threads = [threading.Thread(target=run, daemon=True) for run in (self._catch_up, self._watch)]
        self._embedder = threading.Thread(target=self._embed, daemon=True) if syncer().semantic else None
        for thread in filter(None, (*self._threads, self._embedder)):
            thread.start()

    def refresh(self, timeout: float) -> list[str]:
        """Catch up, waiting at most `timeout` seconds. Returns warnings for the answer that follows."""
        with self._change:
            self._asked = asked = self._asked + 1
            self._change.notify_all()
            if self._change.wait_for(lambda: self._answered >= asked, timeout):
                return list(self._warnings)
        return ["Still catching up in the background, so some messages may be missing."]

    def close(self) -> None:
        with self._change:
            self._closed.set()
            self._change.notify_all()
        for thread in self._threads:
            thread.join()
        if self._embedder:
            # A download or a silent server cannot be interrupted, and abandoning one loses nothing.
            self._embedder.join(_MODEL_CLOSE_SECONDS)

    def _is_wanted(self) -> bool:
        return self._asked > self._answered or self._closed.is_set()

    def _catch_up(self) -> None:
        while True:
            with self._change:
                if not self._change.wait_for(self._is_wanted, _REST_SECONDS):
                    with suppress(ThreadkeepError):
                        self._syncer().rest()
                    self._change.wait_for(self._is_wanted)
                asked = self._asked
            if self._closed.is_set():
                return
            try:
                warnings = self._catch_up_once(lambda progress: self._closed.is_set())
            except Exception as error:  # The thread must live on, and the failure must reach a caller.
                warnings = [f"Could not catch up, so the newest messages may be missing: {error!r}"]
            with self._change:
                self._answered, self._warnings = asked, warnings
                self._change.notify_all()

    def _embed(self) -> None:
        embedded = 0
        while True:
            with self._change:
                while self._answered == embedded and not self._closed.is_set():
                    self._change.wait()
                embedded = self._answered
            if self._closed.is_set():
                return
            # A search meets the same failure, and is where it gets reported.
            with suppress(ThreadkeepError):
                if not self._syncer().embed(self._closed.is_set):
                    continue
            self._closed.wait(_MODEL_RETRY_SECONDS)
            embedded = 0

    def _watch(self) -> None:
        watcher = Watcher(self._folders, lambda paths: self.refresh(0), rescan_seconds=_RESCAN_SECONDS)
        while not self._closed.is_set():
            with suppress(OSError, ThreadkeepError), locked(self._watch_lock, 0) as is_watcher:
                if is_watcher:
                    watcher.run(self._closed)
            self._closed.wait(_TAKE_OVER_SECONDS)

    def _folders(self) -> set[str]:
        found = self._syncer().discover()
        stores = (store for stores in found.stores.values() for store in stores)
        return {*found.listed, *stores, *(os.path.dirname(source.path) for source in found.sources)}
