"""Keeping the catalog, the index and the vectors up to date in the background."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from threadkeep.compat.anolisa.catalog import Catalog
from threadkeep.compat.anolisa.index import KeywordIndex
from threadkeep.compat.anolisa.tree import is_visible

if TYPE_CHECKING:
    from threadkeep.compat.anolisa.vectors import Vectors

_QUIET_SECONDS = 3
_MOST_UNSAVED = 2000
_RESCAN_SECONDS = 300
_POLL_SECONDS = 3
_MANY_EVENTS = 500
_EMBED_SECONDS, _EMBED_RETRY_SECONDS = 1, 60

_log = logging.getLogger(__name__)


class BackgroundIndexer:
    """Its threads make nothing that the next start cannot, so the process may end at any moment."""

    def __init__(self, root: str, catalog: Catalog, index: KeywordIndex, vectors: "Vectors | None") -> None:
        self._root, self._catalog, self._index, self._vectors = root, catalog, index, vectors
        self._closed, self.ready = threading.Event(), threading.Event()

    def start(self, on_scanned: Callable[[], None]) -> None:
        threading.Thread(target=self._save, args=[on_scanned], daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _save(self, on_scanned: Callable[[], None]) -> None:
        with _reported("scanning the store"):
            self._catalog.rescan()
            on_scanned()
        seen = saved = self._catalog.changes
        threading.Thread(target=self._watch, daemon=True).start()
        with _reported("indexing"):
            self._index.save()
        self.ready.set()
        if self._vectors:
            threading.Thread(target=self._embed, args=[self._vectors], daemon=True).start()
        while not self._closed.wait(_QUIET_SECONDS):
            changes = self._catalog.changes
            if changes != saved and (changes == seen or changes - saved > _MOST_UNSAVED):
                with _reported("indexing"):
                    self._index.save()
                saved = changes
            seen = changes

    def _embed(self, vectors: "Vectors") -> None:
        pause = 0
        while not self._closed.wait(pause):
            pause = _EMBED_RETRY_SECONDS
            with _reported("embedding"):
                pause = _QUIET_SECONDS if vectors.catch_up(_EMBED_SECONDS) else 0

    def _watch(self) -> None:
        while not self._closed.is_set():
            try:
                self._watch_folders()
            except Exception as error:  # Such as too few inotify watches. Polling is left.
                _log.info("the store cannot be watched: %s", error)
                self._closed.wait(_POLL_SECONDS)
                with _reported("scanning the store"):
                    self._catalog.rescan()

    def _watch_folders(self) -> None:
        """Until there are other folders. Not recursively, which would follow symlinks and enter .git."""
        from watchfiles import watch

        folders, due = self._catalog.folders, 0.0
        root = os.path.realpath(self._root)
        events = watch(
            *(os.path.join(root, folder) for folder in folders), watch_filter=None, debounce=200, step=100,
            recursive=False, stop_event=self._closed, rust_timeout=500, yield_on_timeout=True,
            raise_interrupt=False, ignore_permission_denied=True,
        )  # fmt: skip
        for changes in events:
            paths = {os.path.relpath(path, root) for _, path in changes}
            # The first look finds what changed before the watch began; later ones, what no event told of.
            if time.monotonic() >= due or len(changes) > _MANY_EVENTS:
                self._catalog.rescan()
                due = time.monotonic() + _RESCAN_SECONDS
            else:
                self._catalog.refresh(*filter(_is_ours, paths))
            if (
                self._catalog.folders != folders or paths & folders
            ):  # One that was swapped has lost its watch.
                return


def _is_ours(path: str) -> bool:
    return path != "." and not path.startswith("../") and is_visible(path)


@contextmanager
def _reported(work: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The thread must live on. A search that needs the work meets the failure too.
        _log.warning("%s failed: %s", work, error)
