"""Embedding through a server that speaks OpenAI's protocol or Ollama's."""

import json
import re
import time
from http.client import HTTPException, HTTPResponse
from urllib import request

import numpy as np

from threadkeep.base.model import Json
from threadkeep.base.refusals import error_detail, retry_after, when_to_retry
from threadkeep.base.settings import Settings
from threadkeep.search.semantic.embedder import Floats, Rarity, unit
from threadkeep.search.semantic.errors import SemanticUnavailable

_PATHS = {"openai": "/embeddings", "ollama": "/api/embed"}
_TOO_LONG = (400, 413, 422)
# llama.cpp and Ollama call it an error of their own.
_SAYS_TOO_LONG = re.compile("too (large|long|big|many)|exceed|context|batch size", re.IGNORECASE)
_SHORTEST_CUT = 64
_PAUSES = (0.5, 2.0, 8.0, 30.0)
_OLLAMA = "http://localhost:11434"
_REMEDY = "Check that it runs, and check `embedding_url`, `embedding_model` and `embedding_key`"


class _TooLong(SemanticUnavailable):
    """A refusal that less text may not get."""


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
        self._key = settings.embedding_key
        self._busy_until, self._why_busy = 0.0, ""

    def passages(self, texts: list[str], timeout: float) -> Floats:
        try:
            vectors = np.array(self._embed(texts, timeout), np.float32)
            if (
                vectors.ndim != 2
                or len(vectors) != len(texts)
                or not (vectors.size and np.isfinite(vectors).all())
            ):
                raise ValueError
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise SemanticUnavailable(
                f"{self._url} did not answer with a vector for each text", _REMEDY
            ) from error
        return unit(vectors)

    def query(self, text: str, rarity: Rarity, timeout: float) -> Floats:
        return self.passages([text], timeout).ravel()

    def _embed(self, texts: list[str], timeout: float) -> list[Json]:
        """Too much for the server is sent in halves, and one text is cut, so that it holds up no other."""
        try:
            return self._rows(self._insist(texts, timeout))
        except _TooLong:
            if half := len(texts) // 2:
                return [*self._embed(texts[:half], timeout), *self._embed(texts[half:], timeout)]
            if len(texts[0]) < _SHORTEST_CUT:
                raise
            return self._embed([texts[0][: len(texts[0]) // 2]], timeout)

    def _rows(self, answer: Json) -> list[Json]:
        if self._api == "ollama":
            return list(answer["embeddings"])
        # Google's server leaves out an index of 0, and some give none.
        given = [item.get("index") for item in answer["data"]]
        free = (number for number in range(len(given)) if number not in given)
        numbers = [next(free) if number is None else number for number in given]
        ordered = sorted(zip(numbers, answer["data"], strict=True), key=lambda pair: pair[0])
        return [item["embedding"] for _, item in ordered]

    def _insist(self, texts: list[str], timeout: float) -> Json:
        """Ask again while the server is busy, waiting as it says, for up to half of `timeout`."""
        deadline, pauses = time.monotonic() + timeout / 2, iter(_PAUSES)
        while True:
            if (wait := self._busy_until - time.monotonic()) > 0:
                if self._busy_until > deadline:
                    raise SemanticUnavailable(self._why_busy, when_to_retry(wait))
                time.sleep(wait)
            response, body = self._post(texts, timeout)
            if response.status == 200:
                return json.loads(body)
            detail, wait = self._detail(body), retry_after(response.getheader)
            cause = f"{self._url} answered with status {response.status}{detail}"
            if response.status in _TOO_LONG or (response.status == 500 and _SAYS_TOO_LONG.search(detail)):
                raise _TooLong(cause, _REMEDY)
            if not (response.status == 429 or (response.status == 503 and wait)):
                raise SemanticUnavailable(cause, _REMEDY)
            pause = next(pauses, 0)
            self._busy_until, self._why_busy = time.monotonic() + (wait or pause), cause
            if not pause:
                raise SemanticUnavailable(cause, when_to_retry(wait))

    def _post(self, texts: list[str], timeout: float) -> tuple[HTTPResponse, bytes]:
        # With no handler for proxies or redirects, the text and the key reach only the address that was set.
        opener = request.OpenerDirector()
        opener.add_handler(request.HTTPSHandler() if self._url.startswith("https") else request.HTTPHandler())
        body = json.dumps({"model": self._model, "input": texts}).encode()
        try:
            with opener.open(request.Request(self._url, body, self._headers), timeout=timeout) as response:
                return response, response.read()
        except (OSError, HTTPException) as error:
            raise SemanticUnavailable(
                f"Cannot reach {self._url} ({getattr(error, 'reason', error)})", _REMEDY
            ) from error

    def _detail(self, body: bytes) -> str:
        try:
            return error_detail(json.loads(body), self._key)
        except ValueError:
            return error_detail(body.decode(errors="replace"), self._key)
