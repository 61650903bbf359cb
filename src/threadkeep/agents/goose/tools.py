"""Goose's tool calls and their results, which are MCP's."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.checklists import tasks_in
from threadkeep.formats.items import Item, Links, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE, tool_call, tool_result
from threadkeep.formats.values import blocks, flatten, mapping, string, text_of
from threadkeep.formats.work import Edit, Work

_EXIT_LINE = r"(?:^|\n)Command exited with code (\d{1,3})\s*\Z"


def read_request(block: Json, part: int, time: int | None, session: Summary) -> Iterator[Item]:
    call = block["toolCall"]
    if call.get("status") == "error":  # The model's call could not be parsed.
        yield Turn(part, "tool", flatten(call.get("error")), time, block.get("id"), NOTICE)
        return
    name, arguments = call["value"]["name"], call["value"].get("arguments")
    work = _work(name, mapping(arguments))
    for item in tool_call(session, part, time, block.get("id"), name, arguments):
        yield item._replace(work=work) if isinstance(item, Turn) and work is not None else item


def read_response(block: Json, part: int, time: int | None, session: Summary) -> Iterator[Item]:
    call, result = block.get("id"), block["toolResult"]
    if result.get("status") == "error":
        yield from tool_result(session, part, time, call, flatten(result.get("error")), failed=True)
        return
    # Older releases have only the list of blocks.
    value = {"content": result["value"]} if isinstance(result["value"], list) else result["value"]
    content, structured = blocks(value.get("content")), mapping(value.get("structuredContent"))
    # A tool may give its output twice: for the model, and for the screen.
    text = text_of([one for one in content if _is_for_model(one)] or content) or flatten(structured)
    code = structured.get("exit_code") if "stdout" in structured else None
    if code is None and value.get("isError") and (line := re.search(_EXIT_LINE, text[-60:])):
        code = int(line[1])
    yield from tool_result(session, part, time, call, text, value.get("isError"), code)
    if call and (child := string(mapping(value.get("_meta")).get("subagent_session_id"))):
        yield Links(spawns={f"key:{child}": session.links.spawns.get(f"key:{child}", call)})


def _is_for_model(block: Json) -> bool:
    return "assistant" in (mapping(block.get("annotations")).get("audience") or ["assistant"])


def _work(name: str, arguments: dict[str, Json]) -> list[Work] | None:
    """What a call does, where the names that agents share do not tell."""
    extension, _, tool = name.rpartition("__")
    if tool == "todo_write":
        listed = tasks_in(string(arguments.get("content")) or "")
        return [listed] if listed.tasks else []
    if extension not in ("", "developer"):
        return []  # Its `path` or `command` may be anything.
    path, before, after = (arguments.get(field) for field in ("path", "before", "after"))
    if string(path) and isinstance(before, str) and isinstance(after, str):
        return [Edit(str(path), "replace", before, after)]
    return None
