"""What the lines in a session's folder mean. The editor writes these from 1.0 on, and the CLI from 3.0."""

from collections.abc import Iterator

from threadkeep.agents.kiro import speech, tools
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Links, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import flatten, mapping, objects, string, text_of, timestamp

_UNSAID = (
    "turn_start", "turn_end", "usage_summary", "session_event", "session_start", "agent_note", "system",
    "steering_inclusion", "ContextualHookInvoked", "mode_change", "tool_revert", "tombstone",
)  # fmt: skip
_ELIDED = "..."  # In place of reasoning that is stored only encrypted.


def read(record: Json, session: Summary) -> Iterator[Item]:
    """The first releases wrote plain messages, with no payload around them."""
    event, time, anchor = record.get("payload", record), timestamp(record.get("timestamp")), record.get("id")
    kind, call = event.get("type") or event["role"], string(event.get("toolCallId"))
    if kind == "user":
        yield speech.prompt(0, text_of(event["content"]), time, anchor)
    elif kind == "assistant":
        yield from _read_reply(event, time, anchor)
    elif kind == "tool_call":
        yield from tools.call(session, 0, time, call, event["toolName"], event.get("args"))
    elif kind == "tool_result":
        yield from tools.result(session, 0, time, call, [event.get("content")], event.get("success") is False)
    elif kind in ("sub_agent_start", "sub_agent_complete"):
        yield from _read_delegation(event, time, session)
    elif kind in ("pending_interaction", "interaction_resolved"):
        yield from _read_interaction(event, time, anchor)
    elif kind == "error" or (kind == "session_metadata" and event.get("key") == "displayError"):
        error = mapping(event.get("value")) or event
        yield Turn(0, "tool", flatten(error.get("message") or error.get("content")), time, anchor, NOTICE)
    elif kind not in (*_UNSAID, "session_metadata"):
        raise UnknownRecord(kind)


def last_summary(lines: Iterator[bytes]) -> str | None:
    records = objects(line for line in lines if b'"Summary"' in line)
    summaries = [one for one in records if mapping(one.get("payload")).get("operationType") == "Summary"]
    return str(summaries[-1].get("id")) if summaries else None


def _read_reply(event: Json, time: int | None, anchor: str | None) -> Iterator[Turn]:
    text, operation = text_of(event["content"]), event.get("operationType")
    if operation == "Summary":
        yield Turn(0, "summary", text, time, anchor)
    elif operation != "Reasoning":
        yield speech.reply(0, text, time, anchor)
    elif text != _ELIDED:
        yield Turn(0, "assistant", text, time, anchor, "reasoning")


def _read_delegation(event: Json, time: int | None, session: Summary) -> Iterator[Item]:
    """Its start and its end, as a call and a result that the sub-agent's id pairs."""
    child = event["subSessionId"]
    if event["type"] == "sub_agent_complete":
        failed = event.get("status") in ("error", "failed")
        yield from tools.result(session, 0, time, child, [event.get("response")], failed)
        return
    name = string(event.get("subAgentName"))
    yield Links(children=[child], child_names={child: name} if name else {}, spawns={child: child})
    arguments = {field: event.get(field) for field in ("prompt", "explanation")}
    yield from tools.call(session, 0, time, child, "invoke_subagent", arguments)


def _read_interaction(event: Json, time: int | None, anchor: str | None) -> Iterator[Turn]:
    """A question and its answer. An approval only repeats its call, and is answered with a button."""
    if event.get("interactionType") == "user_input":
        yield Turn(0, "assistant", text_of(event.get("question")), time, anchor)
    elif event.get("outcome") == "answered":
        yield Turn(0, "user", text_of(event.get("selectedOption")), time, anchor, "answer")
