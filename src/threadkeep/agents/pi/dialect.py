"""pi's transcript format, which Prime Agent, oh-my-pi and OpenClaw share."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from threadkeep.agents.pi.prompts import read_prompt
from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Branch, Item, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.prompts import recurring_notice
from threadkeep.formats.spec import Layout
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import MAIL, NOTICE, tool_call, tool_result, whole_file, without_hint
from threadkeep.formats.values import blocks, file_name, mapping, string, text_of, timestamp

_BOOKKEEPING = frozenset((
    "agent_status", "child_usage_attributed", "context_edit", "custom", "leaf", "model_change", "reset",
    "service_tier_change", "session_state", "thinking_level_change",
))  # fmt: skip
_EXIT_LINE = r"(?:^|\n)\(?Command exited with code (\d{1,3})\)?\s*\Z"
_FAILED = ("error", "failed")
_NO_REPLY = "[assistant turn failed before producing content]"
_ERROR_PART = 1000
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


def read_entry(
    entry: Json, session: Summary, prompt: Callable[[Turn], Iterable[Item]] = read_prompt
) -> Iterator[Item]:
    """`prompt` tells whose words the text of a user message is."""
    kind, time = entry.get("type"), timestamp(entry.get("timestamp"))
    if kind == "message":
        message = entry["message"]
        time = time or timestamp(message.get("timestamp"))
        if message["role"] == "assistant":
            yield from _usage(entry, message, session, time)
        if message["role"] != "user":
            yield from _read_message(message, session, time)
        elif message.get("display") is not False:
            yield from prompt(
                Turn(0, "user", text_of(message["content"]), time, _anchor(entry, session, time))
            )
    elif kind == "session":
        session.state.pop("prompted", None)
        yield Began(time, is_creation=True)
        yield Branch(mapping(entry.get("git")).get("branch"))
    elif kind == "git_state":
        yield Branch(mapping(entry.get("git", entry)).get("branch"))
    elif kind == "session_info":
        yield Title(entry.get("name"))
    elif kind in ("compaction", "branch_summary"):
        yield from _usage(entry, entry, session, time)
        yield Turn(0, "summary", entry["summary"], time)
    elif kind == "usage":
        yield from _usage(entry, entry, session, time)
    elif kind == "label":
        yield Turn(0, "tool", string(entry.get("label")) or "", time, label=NOTICE)
    elif kind == "custom_message":
        yield from _read_custom(entry, time)
    elif kind not in _BOOKKEEPING:
        raise UnknownRecord(kind)


def _anchor(entry: Json, session: Summary, time: int | None) -> str | None:
    """Tells apart prompts that share a time. Ids cannot: pi gives new ones to an old file that it opens."""
    last_time, last_id, repeats = session.state.get("prompted") or (-1, None, 0)
    name = string(entry.get("id"))
    is_same_run = time == last_time and (name is None) == (last_id is None)
    repeats = repeats + (name is None or name != last_id) if is_same_run else 0
    session.state["prompted"] = [time, name, repeats]
    return f"{time} {repeats}" if repeats else None


def _usage(entry: Json, holder: Json, session: Summary, time: int | None) -> Iterator[Usage]:
    """A compaction names no model, and is made by the one that replied last."""
    if not (counts := mapping(holder.get("usage"))):
        return
    if model := string(holder.get("model")):
        session.state["model"] = model
    if "id" not in entry:
        session.state["had_no_ids"] = True  # Its calls must keep their keys when pi adds ids.
    name = holder.get("timestamp") if "had_no_ids" in session.state else entry["id"]
    yield Usage(
        key=f"{name} {time}",
        model=session.state.get("model"),
        time=time,
        input=counts.get("input", 0),
        output=counts.get("output", 0),
        cache_read=counts.get("cacheRead", 0),
        cache_write=counts.get("cacheWrite", 0),
        cache_write_hour=counts.get("cacheWrite1h", 0),
        reasoning=counts.get("reasoning", 0),
        cost=mapping(counts.get("cost")).get("total"),
    )


def _read_message(message: Json, session: Summary, time: int | None) -> Iterator[Item]:
    role = message["role"]
    if role == "assistant":
        yield from _read_reply(message, session, time)
    elif role == "toolResult":
        yield from _read_result(message, session, time)
    elif role == "bashExecution":
        yield Turn(2, "user", f"!{message['command']}", time)
        yield from tool_call(session, 0, time, None, "bash", {"command": message["command"]})
        output, code = message.get("output") or "", message.get("exitCode")
        yield from tool_result(session, 1, time, None, output, message.get("cancelled"), code)
    elif role in ("compactionSummary", "branchSummary"):
        yield Turn(0, "summary", message["summary"], time)
    elif role in ("custom", "hookMessage"):
        yield from _read_custom(message, time)
    elif role != "system":
        raise UnknownRecord(f"{role} message")


def _read_reply(message: Json, session: Summary, time: int | None) -> Iterator[Item]:
    unknown = None
    error = string(message.get("errorMessage")) if message.get("stopReason") != "aborted" else None
    for part, block in enumerate(blocks(message["content"])):
        kind = block["type"]
        if kind == "text" and block["text"] == _NO_REPLY:
            yield Turn(part, "tool", error or _NO_REPLY, time, label=NOTICE)
            error = None
        elif kind == "text":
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
    if error:
        yield recurring_notice(_ERROR_PART, error, time)
    if unknown:
        raise UnknownRecord(f"{unknown} block")


def _read_result(message: Json, session: Summary, time: int | None) -> Iterator[Turn]:
    """`isError` is often false for a failure, which then shows in the details or in the last line."""
    text = without_hint(text_of(message["content"]))
    call, tool = message.get("toolCallId"), str(message.get("toolName"))
    details = mapping(message.get("details"))
    code = details.get("exitCode")
    if code is None and tool in ("bash", "exec") and (line := re.search(_EXIT_LINE, text[-60:])):
        code = int(line[1])
    failed = message.get("isError") or details.get("status") in _FAILED
    # A read that was cut short ends with a note on how to go on.
    is_file = tool == "read" and not (failed or details.get("truncation") or "offset=" in text[-200:])
    yield from tool_result(session, 0, time, call, text, failed, code, whole_file(text) if is_file else None)
    if tool.startswith(("question", "ask")):
        yield Turn(1, "user", _answers(details), time, call, "answer")


def _answers(details: Json) -> str:
    listed = details.get("answers")
    given = listed if isinstance(listed, list) else [details.get("answer")]
    chosen = (one.get("label", one.get("answer")) if isinstance(one, dict) else one for one in given)
    return "\n".join(filter(None, map(string, chosen)))


def _read_custom(entry: Json, time: int | None) -> Iterator[Turn]:
    """An extension's message. One that is not displayed is context for the model alone."""
    if entry.get("customType") == "agent_message":
        yield _agent_mail(entry, time)
    elif entry.get("display") is True and entry.get("customType") != "ipython_state":
        yield Turn(0, "tool", text_of(entry.get("content")), time, label=NOTICE)


def _agent_mail(entry: Json, time: int | None) -> Turn:
    """A parent's words are a sub-agent's task. Anyone else's are a report, like a tool's."""
    details, content = mapping(entry.get("details")), text_of(entry.get("content"))
    text = string(details.get("message")) or content.removeprefix("[task from parent]")
    from_parent = details.get("fromRelationship") == "parent" or content.startswith("[task from parent]")
    return Turn(0, "user", text, time) if from_parent else Turn(0, "tool", text, time, label=MAIL)
