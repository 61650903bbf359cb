"""Anthropic's messages. Its current models take no temperature, so none is sent."""

from collections.abc import Generator, Iterable
from typing import Any

import anthropic
from anthropic.types import Message, RawMessageStreamEvent

from threadkeep.base.model import Json
from threadkeep.librarian.llm import transport
from threadkeep.librarian.llm.dialogue import ChatRequest, ChatTurn, FunctionCall, Replying
from threadkeep.librarian.llm.endpoints import Endpoint

_REASONING = ("thinking", "redacted_thinking")
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "refusal")


def reply(endpoint: Endpoint, request: ChatRequest, seconds: int) -> Replying:
    with transport.explained(anthropic, endpoint), _client(endpoint, seconds) as client:
        # `messages.create` would insist on /v1, which a gateway may not have.
        answer: Any = client.post(
            "/messages",
            body=_body(endpoint, request),
            cast_to=Message,
            stream=request.streams,
            stream_cls=anthropic.Stream[RawMessageStreamEvent],
        )
        if request.streams:
            with answer:
                message = yield from _assembled(event.to_dict(warnings=False) for event in answer)
        else:
            message = answer.to_dict(warnings=False)
        return _turn(endpoint, message)


def _client(endpoint: Endpoint, seconds: int) -> anthropic.Anthropic:
    return anthropic.Anthropic(
        base_url=endpoint.url,
        api_key=endpoint.key,
        timeout=transport.timeout(seconds),
        max_retries=0,
        open_telemetry=False,
        http_client=transport.connection({"x-api-key": endpoint.key}),
    )


def _body(endpoint: Endpoint, request: ChatRequest) -> dict[str, Json]:
    body = {
        "model": endpoint.model,
        "max_tokens": endpoint.max_tokens,
        "system": request.system,
        "messages": [_message(endpoint, turn) for turn in request.turns],
        "tools": [transport.declaration(tool, "input_schema") for tool in request.tools],
        "tool_choice": None if request.may_call else {"type": "none"},
        "stream": request.streams or None,
    }
    return {name: value for name, value in body.items() if value is not None}


def _message(endpoint: Endpoint, turn: ChatTurn) -> Json:
    reasoning = turn.private if turn.origin == endpoint.url else []
    results = [
        {
            "type": "tool_result",
            "tool_use_id": call.id,
            "content": transport.as_text(output),
            "is_error": failed,
        }
        for call, output, failed in turn.results
    ]
    text = [{"type": "text", "text": turn.text}] if turn.text.strip() else []
    calls = [
        {
            "type": "tool_use",
            "id": id,
            "name": name,
            "input": arguments if isinstance(arguments, dict) else {},
        }
        for id, name, arguments in turn.calls
    ]
    role = "assistant" if turn.role == "assistant" else "user"
    return {"role": role, "content": [*reasoning, *results, *text, *calls]}


def _turn(endpoint: Endpoint, message: Json) -> ChatTurn:
    blocks = message["content"]
    return ChatTurn(
        "assistant",
        "".join(block["text"] for block in blocks if block["type"] == "text"),
        calls=[
            FunctionCall.of(block.get("id"), block.get("name"), transport.decoded(block.get("input")))
            for block in blocks
            if block["type"] == "tool_use"
        ],
        is_cut_short=message.get("stop_reason") in _CUT_SHORT,
        origin=endpoint.url,
        private=[block for block in blocks if block["type"] in _REASONING],
    )


def _assembled(events: Iterable[Json]) -> Generator[str, None, Json]:
    """The message that a stream makes up. The library's assembler gives up on a call's broken JSON."""
    blocks: dict[int, Json] = {}
    reason = None
    for event in events:
        if event["type"] == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif event["type"] == "content_block_delta":
            block, delta = blocks[event["index"]], event["delta"]
            for name in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                block[name] = (block.get(name) or "") + delta[name]
            if delta.get("text"):
                yield delta["text"]
        elif event["type"] == "message_delta":
            reason = event["delta"].get("stop_reason") or reason
    if reason is None:
        raise transport.StreamCutOff
    for block in blocks.values():
        if written := block.pop("partial_json", None):
            block["input"] = written
    return {"content": list(blocks.values()), "stop_reason": reason}
