"""Antigravity's tool calls, under the names that other agents use, and the text of their results."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call
from threadkeep.formats.values import decoded, mapping, parse
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from threadkeep.formats.work import Work

_NAMES = {
    "CommandLine": "command", "Cwd": "cwd", "TargetFile": "path", "AbsolutePath": "path",
    "CodeContent": "content", "TargetContent": "old_string", "ReplacementContent": "new_string",
    "ReplacementChunks": "edits", "AllowMultiple": "replace_all",
}  # fmt: skip
_CAPTIONS = ("toolAction", "toolSummary", "WaitMsBeforeAsync")
_CUT = r"<truncated \d+ bytes>"
_TIMES = r"(?:(?:Created|Completed) At: \S+\n?)*"
_CODE = r"(?:failed with exit code:|exited with code) (-?\d{1,10})"
_ENDING = rf"\s*(?:The c|C)ommand (?:completed successfully|{_CODE})\.?"
_HEADINGS = r"(?m)(?:\A\s*|^\t+)(?:Output|Command output|Stdout|Stderr):\n\t*"
_ARTIFACT = r"[/\\]brain[/\\][^/\\]+[/\\](task|\w*plan)\.md$"


class _Result(NamedTuple):
    text: str
    exit_code: int | None = None


def calls_in(step: Json) -> Iterator[tuple[str, dict[str, Json]]]:
    for call in step.get("tool_calls") or ():
        arguments = _unquoted(mapping(call.get("args")))
        if call["name"] == "call_mcp_tool":
            name = f"mcp__{arguments.get('ServerName')}__{arguments.get('ToolName')}"
            yield name, mapping(decoded(arguments.get("Arguments")))
        else:
            yield call["name"], _renamed(arguments)


def read_call(
    session: Summary, part: int, time: int | None, call: str, name: str, arguments: dict[str, Json]
) -> Iterator[Item]:
    if name == "notify_user":  # How the editor's agent speaks while a task is open.
        yield Turn(part, "assistant", arguments.get("Message") or "", time, call)
        return
    for item in tool_call(session, part, time, call, name, arguments):
        yield item._replace(work=list(_work(item.work))) if isinstance(item, Turn) and item.work else item


def outcome_of(content: str) -> _Result:
    text = re.sub(_TIMES, "", content.lstrip(), count=1)
    if not (ending := re.match(_ENDING, text)):
        return _Result(text.strip())
    return _Result(re.sub(_HEADINGS, "", text[ending.end() :]).strip(), int(ending[1] or 0))


def _unquoted(arguments: dict[str, Json]) -> dict[str, Json]:
    """The shorter log has each argument as JSON in a string, which it may cut. The full one does not."""
    try:
        return {name: _parsed(value) for name, value in arguments.items()}
    except (TypeError, ValueError):
        return arguments


def _parsed(value: str) -> Json:
    if not re.search(_CUT, value) or value.endswith('"'):
        return parse(value)
    return re.sub(r'\\([nt"\\])', lambda escape: parse(f'"{escape[0]}"'), value.removeprefix('"'))


def _renamed(arguments: dict[str, Json]) -> dict[str, Json]:
    renamed = {_NAMES.get(name, name): value for name, value in arguments.items() if name not in _CAPTIONS}
    if isinstance(chunks := decoded(renamed.get("edits")), list):
        renamed["edits"] = [_renamed(mapping(chunk)) for chunk in chunks]
    return renamed


def _work(found: "Sequence[Work]") -> "Iterator[Work]":
    """The plan and the list of tasks are files. A text that was cut short is not what the file got."""
    from threadkeep.formats.checklists import tasks_in
    from threadkeep.formats.work import Edit, Plan

    for work in found:
        if isinstance(work, Edit) and re.search(_CUT, f"{work.before}{work.after}"):
            work = work._replace(before=None, after=None)
        match work:
            case Edit(path, "write", _, str(text)) if artifact := re.search(_ARTIFACT, path):
                yield tasks_in(text) if artifact[1] == "task" else Plan(text)
        yield work
