"""Messages as chat APIs shape them: `{role, content}`."""

from collections.abc import Iterator

from threadkeep.base.model import Json, Role
from threadkeep.formats.items import Item, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import chat_tool_calls, tool_call, tool_result
from threadkeep.formats.values import blocks, decoded, flatten, string, text_of, timestamp

_ROLES: dict[str, Role] = {
    "user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant",
    "tool": "tool", "function": "tool", "toolresult": "tool", "summary": "summary",
}  # fmt: skip
_INSTRUCTIONS = ("system", "developer")
SPEAKERS = (*_ROLES, *_INSTRUCTIONS)
TIME_FIELDS = ("timestamp", "time", "created_at", "created")
_FIRST_CALL = 1000


def stated_time(message: Json) -> int | None:
    return next(filter(None, (timestamp(message.get(name)) for name in TIME_FIELDS)), None)


def read_message(message: Json, session: Summary, time: int | None, anchor: str) -> Iterator[Item]:
    speaker = str(message["role"]).strip().lower()
    if speaker in _INSTRUCTIONS:
        return
    if speaker not in _ROLES:
        raise UnknownRecord(f"{speaker} message")
    role, content = _ROLES[speaker], message.get("content", message.get("parts"))
    if role == "tool":
        is_blocks = isinstance(content, list) and all(
            isinstance(item, dict) and "type" in item for item in content
        )
        text = text_of(content) if is_blocks else flatten(decoded(content))
        call = string(message.get("tool_call_id") or message.get("toolCallId")) or anchor
        yield from tool_result(session, 0, time, call, text, _is_error(message))
        return
    if reasoning := string(message.get("reasoning") or message.get("reasoning_content")):
        yield Turn(_FIRST_CALL - 1, "assistant", reasoning, time, anchor, "reasoning")
    calls = 0
    latest = anchor  # A result that names no call answers the one before it.
    for part, block in enumerate(blocks(str(content) if isinstance(content, int | float) else content)):
        kind = block.get("type")
        if kind == "thinking":
            yield Turn(part, "assistant", block.get("thinking") or "", time, anchor, "reasoning")
        elif kind in ("tool_use", "toolCall"):
            arguments = block.get("input", block.get("arguments"))
            latest, calls = block.get("id") or (f"{anchor}/{calls}" if calls else anchor), calls + 1
            yield from tool_call(session, part, time, latest, block["name"], arguments)
        elif kind == "tool_result":
            call, text = block.get("tool_use_id") or latest, text_of(block.get("content"))
            yield from tool_result(session, part, time, call, text, _is_error(block))
        elif kind == "refusal":
            yield Turn(part, role, string(block.get("refusal")) or text_of(block), time, anchor)
        else:
            yield Turn(
                part, role, text_of(block) if kind or "text" in block else flatten(block), time, anchor
            )
    yield from chat_tool_calls(session, _FIRST_CALL, time, message.get("tool_calls"))


def _is_error(result: Json) -> bool:
    return bool(result.get("is_error") or result.get("isError") or result.get("status") == "error")
