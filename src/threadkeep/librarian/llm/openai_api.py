"""OpenAI's chat completions, which most local servers and routers also speak."""

import json
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import openai

from threadkeep.base.model import Json
from threadkeep.librarian.llm import transport
from threadkeep.librarian.llm.dialogue import ChatRequest, ChatTurn, FunctionCall, Replying
from threadkeep.librarian.llm.endpoints import Endpoint

# Reasoning models refuse a conversation from which these have been dropped.
_REASONING = ("reasoning_content", "reasoning_details")
_SIGNATURE = "extra_content"


def reply(endpoint: Endpoint, request: ChatRequest, seconds: int) -> Replying:
    with transport.explained(openai, endpoint), _client(endpoint, seconds) as client:
        answer: Any = client.chat.completions.create(**_body(endpoint, request))
        if request.streams:
            with answer:
                choice = yield from _assembled(chunk.to_dict(warnings=False) for chunk in answer)
        else:
            choice = answer.to_dict(warnings=False)["choices"][0]
        return _turn(endpoint, choice)


def loaded_model(endpoint: Endpoint, seconds: int) -> str:
    """The model that a server such as llama-swap has in memory, or else its first."""
    with transport.explained(openai, endpoint), _client(endpoint, seconds) as client:
        listed: list[Json] = [model.to_dict(warnings=False) for model in client.models.list().data]
        states = ((model, model.get("status")) for model in listed)
        loaded = (
            model for model, state in states if isinstance(state, dict) and state.get("value") == "loaded"
        )
        return str(next(loaded, listed[0])["id"])


def _client(endpoint: Endpoint, seconds: int) -> openai.OpenAI:
    return openai.OpenAI(
        base_url=endpoint.url,
        api_key=endpoint.key,
        timeout=transport.timeout(seconds),
        max_retries=0,
        http_client=transport.connection({"authorization": f"Bearer {endpoint.key}"}),
    )


def _body(endpoint: Endpoint, request: ChatRequest) -> dict[str, Json]:
    messages = [message for turn in request.turns for message in _messages(endpoint, turn)]
    tools = [
        {"type": "function", "function": transport.declaration(tool, "parameters")} for tool in request.tools
    ]
    body = {
        "model": endpoint.model,
        "messages": [{"role": "system", "content": request.system}, *messages],
        "tools": tools,
        "tool_choice": None if request.may_call else "none",
        "stream": request.streams or None,
        "temperature": request.temperature if endpoint.takes_temperature else None,
        "reasoning_effort": endpoint.reasoning_effort,
    }
    return {name: value for name, value in body.items() if value is not None}


def _messages(endpoint: Endpoint, turn: ChatTurn) -> Iterator[Json]:
    for call, output, _ in turn.results:
        yield {"role": "tool", "tool_call_id": call.id, "content": transport.as_text(output)}
    if turn.calls:
        private: Json = turn.private if turn.origin == endpoint.url else ({}, [{}] * len(turn.calls))
        reasoning, signatures = private
        calls = [_call(call) | signature for call, signature in zip(turn.calls, signatures, strict=True)]
        yield {"role": "assistant", "content": turn.text, "tool_calls": calls, **reasoning}
    elif turn.text:
        yield {"role": "assistant" if turn.role == "assistant" else "user", "content": turn.text}


def _call(call: FunctionCall) -> dict[str, Json]:
    # Servers parse the history too, and would refuse their own model's broken JSON.
    arguments = json.dumps(call.arguments if isinstance(call.arguments, dict) else {})
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _turn(endpoint: Endpoint, choice: Json) -> ChatTurn:
    message, calls, signatures = choice["message"], [], []
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        calls.append(
            FunctionCall.of(
                call.get("id"), function.get("name"), transport.decoded(function.get("arguments"))
            )
        )
        signatures.append({_SIGNATURE: call[_SIGNATURE]} if _SIGNATURE in call else {})
    content = message.get("content") or message.get("refusal") or ""
    return ChatTurn(
        "assistant",
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
        calls=calls,
        is_cut_short=choice.get("finish_reason") in ("length", "content_filter"),
        origin=endpoint.url,
        private=({name: message[name] for name in _REASONING if message.get(name)}, signatures),
    )


def _assembled(chunks: Iterable[Json]) -> Generator[str, None, Json]:
    """The choice that the same reply would have had without streaming."""
    message: dict[str, Json] = {}
    calls: dict[Json, Json] = {}
    reason = None
    for choice in (choice for chunk in chunks for choice in (chunk.get("choices") or ())[:1]):
        delta, reason = choice.get("delta") or {}, choice.get("finish_reason") or reason
        for name in ("content", *_REASONING):
            if piece := delta.get(name):
                message[name] = message[name] + piece if name in message else piece
        if delta.get("content"):
            yield str(delta["content"])
        for part in delta.get("tool_calls") or ():
            _extend(calls, part)
    if reason is None:
        raise transport.StreamCutOff
    return {"message": message | {"tool_calls": list(calls.values())}, "finish_reason": reason}


def _extend(calls: dict[Json, Json], part: Json) -> None:
    """Add a streamed piece to its call, by id if it has one: some servers number calls wrongly."""
    numbered = (key for key in reversed(calls) if calls[key].get("index") == part.get("index"))
    call = calls.setdefault(part.get("id") or next(numbered, len(calls)), {**part, "function": {}})
    function, piece = call["function"], part.get("function") or {}
    function["name"] = function.get("name") or piece.get("name")
    function["arguments"] = function.get("arguments", "") + transport.as_text(piece.get("arguments") or "")
