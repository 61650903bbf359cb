"""Zed's tool calls and their results."""

import re
from collections.abc import Iterator, Sequence

from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Links, Turn
from threadkeep.formats.stretches import changed_stretch
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result, whole_file
from threadkeep.formats.values import file_name, mapping, string

_SPAWNING_TOOLS = ("spawn_agent", "subagent")
_FAILED = r'(?s)Command ".*?" failed with exit code (-?\d{1,10})\.\s*'
_PASSED = ("```", "Command output too long", "Command executed successfully.")


def read_call(
    session: Summary, part: int, time: int | None, call: str, use: Json, result: Json, roots: Sequence[str]
) -> Iterator[Item]:
    name, arguments = use["name"], _arguments(use, roots)
    output = mapping(result.get("output"))
    # Until 2026 an edit's call only described it, and a second model wrote the text.
    if name == "edit_file" and "new_text" in output and not {"edits", "content"} & mapping(arguments).keys():
        before, after = output.get("old_text"), output["new_text"]
        arguments |= changed_stretch(before, after) if before else {"content": after}
    for item in tool_call(session, part, time, call, name, arguments):
        if name == "delete_path" and isinstance(item, Turn) and (path := string(arguments.get("path"))):
            from threadkeep.formats.work import Edit

            item = item._replace(work=[Edit(path, "delete")])
        yield item
    # A later call may take up the same sub-agent again.
    child = string(output.get("session_id") or output.get("subagent_session_id"))
    if name in _SPAWNING_TOOLS and child:
        yield Links(spawns={child: session.links.spawns.get(child, call)})


def read_result(
    session: Summary, part: int, time: int | None, call: str, name: Json, result: Json
) -> Iterator[Turn]:
    text, output = _text(result.get("content")), mapping(result.get("output"))
    failed, code = result.get("is_error"), None
    if name == "ask_user" and (answer := string(output.get("selected"))):
        yield Turn(part + 1, "user", answer, time, call, "answer")
        text = ""
    elif name == "terminal" and not failed:
        text, failed, code = _command_outcome(text)
    snapshot = whole_file(output.get("old_text"))
    yield from tool_result(session, part, time, call, text, failed, code, snapshot)


def _arguments(use: Json, roots: Sequence[str]) -> Json:
    given = use.get("input")
    if mapping(given).keys() == {"type", "value"} and given["type"] in ("json", "text"):
        given = given["value"]
    if not isinstance(given, dict):
        return given
    fields = {"cwd" if name == "cd" else name: value for name, value in given.items() if value is not None}
    return fields | {
        name: _whole(fields[name], roots) for name in ("path", "cwd") if string(fields.get(name))
    }


def _whole(path: str, roots: Sequence[str]) -> str:
    """A path starts with the name of one of the project's folders."""
    first = re.split(r"[\\/]", path)[0]
    return next((root + path[len(first) :] for root in roots if first and file_name(root) == first), path)


def _text(content: Json) -> str:
    """It has been a string, then one variant, then a list of them."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    return string(content) or string(mapping(content).get("Text")) or ""


def _command_outcome(text: str) -> tuple[str, bool, int | None]:
    """Only the wording tells that a command failed, timed out or was stopped."""
    if found := re.match(_FAILED, text):
        return _unfenced(text[found.end() :]), True, int(found[1])
    return (_unfenced(text), False, 0) if text.startswith(_PASSED) else (text, True, None)


def _unfenced(text: str) -> str:
    return text[4:-3] if text.startswith("```\n") and text.endswith("```") else text
