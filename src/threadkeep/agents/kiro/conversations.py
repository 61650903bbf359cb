"""What an entry of a conversation in the database means: what the model was sent, and its reply."""

from collections.abc import Iterator

from threadkeep.agents.kiro import speech, tools
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import count, mapping, string, timestamp

_SENT = ("Prompt", "ToolUseResults", "CancelledToolUses")
_REPLIES = ("Response", "ToolUse")
_PROMPT, _REPLY = 1000, 2000  # Parts. The results come before these, and the calls after.
_COUNTS = ("uncached_input_tokens", "output_tokens", "cache_read_input_tokens", "cache_write_input_tokens")


def read(entry: Json, session: Summary) -> Iterator[Item]:
    request = mapping(entry.get("request_metadata"))
    answered = timestamp(request.get("stream_end_timestamp_ms"))
    if "summary" in entry:
        yield Turn(0, "summary", entry["summary"], answered, "compaction")
    if sent := entry.get("user"):
        yield from _read_sent(sent, timestamp(request.get("request_start_timestamp_ms")), session)
    if replied := entry.get("assistant"):
        yield from _read_reply(replied, answered, session)
    if any(counts := [count(request.get(name)) for name in _COUNTS]):
        key = string(request.get("request_id")) or f"{session.id} {answered}"
        yield Usage(key, string(request.get("model_id")), answered, *counts)


def _read_sent(sent: Json, requested: int | None, session: Summary) -> Iterator[Item]:
    kind, content = _variant(sent["content"], _SENT)
    time = timestamp(sent.get("timestamp")) or requested
    for part, result in enumerate(content.get("tool_use_results") or ()):
        outputs = [output for block in result["content"] for output in block.values()]
        failed = result.get("status") == "Error"
        yield from tools.result(session, part, time, result["tool_use_id"], outputs, failed)
    if text := content.get("prompt"):
        label = "refusal" if kind == "CancelledToolUses" else ""
        yield speech.prompt(_PROMPT, text, time, speech.prompt_anchor(time, None), label)


def _read_reply(replied: Json, time: int | None, session: Summary) -> Iterator[Item]:
    _, content = _variant(replied, _REPLIES)
    yield speech.reply(_REPLY, content["content"], time, string(content.get("message_id")))
    for part, use in enumerate(content.get("tool_uses") or (), start=_REPLY + 1):
        yield from tools.call(session, part, time, use["id"], use["name"], use.get("args"))


def _variant(value: Json, known: tuple[str, ...]) -> tuple[str, Json]:
    """The name and the fields of an object that is wrapped in its type."""
    if not (kind := next((name for name in known if name in value), None)):
        raise UnknownRecord(next(iter(value), "empty"))
    return kind, value[kind]
