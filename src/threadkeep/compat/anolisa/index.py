"""The keyword index: a shared one on disk, and one in memory for what has changed since that was saved.

So a search finds a write at once, and no reply waits for a commit to disk. Neither index needs to be told of
a removal, as the catalog decides which ids count.
"""

import logging
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import lru_cache

from tantivy import Searcher

from threadkeep.base.errors import StoreError
from threadkeep.compat.anolisa.catalog import LARGEST, Catalog, IndexedFile
from threadkeep.compat.anolisa.errors import ToolFailure
from threadkeep.compat.anolisa.safety import LabelingRedactor
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.fs.locks import locked
from threadkeep.search.index import IndexDamaged, damage_reported
from threadkeep.search.layers import ids_in
from threadkeep.search.retrieval import IndexDocument, IndexWriter, turn_key
from threadkeep.search.standalone import StandaloneIndex

_KEPT_TEXTS = 32

_log = logging.getLogger(__name__)


class KeywordIndex:
    def __init__(self, store: str, tree: FileTree, catalog: Catalog, redactor: LabelingRedactor) -> None:
        self._folder, self._lock_path = os.path.join(store, "keywords"), os.path.join(store, "keywords.lock")
        self._tree, self._catalog, self._redactor = tree, catalog, redactor
        self._lock = threading.Lock()
        self._saved: list[Searcher] = []
        self._recent: tuple[StandaloneIndex, IndexWriter] | None = None
        self._held: set[int] = set()
        self._binary: set[int] = set()
        self._is_level = False
        # A large file matches most queries. Its entry changes whenever it does.
        self._shown = lru_cache(_KEPT_TEXTS)(self._read)

    def text(self, entry: IndexedFile) -> str | None:
        """A file's text as it is indexed and shown. None if it is gone or is not text."""
        try:
            return self._shown(entry)
        except ToolFailure:
            self._binary.add(entry.id)
        except OSError as error:
            _log.warning("%r cannot be searched: %s", entry.path, error.strerror)
        return None

    def searchers(self) -> list[Searcher]:
        """Searchers that together hold every file in the catalog."""
        with self._lock:
            news = self._catalog.take_news()
            unsure = news if self._is_level else self._catalog.entries().values()
            self._is_level = False
            if missing := [entry for entry in unsure if entry.id not in self._held]:
                self._add_recent(missing)
                self._held.update(entry.id for entry in missing)
            self._is_level = True
            return self._saved + ([self._recent[0].searcher()] if self._recent else [])

    def save(self) -> None:
        """Bring the index on disk up to date, and search that from now on. Without it, memory serves."""
        try:
            with locked(self._lock_path):
                try:
                    saved = self._level_disk()
                except IndexDamaged:
                    shutil.rmtree(self._folder, ignore_errors=True)
                    saved = self._level_disk()
            self._start_from([saved], ids_in(saved))
        except (OSError, StoreError) as error:
            _log.warning("the search index is not saved, and is kept in memory: %s", error)

    def erase(self, is_damaged: bool = False) -> None:
        """Remove the index from the disk, where a deleted file's words would linger."""
        with locked(self._lock_path):
            shutil.rmtree(self._folder, ignore_errors=True)
        if is_damaged:
            self._start_from([], set())

    def _read(self, entry: IndexedFile) -> str:
        return self._redactor.shown(self._tree.text(entry.path, LARGEST))

    def _level_disk(self) -> Searcher:
        index, entries = StandaloneIndex(self._folder), self._catalog.entries()
        index.reload()
        held = ids_in(index.searcher())
        outdated, missing = held - entries.keys(), entries.keys() - held - self._binary
        if outdated or missing:
            with damage_reported(0), closing(index.writer()) as writer:
                for id in outdated:
                    writer.remove_between(id, id)
                for document in self._documents(entries[id] for id in missing):
                    writer.put(document)
                writer.commit()
            index.reload()
        return index.searcher()

    def _start_from(self, saved: list[Searcher], held: set[int]) -> None:
        with self._lock:
            recent, self._recent = self._recent, None
            self._saved, self._held, self._is_level = saved, held | self._binary, False
        if recent:
            with suppress(StoreError):
                recent[1].close()

    def _add_recent(self, entries: Iterable[IndexedFile]) -> None:
        if not self._recent:
            index = StandaloneIndex(None)
            self._recent = index, index.writer()
        index, writer = self._recent
        for document in self._documents(entries):
            writer.put(document)
        writer.commit()
        index.reload()

    def _documents(self, entries: Iterable[IndexedFile]) -> Iterator[IndexDocument]:
        for entry in entries:
            if (text := self.text(entry)) is not None:
                time = max(int(entry.modified * 1000), 0)
                yield IndexDocument(entry.id, time, "note", text, turn=turn_key(entry.id, 0))
