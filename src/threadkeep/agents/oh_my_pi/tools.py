"""oh-my-pi's tool calls and their results. Its tools have pi's names, and other arguments and outputs."""

import re
from collections.abc import Iterator, Mapping

from threadkeep.agents.pi import dialect
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Links, Touched, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_result
from threadkeep.formats.values import blocks, decoded, leaves, mapping, string, text_of
from threadkeep.formats.work import Edit, FileRead, FileSnapshot, Plan, Task, Tasks, Work

_WORDLESS = ("redactedThinking", "fallback")
_DEVICE = "xd://"
_SELECTOR = r"(?::(?:raw|conflicts|L?-?\d[\dL+,-]*))+$"
_SECTION = r"(?m)^\[(.+)#[0-9A-Fa-f]{4}\][ \t]*$"
_EXIT_LINE = r"(?m)^Command exited with code (\d{1,3})$"
_STATUSES: Mapping[str, Json] = {
    "in_progress": "in_progress",
    "completed": "completed",
    "abandoned": "cancelled",
}


def read_reply(entry: Json, session: Summary) -> Iterator[Item]:
    content = [_as_pi_has_it(block) for block in blocks(entry["message"]["content"])]
    for item in dialect.read_entry(entry | {"message": entry["message"] | {"content": content}}, session):
        if isinstance(item, Turn) and item.work is not None:
            work = _work(item.label, mapping(content[item.part].get("arguments")))
            yield item if work is None else item._replace(work=work)
        elif not isinstance(item, Touched):
            yield item
        elif path := _file(item.path):
            yield Touched(path)


def read_result(message: Json, session: Summary, time: int | None) -> Iterator[Item]:
    text, details = text_of(message["content"]), mapping(message.get("details"))
    call, tool, code = message.get("toolCallId"), message.get("toolName"), details.get("exitCode")
    if code is None and tool == "bash" and message.get("isError") and (lines := re.findall(_EXIT_LINE, text)):
        code = int(lines[-1])
    snapshot = _file_read(details) if tool == "read" else _file_edited(details) if tool == "edit" else None
    yield from tool_result(session, 0, time, call, text, message.get("isError"), code, snapshot)
    if tool == "ask":
        yield Turn(1, "user", _answers(details), time, call, "answer")
    elif tool in ("todo", "todo_write") and isinstance(details.get("phases"), list):
        # A call names only an operation, such as `done` for a whole phase. The list comes with its result.
        yield Turn(1, "tool", "Task list updated", time, call, tool, work=[_tasks(details["phases"])])
    elif tool == "task" and call:
        started = (*(details.get("progress") or ()), *(details.get("results") or ()))
        yield Links(spawns={f"agent:{one.get('id')}": call for one in started})


def _as_pi_has_it(block: Json) -> Json:
    """A tool that is not offered by name, such as an MCP server's, is called by writing to its device."""
    if block["type"] in _WORDLESS:
        return {"type": "text", "text": ""}
    if block["type"] == "anthropicServerTool":
        inner = mapping(block.get("block"))
        call = {
            "type": "toolCall",
            "id": inner.get("id"),
            "name": inner.get("name"),
            "arguments": inner.get("input"),
        }
        return call if call["name"] else {"type": "text", "text": ""}  # A search's results are encrypted.
    arguments = mapping(block.get("arguments"))
    if block.get("name") == "write" and (path := str(arguments.get("path"))).startswith(_DEVICE):
        return block | {"name": path.removeprefix(_DEVICE), "arguments": decoded(arguments.get("content"))}
    return block


def _file(path: Json) -> str | None:
    """The file in a path that may select lines. None for an address, such as `skill://` or a web page's."""
    return re.sub(_SELECTOR, "", path) if isinstance(path, str) and "://" not in path else None


def _work(name: str, arguments: dict[str, Json]) -> list[Work] | None:
    """What a call does, where the names that agents share do not tell."""
    given, path = string(arguments.get("path")), _file(arguments.get("path"))
    if given and not path:
        is_plan = name == "write" and re.fullmatch(r"(?i)local://.*plan\.md", given)
        return [Plan(text)] if is_plan and (text := string(arguments.get("content"))) else []
    if name == "read" and path:
        return [FileRead(path, is_whole=path == given)]
    if name == "edit" and (edits := list(_line_edits(string(arguments.get("input")) or ""))):
        return list(edits)
    return None


def _line_edits(patch: str) -> Iterator[Edit]:
    """An edit for each file of a patch that names lines by number, and so shows only the new ones."""
    pieces = re.split(_SECTION, patch)[1:]
    for path, body in zip(pieces[::2], pieces[1::2], strict=True):
        added = "".join(f"{line}\n" for line in re.findall(r"(?m)^\+(.*)", body))
        moved = re.search(r'(?m)^MV "?(.+?)"?$', body)
        if "://" in path:
            continue
        if is_removed := re.search(r"(?m)^REM$", body) or moved:
            yield Edit(path, "delete")
        if moved or not is_removed:
            yield Edit(moved[1] if moved else path, "replace", after=added)


def _file_read(details: dict[str, Json]) -> FileSnapshot | None:
    """The output has line numbers, and may leave parts out. Only the size shows a text to be the file."""
    text = string(mapping(details.get("displayContent")).get("text"))
    whole = (one for one in (text, f"{text}\n") if text and one)
    size = details.get("fileSize")
    return next((FileSnapshot(one) for one in whole if len(one.encode(errors="replace")) == size), None)


def _file_edited(details: dict[str, Json]) -> FileSnapshot | None:
    path, before, after = (string(details.get(name)) for name in ("path", "oldText", "newText"))
    return (
        FileSnapshot(before, applied=Edit(path, "replace", before, after))
        if path and before and after
        else None
    )


def _answers(details: dict[str, Json]) -> str:
    """When a question times out, omp chooses by itself."""
    given = (one for one in details.get("results") or [details] if not one.get("timedOut"))
    return "\n".join(
        leaves([[one.get(name) for name in ("selectedOptions", "customInput", "note")] for one in given])
    )


def _tasks(phases: list[Json]) -> Tasks:
    tasks = (task for phase in phases for task in phase.get("tasks") or ())
    return Tasks(
        [Task(string(task.get("content")), _STATUSES.get(task.get("status"), "pending")) for task in tasks]
    )
