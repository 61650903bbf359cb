"""What Codex's records mean."""

import os
import re
from collections.abc import Iterator

from threadkeep.agents.codex import tools, usage
from threadkeep.agents.codex.speech import GOAL, SPOKEN, answers_in, speeches_in
from threadkeep.base.model import Json
from threadkeep.formats.copies import place_of, text_key
from threadkeep.formats.items import Began, Branch, Details, Item, Links, Parent, Title, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import MAIL, NOTICE
from threadkeep.formats.values import blocks, decoded, mapping, string, text_of, timestamp

_BOOKKEEPING = (
    "world_state", "inter_agent_communication_metadata", "dynamic_tools_updated", "security_risk_score",
)  # fmt: skip
_WORDLESS_ITEMS = (
    "additional_tools", "ghost_snapshot", "compaction", "compaction_summary", "compaction_trigger",
    "context_compaction", "configuration_update", "tool_search_call", "tool_search_output",
)  # fmt: skip
_SUMMARY_OPENING = "Another language model started to solve this problem"
_TASK_NAME, _INDEXED, _CURRENT = 0, 1, 2


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "transcript":
        yield from _read_line(record, session)
    elif kind == "name":
        # The two places are written together, so the later of their times decides.
        yield Title(record.get("thread_name"), _CURRENT, timestamp(record.get("updated_at")) or 0)
    else:
        yield Title(record.get("name"), _INDEXED)


def folder_of(record: Json) -> Json:
    return mapping(record.get("payload")).get("cwd") if record.get("type") == "turn_context" else None


def spawner(header: Json) -> str | None:
    return string(header.get("parent_thread_id") or _spawn(header).get("parent_thread_id"))


def _read_line(line: Json, session: Summary) -> Iterator[Item]:
    kind, payload, time = line.get("type"), line.get("payload"), timestamp(line.get("timestamp"))
    if kind == "session_meta" or (kind is None and "id" in line):
        yield from _read_header(payload or line, session)
    elif kind == "response_item":
        yield from _read_item(payload, line, session, time)
    elif kind == "event_msg":
        yield from _read_event(payload, session, time)
    elif payload is None and kind and kind not in _BOOKKEEPING:
        yield from _read_item(line, {}, session, None)  # Mid-2025 files have no envelope.
    elif kind not in _BOOKKEEPING and "record_type" not in line:
        yield from _read_other(kind, payload, session, time)


def _read_other(kind: Json, payload: Json, session: Summary, time: int | None) -> Iterator[Item]:
    if kind == "compacted":
        text = payload.get("message") or ""
        text = text.partition("\n")[2] if text.startswith(_SUMMARY_OPENING) else text
        yield Turn(0, "summary", text, time, "summary")
    elif kind == "turn_context":
        usage.note_turn(payload, session)
    elif kind == "token_usage_record":
        yield from usage.recorded_usage(payload, session, time)
    elif kind == "inter_agent_communication":
        yield _mail(payload, time, payload.get("id"))
    elif kind == "retained_context" and payload.get("type") == "verified_answer":
        yield from tools.answer(session, payload.get("call_id"), answers_in(payload["questions"]), time)
    elif kind == "realtime_item" and payload.get("type") == "transcript_segment":
        session.state["has_speech"] = True
        role: Json = "user" if payload["role"] == "user" else "assistant"
        yield Turn(0, role, payload["text"], time, payload.get("id") or place_of(session, time), SPOKEN)
    else:
        raise UnknownRecord(kind)


def _read_header(header: Json, session: Summary) -> Iterator[Item]:
    if header.get("id") != session.id:
        session.state["ancestor"] = string(
            header.get("id")
        )  # Forks and sub-agents copy their parent's header.
        return
    session.state.pop("place", None)
    yield Began(timestamp(header.get("timestamp")))
    yield Branch(mapping(header.get("git")).get("branch"))
    if base := mapping(header.get("history_base")).get("thread_id"):
        session.state["has_inherited_total"] = True
        if base != session.id:
            yield Links(needs=[base])
    if (
        mapping(_subagent(header)).get("other") == "guardian"
        or header.get("thread_source") == "guardian_review"
    ):
        session.state["reviews_approvals"] = True
        yield Title("Approval review", _TASK_NAME)
    if parent := spawner(header):
        spawn = _spawn(header)
        yield Parent(parent, "subagent")
        yield Details(agent=string(spawn.get("agent_nickname")))
        yield Title(os.path.basename(spawn.get("agent_path") or ""), _TASK_NAME)
    elif parent := string(header.get("forked_from_id")):
        yield Parent(parent, "fork")


def _subagent(header: Json) -> Json:
    return mapping(header.get("source")).get("subagent")


def _spawn(header: Json) -> dict[str, Json]:
    return mapping(mapping(_subagent(header)).get("thread_spawn"))


def _read_item(item: Json, line: Json, session: Summary, time: int | None) -> Iterator[Item]:
    kind = item["type"]
    if item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call"):
        session.state.pop("has_inherited_total", None)  # The model has answered, so the next total is new.
    if kind == "message":
        yield from _read_message(item, line, session, time)
    elif kind == "reasoning":
        text = text_of([*blocks(item.get("summary")), *blocks(item.get("content"))])
        yield Turn(0, "assistant", text, time, item.get("id"), "reasoning")
    elif kind == "agent_message":
        yield _mail(item, time, item.get("id"))
    elif kind in _WORDLESS_ITEMS:
        return
    elif kind.endswith("_call"):
        # Only paginated rollouts number their lines, and only they have an event for each command.
        yield from tools.read_call(item, session, time, has_events="ordinal" in line)
    elif kind.endswith("_output"):
        yield from tools.read_output(item, session, time)
    else:
        raise UnknownRecord(f"{kind} item")


def _read_message(item: Json, line: Json, session: Summary, time: int | None) -> Iterator[Item]:
    anchor = item.get("id") or place_of(session, time)
    if item["role"] == "user":
        yield from _read_prompt(item, session, time, anchor)
    elif mapping(line.get("metadata")).get("compaction_output"):
        yield Turn(0, "summary", text_of(item["content"]), time, "summary")
    elif item["role"] == "assistant":
        text = text_of(item["content"])
        # Before mail had a type of its own, it was filed as a reply.
        mail = mapping(decoded(text)) if text.startswith('{"author":"/') else {}
        is_mail = "recipient" in mail and string(mail.get("content"))
        yield _mail(mail, time, anchor) if is_mail else Turn(0, "assistant", text, time, anchor)


def _read_prompt(item: Json, session: Summary, time: int | None, anchor: str) -> Iterator[Turn]:
    for part, (role, text, label) in enumerate(speeches_in(item)):
        if label == GOAL:
            session.state["goal"] = text_key(text)
        # Where speech is transcribed, what the voice model hands on is its own wording.
        if session.state.get("reviews_approvals") or (label == SPOKEN and session.state.get("has_speech")):
            yield Turn(part, "tool", text, time, anchor, NOTICE)
        else:
            yield Turn(part, role, text, time, anchor, label)


def _mail(mail: Json, time: int | None, anchor: str | None) -> Turn:
    """Another agent's words. Only the task that a parent sets counts as a prompt."""
    text = text_of(mail.get("content"))
    heading, _, payload = text.partition("Payload:") if text.startswith("Message Type:") else ("", "", text)
    is_task = (
        str(mail.get("recipient")).startswith(f"{mail.get('author')}/")
        and mail.get("trigger_turn") is not False
        and not heading.startswith("Message Type: MESSAGE")
    )
    return Turn(0, "user" if is_task else "tool", re.sub(tools.CIPHERTEXT, "", payload), time, anchor, MAIL)


def _read_event(event: Json, session: Summary, time: int | None) -> Iterator[Item]:
    """Events repeat messages, but only they have goals, totals, and a command's whole output."""
    kind = event.get("type")
    if kind == "token_count":
        yield from usage.counted_usage(event, session, time)
    elif kind in ("task_started", "turn_started"):
        usage.note_turn(event, session)
    elif kind == "thread_goal_updated":
        yield from _read_goal(mapping(event.get("goal")), session, time)
    else:
        yield from tools.read_event(event["item"] if kind == "item_completed" else event, session, time)


def _read_goal(goal: dict[str, Json], session: Summary, time: int | None) -> Iterator[Turn]:
    """A goal, when it is new: the event repeats it with each change of its progress."""
    if (text := string(goal.get("objective"))) and text_key(text) != session.state.get("goal"):
        session.state["goal"] = text_key(text)
        if session.state.pop("sets_own_goal", False):
            yield Turn(0, "tool", text, time, label=NOTICE)
        else:
            yield Turn(0, "user", text, time, label=GOAL, is_provisional=True)
