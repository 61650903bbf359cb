"""The model for one run: finding its name, trying again, and falling back."""

import time
from importlib import import_module
from types import ModuleType

from threadkeep.base.errors import BadSetting
from threadkeep.base.settings import Settings
from threadkeep.librarian.llm import endpoints
from threadkeep.librarian.llm.adjusting import adjusted
from threadkeep.librarian.llm.dialogue import ChatRequest, ModelFailed, Replying
from threadkeep.librarian.llm.endpoints import Endpoint
from threadkeep.librarian.llm.thinking import ThinkingFilter, after_closing

_PAUSES = (0.5, 2.0)
_LONGEST_PAUSE = 20
_DISCOVERY_SECONDS = 60

_discovered: dict[Endpoint, tuple[float, str]] = {}
# Nothing in a stream tells such reasoning from an answer until it ends, so the habit is remembered.
_only_closing: set[tuple[str, str]] = set()


class Model:
    """A model and its fallback. `chain` names each that was called, and `name` the last to reply."""

    def __init__(self, settings: Settings, primary: Endpoint, purpose: str) -> None:
        self._settings, self._primary = settings, primary
        self._fallback = endpoints.fallback(settings, purpose)
        self._has_spoken = False
        self._adjusted: dict[Endpoint, Endpoint] = {}
        self.chain: list[str] = []
        self.name: str | None = None

    def reply(self, request: ChatRequest) -> Replying:
        """Ask the primary, and then the fallback, unless some text has already been passed on."""
        self._has_spoken = False
        try:
            return (yield from self._insisting(self._primary, request))
        except ModelFailed as error:
            if not (self._fallback and self._falls_back(error)):
                raise
            first = error
        try:
            return (yield from self._insisting(self._fallback, request))
        except ModelFailed as error:
            cause = (
                f"Primary and fallback model calls failed. Primary: {first.cause}; Fallback: {error.cause}"
            )
            raise ModelFailed(cause, first.remedy, error.status) from error

    def _falls_back(self, error: ModelFailed) -> bool:
        is_limited = error.status == 429 and self._settings.llm_fallback_on_429
        return bool(self._fallback) and not self._has_spoken and (error.is_outage or is_limited)

    def _insisting(self, endpoint: Endpoint, request: ChatRequest) -> Replying:
        """Ask an endpoint, and twice more if it is busy, unless another can answer now."""
        pauses = iter(_PAUSES)
        while True:
            asked = self._adjusted.get(endpoint, endpoint)
            try:
                named = asked._replace(model=endpoint.model or self._discover(endpoint))
                return (yield from self._once(named, request))
            except ModelFailed as error:
                if better := adjusted(asked, error):
                    self._adjusted[endpoint] = better
                    continue
                is_busy = error.status == 429 or (error.status is not None and error.is_outage)
                has_other = endpoint is self._primary and self._falls_back(error)
                pause = next(pauses, None)
                if (
                    not (is_busy and pause)
                    or has_other
                    or self._has_spoken
                    or error.retry_after > _LONGEST_PAUSE
                ):
                    raise
                time.sleep(max(pause, error.retry_after))

    def _once(self, endpoint: Endpoint, request: ChatRequest) -> Replying:
        if (name := f"{endpoint.api}:{endpoint.model}") not in self.chain:
            self.chain.append(name)
        replying: Replying = _library(endpoint).reply(endpoint, request, self._settings.llm_timeout_seconds)
        thinking = ThinkingFilter((endpoint.url, endpoint.model) in _only_closing)
        try:
            while True:
                if piece := thinking.passed(next(replying)):
                    self._has_spoken = True
                    yield piece
        except StopIteration as end:
            if after_closing(end.value.text) is not None:
                _only_closing.add((endpoint.url, endpoint.model))
            if rest := thinking.rest():
                yield rest
            self.name = name
            return end.value  # type: ignore[no-any-return]
        finally:
            replying.close()

    def _discover(self, endpoint: Endpoint) -> str:
        """Ask an endpoint for its model. The name is kept only briefly, since local servers swap theirs."""
        until, name = _discovered.get(endpoint, (0, ""))
        if name and time.monotonic() < until:
            return name
        prefix = "llm" if endpoint is self._primary else "llm_fallback"
        cause, remedy = "LLM_MODEL is required for this endpoint", f"Name the model, as {prefix}_model"
        if endpoint.api != "openai":
            raise BadSetting(cause, remedy)
        try:
            name = _library(endpoint).loaded_model(endpoint, self._settings.llm_timeout_seconds)
        except ModelFailed as error:
            raise ModelFailed(f"{cause}. {error.cause}", remedy, error.status, error.retry_after) from error
        _discovered[endpoint] = time.monotonic() + _DISCOVERY_SECONDS, name
        return str(name)


def _library(endpoint: Endpoint) -> ModuleType:
    try:
        return import_module(f"threadkeep.librarian.llm.{endpoint.api}_api")
    except ImportError as error:
        raise BadSetting(
            f"A model is configured, but {error.name} is not installed", "Install threadkeep[llm]"
        ) from error
