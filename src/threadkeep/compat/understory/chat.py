"""A chat in the UI message format of Vercel's AI SDK: its messages in, and its stream of events out."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing

from threadkeep.api.store import Store
from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import Json
from threadkeep.compat.understory import upkeep
from threadkeep.formats.values import mapping, parse
from threadkeep.librarian.agent import Event, Thinking
from threadkeep.librarian.librarian import LibrarianReply, Work
from threadkeep.librarian.llm.dialogue import ChatTurn, FunctionCall
from threadkeep.librarian.llm.thinking import after_closing
from threadkeep.librarian.redactor import without_markers

HEADERS = {"x-vercel-ai-ui-message-stream": "v1", "x-accel-buffering": "no"}

_SHAPE = 'Send {"messages": [{"role": "user", "parts": [{"type": "text", "text": "…"}]}]}'


def read_request(body: bytes) -> tuple[list[ChatTurn], str | None]:
    """The conversation and the model asked for. Earlier tool calls are left out: they can be made again."""
    try:
        request = mapping(parse(body))
    except ValueError as error:
        raise BadRequest(f"The request is not JSON ({error})", _SHAPE) from error
    messages, model = request.get("messages"), request.get("model")
    if not (isinstance(messages, list) and messages and isinstance(model, str | None)):
        raise BadRequest("The request has no messages, or its model is not a name", _SHAPE)
    if mapping(messages[-1]).get("role") != "user" or not _text(messages[-1]).strip():
        raise BadRequest("The last message is not a text from the user", _SHAPE)
    turns = [
        ChatTurn(message["role"], without_markers(text))
        for message in map(mapping, messages)
        if message.get("role") in ("user", "assistant") and (text := _text(message)).strip()
    ]
    return turns, model or None


def stream(store: Store, work: Work, warnings: list[str]) -> Generator[str, None, None]:
    """The work as server-sent events. Closing it early stops the work, and nothing is saved."""
    with closing(work):
        yield from (f"data: {json.dumps(chunk)}\n\n" for chunk in _chunks(store, work, warnings))
    yield "data: [DONE]\n\n"


def _chunks(store: Store, work: Work, warnings: list[str]) -> Iterator[Json]:
    message = _Message()
    yield {"type": "start"}
    try:
        while True:
            yield from message.add(next(work))
    except StopIteration as end:
        outcome: LibrarianReply = end.value
    except ThreadkeepError as error:
        yield from message.end_step()
        yield {"type": "error", "errorText": f"{error} Nothing was changed."}
        return
    upkeep.after(store, outcome.changes)
    if not outcome.model:
        yield from (*message.add(Thinking(1)), *message.add(outcome.text))
    yield from message.end_step()
    told = {
        "trace": outcome.trace,
        "filesChanged": sorted(change.path for change in outcome.changes),
        "warnings": [*warnings, *outcome.warnings],
    }
    yield {"type": "finish", "messageMetadata": told}


class _Message:
    """Puts steps and texts between the events that open and close them."""

    def __init__(self) -> None:
        self._step = self._texts = 0
        self._written: list[str] = []

    def add(self, event: Event) -> Iterator[Json]:
        if isinstance(event, str):
            yield from self._write(event) if event else ()
        elif isinstance(event, Thinking):
            yield from self.end_step()
            self._step = event.number
            yield {"type": "start-step"}
        elif isinstance(event, FunctionCall):
            yield from self._end_text()
            call = {"toolCallId": event.id, "toolName": event.name}
            yield {"type": "tool-input-start", **call}
            yield {"type": "tool-input-available", **call, "input": event.arguments}
        elif event.failed:
            yield {"type": "tool-output-error", "toolCallId": event.call.id, "errorText": event.output}
        else:
            yield {"type": "tool-output-available", "toolCallId": event.call.id, "output": event.output}

    def end_step(self) -> Iterator[Json]:
        yield from self._end_text()
        if self._step:
            yield {"type": "finish-step"}

    def _write(self, text: str) -> Iterator[Json]:
        if not self._written:
            self._texts += 1
            yield {"type": "text-start", "id": str(self._texts)}
        self._written.append(text)
        yield {"type": "text-delta", "id": str(self._texts), "delta": text}

    def _end_text(self) -> Iterator[Json]:
        if self._written:
            answer, self._written = after_closing("".join(self._written)), []
            # The format cannot take back what proves to have been reasoning, but our own page can.
            amended = {} if answer is None else {"providerMetadata": {"threadkeep": {"text": answer}}}
            yield {"type": "text-end", "id": str(self._texts), **amended}


def _text(message: Json) -> str:
    """A message's text. Older clients send `content` instead of `parts`."""
    parts = message.get("parts") or message.get("content")
    if not isinstance(parts, list):
        return parts if isinstance(parts, str) else ""
    texts = (part.get("text") for part in map(mapping, parts) if part.get("type") == "text")
    return "\n\n".join(text for text in texts if isinstance(text, str))
