"""Gemini CLI's tool calls, whose results it stores up to three times."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.failures import FailedCommand, failed
from threadkeep.formats.items import Item, Links, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result, whole_file
from threadkeep.formats.values import blocks, decoded, flatten, leaves, mapping, string, text_of, without
from threadkeep.formats.work import Edit, Plan

_FAILED = ("error", "cancelled")
_SHELL_TRAILER = r"\n(?:Process Group PGID|Background PIDs): .*"
_ENDING = r"(?:\n(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*)+$"
_PLAN_FILE = r"[/\\]\.gemini[/\\]tmp[/\\].*[/\\]plans[/\\].+\.md$"
_PLAN_FEEDBACK = r"(?s)Plan rejected\. User feedback: (.*)\n\nThe plan is stored at"
_REPLIES = 500  # Added to a result's part, for a person's words within it.


def read_tools(calls: list[Json], content: list[Json], session: Summary, time: int | None) -> Iterator[Item]:
    asked = [part["functionCall"] for part in content if "functionCall" in part]
    by_id = {call.get("id"): call for call in asked}
    # A patch gives only a call's id and result.
    calls = [by_id.get(call.get("id"), {}) | call for call in calls] or asked
    for number, call in enumerate(calls, start=1):
        if call.get("name") == "complete_task":
            yield Turn(2 * number, "assistant", "\n".join(leaves(call.get("args"))), time, call.get("id"))
            continue
        if "name" in call:
            made = tool_call(session, 2 * number, time, call.get("id"), call["name"], call.get("args"))
            yield from map(_with_plan, made)
        if string(call.get("agentId")) and string(call.get("id")):
            yield Links(spawns={call["agentId"]: call["id"]})
        yield from _read_result(call, 2 * number + 1, session, time)
    for number, part in enumerate(content, start=2 * len(calls) + 2):
        if (response := part.get("functionResponse")) and response.get("name") != "complete_task":
            yield from _read_result({"id": response.get("id"), "result": [part]}, number, session, time)


def failure(event: dict[str, Json]) -> FailedCommand | None:
    """From AfterTool, which follows every call. A cancelled command has no exit code."""
    content = mapping(event.get("tool_response")).get("llmContent")
    output = _unwrapped("\n".join(leaves(content)))
    if event.get("tool_name") != "run_shell_command" or not _exit_code(output):
        return None
    return failed(event, _without_trailer(output))


def _read_result(call: Json, part: int, session: Summary, time: int | None) -> Iterator[Item]:
    parts, status = _own_result(call), call.get("status")
    responses = [mapping(one.get("functionResponse")) for one in parts]
    name = call.get("name") or next((response["name"] for response in responses if "name" in response), None)
    outputs = [_output(one) for one in parts]
    text = "\n".join(map(_without_trailer, outputs)) or string(call.get("resultDisplay")) or ""
    if not (parts or text or status in ("success", *_FAILED)):
        return  # It has yet to run.
    is_failure = status in _FAILED or any(mapping(one.get("response")).get("error") for one in responses)
    code = _exit_code(outputs[0]) if name == "run_shell_command" and outputs else None
    snapshot = whole_file(mapping(call.get("resultDisplay")).get("originalContent"))
    yield from tool_result(session, part, time, call.get("id"), text, is_failure, code, snapshot)
    if name == "ask_user":
        answers = "\n".join(leaves(mapping(decoded(text)).get("answers")))
        yield Turn(_REPLIES + part, "user", answers, time, call.get("id"), "answer")
    elif name == "exit_plan_mode" and (feedback := re.match(_PLAN_FEEDBACK, text)):
        yield Turn(_REPLIES + part, "user", feedback[1], time, call.get("id"), "refusal")


def _with_plan(item: Item) -> Item:
    """Plan mode keeps its plan in a file."""
    if isinstance(item, Turn) and item.work and isinstance(edit := item.work[0], Edit):
        is_plan = edit.kind == "write" and re.search(_PLAN_FILE, edit.path)
        return item._replace(work=[Plan(edit.after), edit]) if is_plan and edit.after else item
    return item


def _own_result(call: Json) -> list[Json]:
    """After a resume, each of a turn's calls has the results of all of them."""
    parts = blocks(call.get("result"))
    ids = [mapping(part.get("functionResponse")).get("id") for part in parts]
    if call.get("id") not in ids:
        return parts
    return [part for part, id in zip(parts, ids, strict=True) if id in (call.get("id"), None)]


def _output(part: Json) -> str:
    response = mapping(part.get("functionResponse")).get("response")
    return _unwrapped(string(mapping(response).get("output")) or flatten(response) or text_of(part))


def _unwrapped(text: str) -> str:
    text = without(text, "<hook_context>", "</hook_context>").strip()
    if text.startswith("<untrusted_context>"):
        text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    return text


def _without_trailer(text: str) -> str:
    return re.sub(_SHELL_TRAILER, "", text.removeprefix("Output: ")) if text.startswith("Output: ") else text


def _exit_code(output: str) -> int | None:
    """Newer releases state a code only if it is not 0."""
    if not (ending := re.search(_ENDING, output[-500:])):
        return None
    if codes := re.findall(r"Exit Code: (-?\d{1,10})\b", ending[0]):
        return int(codes[-1])
    return None if "Signal: " in ending[0] or "Exit Code: " in ending[0] else 0
