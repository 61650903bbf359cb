"""What Gemini CLI's records mean. Removals are ignored, since compaction removes what we mean to keep."""

import re
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.base.model import Json
from threadkeep.formats.items import SHAPE_ERRORS, Item, Parent, Title, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import (
    blocks,
    file_name,
    flatten,
    leaves,
    mapping,
    objects,
    string,
    text_of,
    timestamp,
    without,
)

_NOTICES = ("info", "error", "warning")
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_FILE_EXPANSION = "--- Content from referenced files ---"
_SNAPSHOT = "<state_snapshot>"
_IMPORTED = "Imported session from "
_SHELL_TRAILER = r"\n(?:Process Group PGID|Background PIDs): .*"
_PARTS_PER_MESSAGE = 1000
_TAIL_MILLISECONDS = 20


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "output":
        yield from tool_result(session, 0, None, None, record)
    elif "$set" in record or "sessionId" in record:
        yield from _read_header(record.get("$set", record), session)
    elif "$patch" in record:
        yield from _read_messages(record["$patch"].get("updates") or (), session)
    elif "id" in record and "type" in record:
        yield from _read_messages([record], session)
    elif "$rewindTo" not in record:
        raise UnknownRecord(record.get("type") or next(iter(record), "empty"))


def last_summary(lines: Iterator[bytes]) -> str | None:
    latest = None
    for record in objects(line for line in lines if _SNAPSHOT.encode() in line):
        with suppress(*SHAPE_ERRORS):
            if record["type"] == "user" and text_of(record["content"]).lstrip().startswith(_SNAPSHOT):
                latest = str(record["id"])
    return latest


def _read_header(header: Json, session: Summary) -> Iterator[Item]:
    if session.lineage.relation != "subagent":  # A sub-agent's summary is its result.
        yield Title(header.get("summary"))
    yield from _read_messages(header.get("messages") or (), session)


def _read_messages(messages: Json, session: Summary) -> Iterator[Item]:
    for number, message in enumerate(messages):
        for item in _read_message(message, session):
            if not isinstance(item, Turn):
                yield item
                continue
            # Compaction writes the turns that it keeps again, under new ids and the summary's time.
            is_repeat = item.time and 0 <= item.time - session.state.get("compacted", 0) <= _TAIL_MILLISECONDS
            if item.role == "summary" or not is_repeat:
                yield item._replace(part=number * _PARTS_PER_MESSAGE + item.part)


def _read_message(message: Json, session: Summary) -> Iterator[Item]:
    time, anchor = timestamp(message.get("timestamp")), message.get("id")
    content = blocks(message.get("content"))
    # A patch does not say whose message it changes.
    prompts = session.state.get("prompts", [])
    kind = message.get("type") or ("user" if str(anchor)[-8:] in prompts else "gemini")
    if kind in _NOTICES:
        # A copy of a copy repeats its source's notice after its own.
        if (notice := text_of(content)).startswith(_IMPORTED) and not session.state.get("imported"):
            session.state["imported"] = True
            if not session.lineage.parents:
                yield Parent(f"file:{file_name(notice.removeprefix(_IMPORTED))}", "fork")
        return
    if kind not in ("user", "gemini"):
        raise UnknownRecord(kind)
    thoughts = [
        f"**{item.get('subject') or ''}** {item.get('description') or ''}"
        for item in message.get("thoughts") or ()
    ]
    thoughts = thoughts or [text_of(part) for part in content if part.get("thought")]
    yield Turn(1, "assistant", "\n".join(thoughts).replace("****", ""), time, anchor, "reasoning")
    text = _words(blocks(message.get("displayContent")) or content)
    if text.startswith(_SNAPSHOT):
        session.state["compacted"] = time or 0
        yield Turn(0, "summary", re.sub(r"</?[a-z_]+>", "\n", text), time, anchor)
    elif text and text != _ACKNOWLEDGEMENT:
        if kind == "user" and str(anchor)[-8:] not in prompts:
            session.state["prompts"] = [*prompts, str(anchor)[-8:]]
        yield Turn(0, "user" if kind == "user" else "assistant", text, time, anchor)
    yield from _read_tools(message.get("toolCalls") or [], content, session, time)


def _words(content: list[Json]) -> str:
    text = text_of([part for part in content if not part.get("thought")]).partition(_FILE_EXPANSION)[0]
    for tag in ("session_context", "hook_context"):
        text = without(text, f"<{tag}>", f"</{tag}>")
    return text.strip()


def _read_tools(calls: list[Json], content: list[Json], session: Summary, time: int | None) -> Iterator[Item]:
    asked = [part["functionCall"] for part in content if "functionCall" in part]
    by_id = {call.get("id"): call for call in asked}
    # A patch gives only a call's id and result.
    calls = [by_id.get(call.get("id"), {}) | call for call in calls] or asked
    for number, call in enumerate(calls, start=1):
        if call.get("name") == "complete_task":
            yield Turn(2 * number, "assistant", "\n".join(leaves(call.get("args"))), time, call.get("id"))
            continue
        if "name" in call:
            yield from tool_call(session, 2 * number, time, call.get("id"), call["name"], call.get("args"))
        text = "\n".join(map(_output, _own_result(call))) or string(call.get("resultDisplay")) or ""
        yield from tool_result(
            session, 2 * number + 1, time, call.get("id"), text, call.get("status") == "error"
        )
    for number, part in enumerate(content, start=2 * len(calls) + 2):
        if (response := part.get("functionResponse")) and response.get("name") != "complete_task":
            yield from tool_result(session, number, time, response.get("id"), _output(part))


def _own_result(call: Json) -> list[Json]:
    """After a resume, each of a turn's calls has the results of all of them."""
    parts = blocks(call.get("result"))
    ids = [mapping(part.get("functionResponse")).get("id") for part in parts]
    if call.get("id") not in ids:
        return parts
    return [part for part, id in zip(parts, ids, strict=True) if id in (call.get("id"), None)]


def _output(part: Json) -> str:
    response = mapping(part.get("functionResponse")).get("response")
    text = (string(mapping(response).get("output")) or flatten(response) or text_of(part)).strip()
    if text.startswith("<untrusted_context>"):
        text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    return re.sub(_SHELL_TRAILER, "", text.removeprefix("Output: ")) if text.startswith("Output: ") else text
