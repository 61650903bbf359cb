"""Keeping the catalog, the index and the vectors up to date in the background."""

import os
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from threadkeep.compat.anolisa.catalog import Catalog
from threadkeep.compat.anolisa.errors import warned
from threadkeep.compat.anolisa.index import KeywordIndex
from threadkeep.compat.anolisa.tree import is_visible
from threadkeep.fs.watching import Watcher

if TYPE_CHECKING:
    from threadkeep.compat.anolisa.vectors import Vectors

_QUIET_SECONDS = 3
_MOST_UNSAVED = 2000
_RESCAN_SECONDS = 300
_EMBED_SECONDS, _EMBED_RETRY_SECONDS = 1, 60

# A thread must live on. A search that needs its work meets the failure too.
_reported = partial(warned, failures=(Exception,))


class BackgroundIndexer:
    """The threads that watch, index and embed. The next start redoes whatever they leave unfinished."""

    def __init__(self, root: str, catalog: Catalog, index: KeywordIndex, vectors: "Vectors | None") -> None:
        self._root = os.path.realpath(root)
        self._catalog, self._index, self._vectors = catalog, index, vectors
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
        watcher = Watcher(
            self._folders,
            self._changed,
            rescan_seconds=_RESCAN_SECONDS,
            debounce_ms=200,
            skips_unreadable=True,
        )
        threading.Thread(target=watcher.run, args=[self._closed], daemon=True).start()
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

    def _folders(self) -> set[str]:
        return {os.path.normpath(os.path.join(self._root, folder)) for folder in self._catalog.folders}

    def _changed(self, paths: set[str] | None) -> None:
        with _reported("scanning the store"):
            if paths is None:
                self._catalog.rescan()
            else:
                inner = (os.path.relpath(path, self._root) for path in paths)
                self._catalog.refresh(*filter(_is_ours, inner))


def _is_ours(path: str) -> bool:
    return path != "." and not path.startswith("../") and is_visible(path)
