"""What Hermes's rows mean."""

from collections.abc import Iterator
from contextlib import suppress

from threadkeep.agents.hermes import speech
from threadkeep.base.model import Json, Relation
from threadkeep.formats.items import (
    SHAPE_ERRORS,
    Began,
    Branch,
    Details,
    Item,
    Links,
    Parent,
    Title,
    Turn,
    UnknownRecord,
    Usage,
)
from threadkeep.formats.prompts import task_alias, task_given
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import chat_tool_calls, tool_result, without_hint
from threadkeep.formats.values import decoded, flatten, mapping, string, text_of, timestamp

_LOCAL_SOURCES = ("cli", "tui", "desktop", "webui", "acp", "local", "subagent", "cron", "tool", "batch")
_SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_SUMMARY_END = "--- END OF CONTEXT SUMMARY"
_PRIOR, _PRIOR_END = "[PRIOR CONTEXT", "[END OF PRIOR CONTEXT"
_USAGE_KEY = ("model", "billing_provider", "endpoint", "billing_mode", "task")
_STRUCTURED = "\0json:"


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "usage":
        return _read_usage(record, session)
    return _read_session(record, session) if kind == "session" else _read_message(record, session)


def is_summary(message: Json) -> bool:
    """Whether a turn is only an earlier summary, which a checkpoint would credit to the user."""
    with suppress(UnknownRecord, *SHAPE_ERRORS):
        turns = (item for item in _read_message(message, Summary("", {})) if isinstance(item, Turn))
        return {turn.role for turn in turns if turn.text.strip()} == {"summary"}
    return False


def _read_session(row: Json, session: Summary) -> Iterator[Item]:
    yield Began(timestamp(row.get("started_at")))
    yield Title(row.get("title"))
    yield Branch(row.get("git_branch"))
    if key := string(row.get("session_key")):
        yield Details(key=key)
        yield Links(aliases=[f"key:{key}"])
    source = row.get("source") or "cli"
    if source not in _LOCAL_SOURCES or row.get("chat_id"):
        peer, thread = row.get("chat_id") or row.get("user_id") or key or session.id, row.get("thread_id")
        yield Details(channel=source, peer=f"{peer}:{thread}" if thread else str(peer))
    if parent := string(row.get("parent_session_id")):
        # A parent that is resumed loses its end reason, which must not undo what it once showed.
        yield Parent(parent, _relation(row) or ("subagent" if session.lineage.relation == "root" else None))


def _relation(row: Json) -> Relation | None:
    config = mapping(decoded(row.get("model_config")))
    if config.get("_delegate_from") or row.get("source") == "subagent":
        return "subagent"
    ended_first = row.get("parent_ended_at", 0) <= row.get("started_at", 0)
    if config.get("_branched_from") or (row.get("parent_end_reason") == "branched" and ended_first):
        return "fork"
    return "continuation" if row.get("parent_end_reason") == "compression" else None


def _read_usage(row: Json, session: Summary) -> Iterator[Usage]:
    """A running total, which takes the place of the last one with its key."""
    yield Usage(
        key=" ".join([session.id, *(str(row.get(name, "")) for name in _USAGE_KEY)]),
        model=row.get("model"),
        time=timestamp(row.get("first_seen")),
        input=row.get("input_tokens", 0),
        output=row.get("output_tokens", 0),
        cache_read=row.get("cache_read_tokens", 0),
        cache_write=row.get("cache_write_tokens", 0),
        reasoning=row.get("reasoning_tokens", 0),
        cost=row.get("actual_cost_usd") or row.get("estimated_cost_usd"),
    )


def _read_message(row: Json, session: Summary) -> Iterator[Item]:
    role, time, content = row["role"], timestamp(row.get("timestamp")), row.get("content", "")
    text = text_of(decoded(content.removeprefix(_STRUCTURED))) if content.startswith(_STRUCTURED) else content
    if role == "tool":
        yield from _read_result(text, row.get("tool_call_id"), time, session)
    elif role in ("user", "assistant"):
        before, summary, after = _split_summary(text)
        reasoning = row.get("reasoning") or row.get("reasoning_content") or ""
        # A rewrite gives rows new ids, and rows that are written together differ by a microsecond.
        anchor = repr(row["timestamp"]) if time else str(row.get("id", ""))
        yield Turn(1, "assistant", reasoning, time, anchor, "reasoning")
        yield from _said(Turn(0, role, before, time, anchor), session)
        yield Turn(2, "summary", summary, time, anchor)
        yield from _said(Turn(3, role, after, time, anchor), session)
        yield from chat_tool_calls(session, 4, time, calls := decoded(row.get("tool_calls")))
        yield from _delegations(calls, session)
    elif role not in ("system", "session_meta"):
        raise UnknownRecord(f"{role} message")


def _said(turn: Turn, session: Summary) -> Iterator[Item]:
    if turn.role != "user":
        yield turn
    elif turn.text:
        yield from speech.turns_of(turn)
        if session.lineage.relation == "subagent" and "tasked" not in session.state:
            session.state["tasked"] = True
            yield Links(aliases=[task_alias(turn.text)])


def _delegations(calls: Json, session: Summary) -> Iterator[Links]:
    """Only its goal ties a sub-agent to a call."""
    for call in calls or ():
        function = call.get("function", call)
        if function["name"] == "delegate_task" and string(call.get("id")):
            arguments = mapping(decoded(function.get("arguments")))
            batch = decoded(arguments.get("tasks"))
            for task in batch if isinstance(batch, list) and batch else [arguments]:
                if goal := string(mapping(task).get("goal")):
                    yield task_given(session, goal, call["id"])


def _read_result(text: str, call: str | None, time: int | None, session: Summary) -> Iterator[Turn]:
    text, typed = speech.without_steering(without_hint(text))
    fields = mapping(decoded(text.partition("\n")[0])) or mapping(decoded(text))  # Hints may follow the JSON.
    failed = fields.get("error") or fields.get("success") is False
    shown = flatten(decoded(text)) or ("(no output)" if typed else "")
    yield from tool_result(session, 0, time, call, shown, failed, fields.get("exit_code"))
    yield Turn(1, "user", speech.answer_in(fields), time, call, "answer")
    yield Turn(2, "user", speech.refusal_in(fields), time, call, "refusal")
    yield Turn(3, "user", typed, time, call)


def _split_summary(text: str) -> tuple[str, str, str]:
    """The words before a summary, the summary, and those after it. Hermes merges it into a kept row."""
    before = ""
    if text.startswith(_PRIOR) and _PRIOR_END in text:
        before, _, rest = text.partition("\n")[2].partition(_PRIOR_END)
        text = rest.partition("\n")[2].lstrip()
    if not text.startswith(_SUMMARY_OPENINGS):
        return (before, text, "") if before else (text, "", "")
    older = text.removeprefix(_SUMMARY_OPENINGS[1])
    summary, _, rest = (older if older != text else text.partition("\n")[2]).partition(_SUMMARY_END)
    return before, summary, rest.partition("\n")[2]
