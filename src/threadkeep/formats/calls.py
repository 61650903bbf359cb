"""Telling what a tool call does from its name and arguments. Agents differ mostly in their spelling."""

import re
from collections.abc import Iterator, Mapping

from threadkeep.base.model import Json
from threadkeep.formats import patches, shell
from threadkeep.formats.tools import runs_commands
from threadkeep.formats.values import decoded, mapping, string
from threadkeep.formats.work import Command, Edit, FileRead, Plan, Task, Tasks, Work

PATH_ARGUMENTS = (
    "file_path",
    "filePath",
    "path",
    "notebook_path",
    "absolute_path",
    "filename",
    "target_file",
)
FOLDER_ARGUMENTS = ("workdir", "cwd", "dir_path", "directory", "working_directory")

_READ_TOOL = r"read|view|open_file"
_WRITE_TOOL = r"write|create|edit|save"
_BEFORE = ("old_string", "oldString", "oldText", "old_text", "old_str")
_AFTER = ("new_string", "newString", "newText", "new_text", "new_str", "new_source")
_REPLACES_ALL = ("replace_all", "replaceAll", "allow_multiple")
_TASK_TEXT = ("content", "subject", "step", "description", "title", "text")
_STATUSES: Mapping[str, Json] = {
    "pending": "pending", "todo": "pending", "not_started": "pending", "in_progress": "in_progress",
    "completed": "completed", "done": "completed", "cancelled": "cancelled", "deleted": "cancelled",
}  # fmt: skip


def work_of(name: str, arguments: Json) -> list[Work]:
    """What a call does. Another server's tools are left alone: their `path` or `command` may be anything."""
    if name.startswith("mcp_"):
        return []
    if isinstance(arguments, str):
        return list(patches.edits(arguments))
    fields, name = mapping(arguments), name.lower().rpartition("__")[2]
    if runs_commands(name) and (text := shell.command_line(fields.get("command") or fields.get("cmd"))):
        return command_work(Command(text, _first(fields, FOLDER_ARGUMENTS)))
    if name == "ipython":
        return [
            work
            for text in _escaped(string(fields.get("code")) or "")
            for work in command_work(Command(text))
        ]
    if name.startswith("skill"):  # Their paths count from a skill's own folder.
        return []
    if patch := _first(fields, ("patch", "patchText", "input")):
        return list(patches.edits(patch))
    if path := _first(fields, PATH_ARGUMENTS):
        return list(_file_work(name, path, fields))
    return list(_planning(name, fields))


def command_work(command: Command) -> list[Work]:
    """A command, and the files that it plainly writes."""
    return [command, *shell.writes(command.text), *patches.edits(command.text)]


def _escaped(cell: str) -> list[str]:
    """The shell commands in a notebook's cell."""
    whole = re.match(r"(?s)\s*%%(?:ba)?sh\b[^\n]*\n(.+)", cell)
    return [whole[1].strip()] if whole else re.findall(r"(?m)^!(?!=)(\S.*)", cell)


def _file_work(name: str, path: str, fields: dict[str, Json]) -> Iterator[Work]:
    edits = decoded(fields.get("edits"))
    changes = [
        one for one in map(mapping, edits if isinstance(edits, list) else [fields]) if _has(one, _AFTER)
    ]
    for change in changes:
        replaces_all = any(change.get(flag) is True for flag in _REPLACES_ALL)
        yield Edit(path, "replace", _text(change, _BEFORE), _text(change, _AFTER), replaces_all)
    if changes:
        return
    if re.search(_WRITE_TOOL, name) and (content := _text(fields, ("content", "file_text"))) is not None:
        yield Edit(path, "write", after=content)
    elif re.search(_READ_TOOL, name) or fields.get("command") == "view":
        yield FileRead(path, is_whole=fields.keys() <= set(PATH_ARGUMENTS))


def _planning(name: str, fields: dict[str, Json]) -> Iterator[Work]:
    listed = decoded(fields.get("todos", fields.get("plan")))
    if isinstance(listed, list) and re.search("todo|plan", name):
        yield Tasks([_task(mapping(item)) for item in listed], is_whole=not fields.get("merge"))
    elif "plan" in name and (text := string(fields.get("plan"))):
        yield Plan(text)
    elif re.fullmatch("task_?(create|update)", name):
        task = _task(fields) if name.endswith("create") else _task(fields, default=None, texts=("subject",))
        yield Tasks([task], is_whole=False)


def _task(fields: dict[str, Json], default: Json = "pending", texts: tuple[str, ...] = _TASK_TEXT) -> Task:
    name = fields.get("taskId", fields.get("id"))
    status = _STATUSES.get(str(fields.get("status")).replace("-", "_"), default)
    return Task(_first(fields, texts), status, None if name is None else str(name))


def _first(fields: dict[str, Json], names: tuple[str, ...]) -> str | None:
    for name in names:
        if name in fields and (text := string(fields[name])):
            return text
    return None


def _has(fields: dict[str, Json], names: tuple[str, ...]) -> bool:
    return _text(fields, names) is not None


def _text(fields: dict[str, Json], names: tuple[str, ...]) -> str | None:
    """Like `_first`, but an empty text counts."""
    return next((text for name in names if isinstance(text := fields.get(name), str)), None)
