"""Adding documents to a tantivy index, and removing them."""

import os
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import tantivy
from tantivy import FieldType, Occur, Query

from threadkeep.archive.database import Connection
from threadkeep.archive.messages import session_of
from threadkeep.fs.private import close_to_others
from threadkeep.search.analysis import identifier_parts, searchable
from threadkeep.search.index import Index, damage_reported, generation_of, schema, write_errors
from threadkeep.search.retrieval import IndexDocument
from threadkeep.search.traits import traits_of

if TYPE_CHECKING:
    from concurrent.futures import Future

_HEAP_BYTES = 160_000_000
# Documents go through each step together: that keeps the processor's caches warm, and wakes tantivy less.
_BURST_LENGTH = 256 << 10
_HUGE_LENGTH, _PIECE_LENGTH, _OVERLAP_LENGTH = 4 << 20, 16 << 10, 256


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
        self._waiting: list[IndexDocument] = []
        self._waiting_length = 0
        self._committing: Future[int] | None = None

    @property
    def is_committing(self) -> bool:
        return self._committing is not None and not self._committing.done()

    def put(self, document: IndexDocument) -> None:
        for piece in _pieces(document):
            self._waiting.append(piece)
            self._waiting_length += len(piece.text)
            if self._waiting_length >= _BURST_LENGTH:
                self._hand_over()

    def remove_chunk(self, chunk: int) -> None:
        self._remove(Query.term_query(schema(), "chunk", chunk))

    def remove_note(self, path: str) -> None:
        self._remove(Query.term_query(schema(), "note", path, "basic"))

    def remove_between(self, first: int, last: int) -> None:
        session = Query.term_query(schema(), "session", session_of(first))
        ids = Query.range_query(schema(), "id", FieldType.Unsigned, first, last)
        self._remove(Query.boolean_query([(Occur.Must, session), (Occur.Must, ids)]))

    def start_commit(self) -> None:
        """Commit in the background. Add nothing until `commit` has returned."""
        from concurrent.futures import ThreadPoolExecutor

        self._hand_over()
        executor = ThreadPoolExecutor(1)
        self._committing, self._is_dirty = executor.submit(self._writer.commit), False
        executor.shutdown(wait=False)

    def commit(self) -> None:
        with write_errors():
            if self._committing:
                self._committing.result()
            self._hand_over()
            if self._is_dirty:
                self._writer.commit()
        self._committing, self._is_dirty = None, False
        if self._on_commit:
            self._on_commit()

    def close(self) -> None:
        """Drop what is uncommitted, await merges and release tantivy's own lock."""
        try:
            with write_errors():
                if self._committing:
                    self._committing.exception()
                self._writer.wait_merging_threads()
        finally:
            if self._folder:
                close_to_others(self._folder)

    def _remove(self, query: Query) -> None:
        self._hand_over()
        self._is_dirty = True
        self._writer.delete_documents_by_query(query)

    def _hand_over(self) -> None:
        documents, self._waiting, self._waiting_length = self._waiting, [], 0
        texts = [document.text for document in documents]
        ready = list(map(_fields, documents, [*map(searchable, texts)], [*map(identifier_parts, texts)]))
        self._is_dirty |= bool(ready)
        with write_errors():
            for fields in ready:
                self._writer.add_document(fields)


def _fields(document: IndexDocument, words: str, parts: str) -> tantivy.Document:
    fields = tantivy.Document()
    number, text = fields.add_unsigned, fields.add_text
    number("id", document.id)
    number("session", session_of(document.id))
    number("turn", document.turn)
    number("exchange", document.exchange)
    number("traits", traits_of(document.kind, words))
    fields.add_integer("time", document.time)
    text("role", document.role)
    text("words", words)
    if document.role != "tool":
        text("stems", words)
    if parts:
        text("parts", parts)
    if document.likeness:
        number("likeness", document.likeness)
    if document.group is not None:
        number("group", document.group)
    if document.chunk:
        number("chunk", document.chunk)
    if document.is_piece:
        fields.add_boolean("is_piece", True)
    if document.note:
        text("note", document.note)
    return fields


def _pieces(document: IndexDocument) -> Iterator[IndexDocument]:
    """A huge text becomes many documents of one id, or memory and merges would grow with it.

    They overlap, so that a phrase is found across a cut.
    """
    text, start = document.text, 0
    while len(text) > _HUGE_LENGTH and (cut := _next_break(text, start + _PIECE_LENGTH)) < len(text):
        yield document._replace(text=text[start : _next_break(text, cut + _OVERLAP_LENGTH)], is_piece=True)
        start = cut
    yield document._replace(text=text[start:]) if start else document


def _next_break(text: str, position: int) -> int:
    found = re.compile(r"\W").search(text, position)
    return found.start() if found else len(text)
