"""A vector for each file, from the embedding server that agent-memory's settings name."""

import os
import time
from collections.abc import Callable

from threadkeep.base.settings import Settings
from threadkeep.compat.anolisa.catalog import Catalog, IndexedFile
from threadkeep.compat.anolisa.config import EmbeddingConfig
from threadkeep.fs.locks import locked
from threadkeep.search.semantic.endpoint import EndpointEmbedder
from threadkeep.search.semantic.note_backlog import NoteBacklog
from threadkeep.search.semantic.store import NOTE_ROLE, Label, VectorStore
from threadkeep.search.semantic.table import Tables

_DEFAULTS = {
    "openai": ("https://api.openai.com", "text-embedding-3-small"),
    "ollama": ("http://localhost:11434", "nomic-embed-text"),
}
_TIMEOUT_SECONDS = 30
_LONGEST_PASSAGE = 6000


class Vectors:
    """One model's vectors of the files. Raises `SemanticUnavailable` when its server fails."""

    def __init__(
        self,
        settings: Settings,
        config: EmbeddingConfig,
        catalog: Catalog,
        read: Callable[[IndexedFile], str | None],
    ) -> None:
        url, model = _DEFAULTS[config.backend]
        url = (config.base_url or url).rstrip("/")
        self._embedder = EndpointEmbedder(
            settings._replace(
                embedding_api=config.backend,
                embedding_url=f"{url.removesuffix('/v1')}/v1" if config.backend == "openai" else url,
                embedding_model=config.model or model,
                embedding_key=config.api_key,
            )
        )
        self._store = VectorStore(settings.store, 0, self._embedder.identity)
        os.makedirs(os.path.dirname(self._store.path), 0o700, exist_ok=True)
        self._catalog, self._read, self._tables = catalog, read, Tables()
        self._level = -1

    def catch_up(self, seconds: float) -> bool:
        """Embed what is new, starting no request after `seconds`. Returns whether all is embedded."""
        deadline, changes = time.monotonic() + seconds, self._catalog.changes
        if changes == self._level:
            return True
        with locked(f"{self._store.path}.lock", seconds) as is_ours:
            if not is_ours:
                return False
            newest_first = sorted(self._catalog.entries().values(), key=lambda entry: -entry.modified)
            entries = {entry.path: entry for entry in newest_first}
            versions = {path: str(entry.id) for path, entry in entries.items()}
            backlog = NoteBacklog(self._store, self._embedder, versions)
            while backlog.has_work:
                if time.monotonic() > deadline:
                    return False
                backlog.embed_batch(lambda path: self._passage(entries[path]), _TIMEOUT_SECONDS)
        self._level = changes
        return True

    def nearest(self, query: str) -> list[tuple[int, float]]:
        """Ids and their cosines, the nearest first."""
        vector = self._embedder.passages([query], _TIMEOUT_SECONDS).ravel()
        if not (table := self._tables.current(self._store)):
            return []
        pairs = zip(table.turns.tolist(), table.cosines(vector).tolist(), strict=True)
        return sorted(pairs, key=lambda pair: -pair[1])

    def erase(self, paths: list[str]) -> None:
        with locked(f"{self._store.path}.lock"):
            self._store.remove_notes(paths)

    def _passage(self, entry: IndexedFile) -> tuple[Label, str] | None:
        text = (self._read(entry) or "").strip()
        return (Label(turn=entry.id, time=0, role=NOTE_ROLE), text[:_LONGEST_PASSAGE]) if text else None
