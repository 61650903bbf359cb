"""Requests to OpenSearch. One that fails on a node goes to the next."""

import logging
from collections.abc import Sequence

import msgspec
from opensearchpy import OpenSearch, OpenSearchException, TransportError
from opensearchpy.serializer import JSONSerializer

from threadkeep.base.errors import BadSetting
from threadkeep.base.model import Json
from threadkeep.base.settings import is_web_address
from threadkeep.hub.errors import Unavailable
from threadkeep.search.index import IndexDamaged

_TIMEOUT_SECONDS = 30
_CONNECTIONS = 16


class _Serializer(JSONSerializer):
    def dumps(self, data: Json) -> Json:
        return data if isinstance(data, bytes) else msgspec.json.encode(data)

    def loads(self, s: str) -> Json:
        return msgspec.json.decode(s)


class Cluster:
    def __init__(self, urls: Sequence[str]) -> None:
        if not all(map(is_web_address, urls)):
            raise BadSetting("hub_opensearch_urls cannot be used", "Give URLs such as https://search-1:9200")
        logging.getLogger("opensearch").setLevel(logging.CRITICAL)  # It would log queries.
        self._transport = OpenSearch(
            list(urls),
            serializer=_Serializer(),
            timeout=_TIMEOUT_SECONDS,
            pool_maxsize=_CONNECTIONS,
            max_retries=len(urls),
            dead_timeout=5,
            timeout_cutoff=2,
        ).transport

    def ask(self, method: str, path: str, body: Json = None, **options: str) -> Json:
        headers = {"content-type": "application/x-ndjson"} if isinstance(body, bytes) else None
        try:
            return self._transport.perform_request(method, path, options, body, headers=headers)
        except OpenSearchException as error:
            if isinstance(error, TransportError) and error.error == "index_not_found_exception":
                raise IndexDamaged(0, "it is missing") from error
            raise Unavailable("The hub's search engine does not answer") from error

    def search(self, index: str, body: Json, wanted: str) -> Json:
        """An answer from only some shards would pass for a whole one, so it is an error."""
        return self.ask(
            "POST", f"/{index}/_search", body, allow_partial_search_results="false", filter_path=wanted
        )
