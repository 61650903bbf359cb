"""What Antigravity's steps mean.

A call has no id. Its result is a step of its own, and those follow the reply in the order of its calls. So
the steps' numbers pair them, in whatever order their lines were written.
"""

import re
from collections.abc import Iterator

from threadkeep.agents.antigravity.speech import message_in, prompt_in
from threadkeep.agents.antigravity.tools import calls_in, outcome_of, read_call
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Links, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.prompts import parted
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import MAIL, NOTICE, tool_result
from threadkeep.formats.values import count, objects, string, timestamp

_CONTEXT = ("CONVERSATION_HISTORY", "DIRECTORY_RULES", "EPHEMERAL_MESSAGE", "KNOWLEDGE_")
_OPENING_STEPS = 20
_CHECKPOINT_PREFACE = (
    r"^(?:\{\{ CHECKPOINT \d+ \}\}|# Resuming from a compaction)\s*"
    r"(?:(?:\*\*The earlier parts|You are continuing work).*)?"
)
_CHECKPOINT_ENDING = r"(?s)\n(?:# Conversation Logs\n|\*\*IMPORTANT: this summary).*"
_TASK_ENDED = r'(?s)Task id "[^"]*task-(\d{1,9})" finished with result:(.*)'
_OWN_COMMAND = r"The USER performed the following action:\s*Command: *(.+)"


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "title":
        yield Title(record["title"], rank=2)
        return
    name, source, text = record["type"], record.get("source", ""), record.get("content") or ""
    number, time = count(record.get("step_index")), timestamp(record.get("created_at"))
    turn = Turn(0, "tool", text, time, f"{time}#{number}", NOTICE)
    if name == "USER_INPUT":
        _note_prompt(session, number, time)
        words, added = prompt_in(text)
        is_typed = source in ("USER_EXPLICIT", "")
        yield from parted(turn._replace(role="user", label="") if is_typed else turn, words, added)
    elif name == "PLANNER_RESPONSE":
        yield from _read_reply(record, turn._replace(role="assistant", label=""), number, session)
    elif name == "CHECKPOINT":
        yield Title((objective := re.search(r"# USER Objective:\s*(.+)", text)) and objective[1])
        if _is_compaction(record):
            summary = re.sub(_CHECKPOINT_ENDING, "", re.sub(_CHECKPOINT_PREFACE, "", text))
            yield turn._replace(role="summary", text=summary, label="")
    elif name == "SYSTEM_MESSAGE":
        yield from _read_message(turn, session)
    elif name == "ERROR_MESSAGE":
        yield turn._replace(text=string(record.get("error")) or outcome_of(text).text)
        if number in session.state.get("awaited", ()):  # In place of a call's result.
            yield from tool_result(session, 1, time, _call_id(session, number), "", failed=True)
    elif name.startswith(_CONTEXT):
        return
    elif source.startswith("USER"):  # What the user viewed, edited or ran in the editor.
        if command := re.match(_OWN_COMMAND, text):
            yield Turn(1, "user", f"!{command[1]}", time, turn.anchor)
        yield turn
    elif source == "MODEL":
        yield from _read_result(record, turn, _call_id(session, number), session)
    else:
        raise UnknownRecord(name)


def last_summary(lines: Iterator[bytes]) -> str | None:
    checkpoints = objects(line for line in lines if b'"CHECKPOINT"' in line)
    found = [step for step in checkpoints if step.get("type") == "CHECKPOINT" and _is_compaction(step)]
    return str(found[-1].get("created_at")) if found else None


def _is_compaction(checkpoint: Json) -> bool:
    """The first reply is followed by one that only names the conversation, although it claims more."""
    is_later = re.match(r"\{\{ CHECKPOINT [1-9]", str(checkpoint.get("content")))
    return bool(is_later) or count(checkpoint.get("step_index")) >= _OPENING_STEPS


def _note_prompt(session: Summary, number: int, time: int | None) -> None:
    """After a rewind, steps are numbered again from there, so calls need a new name."""
    if number <= session.state.get("prompt_step", number):
        session.state["branch"] = time
    session.state["prompt_step"] = number


def _call_id(session: Summary, result_step: int) -> str:
    return f"{session.state.get('branch')} call {result_step}"


def _read_reply(record: Json, turn: Turn, number: int, session: Summary) -> Iterator[Item]:
    fresh, cached, output = (
        count(record.get(f"{name}_tokens")) for name in ("input", "cache_read", "output")
    )
    if fresh or cached or output:
        yield Usage(f"{turn.anchor} {fresh} {output}", record.get("model"), turn.time, fresh, output, cached)
    yield turn._replace(part=1, text=record.get("thinking") or "", label="reasoning")
    yield turn
    calls = list(calls_in(record))
    session.state["awaited"] = list(range(number + 1, number + 1 + len(calls)))
    for place, (name, arguments) in enumerate(calls, start=1):
        yield from read_call(
            session, 1 + place, turn.time, _call_id(session, number + place), name, arguments
        )


def _read_result(record: Json, turn: Turn, call: str, session: Summary) -> Iterator[Item]:
    text, code = outcome_of(turn.text or string(record.get("error")) or "")
    is_failure = record.get("status") in ("ERROR", "CANCELED", "CANCELLED")
    yield from tool_result(session, 0, turn.time, call, text, is_failure, record.get("exit_code", code))
    if text.startswith("Created the following subagent"):
        children = re.findall(r'"conversationId":\s*"([^"]+)"', text)
        yield Links(children=children, spawns=dict.fromkeys(children, call))
    elif code is None and text.startswith("A1: "):
        yield Turn(
            1, "user", re.sub(r"(?m)^A\d+: (?:\(Recommended\) )?", "", text), turn.time, call, "answer"
        )


def _read_message(turn: Turn, session: Summary) -> Iterator[Turn]:
    """From the harness, from another agent, or from a command that went on in the background."""
    sender, text = message_in(turn.text)
    if ended := re.match(_TASK_ENDED, text):
        # A task is named after the step that says it was started.
        output, code = outcome_of(ended[2])
        yield from tool_result(
            session, 0, turn.time, _call_id(session, int(ended[1])), output, exit_code=code
        )
    elif sender in session.lineage.parents:
        yield turn._replace(role="user", text=text, label=MAIL)
    else:
        yield turn._replace(text=text, label=NOTICE if sender == "system" or "/" in sender else MAIL)
