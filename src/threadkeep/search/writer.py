"""Adding documents to a tantivy index, and removing them."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import tantivy
from tantivy import FieldType, Occur, Query

from threadkeep.archive.database import Connection
from threadkeep.archive.messages import session_of
from threadkeep.fs.private import close_to_others
from threadkeep.search.entries import entries_of
from threadkeep.search.index import Index, damage_reported, generation_of, schema, write_errors
from threadkeep.search.retrieval import IndexDocument

_HEAP_BYTES = 160_000_000


def open_writer(index: Index, db: Connection) -> "Writer":
    """The archive's index writer, for the holder of the sync lock alone."""
    generation = generation_of(db)
    index.remove_others(db)
    with damage_reported(generation):
        return Writer(index.opened(generation), index.folder(generation))


class Writer:
    """An `IndexWriter`, which also removes the archive's chunks and notes."""

    def __init__(
        self, index: tantivy.Index, folder: str | None, on_commit: Callable[[], object] | None = None
    ) -> None:
        """An index in memory has no `folder`."""
        self._writer = index.writer(_HEAP_BYTES, 1)
        for name in os.listdir(folder) if folder else ():
            if name.startswith(".tmp") and name[4:].isalnum():  # tantivy's, from a run that was killed.
                os.unlink(f"{folder}/{name}")
        self._folder, self._on_commit = folder, on_commit
        self._is_dirty = False

    def put(self, document: IndexDocument) -> None:
        self.add(entries_of([document]))

    def add(self, entries: Iterable[bytes]) -> None:
        """Put documents of which `entries_of` has been taken already."""
        with write_errors():
            for entry in entries:
                self._is_dirty = True
                self._writer.add_json(entry.decode())

    def remove_chunks(self, chunks: list[int]) -> None:
        self._remove(Query.term_set_query(schema(), "chunk", chunks))

    def remove_note(self, path: str) -> None:
        self._remove(Query.term_query(schema(), "note", path, "basic"))

    def remove_between(self, first: int, last: int) -> None:
        session = Query.term_query(schema(), "session", session_of(first))
        ids = Query.range_query(schema(), "id", FieldType.Unsigned, first, last)
        self._remove(Query.boolean_query([(Occur.Must, session), (Occur.Must, ids)]))

    @contextmanager
    def committing(self) -> Iterator[None]:
        """Commit while the block does something else."""
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as executor:
            committed = executor.submit(self.commit)
            yield
        committed.result()

    def commit(self) -> None:
        if self._is_dirty:
            with write_errors():
                self._writer.commit()
        self._is_dirty = False
        if self._on_commit:
            self._on_commit()

    def close(self) -> None:
        """Drop what is uncommitted, await merges and release tantivy's own lock."""
        try:
            with write_errors():
                self._writer.wait_merging_threads()
        finally:
            if self._folder:
                close_to_others(self._folder)

    def _remove(self, query: Query) -> None:
        self._is_dirty = True
        self._writer.delete_documents_by_query(query)
