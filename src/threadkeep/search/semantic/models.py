"""The models that the settings name, each loaded once. No other is ever put in the place of one."""

import threading
from typing import TYPE_CHECKING

from threadkeep.base.settings import Settings
from threadkeep.search.semantic.errors import loading
from threadkeep.search.semantic.files import WORDLLAMA, model_files

if TYPE_CHECKING:
    from threadkeep.search.semantic.embedder import Embedder
    from threadkeep.search.semantic.transformers import CrossEncoder

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Models:
    """The embedder and the reranker. Each is imported late, so that a missing package can be reported."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.embedder_name = settings.embedding_model or WORDLLAMA
        self.reranker_name = settings.rerank_model or DEFAULT_RERANKER
        self._embedder: Embedder | None = None
        self._reranker: CrossEncoder | None = None
        self._lock = threading.Lock()

    def embedder(self, may_download: bool = False) -> "Embedder":
        with loading(self.embedder_name, "embedding_model"):
            return self._embedder or self._load_embedder(may_download)

    def reranker(self) -> "CrossEncoder":
        with loading(self.reranker_name, "rerank_model"), self._lock:
            if self._reranker is None:
                from threadkeep.search.semantic.transformers import CrossEncoder

                self._reranker = CrossEncoder(model_files(self.reranker_name, self._settings, False))
            return self._reranker

    def fetch_reranker(self) -> None:
        with loading(self.reranker_name, "rerank_model"):
            model_files(self.reranker_name, self._settings, True)

    def _load_embedder(self, may_download: bool) -> "Embedder":
        if self._settings.embedding_api or self._settings.embedding_url:
            from threadkeep.search.semantic.endpoint import EndpointEmbedder

            self._embedder = EndpointEmbedder(self._settings)
            return self._embedder
        # Outside the lock, so that a search does not wait for a download.
        files = model_files(self.embedder_name, self._settings, may_download)
        with self._lock:
            if self._embedder is None and files.config_values.get("model_type", "model2vec") == "model2vec":
                from threadkeep.search.semantic.static import StaticEmbedder

                self._embedder = StaticEmbedder(files)
            elif self._embedder is None:
                from threadkeep.search.semantic.transformers import BertEmbedder

                self._embedder = BertEmbedder(self.embedder_name, files)
            return self._embedder
