"""Tool calls and their results, which all agents store much alike."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from threadkeep.base.model import RECALL_MARK, Json
from threadkeep.formats.items import Folder, Item, Touched, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import decoded, flatten

if TYPE_CHECKING:
    from threadkeep.formats.work import FileSnapshot

OUTPUT = "output"
NOTICE = "notice"  # The label of what an agent's harness files under the user's name.
MAIL = "mail"  # The label of another agent's words.

_PATH_ARGUMENTS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "filename")
_MAIN_ARGUMENTS = ("command", "cmd", "code", *_PATH_ARGUMENTS)
_FOLDER_ARGUMENTS = ("workdir", "cwd", "dir_path", "directory")
_CHANGE_OF_FOLDER = r"""(?:^|[\s;&|(])(?:cd|pushd|git -C)[ \t]+("[^"\n]+"|'[^'\n]+'|(?:\\ |[^\s;&|)])+)"""
_OWN_TOOLS = ("memory_recall", "memory_read", "memory_browse", "memory_handoff")
_HINT_FIELD = rf', "threadkeep": "{re.escape(RECALL_MARK)}(?:[^"\\]|\\.)*+"'
_OWN_COMMAND = r"(?:\S*/)?threadkeep (?:search|show|sessions|family|handoff|why|fix|versions)\b[^;&\n]*$"
_PENDING_LIMIT = 64


@lru_cache(256)
def runs_commands(tool: str) -> bool:
    """Whether a tool of this name is a shell."""
    return bool(re.search("bash|shell|exec|terminal|command|cmd", tool.lower()))


def tool_call(
    session: Summary, part: int, time: int | None, call_id: str | None, name: str, arguments: Json
) -> Iterator[Item]:
    """The turn for a call. A call that recalls from threadkeep has none, and nor has its result."""
    if is_recall(name, arguments):
        session.state["recalls"] = [*session.state.get("recalls", ()), call_id][-_PENDING_LIMIT:]
        return
    text = _call_text(arguments)
    if isinstance(arguments, dict):
        yield from (Touched(arguments[field]) for field in _PATH_ARGUMENTS if field in arguments)
    yield from _visits(arguments)
    from threadkeep.formats.calls import work_of

    yield Turn(part, "tool", text or name, time, call_id, name, work=work_of(name, arguments))


def chat_tool_calls(session: Summary, first_part: int, time: int | None, calls: Json) -> Iterator[Item]:
    """The `tool_calls` of a message in the shape of OpenAI's chat API."""
    for part, call in enumerate(calls or (), start=first_part):
        function = call.get("function", call)
        arguments = decoded(function.get("arguments", function.get("args")))
        yield from tool_call(session, part, time, call.get("id"), function["name"], arguments)


def tool_result(
    session: Summary,
    part: int,
    time: int | None,
    call_id: str | None,
    text: str,
    failed: Json = False,
    exit_code: Json = None,
    snapshot: "FileSnapshot | None" = None,
) -> Iterator[Turn]:
    """The turn for a result. Yield it even if it has no text, since it is its call's outcome."""
    code = exit_code if type(exit_code) is int and abs(exit_code) < 1 << 32 else None
    text = without_hint(text)
    if not (call_id and call_id in session.state.get("recalls", ())) and not _is_recalled(text):
        failed = bool(failed or code)
        yield Turn(
            part, "tool", text, time, call_id, OUTPUT, failed=failed, exit_code=code, snapshot=snapshot
        )


def without_hint(text: str) -> str:
    """A prompt or a tool's output, less the hint that our plugin has added below it or to its JSON."""
    if RECALL_MARK not in text:
        return text
    text = re.sub(_HINT_FIELD, "", text)
    output, mark, hint = text.rpartition(f"\n\n{RECALL_MARK} ")
    return output if mark and all(line.startswith((">", "…")) for line in hint.split("\n")[1:]) else text


def whole_file(text: Json) -> "FileSnapshot | None":
    """The snapshot of a file whose content an agent recorded, if it did."""
    if not (text and isinstance(text, str)):
        return None
    from threadkeep.formats.work import FileSnapshot

    return FileSnapshot(text)


def is_recall(name: str, arguments: Json) -> bool:
    # The server's name is the user's choice, so only the tool's own name is certain.
    if name.endswith(_OWN_TOOLS):
        return "threadkeep" in name or name in _OWN_TOOLS
    command = arguments.get("command") if isinstance(arguments, dict) else None
    return isinstance(command, str) and "threadkeep" in command and bool(re.match(_OWN_COMMAND, command))


def _is_recalled(text: str) -> bool:
    return RECALL_MARK in text[:120]


def _call_text(arguments: Json) -> str:
    """The command or path first and bare, then the other arguments by name."""
    if isinstance(arguments, dict):
        for main in _MAIN_ARGUMENTS:
            value = arguments.get(main)
            if isinstance(value, list):
                value = " ".join(map(str, value))
            if value and isinstance(value, str):
                rest = flatten({name: item for name, item in arguments.items() if name != main})
                return f"{value}\n{rest}" if rest else value
    return flatten(arguments)


def _visits(arguments: Json) -> Iterator[Folder]:
    """The folders that a call runs in or changes to. Relative ones count from the session's."""
    if not isinstance(arguments, dict):
        return
    command = arguments.get("command") or arguments.get("cmd")
    command = " ".join(map(str, command)) if isinstance(command, list) else command
    named = [arguments[name] for name in _FOLDER_ARGUMENTS if name in arguments]
    if isinstance(command, str) and ("cd " in command or "pushd " in command or "git -C" in command):
        named += [word.strip("\"'").replace("\\ ", " ") for word in re.findall(_CHANGE_OF_FOLDER, command)]
    for folder in named:
        yield Folder(folder, is_visit=True)
