"""What Qwen Code's records mean. A rewind is ignored, since what was undone stays searchable."""

from collections.abc import Iterator

from threadkeep.agents.qwen_code.speech import read_command, read_prompt, summary_in
from threadkeep.agents.qwen_code.tools import read_call, read_result, shell_output
from threadkeep.base.model import Json
from threadkeep.formats.copies import text_key
from threadkeep.formats.items import Branch, Details, Item, Links, Parent, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_result
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import blocks, count, mapping, string, text_of, timestamp

_BOOKKEEPING = frozenset((
    "agent_bootstrap", "agent_retry", "agent_session_ready", "at_command", "attribution_snapshot",
    "background_task_completed", "branch_checkpoint", "file_history_snapshot", "goal_state", "goal_turn_end",
    "omni_recall", "rewind", "session_artifact_event", "session_artifact_snapshot", "session_model",
    "session_sources_snapshot", "turn_result", "user_text_elements",
))  # fmt: skip
_COUNTS = {
    "input": "prompt", "cached_content": "cachedContent", "output": "candidates", "thoughts": "thoughts",
    "total": "total",
}  # fmt: skip
_DESCRIPTION, _NAME = 1, 2


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "transcript":
        yield from _read_line(record, session)
    elif kind == "output":
        yield from tool_result(session, 0, None, None, shell_output(record)[0])
    elif fields := fields_of(record):
        yield Title(fields.get("description"), _DESCRIPTION)
        yield Details(agent=string(fields.get("agentType")))
        yield Parent(string(fields.get("parentAgentId")))
        if call := string(fields.get("toolUseId")):
            yield Links(spawns={session.id: call})


def _read_line(record: Json, session: Summary) -> Iterator[Item]:
    kind, time = record.get("type"), timestamp(record.get("timestamp"))
    if source := string(mapping(record.get("forkedFrom")).get("sessionId")):
        yield Parent(source, "fork")
    if (branch := string(record.get("gitBranch"))) not in (None, "HEAD", session.state.get("branch")):
        session.state["branch"] = branch
        yield Branch(branch)
    if kind == "user":
        yield from read_prompt(record, session, time)
    elif kind in ("assistant", "tool_result"):
        yield from _read_parts(record, session, time)
        if (counts := mapping(record.get("usageMetadata"))) and not _has_telemetry(session):
            event = {
                f"{ours}_token_count": counts.get(f"{theirs}TokenCount") for ours, theirs in _COUNTS.items()
            }
            yield _usage(record["uuid"], event | {"model": record.get("model")}, time)
    elif kind == "system":
        yield from _read_system(record, session, time)
    else:
        raise UnknownRecord(kind)


def _read_parts(record: Json, session: Summary, time: int | None) -> Iterator[Item]:
    for number, part in enumerate(blocks(mapping(record.get("message")).get("parts"))):
        if "functionCall" in part:
            yield from read_call(part["functionCall"], number, session, time)
        elif "functionResponse" in part:
            details = mapping(record.get("toolCallResult"))
            yield from read_result(part["functionResponse"], details, number, session, time)
        elif record["type"] == "assistant":
            label = "reasoning" if part.get("thought") else ""
            yield Turn(number, "assistant", text_of(part), time, record.get("uuid"), label)


def _read_system(record: Json, session: Summary, time: int | None) -> Iterator[Item]:
    kind, payload = record.get("subtype"), mapping(record.get("systemPayload"))
    if kind == "ui_telemetry":
        if (event := mapping(payload.get("uiEvent"))).get("event.name") == "qwen-code.api_response":
            session.state["has_telemetry"] = True
            yield _usage(record["uuid"], event, time)
    elif kind == "custom_title":
        yield Title(payload.get("customTitle"), _NAME)
    elif kind == "slash_command":
        yield from read_command(payload, record.get("uuid"), session, time)
    elif kind == "chat_compression":
        # A quick compression only thins the history out, and so repeats the last summary.
        if summary := summary_in(payload.get("compressedHistory") or []):
            yield Turn(0, "summary", summary, time, text_key(summary))
    elif kind == "agent_launch_prompt":
        # The task of a sub-agent that starts from its parent's history. It may be a prompt as well.
        if (task := text_of(payload.get("displayText"))) and text_key(task) != session.state.get("task"):
            yield Turn(0, "user", task, time, record.get("uuid"))
    elif kind == "parent_session":
        yield Parent(string(payload.get("parentSessionId")), "subagent")
    elif kind == "session_source":
        if payload.get("sourceType") == "channel":  # No record says who is chatting.
            yield Details(channel=string(payload.get("sourceId")) or "channel", peer=session.id)
    elif kind not in _BOOKKEEPING:
        raise UnknownRecord(kind)


def _has_telemetry(session: Summary) -> bool:
    """Whether records of their own count its calls. A sub-agent's are in its parent's log."""
    return "has_telemetry" in session.state or session.lineage.relation == "subagent"


def _usage(key: str, event: dict[str, Json], time: int | None) -> Usage:
    """Replies repeat these counts, but lack the calls for summaries and memories, and sub-agents' models."""
    whole_input, cached, output, thoughts, total = (
        count(event.get(f"{name}_token_count"))
        for name in ("input", "cached_content", "output", "thoughts", "total")
    )
    # Gemini counts thoughts apart from the output, and the other providers within it.
    if total == whole_input + output + thoughts:
        output += thoughts
    fresh, model = max(whole_input - cached, 0), string(event.get("model"))
    return Usage(key, model, time, fresh, output, cached, reasoning=min(thoughts, output))
