"""What outlives one search: the models, and the vectors in memory."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from threadkeep.base.settings import Settings
from threadkeep.search.selection import Selection
from threadkeep.search.semantic.models import Models

if TYPE_CHECKING:
    from threadkeep.search.semantic.embedder import Rarity
    from threadkeep.search.semantic.similarity import Similarity
    from threadkeep.search.semantic.table import Tables

QUERY_TIMEOUT = 5.0


class Semantic:
    """A store's models and vectors. `top_up` embeds for a moment, and warns about what is left."""

    def __init__(self, settings: Settings, top_up: Callable[[], list[str]]) -> None:
        self.models = Models(settings)
        self.is_deep = settings.search_mode == "deep"
        self._store, self._top_up = settings.store, top_up
        self._tables: Tables | None = None

    def similarity(
        self, generation: int, text: str, rarity: "Rarity", selection: Selection
    ) -> tuple["Similarity | None", list[str]]:
        """How near each message is to `text`, and any warnings. None if either has no vector."""
        embedder = self.models.embedder()
        # These need numpy, whose absence the line above has reported.
        from threadkeep.search.semantic.similarity import Similarity
        from threadkeep.search.semantic.store import VectorStore
        from threadkeep.search.semantic.table import Tables

        query, warnings = embedder.query(text, rarity, QUERY_TIMEOUT), self._top_up()
        self._tables = self._tables or Tables()
        table = self._tables.current(VectorStore(self._store, generation, embedder.identity))
        return Similarity(table, query, selection) if table and query.any() else None, warnings
