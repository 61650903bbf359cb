"""A tantivy index with no archive beside it, in a folder of its own or else in memory."""

import os

import tantivy

from threadkeep.fs.private import make_folder
from threadkeep.search.groups import GroupRetriever, Spread
from threadkeep.search.index import count_texts, damage_reported, open_index, prepared, schema
from threadkeep.search.query import Term
from threadkeep.search.retrieval import IndexWriter, Retriever
from threadkeep.search.selection import Selection
from threadkeep.search.writer import Writer


class StandaloneIndex:
    """An index by itself. Raises `IndexDamaged` if its folder cannot be read, or has another schema."""

    def __init__(self, folder: str | None) -> None:
        self._folder, self._spread = folder, Spread()
        if folder is None:
            self._index = prepared(tantivy.Index(schema()))
            return
        is_new = not os.path.exists(f"{folder}/meta.json")
        make_folder(folder)
        with damage_reported(0):
            tantivy.Index(schema(), folder, reuse=not is_new)
            self._index = open_index(folder)

    def writer(self, reloads: bool = False) -> IndexWriter:
        """A writer. One that `reloads` does so on each commit, so that searches need not."""
        with damage_reported(0):
            return Writer(self._index, self._folder, self.reload if reloads else None)

    def reload(self) -> int:
        """Let later retrievers see what has been committed. Returns how many documents that is."""
        with damage_reported(0):
            self._index.reload()
            return count_texts(self._index.searcher())

    def searcher(self) -> tantivy.Searcher:
        """What the last `reload` saw. It stays readable whatever becomes of the folder."""
        return self._index.searcher()

    def retriever(self, terms: list[Term], selection: Selection) -> Retriever:
        """A retriever within the selection's groups. With none, it finds nothing."""
        return GroupRetriever(self._index.searcher(), terms, selection, self._spread)
