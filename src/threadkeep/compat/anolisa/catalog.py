"""Which files can be searched, kept level with the disk. Each state of a file has an id of its own."""

import os
import threading
from contextlib import suppress

from threadkeep.archive.indexed_notes import FIRST_NOTE_GROUP
from threadkeep.archive.messages import digest, message_id
from threadkeep.compat.anolisa.errors import ToolFailure
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.fs.folders import TreeItem
from threadkeep.search.retrieval import NOT_PROSE
from threadkeep.tuples import NamedTuple

FACT_LEDGER = "facts/facts.jsonl"
LARGEST = 4 << 20

_PROSE = ("", "md", "markdown", "txt", "rst", "org", "log", "tex", "adoc")
_DATA = ("json", "jsonl", "yaml", "yml", "toml", "ini", "csv", "tsv")
_CODE = ("rs", "py", "js", "ts", "go", "java", "c", "h", "cpp", "hpp", "sh", "rb", "php")
_EXTENSIONS = {*_PROSE, *_DATA, *_CODE}


class IndexedFile(NamedTuple):
    path: str
    id: int
    modified: float


def entry_of(item: TreeItem) -> IndexedFile | None:
    """The entry of a searchable file. The ledger has none, as it repeats every fact, superseded or not."""
    path, status = item
    extension = os.path.splitext(path)[1][1:].lower()
    if not item.is_file or status.st_size > LARGEST or extension not in _EXTENSIONS or path == FACT_LEDGER:
        return None
    state = digest(
        f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{path}".encode()
    )
    # To ranking, each file is a group of its own with one note in it.
    id = message_id(FIRST_NOTE_GROUP + (state >> 32) % FIRST_NOTE_GROUP, state % NOT_PROSE)
    return IndexedFile(path=path, id=id, modified=status.st_mtime)


class Catalog:
    """The searchable files, by path and by id. `changes` counts every change to them."""

    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._lock, self._scanning = threading.Lock(), threading.Lock()
        self._by_path: dict[str, IndexedFile] = {}
        self._by_id: dict[int, IndexedFile] = {}
        self._refreshed: set[str] = set()
        self._news: set[str] = set()
        self.folders = frozenset([""])
        self.changes = 0

    def get(self, id: int) -> IndexedFile | None:
        return self._by_id.get(id)

    def entries(self) -> dict[int, IndexedFile]:
        with self._lock:
            return self._by_id.copy()

    def take_news(self) -> list[IndexedFile]:
        """The files that have appeared or changed since the last call."""
        with self._lock:
            news, self._news = self._news, set()
            return [self._by_path[path] for path in news if path in self._by_path]

    def rescan(self) -> None:
        with self._scanning:
            with self._lock:
                self._refreshed.clear()
            items = list(self._tree.walk())
            found = {entry.path: entry for entry in map(entry_of, items) if entry}
            with self._lock:
                # What was refreshed during the walk is newer than what the walk saw.
                for path in (found.keys() | self._by_path.keys()) - self._refreshed:
                    self._set(path, found.get(path))
                self.folders = frozenset(["", *(item.path for item in items if item.is_folder)])

    def refresh(self, *paths: str) -> None:
        """Look again at files or folders."""
        if sum(map(self._refresh_file, paths)):
            self.rescan()

    def _refresh_file(self, path: str) -> bool:
        """Look again at one path. Returns whether it is a folder, or was one."""
        with self._lock:
            item = None
            with suppress(ToolFailure, OSError):
                item = self._tree.find(path)
            is_folder = item.is_folder if item else path not in self._by_path and self._holds_files(path)
            self._refreshed.add(path)
            self._set(path, item and entry_of(item))
        return is_folder or path in self.folders

    def _holds_files(self, folder: str) -> bool:
        prefix = f"{folder}/"
        return any(path.startswith(prefix) for path in self._by_path)

    def _set(self, path: str, entry: IndexedFile | None) -> None:
        if (old := self._by_path.get(path)) == entry:
            return
        self.changes += 1
        self._news.add(path)
        if old:
            del self._by_path[path], self._by_id[old.id]
        if entry:
            self._by_path[path] = self._by_id[entry.id] = entry
