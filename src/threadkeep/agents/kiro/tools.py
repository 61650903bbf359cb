"""Kiro's tool calls. Its three engines spell the same tools in three ways."""

import re
from collections.abc import Iterator

from threadkeep.agents.kiro import speech
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import decoded, flatten, mapping, string
from threadkeep.formats.work import Edit, FileRead, Task, Tasks, Work

_USUAL_NAMES = {
    "__tool_use_purpose": "purpose",
    "working_dir": "cwd",
    "oldStr": "old_str",
    "newStr": "new_str",
    "targetFile": "path",
}
_WRITERS = ("write", "fs_write", "fs_append")
_READERS = ("read", "fs_read", "read_files")
_TASK_LISTS = ("todo", "todo_list")
_SHELL_OUTPUT = r"(?s)Output:\n(.*)\n\nExit Code: (-?\d{1,9})\s*"


def call(
    session: Summary, part: int, time: int | None, call_id: str | None, name: str, given: Json
) -> Iterator[Item]:
    arguments = decoded(given)
    if isinstance(arguments, dict):
        # Only the shell's `command` is one. These tools take the name of an action in it.
        names = _USUAL_NAMES | ({"command": "action"} if name in (*_WRITERS, *_TASK_LISTS) else {})
        arguments = {names.get(field, field): value for field, value in arguments.items()}
    for item in tool_call(session, part, time, call_id, name, arguments):
        work = isinstance(item, Turn) and list(_work(name, mapping(arguments)))
        yield item._replace(work=work) if work and isinstance(item, Turn) else item


def result(
    session: Summary, part: int, time: int | None, call_id: str | None, outputs: list[Json], failed: bool
) -> Iterator[Item]:
    """`outputs` are texts, or what a tool returned as JSON."""
    read = [_output(output) for output in outputs]
    text, code = "\n".join(text for text, _ in read), read[0][1] if read else None
    yield from tool_result(session, part, time, call_id, text, failed, code)
    if failed:
        yield from speech.refusal(part, text, time, call_id)


def _output(output: Json) -> tuple[str, int | None]:
    """Its text, and the exit code if it is a command's."""
    if isinstance(output, str):
        shell = re.fullmatch(_SHELL_OUTPUT, output)
        return (shell[1], int(shell[2])) if shell else (output, None)
    if not (isinstance(output, dict) and "exit_status" in output):
        return flatten(output), None
    status = str(output["exit_status"])
    code = re.fullmatch(r"(?:exit (?:status|code): )?(-?\d{1,9})", status)
    printed = [output.get("stdout"), output.get("stderr"), None if code else status]
    return "\n".join(filter(None, map(string, printed))), int(code[1]) if code else None


def _work(name: str, fields: dict[str, Json]) -> Iterator[Work]:
    """What a call does, where the usual spellings do not tell it."""
    path = string(fields.get("path"))
    if name in _READERS:
        yield from _reads(fields)
    elif name in _TASK_LISTS:
        yield from _tasks(fields)
    elif path and name == "delete_file":
        yield Edit(path, "delete")
    elif path and name in _WRITERS and "old_str" not in fields:
        text = next(filter(None, (string(fields.get(key)) for key in ("text", "content", "new_str"))), None)
        if name == "fs_append" or fields.get("action") in ("append", "insert"):
            yield Edit(path, "append", after=text)
        elif text:
            yield Edit(path, "write", after=text)


def _reads(fields: dict[str, Json]) -> Iterator[FileRead]:
    for operation in map(mapping, _listed(fields.get("operations"))):
        if operation.get("mode") == "Line" and string(operation.get("path")):
            is_whole = not any(operation.get(name) for name in ("offset", "limit", "start_line", "end_line"))
            yield FileRead(operation["path"], is_whole)
    yield from (FileRead(path) for path in _listed(fields.get("paths")) if string(path))


def _tasks(fields: dict[str, Json]) -> Iterator[Tasks]:
    """Tasks are numbered from 1, in the order in which they were listed."""
    if fields.get("action") == "create":
        texts = (
            string(mapping(task).get("task_description") or task) for task in _listed(fields.get("tasks"))
        )
        yield Tasks([Task(text, id=str(number)) for number, text in enumerate(texts, start=1)])
    elif fields.get("action") == "complete":
        numbers = _listed(fields.get("completed_task_ids")) or [
            index + 1 for index in _listed(fields.get("completed_indices"))
        ]
        yield Tasks([Task(None, "completed", str(number)) for number in numbers], is_whole=False)


def _listed(value: Json) -> list[Json]:
    """The editor stores some lists as objects, keyed by position."""
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
