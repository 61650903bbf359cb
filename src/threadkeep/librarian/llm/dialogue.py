"""A conversation with a model, in neither provider's format."""

import os
from collections.abc import Generator, Sequence
from typing import Literal

from threadkeep.api.tools.base import Tool
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.model import Json
from threadkeep.tuples import NamedTuple


class FunctionCall(NamedTuple):
    """A model's call of a tool. `arguments` is whatever it wrote: text, if that was not JSON."""

    id: str
    name: str
    arguments: Json

    @classmethod
    def of(cls, id: Json, name: Json, arguments: Json) -> "FunctionCall":
        """A call from what a server sent. Local ones often leave out the id."""
        return cls(str(id or f"call_{os.urandom(6).hex()}"), str(name or "unnamed"), arguments)


class FunctionResult(NamedTuple):
    call: FunctionCall
    output: Json
    failed: bool


class ChatTurn(NamedTuple):
    """One turn. `private` is what the endpoint at `origin` wants back untouched, such as its reasoning."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: Sequence[FunctionCall] = ()
    results: Sequence[FunctionResult] = ()
    is_cut_short: bool = False
    origin: str = ""
    private: Json = None


class ChatRequest(NamedTuple):
    system: str
    turns: Sequence[ChatTurn]
    tools: Sequence[type[Tool]]
    may_call: bool = True
    streams: bool = False
    temperature: float | None = None


# Yields the text as it arrives, if it was asked to, and returns the whole turn.
Replying = Generator[str, None, ChatTurn]


class ModelFailed(ThreadkeepError):
    """A failed call. `status` and `detail` are the endpoint's, if it gave an answer that could be read."""

    def __init__(
        self, cause: str, remedy: str, status: int | None = None, retry_after: float = 0, detail: str = ""
    ) -> None:
        super().__init__(cause, remedy)
        self.status, self.retry_after, self.detail = status, retry_after, detail

    @property
    def is_outage(self) -> bool:
        return self.status is None or self.status == 408 or self.status >= 500
