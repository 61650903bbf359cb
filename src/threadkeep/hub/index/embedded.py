"""The `Engine` of a hub that is one process: tantivy, in a folder."""

import os
import shutil
from contextlib import suppress
from threading import Lock

from threadkeep.base.errors import StoreError
from threadkeep.fs.private import make_folder
from threadkeep.search.index import IndexDamaged
from threadkeep.search.query import Term
from threadkeep.search.retrieval import IndexWriter, Retriever
from threadkeep.search.selection import Selection
from threadkeep.search.standalone import StandaloneIndex


class EmbeddedEngine:
    name = "embedded 3"
    is_shared = False
    searches_at_once = 3

    def __init__(self, folder: str) -> None:
        self._folder, self._lock = folder, Lock()
        self._opened: tuple[str, StandaloneIndex] | None = None
        self._writer: IndexWriter | None = None
        self._written: StandaloneIndex | None = None

    def create(self, generation: str) -> None:
        self.close()
        make_folder(os.path.dirname(self._folder))
        make_folder(self._folder)
        StandaloneIndex(f"{self._folder}/{generation}")

    def remove(self, generation: str) -> None:
        shutil.rmtree(f"{self._folder}/{generation}", ignore_errors=True)

    def writer(self, generation: str) -> IndexWriter:
        index = self._open(generation)
        if not self._writer or self._written is not index:
            self.close()
            self._writer, self._written = index.writer(reloads=True), index
        return self._writer

    def retriever(self, generation: str, terms: list[Term], selection: Selection) -> Retriever:
        return self._open(generation).retriever(terms, selection)

    def count(self, generation: str) -> int:
        return self._open(generation).reload()

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            with suppress(StoreError):  # What it failed to write is still in the outbox.
                writer.close()

    def _open(self, generation: str) -> StandaloneIndex:
        with self._lock:
            if not self._opened or self._opened[0] != generation:
                if not os.path.exists(f"{self._folder}/{generation}/meta.json"):
                    raise IndexDamaged(0, "it is missing")
                self._opened = generation, StandaloneIndex(f"{self._folder}/{generation}")
            return self._opened[1]
