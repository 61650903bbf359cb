"""What the entries of a session's store mean. They are what Vibe shows, and not what the model is sent."""

import re
from collections.abc import Iterator

from threadkeep.agents.mistral_vibe import speech
from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Item, Links, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE, tool_call, tool_result, whole_file
from threadkeep.formats.values import blocks, count, flatten, mapping, string, text_of, timestamp

_UNFINISHED = ("pending", "running", "blocked")
_OWN_STATUS = r"Command exited with status (-?\d{1,9})"
_BUILT_IN = "file_system."


def read_session(described: Json, session: Summary) -> Iterator[Item]:
    created, tokens = timestamp(described.get("createdAt")), mapping(described.get("tokenUsage"))
    yield Began(created, is_creation=True, lists=bool(described.get("hasPrompt")))
    yield Title(described.get("title"), time=timestamp(described.get("updatedAt")) or 0)
    sent, written, cached = (
        count(tokens.get(f"{name}Tokens")) for name in ("input", "output", "cachedInput")
    )
    if sent or written:
        yield Usage(
            session.id, string(described.get("model")), created, max(sent - cached, 0), written, cached
        )


def read_entry(entry: Json, session: Summary) -> Iterator[Item]:
    kind, time, anchor = entry["type"], timestamp(entry.get("createdAt")), entry["id"]
    if kind == "message":
        yield from _read_message(entry, time, session)
    elif kind == "reasoning":
        yield Turn(
            0, "assistant", entry.get("text") or flatten(entry.get("summary")), time, anchor, "reasoning"
        )
    elif kind == "effect":
        yield from _read_effect(entry, time, session)
    elif kind == "checkpoint":
        if summary := string(entry.get("summary")):
            yield Turn(0, "summary", summary, time, anchor)
    elif kind == "notice":
        if entry.get("level") == "error":  # The others tell that a hook ran.
            yield Turn(0, "tool", entry["message"], time, anchor, NOTICE)
    elif kind != "callback":  # An approval or a question, which its call repeats.
        raise UnknownRecord(kind)


def _read_message(entry: Json, time: int | None, session: Summary) -> Iterator[Item]:
    """Its other blocks are images and attached files."""
    text = text_of([block for block in blocks(entry["content"]) if block.get("type") == "text"])
    if entry["role"] == "user":
        shown = blocks(mapping(entry.get("userDisplayContent")).get("content"))
        is_scheduled = any("loopId" in block for block in shown)
        yield from speech.prompt(session, text, time, entry["id"], is_scheduled)
    elif entry["role"] == "assistant":
        yield Turn(0, "assistant", text, time, entry["id"])
    elif entry["role"] != "system":
        raise UnknownRecord(f"{entry['role']} message")


def _read_effect(entry: Json, time: int | None, session: Summary) -> Iterator[Item]:
    """A tool's call, and its result once it has one."""
    call, detail, state = entry["id"], entry["detail"], entry["state"]
    name, arguments = detail["toolName"].removeprefix(_BUILT_IN), detail.get("input")
    if detail.get("kind") == "shell":
        yield from speech.own_command(session, arguments["command"], time, call)
    else:
        if name == "search_replace" and isinstance(mapping(arguments).get("content"), list):
            arguments = {
                "edits" if field == "content" else field: value for field, value in arguments.items()
            }
        yield from tool_call(session, 1, time, call, name, arguments)
    if child := string(detail.get("childSessionId")):
        given = string(detail.get("agentName"))
        yield Links(spawns={child: call}, child_names={child: given} if given else {})
    if state["status"] not in _UNFINISHED:
        yield from _read_result(state, timestamp(entry.get("updatedAt")) or time, call, session)
    if name.endswith("ask_user_question"):
        answers = mapping(mapping(state.get("output")).get("structured_content")).get("answers") or ()
        yield Turn(3, "user", "\n".join(answer["answer"] for answer in answers), time, call, "answer")


def _read_result(state: Json, time: int | None, call: str, session: Summary) -> Iterator[Turn]:
    output = mapping(state.get("output"))
    returned = output.get("structured_content")
    error = string(mapping(state.get("error")).get("message")) or string(state.get("reason")) or ""
    code = mapping(returned).get("returncode")
    if code is not None:  # Its `outputText` is the same with labels, and with what hooks added.
        text = "\n".join(filter(None, (mapping(returned).get(name) for name in ("stdout", "stderr"))))
    elif status := re.fullmatch(_OWN_STATUS, error):
        text, code = state.get("outputText") or "", int(status[1])
    else:
        text = "\n".join(filter(None, (state.get("outputText") or flatten(returned), error)))
    before = mapping(mapping(output.get("_meta")).get("mistralai.vibe.sdk.search_replace")).get(
        "previous_content"
    )
    yield from tool_result(
        session, 2, time, call, text, state["status"] != "completed", code, whole_file(before)
    )
