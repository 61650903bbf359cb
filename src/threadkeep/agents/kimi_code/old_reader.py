"""What the records of Kimi CLI mean, which Kimi Code took the place of."""

from collections.abc import Iterator

from threadkeep.agents.kimi_code.speech import read_parts, words_of
from threadkeep.agents.kimi_code.tools import read_call, read_result
from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Item, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import MAIL, NOTICE
from threadkeep.formats.values import count, decoded, mapping, string, text_of, timestamp

_BOOKKEEPING = ("Approval", "Compaction", "Hook", "MCP", "Question", "Step", "ToolCallRequest", "TurnEnd")
_BUILT_IN = ("/afk", "/clear", "/compact", "/plan", "/reset", "/yolo")
_NUDGE = "Your previous response was too brief. Please provide"
_COUNTS = ("input_other", "output", "input_cache_read", "input_cache_creation")


def read_state(state: dict[str, Json]) -> Iterator[Item]:
    """Nothing names a fork's source. Its title and the time of its copy at least tell which is the older."""
    title, copied = string(state.get("custom_title")), timestamp(state.get("wire_mtime"))
    yield Title(title)
    if title and copied and title.startswith(("Fork: ", "Undo: ")):
        yield Began(copied, is_creation=True, lists=False)


def read(record: Json, session: Summary) -> Iterator[Item]:
    kind, payload = record["message"]["type"], mapping(record["message"].get("payload"))
    time, anchor = timestamp(record.get("timestamp")), str(record.get("timestamp"))
    if time and not session.lineage.created:
        yield Began(time, is_creation=True, lists=False)
    if kind in ("TurnBegin", "SteerInput", "BtwBegin"):
        text = words_of(payload.get("user_input") or payload.get("question"))
        if text.startswith(_NUDGE):
            yield Turn(0, "tool", text, time, anchor, NOTICE)
        elif text not in _BUILT_IN:
            yield Turn(0, "user", text, time, anchor)
    elif kind == "ContentPart":
        yield from read_parts([payload], time, anchor)
    elif kind in ("BtwEnd", "PlanDisplay"):
        yield Turn(0, "assistant", text_of(payload.get("response") or payload.get("content")), time, anchor)
    elif kind == "Notification":
        yield Turn(0, "tool", text_of([payload.get("title"), payload.get("body")]), time, anchor, NOTICE)
    elif kind == "ToolCall":
        arguments = _in_usual_terms(decoded(payload["function"].get("arguments")))
        yield from read_call(payload.get("id"), payload["function"]["name"], arguments, session, time)
    elif kind == "ToolResult":
        result = mapping(payload.get("return_value") or payload.get("result"))
        output, is_error = text_of(result.get("output")).rstrip(), result.get("is_error")
        text = text_of([output, result.get("message")]) if is_error or not output else output
        yield from read_result(payload.get("tool_call_id"), text, is_error, session, time)
    elif kind == "StatusUpdate":
        counts = [count(mapping(payload.get("token_usage")).get(name)) for name in _COUNTS]
        yield Usage(anchor, None, time, *counts)
    elif kind == "SubagentEvent":
        if not payload.get("agent_id"):
            yield from _read_nested(record, payload["event"], session)
    elif not kind.startswith(_BOOKKEEPING):
        raise UnknownRecord(kind)


def _read_nested(record: Json, event: Json, session: Summary) -> Iterator[Item]:
    """Early releases gave a sub-agent no id and no log of its own, so its work stays with its parent."""
    for item in read(record | {"message": event}, session):
        if isinstance(item, Turn) and item.role != "tool":
            yield item._replace(role="tool", label=MAIL)
        else:
            yield item


def _in_usual_terms(arguments: Json) -> Json:
    """`StrReplaceFile` takes one edit or several, as `old` and `new`."""
    if not (edit := mapping(arguments).get("edit")):
        return arguments
    names = {"old": "old_string", "new": "new_string"}
    edits = [
        {names.get(name, name): value for name, value in mapping(one).items()}
        for one in (edit if isinstance(edit, list) else [edit])
    ]
    return {"path": arguments.get("path"), "edits": edits} if all(edits) else arguments
