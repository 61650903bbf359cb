"""The tantivy index. It stores no text and can always be remade from the archive.

Each generation is a folder. The database names the current one and counts its documents.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import tantivy

from threadkeep.archive.database import Connection, get_meta, set_meta
from threadkeep.base.errors import StoreError
from threadkeep.fs.private import close_to_others, make_folder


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
    builder.add_unsigned_field("exchange", fast=True, indexed=True)
    builder.add_unsigned_field("traits", fast=True)
    builder.add_unsigned_field("likeness", fast=True)
    builder.add_text_field("note", tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field("session", indexed=True)
    builder.add_unsigned_field("chunk", indexed=True)
    builder.add_unsigned_field("group", fast=True, indexed=True)  # Only a hub has groups.
    builder.add_boolean_field("is_piece", indexed=True)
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
    return prepared(tantivy.Index.open(folder))


def prepared(index: tantivy.Index) -> tantivy.Index:
    index.config_reader("manual")
    for name in ("words", "stems"):
        index.register_tokenizer(name, analyzer(name))
    return index


def count_texts(searcher: tantivy.Searcher) -> int:
    """How many messages and notes it holds."""
    pieces = searcher.search(tantivy.Query.term_query(schema(), "is_piece", True, "basic"), 1)
    return searcher.num_docs - int(pieces.count or 0)  # type: ignore[attr-defined]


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
    def __init__(self, store: str, is_read_only: bool = False) -> None:
        self._is_read_only = is_read_only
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
            if self._is_read_only:
                searcher = _read_only_searcher(self.folder(generation))
            else:
                index = self.opened(generation)
                index.reload()
                searcher = index.searcher()
        if searcher.num_docs < get_meta(db, "documents", 0):
            raise IndexDamaged(generation, "it has lost documents")
        return searcher

    def start_generation(self, db: Connection) -> None:
        """Make an empty index current. Call `remove_others` once `db` has committed."""
        generation = generation_of(db) + 1
        folder = self.empty_folder(generation)
        with write_errors():
            tantivy.Index(schema(), folder)
        close_to_others(folder)
        set_meta(db, "generation", generation)
        set_meta(db, "documents", 0)

    def empty_folder(self, generation: int) -> str:
        """For a generation that is not current yet."""
        _remove(folder := self.folder(generation))
        make_folder(self._root)
        make_folder(folder)
        return folder

    def remove_others(self, db: Connection) -> None:
        for name in set(os.listdir(self._root)) - {str(generation_of(db))}:
            _remove(f"{self._root}/{name}")

    def erase_others(self, db: Connection) -> None:
        """`remove_others`, for generations that hold forgotten words and so must not stay unnoticed."""
        self.remove_others(db)
        for name in set(os.listdir(self._root)) - {str(generation_of(db))}:
            _remove(self.folder(name))  # A search that is opening it may put its lock back at any time.
            if any(not file.endswith(".lock") for *_, files in os.walk(self.folder(name)) for file in files):
                raise StoreError(
                    f"Cannot delete the old search index {self.folder(name)}",
                    "Check its permissions and its disk, and run `threadkeep sync` to finish forgetting",
                )

    def folder(self, generation: int | str) -> str:
        return f"{self._root}/{generation}"

    def opened(self, generation: int) -> tantivy.Index:
        opened = self._opened
        if opened is None or opened[0] != generation:
            self._opened = opened = (generation, open_index(self.folder(generation)))
        return opened[1]


def _read_only_searcher(folder: str) -> tantivy.Searcher:
    """tantivy's readers take a lock file, so this one reads through a temporary folder of links."""
    from tempfile import TemporaryDirectory

    try:
        with TemporaryDirectory() as links:
            for name in os.listdir(folder):
                if not name.endswith(".lock"):
                    os.symlink(f"{folder}/{name}", f"{links}/{name}")
            return open_index(links).searcher()
    except OSError as error:
        raise StoreError(
            f"Cannot search the read-only store: {error.strerror}", "Set TMPDIR to a writable folder"
        ) from error


@contextmanager
def write_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise StoreError(
            f"Cannot write the search index ({error})", "Check the disk; nothing already kept is lost"
        ) from error


def _remove(path: str) -> None:
    import shutil

    shutil.rmtree(path, ignore_errors=True)
