"""Grok Build's tool calls, and the updates that end them."""

from collections.abc import Iterator

from threadkeep.agents.grok_build.speech import reply_in
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Links, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result, whole_file
from threadkeep.formats.values import flatten, mapping, string, text_of

_REMEMBERED = 32


def read_call(update: Json, time: int | None, session: Summary) -> Iterator[Item]:
    call, arguments = update["toolCallId"], update.get("rawInput")
    name = mapping(mapping(update.get("_meta")).get("x.ai/tool")).get("name") or update["title"]
    fields = mapping(arguments)
    if name == "use_tool" and string(fields.get("tool_name")):  # Its way to the tools of an MCP server.
        name, arguments = f"mcp__{fields['tool_name']}", fields.get("tool_input")
    elif name == "search_replace" and fields.get("old_string") == "":
        name, arguments = (
            "write",
            {"file_path": fields.get("file_path"), "content": fields.get("new_string")},
        )
    elif fields.get("variant") == "Bash":  # The user's own command.
        name, arguments = "run_terminal_command", {"command": fields.get("command")}
    yield from tool_call(session, 0, time, call, name, arguments)


def read_outcome(update: Json, time: int | None, session: Summary) -> Iterator[Item]:
    """Of a call's updates, only the one that ends it says anything new."""
    call, output, status = update["toolCallId"], mapping(update.get("rawOutput")), update.get("status")
    if status not in ("completed", "failed") or output.get("type") == "BackgroundTaskStarted":
        return
    text, failed = _result_text(update, output), status == "failed"
    if output.get("type") in (None, "AskUserQuestion") and (reply := reply_in(text)):
        yield from tool_result(session, 0, time, call, "")
        yield Turn(1, "user", reply, time, call)
        return
    code = output.get("exit_code") if output.get("type") == "Bash" else None
    file = mapping(output.get("FileContent"))
    is_whole = not (file.get("offset") or file.get("limit"))
    snapshot = whole_file(file.get("raw_output")) if is_whole else None
    yield from tool_result(session, 0, time, call, text, failed or output.get("timed_out"), code, snapshot)
    if child := string(output.get("subagent_id")):
        yield Links(spawns={child: call})


def note_background(update: Json, session: Summary) -> None:
    earlier = list(session.state.get("tasks", {}).items())[-_REMEMBERED:]
    session.state["tasks"] = dict([*earlier, (str(update["task_id"]), update["tool_call_id"])])


def read_task_end(task: Json, time: int | None, session: Summary) -> Iterator[Turn]:
    """The outcome of a command that went on in the background."""
    call = session.state.get("tasks", {}).get(task["task_id"], task["task_id"])
    yield from tool_result(session, 0, time, call, text_of(task.get("output")), False, task.get("exit_code"))


def _matches(file: Json) -> list[str]:
    return [file["path"], *(f"{match['line_number']}:{match['content']}" for match in file["matches"])]


def _result_text(update: Json, output: dict[str, Json]) -> str:
    """What the screen shows, unless only the raw output has the words."""
    kind = output.get("type")
    if kind == "GrepSearch" and output.get("file_matches"):
        # Not from `stdout`, which has the same as a list of bytes.
        return "\n".join(line for file in output["file_matches"] for line in _matches(file))
    if kind == "SubagentCompleted":
        return text_of(output.get("output"))
    if kind == "ListDir" and "Content" in output:
        return text_of(output["Content"].get("content"))
    if kind == "MCP":
        return text_of(list(mapping(output.get("output")).values()))
    if plan := string(mapping(output.get("PlanReady")).get("plan_content")):
        return plan
    shown = update.get("content") or ()
    if shown or kind in ("Bash", "Todo"):
        return text_of([block.get("content") for block in shown])
    return flatten({name: value for name, value in output.items() if name != "type"})
