"""pi's transcript format, which Prime Agent and OpenClaw share."""

from collections.abc import Iterator
from itertools import islice

from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Item, Title, Turn, UnknownRecord
from threadkeep.formats.spec import Layout
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import blocks, file_name, mapping, string, text_of, timestamp

_BOOKKEEPING = frozenset((
    "agent_status", "child_usage_attributed", "context_edit", "custom", "git_state", "label", "leaf",
    "model_change", "reset", "service_tier_change", "session_state", "thinking_level_change", "usage",
))  # fmt: skip
_HARNESS_ROLES = ("system", "custom", "hookMessage")
_HEAD_LINES = 8
LAYOUT = Layout(times=("timestamp", "message.timestamp"), header_types=("session",), fixed_fields=("api",))


def header(path: str, records: Iterator[Json]) -> Json | None:
    """The session header of a file, or None while the file is empty."""
    head = []
    for record in islice(records, _HEAD_LINES):
        if record.get("type") == "session" and string(record.get("id")):
            return record
        head.append(record)
    if any(record.get("type") == "message" and "message" in record for record in head):
        return {"id": id_in_name(path)}  # A garbled header must not cost the rest of the file.
    if head:
        raise Unreadable("does not start with a session header", UNKNOWN_FORMAT)
    return None


def id_in_name(path: str) -> str:
    """The id in `<id>.jsonl`, `<time>_<id>.jsonl` or `<id>.checkpoint.<other>.jsonl`."""
    return file_name(path).partition(".")[0].rpartition("_")[2]


def read_entry(entry: Json, session: Summary) -> Iterator[Item]:
    kind, time = entry.get("type"), timestamp(entry.get("timestamp"))
    if kind == "message":
        message = entry["message"]
        yield from _read_message(message, session, time or timestamp(message.get("timestamp")))
    elif kind == "session":
        yield Began(time, is_creation=True)
    elif kind == "session_info":
        yield Title(entry.get("name"))
    elif kind in ("compaction", "branch_summary"):
        yield Turn(0, "summary", entry["summary"], time)
    elif kind == "custom_message":
        if entry.get("customType") == "agent_message":
            yield _agent_mail(entry, time)
    elif kind not in _BOOKKEEPING:
        raise UnknownRecord(kind)


def _read_message(message: Json, session: Summary, time: int | None) -> Iterator[Item]:
    role = message["role"]
    if role == "user":
        if message.get("display") is not False:
            yield Turn(0, "user", text_of(message["content"]), time)
    elif role == "assistant":
        yield from _read_reply(message["content"], session, time)
    elif role == "toolResult":
        text = text_of(message["content"])
        yield from tool_result(session, 0, time, message.get("toolCallId"), text, message.get("isError"))
    elif role == "bashExecution":
        yield from tool_call(session, 0, time, None, "bash", {"command": message["command"]})
        yield from tool_result(session, 1, time, None, message.get("output") or "", message.get("exitCode"))
    elif role in ("compactionSummary", "branchSummary"):
        yield Turn(0, "summary", message["summary"], time)
    elif role not in _HARNESS_ROLES:
        raise UnknownRecord(f"{role} message")


def _read_reply(content: Json, session: Summary, time: int | None) -> Iterator[Item]:
    unknown = None
    for part, block in enumerate(blocks(content)):
        kind = block["type"]
        if kind == "text":
            yield Turn(part, "assistant", block["text"], time)
        elif kind == "thinking":
            yield Turn(part, "assistant", block["thinking"], time, label="reasoning")
        elif kind == "toolCall":
            name, arguments = block["name"], block.get("arguments")
            if name == "tool_call" and string(mapping(arguments).get("id")):
                name, arguments = arguments["id"], arguments.get("args")
            yield from tool_call(session, part, time, block.get("id"), name, arguments)
        elif kind != "image":
            unknown = kind
    if unknown:
        raise UnknownRecord(f"{unknown} block")


def _agent_mail(entry: Json, time: int | None) -> Turn:
    """A parent's words are a sub-agent's task. Anyone else's are a report, like a tool's."""
    details, content = mapping(entry.get("details")), text_of(entry.get("content"))
    text = string(details.get("message")) or content.removeprefix("[task from parent]")
    from_parent = details.get("fromRelationship") == "parent" or content.startswith("[task from parent]")
    return Turn(0, "user", text, time) if from_parent else Turn(0, "tool", text, time, label="mail")
