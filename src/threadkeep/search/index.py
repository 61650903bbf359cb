"""The tantivy index. It stores no text and can always be remade from the archive.

Each generation is a folder. The database names the current one and counts its documents.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import tantivy

from threadkeep.archive.database import Connection, get_meta, set_meta
from threadkeep.archive.messages import Row, session_of
from threadkeep.errors import StoreError
from threadkeep.fs.private import close_to_others, make_folder
from threadkeep.search.analysis import identifier_parts, searchable
from threadkeep.search.retrieval import Document, likeness_of, shape_of, turn_key

if TYPE_CHECKING:
    from concurrent.futures import Future

_HEAP_BYTES = 160_000_000


class IndexDamaged(StoreError):
    def __init__(self, generation: int, reason: object) -> None:
        super().__init__(f"The search index is damaged ({reason})", "Run `threadkeep rebuild`")
        self.generation = generation


@cache
def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("id", fast=True)
    builder.add_integer_field("time", fast=True)
    builder.add_unsigned_field("turn", fast=True, indexed=True)
    builder.add_unsigned_field("shape", fast=True)
    builder.add_unsigned_field("likeness", fast=True, indexed=True)
    builder.add_text_field("note", tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field("session", indexed=True)
    builder.add_unsigned_field("chunk", indexed=True)
    builder.add_unsigned_field("group", indexed=True)  # Only a hub has groups.
    builder.add_text_field("role", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("words", tokenizer_name="words")
    # Stemming halves the indexing speed, so tool output goes without.
    builder.add_text_field("stems", tokenizer_name="stems", index_option="freq")
    builder.add_text_field("parts", tokenizer_name="stems", index_option="freq")
    return builder.build()


@cache
def analyzer(name: str) -> tantivy.TextAnalyzer:
    """Text arrives in lower case: each of tantivy's filters costs more than doing that in Python."""
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    return (builder.filter(tantivy.Filter.stemmer("english")) if name == "stems" else builder).build()


def open_index(folder: str) -> tantivy.Index:
    index = tantivy.Index.open(folder)
    index.config_reader("manual")
    for name in ("words", "stems"):
        index.register_tokenizer(name, analyzer(name))
    return index


def generation_of(db: Connection) -> int:
    return int(get_meta(db, "generation", 0))


@contextmanager
def damage_reported(generation: int) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # tantivy may panic on a damaged file, and the class of a panic cannot be imported.
        if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
            raise IndexDamaged(generation, error) from error
        raise


class Index:
    def __init__(self, store: str) -> None:
        self._root = os.path.join(store, "index")
        self._opened: tuple[int, tantivy.Index] | None = None

    def close(self) -> None:
        self._opened = None

    def exists(self, db: Connection) -> bool:
        return os.path.exists(f"{self._root}/{generation_of(db)}/meta.json")

    def searcher(self, db: Connection) -> tantivy.Searcher | None:
        """A view that holds at least what `db` sees, or None before the first sync."""
        generation = generation_of(db)
        if not generation:
            return None
        with damage_reported(generation):
            index = self._open(generation)
            index.reload()
            searcher = index.searcher()
        if searcher.num_docs < get_meta(db, "documents", 0):
            raise IndexDamaged(generation, "it has lost documents")
        return searcher

    def start_generation(self, db: Connection) -> None:
        """Make an empty index current. Call `remove_others` once `db` has committed."""
        generation = generation_of(db) + 1
        folder = f"{self._root}/{generation}"
        _remove(folder)
        make_folder(self._root)
        make_folder(folder)
        with _write_errors():
            tantivy.Index(schema(), folder)
        close_to_others(folder)
        set_meta(db, "generation", generation)
        set_meta(db, "documents", 0)

    def remove_others(self, db: Connection) -> None:
        for name in set(os.listdir(self._root)) - {str(generation_of(db))}:
            _remove(f"{self._root}/{name}")

    def writer(self, db: Connection) -> "Writer":
        """Only for the holder of the sync lock."""
        generation = generation_of(db)
        self.remove_others(db)
        with damage_reported(generation):
            return Writer(self._open(generation), f"{self._root}/{generation}")

    def _open(self, generation: int) -> tantivy.Index:
        opened = self._opened
        if opened is None or opened[0] != generation:
            self._opened = opened = (generation, open_index(f"{self._root}/{generation}"))
        return opened[1]


class Writer:
    """An `IndexWriter`, which also takes the archive's rows and notes."""

    def __init__(self, index: tantivy.Index, folder: str) -> None:
        self._writer = index.writer(_HEAP_BYTES, 1)
        for name in os.listdir(folder):
            if name.startswith(".tmp") and name[4:].isalnum():  # tantivy's, from a run that was killed.
                os.unlink(f"{folder}/{name}")
        self._folder = folder
        self._is_dirty = False
        self._committing: Future[int] | None = None

    @property
    def is_committing(self) -> bool:
        return self._committing is not None and not self._committing.done()

    def remove_chunk(self, chunk: int) -> None:
        self._is_dirty = True
        self._writer.delete_documents_by_query(tantivy.Query.term_query(schema(), "chunk", chunk))

    def remove_note(self, path: str) -> None:
        self._is_dirty = True
        self._writer.delete_documents_by_query(tantivy.Query.term_query(schema(), "note", path, "basic"))

    def remove_between(self, first: int, last: int) -> None:
        self._is_dirty = True
        session = tantivy.Query.term_query(schema(), "session", session_of(first))
        ids = tantivy.Query.range_query(schema(), "id", tantivy.FieldType.Unsigned, first, last)
        both = [(tantivy.Occur.Must, session), (tantivy.Occur.Must, ids)]
        self._writer.delete_documents_by_query(tantivy.Query.boolean_query(both))

    def put(self, document: Document) -> None:
        fields = tantivy.Document()
        fields.add_unsigned("group", document.group)
        fields.add_unsigned("turn", document.turn)
        if document.likeness:
            fields.add_unsigned("likeness", document.likeness)
        self._add(fields, document.id, document.time, document.role, document.text)

    def add(self, row: Row, text: str, turn: int, place: int) -> None:
        """`turn` numbers a session's prose from 1, and is 0 for tools. Repeats share a `place`."""
        document = tantivy.Document()
        document.add_unsigned("chunk", row.chunk)
        document.add_unsigned("turn", turn_key(row.id, turn))
        if likeness := likeness_of(text, row.role, place):
            document.add_unsigned("likeness", likeness)
        self._add(document, row.id, row.time, row.role, text)

    def add_note(self, note: int, path: str, time: int, text: str) -> None:
        document = tantivy.Document()
        document.add_text("note", path)
        document.add_unsigned("turn", turn_key(note, 0))
        self._add(document, note, time, "note", text)

    def _add(self, document: tantivy.Document, number: int, time: int, role: str, text: str) -> None:
        parts, text = identifier_parts(text), searchable(text)
        document.add_unsigned("id", number)
        document.add_integer("time", time)
        document.add_unsigned("session", session_of(number))
        document.add_unsigned("shape", shape_of(text))
        document.add_text("role", role)
        document.add_text("words", text)
        if role != "tool":
            document.add_text("stems", text)
        if parts:
            document.add_text("parts", parts)
        self._is_dirty = True
        try:
            self._writer.add_document(document)
        except ValueError as error:
            raise _write_error(error) from error

    def start_commit(self) -> None:
        """Commit in the background. Add nothing until `commit` has returned."""
        from concurrent.futures import ThreadPoolExecutor

        executor = ThreadPoolExecutor(1)
        self._committing, self._is_dirty = executor.submit(self._writer.commit), False
        executor.shutdown(wait=False)

    def commit(self) -> None:
        with _write_errors():
            if self._committing:
                self._committing.result()
            if self._is_dirty:
                self._writer.commit()
        self._committing, self._is_dirty = None, False

    def close(self) -> None:
        """Drop what is uncommitted, await merges and release tantivy's own lock."""
        try:
            with _write_errors():
                if self._committing:
                    self._committing.exception()
                self._writer.wait_merging_threads()
        finally:
            close_to_others(self._folder)


def _write_error(error: ValueError) -> StoreError:
    return StoreError(
        f"Cannot write the search index ({error})", "Check the disk; nothing already kept is lost"
    )


@contextmanager
def _write_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise _write_error(error) from error


def _remove(path: str) -> None:
    import shutil

    shutil.rmtree(path, ignore_errors=True)
