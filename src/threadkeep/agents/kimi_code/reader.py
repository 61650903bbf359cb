"""What Kimi Code's records mean. It logs a message up to three times, and the one in the context is read."""

from collections.abc import Iterator

from threadkeep.agents.kimi_code import old_reader
from threadkeep.agents.kimi_code.owners import agent_id
from threadkeep.agents.kimi_code.speech import read_parts, speeches_in
from threadkeep.agents.kimi_code.tools import read_call, read_result
from threadkeep.base.model import Json
from threadkeep.formats.copies import place_of
from threadkeep.formats.items import Began, Item, Links, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.prompts import recurring_notice
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_result
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import blocks, count, decoded, mapping, string, text_of, timestamp

# Each is a type, or the first word of several.
_BOOKKEEPING = frozenset((
    "agent.message.appended", "agent.switched", "agent.turn.ended", "agent.turn.started", "config",
    "context.clear", "context.undo", "context.update_token_count", "cron", "file_history", "forked",
    "full_compaction", "goal", "interaction", "interruptionReminder", "llm", "mcp", "micro_compaction",
    "permission", "plan", "plan_mode", "plugin", "profile", "prompt", "runtime", "staleGuard", "subagent",
    "swarm_mode", "task", "token_counting", "tools", "tower_mode", "turn",
))  # fmt: skip
_COUNTS = ("inputOther", "output", "inputCacheRead", "inputCacheCreation")
_FIRST_CALL = 100  # The part of a message's first call, after its content.


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "output":
        yield from tool_result(session, 0, None, None, record)
    elif kind == "state":
        yield from _read_state(fields_of(record) or {})
    elif kind == "transcript":
        yield from _read_line(record, session) if "type" in record else old_reader.read(record, session)


def _read_state(state: dict[str, Json]) -> Iterator[Item]:
    # Any other title is only the first prompt.
    if state.get("isCustomTitle") or state.get("titleKind") in ("custom", "generated"):
        yield Title(state.get("title"))
    if created := timestamp(state.get("createdAt")):
        yield Began(created, is_creation=True, lists=False)
    yield from old_reader.read_state(state)


def _read_line(record: Json, session: Summary) -> Iterator[Item]:
    kind, time, state = record["type"], timestamp(record.get("time")), session.state
    if kind == "metadata":
        state["created"] = timestamp(record.get("created_at"))
    elif kind == "turn.prompt":
        state["prompted"] = True
        # It stands until the context has it, which a crash or a refusal may prevent.
        given = {"content": record.get("input"), "origin": record.get("origin")}
        for part, speech in enumerate(speeches_in(given)):
            if speech.role == "user":
                yield Turn(
                    part, "user", speech.text, time, f"prompt {time}", speech.label, is_provisional=True
                )
    elif kind == "context.append_message":
        if not _is_inherited(time, session):
            yield from _read_message(record["message"], session, time)
    elif kind == "context.append_loop_event":
        state["prompted"] = True
        yield from _read_event(record["event"], session, time)
    elif kind == "context.apply_compaction":
        summary = record.get("summary") or record.get("contextSummary")
        yield Turn(0, "summary", string(summary) or text_of(mapping(summary).get("content")), time)
    elif kind == "usage.record":
        counts = [count(mapping(record["usage"]).get(name)) for name in _COUNTS]
        model = state.get("models", {}).get(alias := string(record.get("model")), alias)
        yield Usage(f"{time} {counts}", model, time, *counts)
    elif kind == "llm.request" and string(record.get("model")):  # Usage has only the user's name for it.
        state["models"] = {**state.get("models", {}), str(record.get("modelAlias")): record["model"]}
    elif kind == "subagent.spawned" and (task := string(record.get("description"))):
        yield Links(child_names={agent_id(session.id, record["subagentId"]): task})
    elif kind == "turn.ended" and (error := string(mapping(record.get("error")).get("message"))):
        yield recurring_notice(0, error, time)
    elif kind not in _BOOKKEEPING and str(kind).partition(".")[0] not in _BOOKKEEPING:
        raise UnknownRecord(kind)


def _is_inherited(time: int | None, session: Summary) -> bool:
    """Whether a message is a copy: of its parent's before a side question, or of one of Kimi CLI's."""
    if session.lineage.relation == "continuation":
        return time is None or time == session.state.get("created")
    return session.lineage.relation == "subagent" and "prompted" not in session.state


def _read_message(message: Json, session: Summary, time: int | None) -> Iterator[Item]:
    """Replies and results are whole messages only where they were migrated. Those state no time."""
    time = time or session.state.get("created")
    role, anchor = message["role"], string(message.get("id")) or place_of(session, time)
    if role == "tool":
        output = text_of(message.get("content"))
        yield from read_result(message.get("toolCallId"), output, message.get("isError"), session, time)
    elif role == "user" or "origin" in message:
        for part, speech in enumerate(speeches_in(message)):
            yield Turn(part, speech.role, speech.text, time, anchor, speech.label)
    elif role == "assistant":
        yield from read_parts(blocks(message.get("content")), time, anchor)
        for part, call in enumerate(message.get("toolCalls") or (), _FIRST_CALL):
            named = call.get("function", call)
            arguments = decoded(named.get("arguments"))
            yield from read_call(call.get("id"), named["name"], arguments, session, time, part)


def _read_event(event: Json, session: Summary, time: int | None) -> Iterator[Item]:
    kind, call = event["type"], event.get("toolCallId")
    if kind == "content.part":
        yield from read_parts([event["part"]], time, string(event.get("uuid")))
    elif kind == "tool.call":
        plan = string(mapping(event.get("display")).get("plan"))
        arguments = {"plan": plan} if plan else event.get("args")  # The model itself only points to a file.
        yield from read_call(call, event["name"], arguments, session, time)
    elif kind == "tool.result":
        result = event["result"]
        yield from read_result(call, text_of(result.get("output")), result.get("isError"), session, time)
    elif not kind.startswith("step."):
        raise UnknownRecord(f"{kind} event")
