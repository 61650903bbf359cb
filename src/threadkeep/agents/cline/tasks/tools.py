"""What the tools of a task do."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from threadkeep.base.model import Json
from threadkeep.formats.values import between, decoded, mapping, string

if TYPE_CHECKING:
    from threadkeep.formats.work import Work

CHECKLIST = "update_todo_list"

# The tools through which the assistant speaks, and the argument that holds its words.
SPEAKING = {
    "attempt_completion": "result",
    "plan_mode_respond": "response",
    "plan_mode_response": "response",
    "act_mode_respond": "response",
    "ask_followup_question": "question",
}

_SEARCH, _DIVIDER, _REPLACE = r"(?:-{3,}|<{3,}) SEARCH>?", r"={3,}", r"(?:\+{3,}|>{3,}) REPLACE>?"
_LINE_NUMBERS = r"\A(?::(?:start|end)_line:.*\n)*-{7}\r?\n"


def call(name: str, arguments: Json) -> tuple[str, Json]:
    """A server's tool gets the name by which other agents know it."""
    if name == "use_mcp_tool":
        fields = mapping(arguments)
        return f"mcp__{fields.get('server_name')}__{fields.get('tool_name')}", decoded(
            fields.get("arguments")
        )
    return name.replace("--", "__") if name.startswith("mcp--") else name, arguments


def work(name: str, arguments: Json) -> "list[Work] | None":
    """What a call does, where its arguments are unlike other agents'."""
    from threadkeep.formats.checklists import tasks_in
    from threadkeep.formats.work import Edit, FileRead

    fields = mapping(arguments)
    path = string(fields.get("path") or fields.get("absolutePath") or fields.get("target_file"))
    if name == CHECKLIST and (listed := string(fields.get("todos"))):
        return [tasks_in(re.sub(r"(?m)^[ \t]*\[", "- [", listed))]
    if name in ("replace_in_file", "apply_diff"):
        diffs = _files(fields) or [(path, string(fields.get("diff")) or "")]
        return [
            Edit(file, "replace", *texts) for file, diff in diffs if file for texts in _replacements(diff)
        ]
    if name == "read_file" and (files := _files(fields)):
        return [FileRead(file, is_whole="line_range" not in rest) for file, rest in files if file]
    if not path:
        return [] if name == "run_slash_command" else None
    if name in ("write_to_file", "new_rule"):
        return [Edit(path, "write", after=string(fields.get("content")) or "")]
    if name == "insert_content":
        return [Edit(path, "replace", after=string(fields.get("content")))]
    if name == "search_and_replace":
        operations = decoded(fields.get("operations"))
        changes = map(mapping, operations if isinstance(operations, list) else [fields])
        pairs = [(one.get("search"), one.get("replace")) for one in changes if "search" in one]
        return [Edit(path, "replace", string(old), string(new) or "", True) for old, new in pairs] or None
    return [Edit(path, "delete")] if name == "delete_file" else None


def _files(fields: dict[str, Json]) -> list[tuple[str | None, str]]:
    """Of a call on several files, each one's path and what else is said of it."""
    if isinstance(listed := fields.get("files"), list):
        return [
            (string(file.get("path")), " ".join(name for name in file if file[name]))
            for file in map(mapping, listed)
        ]
    stretches = (string(fields.get("args")) or "").split("<file>")[1:]
    return [(between(stretch, "<path>", "</path>").strip(), stretch) for stretch in stretches]


def _replacements(diff: str) -> Iterator[tuple[str, str]]:
    """The text before and after, for each block of a diff."""
    for block in re.split(rf"(?m)(?:^|(?<=\[CDATA\[)){_SEARCH}\r?\n", diff)[1:]:
        sides = re.split(rf"(?m)^{_DIVIDER}\r?$\n?", re.split(rf"(?m)^{_REPLACE}", block)[0], maxsplit=1)
        if len(sides) == 2:
            yield re.sub(_LINE_NUMBERS, "", sides[0]), sides[1]
