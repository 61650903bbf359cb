"""Keeping the vectors of notes level with their files, for our own notes and a stand-in's."""

from collections.abc import Callable, Mapping

from threadkeep.search.semantic.embedder import Embedder
from threadkeep.search.semantic.store import Label, VectorStore


class NoteBacklog:
    """The notes whose vector is missing or out of date. `versions` has every path, the most urgent first."""

    def __init__(self, store: VectorStore, embedder: Embedder, versions: Mapping[str, str]) -> None:
        self._store, self._embedder, self._versions = store, embedder, versions
        stored = store.note_versions()
        self._gone = stored.keys() - versions.keys()
        self.paths = [path for path, version in versions.items() if stored.get(path) != version]

    @property
    def has_work(self) -> bool:
        return bool(self.paths or self._gone)

    def embed_batch(self, read: Callable[[str], tuple[Label, str] | None], timeout: float) -> None:
        """Embed and store the next notes. One that `read` has no text for waits for its next version."""
        if self._gone:
            self._store.remove_notes(self._gone)
            self._gone = set()
        batch, self.paths = self.paths[: self._embedder.batch], self.paths[self._embedder.batch :]
        notes = {path: note for path in batch if (note := read(path))}
        vectors = self._embedder.passages([text for _, text in notes.values()], timeout) if notes else ()
        rows = {path: (notes[path][0], vector) for path, vector in zip(notes, vectors, strict=True)}
        if batch:
            self._store.put_notes((path, self._versions[path], rows.get(path)) for path in batch)
