"""What the hub asks of a search engine. Each index is a generation, which the database names."""

from typing import Protocol

from threadkeep.base.settings import Settings
from threadkeep.search.query import Term
from threadkeep.search.retrieval import IndexWriter, Retriever
from threadkeep.search.selection import Selection


class Engine(Protocol):
    """A method raises `Unavailable` if trying again may help, and `IndexDamaged` if only a new index will."""

    @property
    def name(self) -> str:
        """A name that changes whenever an index made under the old one would no longer do."""

    @property
    def is_shared(self) -> bool:
        """Whether several processes may use it."""

    @property
    def searches_at_once(self) -> int:
        """How many one process should run together."""

    def create(self, generation: str) -> None: ...

    def remove(self, generation: str) -> None: ...

    def writer(self, generation: str) -> IndexWriter:
        """The writer, for whoever holds the feeding lock. It stays the engine's to close."""

    def retriever(self, generation: str, terms: list[Term], selection: Selection) -> Retriever:
        """The selection must have groups: there is no way to ask without that filter."""

    def count(self, generation: str) -> int: ...

    def close(self) -> None:
        """Drop what is uncommitted. It opens again when it is next used."""


def engine_for(settings: Settings) -> Engine:
    if settings.hub_opensearch_urls:
        from threadkeep.hub.index.opensearch import OpenSearchEngine

        return OpenSearchEngine(settings.hub_opensearch_urls, settings.hub_shards, settings.hub_replicas)
    from threadkeep.hub.index.embedded import EmbeddedEngine

    return EmbeddedEngine(f"{settings.store}/hub-index")
