"""The `Engine` of a hub of many processes. OpenSearch shards and replicates; it stores no text."""

from collections.abc import Sequence

import msgspec

from threadkeep.base.model import Json
from threadkeep.hub.errors import Unavailable
from threadkeep.hub.index.cluster import Cluster
from threadkeep.hub.index.opensearch_queries import CommonWords, OpenSearchRetriever, indexable
from threadkeep.search.analysis import identifier_parts, searchable
from threadkeep.search.index import IndexDamaged
from threadkeep.search.query import Term, stem, tokens
from threadkeep.search.retrieval import IndexDocument, IndexWriter, Retriever
from threadkeep.search.selection import Selection
from threadkeep.search.traits import traits_of

_BULK_BYTES = 4 << 20
# BM25, less what it takes from the whole index: a query's boost is its word's rarity in the asker's own
# groups, and the mean length is fixed. Otherwise scores would tell which words are in private sessions.
_SIMILARITY = {
    "type": "scripted",
    "weight_script": {"source": "return query.boost * 2.2;"},
    "script": {"source": "return weight * doc.freq / (doc.freq + 0.3 + 0.9 * doc.length / 60);"},
}
# We cut and stem the words ourselves, so that both engines and the snippets agree on them.
_TEXT = {"type": "text", "analyzer": "whitespace", "similarity": "own_rarity"}
_FIELDS = {
    **{name: {"type": "long", "index": False} for name in ("id", "traits")},
    **{name: {"type": "long"} for name in ("time", "turn", "exchange", "likeness")},
    **{name: {"type": "keyword"} for name in ("group", "session", "role")},
    **{name: _TEXT | {"index_options": "freqs"} for name in ("stems", "parts")},
    "words": _TEXT,
}


class OpenSearchEngine:
    is_shared = True
    searches_at_once = 8
    name = "opensearch 2"

    def __init__(self, urls: Sequence[str], shards: int, replicas: int) -> None:
        self._cluster, self._shards, self._replicas = Cluster(urls), max(shards, 1), replicas
        self._common = CommonWords()

    def create(self, generation: str) -> None:
        settings = {
            "number_of_shards": self._shards,
            "auto_expand_replicas": f"0-{self._replicas}",
            "refresh_interval": "30s",  # A commit refreshes.
            "search.concurrent_segment_search.mode": "none",  # Many small searches use the cores already.
            "max_result_window": 100_000,
            "max_terms_count": 10_000_000,
            "similarity": {"own_rarity": _SIMILARITY},
        }
        mappings = {"dynamic": "strict", "_source": {"enabled": False}, "properties": _FIELDS}
        body = {"settings": settings, "mappings": mappings, "aliases": {_alias(generation): {}}}
        self._cluster.ask("PUT", f"/{_alias(generation)}-index", body)

    def remove(self, generation: str) -> None:
        self._cluster.ask("DELETE", f"/{_alias(generation)}-index", ignore_unavailable="true")

    def writer(self, generation: str) -> IndexWriter:
        return _Writer(self._cluster, _alias(generation))

    def retriever(self, generation: str, terms: list[Term], selection: Selection) -> Retriever:
        return OpenSearchRetriever(self._cluster, _alias(generation), terms, selection, self._common)

    def count(self, generation: str) -> int:
        found = self._cluster.search(_alias(generation), {"size": 0, "track_total_hits": True}, "hits.total")
        return int(found["hits"]["total"]["value"])

    def close(self) -> None:
        """Do nothing, as nothing outlasts a request."""


class _Writer:
    def __init__(self, cluster: Cluster, index: str) -> None:
        self._cluster, self._index = cluster, index
        self._actions: dict[int, bytes] = {}
        self._bytes = 0

    def put(self, document: IndexDocument) -> None:
        words = tokens(document.text)
        fields: dict[str, Json] = {
            "id": document.id,
            "time": document.time,
            "turn": document.turn,
            "likeness": document.likeness,
            "exchange": document.exchange,
            "traits": traits_of(document.kind, searchable(document.text)),
            "group": document.group,
            "session": document.id >> 32,
            "role": document.role,
            "words": indexable(words),
            "stems": indexable(list(map(stem, words))) if document.role != "tool" else None,
            "parts": indexable(list(map(stem, identifier_parts(document.text).split()))) or None,
        }
        action = b'{"index":{"_id":"%d"}}\n%b\n' % (document.id, msgspec.json.encode(fields))
        self._actions[document.id] = action
        self._bytes += len(action)
        if self._bytes > _BULK_BYTES:
            self._send()

    def remove_between(self, first: int, last: int) -> None:
        """Remove by id, as a query would miss what is not refreshed yet. A later `put` overrides this."""
        self._actions |= {number: b'{"delete":{"_id":"%d"}}\n' % number for number in range(first, last + 1)}

    def commit(self) -> None:
        self._send()
        if self._cluster.ask("POST", f"/{self._index}/_refresh")["_shards"]["failed"]:
            raise Unavailable("A part of the search index does not answer")

    def close(self) -> None:
        self._actions, self._bytes = {}, 0

    def _send(self) -> None:
        body = b"".join(self._actions.values())
        self.close()
        if not body:
            return
        # Without the alias, OpenSearch would quietly make a lost index anew, empty and with no mapping.
        options = {"require_alias": "true", "filter_path": "items.*.error"}
        for item in self._cluster.ask("POST", f"/{self._index}/_bulk", body, **options).get("items", ()):
            error = next(iter(item.values()))["error"]
            if error["type"] == "index_not_found_exception":
                raise IndexDamaged(0, "it is missing")
            raise Unavailable("The search index takes no writes") from RuntimeError(error["reason"])


def _alias(generation: str) -> str:
    return f"threadkeep-{generation}"
