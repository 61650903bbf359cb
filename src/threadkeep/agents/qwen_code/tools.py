"""Qwen Code's tool calls and their results."""

import re
from collections.abc import Iterator

from threadkeep.base.model import RECALL_MARK, Json
from threadkeep.formats.items import Item, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result, whole_file
from threadkeep.formats.values import decoded, flatten, mapping, string, text_of, without

SHELL = "run_shell_command"

_SHELL_HEADER = r"(?s)Command: .*?\nDirectory: [^\n]*\nOutput: (?:\(empty\))?"
_SHELL_TRAILER = r"\nExit Code: (\S+)\nSignal: .*(?:\nBackground PIDs: .*)?\nProcess Group PGID: .*"
_ANSWERED = "User has provided the following answers:"
_REPLIES = 1000  # Added to a result's part, for a person's words within it.


def read_call(call: Json, part: int, session: Summary, time: int | None) -> Iterator[Item]:
    name, arguments = call["name"], call.get("args")
    if name == "tool_call" and string(mapping(arguments).get("name")):  # For a tool that is loaded on demand.
        name, arguments = arguments["name"], decoded(arguments.get("arguments"))
    return tool_call(session, part, time, call.get("id"), name, arguments)


def read_result(
    result: Json, details: dict[str, Json], part: int, session: Summary, time: int | None
) -> Iterator[Item]:
    """`details` is the record's `toolCallResult`, which is of one call alone."""
    call, response = result.get("id"), mapping(result.get("response"))
    details = details if details.get("callId", call) == call else {}
    text = string(response.get("output")) or string(response.get("error")) or flatten(response)
    text = "\n".join(filter(None, (text, text_of(result.get("parts")))))
    text, code = without(text, "<system-reminder>", "</system-reminder>"), None
    if result.get("name") == SHELL:
        text, code = shell_output(text)
    failed = response.get("error") or details.get("status") in ("error", "cancelled")
    shown = mapping(details.get("resultDisplay"))
    # The copy of a large file is cut down.
    snapshot = None if shown.get("truncatedForSession") else whole_file(shown.get("originalContent"))
    yield from tool_result(session, part, time, call, text, failed, code, snapshot)
    if result.get("name") == "ask_user_question" and text.startswith(_ANSWERED) and "**: " in text:
        answers = re.sub(r"(?m)^\*\*.*?\*\*: ", "", text.removeprefix(_ANSWERED))
        yield Turn(_REPLIES + part, "user", answers, time, call, "answer")


def shell_output(text: str) -> tuple[str, int | None]:
    """What a command printed and its exit code, from the report that repeats the command around them."""
    if not (trailers := list(re.finditer(_SHELL_TRAILER, text))):
        return text, None
    trailer, header = trailers[-1], re.match(_SHELL_HEADER, text)
    output = text[header.end() if header else 0 : trailer.start()].removesuffix("\nError: (none)")
    # Hooks add their words below, where ours have their quotation marks escaped.
    added = text[trailer.end() :].partition(RECALL_MARK)[0]
    return output + added, int(trailer[1]) if re.fullmatch(r"-?[0-9]{1,10}", trailer[1]) else None
