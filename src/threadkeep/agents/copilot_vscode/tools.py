"""Copilot Chat's tool calls, and their results, which are trees of prompt elements."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from threadkeep.agents.editors import path_of
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import decoded, leaves, mapping, string

if TYPE_CHECKING:
    from threadkeep.formats.work import Work

_EXITED = r"Command exited with code (-?\d{1,10})\s*$"
_AUTOPILOT = "The user is not available to respond"


def read_call(session: Summary, time: int | None, call: str, name: str, arguments: Json) -> Iterator[Item]:
    for item in tool_call(session, 0, time, call, name, arguments):
        if isinstance(item, Turn):
            item = item._replace(work=_work(name, mapping(arguments), item.work or ()))
        yield item


def read_edit(session: Summary, time: int | None, call: str, group: Json) -> Iterator[Item]:
    """An edit that no tool made, as in edit mode. It has only the new text."""
    text = "".join(edit["text"] for edits in group.get("edits") or () for edit in edits)
    yield from tool_call(session, 0, time, call, "edit", {"path": path_of(group["uri"]), "new_string": text})
    yield from tool_result(session, 1, time, call, "")


def read_result(session: Summary, time: int | None, call: str, record: Json) -> Iterator[Item]:
    text, code = _text(record["content"]), record.get("exitCode")
    if code is None and "exitCode" in record:
        code = stated_exit_code(text)
    yield from tool_result(session, 0, time, call, text, record.get("isError"), code)
    if record.get("name") in ("vscode_askQuestions", "ask_questions"):
        yield from answers_in(mapping(decoded(text)).get("answers"), time, call)


def answers_in(answers: Json, time: int | None, anchor: str) -> Iterator[Turn]:
    """The form and its tool's result both have them, so they are anchored to their request."""
    words = "\n".join(text for text in leaves(answers) if not text.startswith(_AUTOPILOT))
    yield Turn(1, "user", words, time, anchor.partition(" ")[0], "answer")


def stated_exit_code(output: str) -> int | None:
    """The model is told of one only if it is not 0."""
    return int(found[1]) if (found := re.search(_EXITED, output[-100:])) else None


def _text(content: Json) -> str:
    if not isinstance(content, list):
        return string(content) or ""
    values = (part.get("value") for part in content if part.get("isText") is not False)
    return "\n".join(value if isinstance(value, str) else _rendered(mapping(value)) for value in values)


def _rendered(value: dict[str, Json]) -> str:
    pieces, waiting = [""], [value.get("node", {"text": value.get("value")})]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.get("children") or ())
        if text := string(node.get("text")):
            starts_line = node.get("lineBreakBefore") and pieces[-1] and not pieces[-1].endswith("\n")
            pieces.append(f"\n{text}" if starts_line else text)
    return "".join(pieces)


def _work(name: str, arguments: dict[str, Json], found: "Sequence[Work]") -> "Sequence[Work]":
    from threadkeep.formats.calls import work_of

    match name:
        case "multi_replace_string_in_file" if isinstance(changes := arguments.get("replacements"), list):
            return [work for change in changes for work in work_of("edit", change)]
        case "insert_edit_into_file":
            return work_of("edit", {"path": arguments.get("filePath"), "new_string": arguments.get("code")})
        case "manage_todo_list":
            return work_of("todo", {"todos": arguments.get("todoList")})
        case "memory":  # Its paths name no file on disk.
            return []
    return found
