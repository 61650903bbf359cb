"""Embedding through a server that speaks OpenAI's protocol or Ollama's."""

import json
from http.client import HTTPException
from urllib import request

import numpy as np

from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.search.semantic.embedder import Floats, Rarity, unit
from threadkeep.search.semantic.errors import SemanticUnavailable

_PATHS = {"openai": "/embeddings", "ollama": "/api/embed"}
_TOO_LONG = (400, 413, 422)
_SAFE_LENGTH = 400
_OLLAMA = "http://localhost:11434"
_REMEDY = "Check that it runs, and check `embedding_url`, `embedding_model` and `embedding_key`"


class EndpointEmbedder:
    batch = 16

    def __init__(self, settings: Settings) -> None:
        self._api, self._model = settings.embedding_api or "openai", settings.embedding_model
        if self._api not in _PATHS:
            raise SemanticUnavailable(
                f"There is no embedding_api {self._api!r}", f"Use one of: {', '.join(_PATHS)}"
            )
        base = settings.embedding_url or (_OLLAMA if self._api == "ollama" else "")
        if not (base.startswith(("http://", "https://")) and self._model):
            raise SemanticUnavailable(
                "The embedding server is not fully named",
                "Set `embedding_url` to an http or https address, and `embedding_model`",
            )
        if "@" in base or not (settings.embedding_key.isascii() and settings.embedding_key.isprintable()):
            raise SemanticUnavailable(
                "The embedding key cannot be sent", "Put it in `embedding_key`, on one line"
            )
        self._url = base.rstrip("/").removesuffix(_PATHS[self._api]) + _PATHS[self._api]
        self._headers = {"Content-Type": "application/json"}
        if settings.embedding_key:
            self._headers["Authorization"] = f"Bearer {settings.embedding_key}"
        self.identity = f"{self._url} {self._model}"

    def passages(self, texts: list[str], timeout: float) -> Floats:
        try:
            vectors = np.array(self._rows(self._post(texts, timeout)), np.float32)
            if (
                vectors.ndim != 2
                or len(vectors) != len(texts)
                or not (vectors.size and np.isfinite(vectors).all())
            ):
                raise ValueError
        except (ValueError, LookupError, TypeError) as error:
            raise SemanticUnavailable(
                f"{self._url} did not answer with a vector for each text", _REMEDY
            ) from error
        return unit(vectors)

    def query(self, text: str, rarity: Rarity, timeout: float) -> Floats:
        return self.passages([text], timeout).ravel()

    def _rows(self, answer: Json) -> Json:
        if self._api == "ollama":
            return answer["embeddings"]
        return [item["embedding"] for item in sorted(answer["data"], key=lambda item: item["index"])]

    def _post(self, texts: list[str], timeout: float) -> Json:
        # With no handler for proxies or redirects, the text and the key reach only the address that was set.
        opener = request.OpenerDirector()
        opener.add_handler(request.HTTPSHandler() if self._url.startswith("https") else request.HTTPHandler())
        body = json.dumps({"model": self._model, "input": texts}).encode()
        try:
            with opener.open(request.Request(self._url, body, self._headers), timeout=timeout) as response:
                # One text past the model's context must not hold up all the history behind it.
                if response.status in _TOO_LONG and max(map(len, texts)) > _SAFE_LENGTH:
                    return self._post([text[:_SAFE_LENGTH] for text in texts], timeout)
                if response.status != 200:
                    raise SemanticUnavailable(f"{self._url} answered with status {response.status}", _REMEDY)
                return json.load(response)
        except (OSError, HTTPException) as error:
            raise SemanticUnavailable(
                f"Cannot reach {self._url} ({getattr(error, 'reason', error)})", _REMEDY
            ) from error
