"""What the older kind of session means: chat messages with no times, and `meta.json` beside them."""

import re
from collections.abc import Iterator

from threadkeep.agents.mistral_vibe import speech
from threadkeep.base.model import Json
from threadkeep.formats.copies import place_of
from threadkeep.formats.items import Began, Branch, Item, Links, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.prompts import task_alias, task_given
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import chat_tool_calls, tool_result, without_hint
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import count, decoded, mapping, string, text_of, timestamp

_FAILURES = r"(?s)<(tool_error|user_cancellation)>(.*)</\1>"
# A result is its fields, as lines of `name: value`.
_PRINTED = r"(?s)command: .*?\nstdout: (.*)\nstderr: (.*)\nreturncode: (-?\d{1,9})"
_FAILED = r"(?s)bash failed: Command failed: .*?\nReturn code: (-?\d{1,9})(.*)"
_ANSWER = r"""'answer': ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"), 'is_other'"""
_FIRST_CALL = 2


def read_meta(record: Json, session: Summary) -> Iterator[Item]:
    meta = fields_of(record) or {}
    if not (started := timestamp(meta.get("start_time"))):
        return
    saved, stats = timestamp(meta.get("end_time")), mapping(meta.get("stats"))
    yield from (Began(started, is_creation=True, lists=False), Began(saved, lists=False))
    yield Branch(meta.get("git_branch"))
    # Vibe's own choice is the first prompt, cut short.
    if meta.get("title_source") == "manual" or not str(meta.get("title")).endswith("…"):
        yield Title(meta.get("title"), time=saved or 0)
    sent, written, cached = (
        count(stats.get(f"session_{name}_tokens")) for name in ("prompt", "completion", "cached")
    )
    if sent or written:
        model, cost = string(mapping(meta.get("config")).get("active_model")), stats.get("session_cost")
        cost = cost if isinstance(cost, float) and cost > 0 else None
        yield Usage(session.id, model, started, max(sent - cached, 0), written, cached, cost=cost)


def read_message(message: Json, session: Summary) -> Iterator[Item]:
    role, text = message["role"], text_of(message.get("content"))
    anchor = string(message.get("message_id")) or place_of(session, None)
    if role == "user":
        yield from speech.prompt(session, text, None, anchor, bool(message.get("injected")))
        if session.lineage.relation == "subagent":
            yield Links(aliases=[task_alias(speech.words_of(text))])
    elif role == "assistant":
        yield Turn(1, "assistant", text_of(message.get("reasoning_content")), None, anchor, "reasoning")
        yield Turn(0, "assistant", text, None, anchor)
        yield from chat_tool_calls(session, _FIRST_CALL, None, message.get("tool_calls"))
        yield from _delegations(message.get("tool_calls") or (), session)
    elif role == "tool":
        yield from _read_result(message, without_hint(text), session)
    elif role != "system":
        raise UnknownRecord(f"{role} message")


def _delegations(calls: Json, session: Summary) -> Iterator[Links]:
    for call in calls:
        function = mapping(call.get("function"))
        task = string(mapping(decoded(function.get("arguments"))).get("task"))
        if function.get("name") == "task" and task and string(call.get("id")):
            yield task_given(session, task, call["id"])


def _read_result(message: Json, text: str, session: Summary) -> Iterator[Turn]:
    call, code = string(message.get("tool_call_id")), None
    if failure := re.fullmatch(_FAILURES, text):
        text = failure[2]
    if message.get("name") == "bash" and (printed := re.fullmatch(_PRINTED, text)):
        text, code = f"{printed[1].rstrip()}\n{printed[2]}", int(printed[3])
    elif failed := re.fullmatch(_FAILED, text):
        text, code = re.sub(r"\nStd(?:err|out): ", "\n", failed[2]), int(failed[1])
    yield from tool_result(session, 0, None, call, text, bool(failure), code)
    if message.get("name") == "ask_user_question":
        yield Turn(1, "user", "\n".join(map(_unquoted, re.findall(_ANSWER, text))), None, call, "answer")


def _unquoted(literal: str) -> str:
    """The text in a string as Python prints it."""
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal[1:-1])
