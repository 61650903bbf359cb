"""Copilot CLI's tool calls. A command that fails counts as a success there, so its output's end decides."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import decoded, mapping, string
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from threadkeep.formats.work import Work

_HOOK_OUTPUT = r'(?s)\n\n(?:Tool "[^"\n]+" \w+\. )?Additional guidance from \w+ hooks:\n.*'
_ENDED = r"<(?:shellId: (\S+) completed|exited) with exit code (-?\d{1,10})>\s*$"
_RUNNING = r"<command (?:started in (?:detached )?background )?with shellId: ([^\s>]+)[^<>]*>\s*$"
_ANSWER = r"(?s)(?:User (?:responded|selected):|Plan not approved\. User feedback:)\s*(.+)"
_REFUSAL = "The user rejected this tool call. User feedback: "
_PLAN_FILE = r"[/\\]session-state[/\\][^/\\]+[/\\]plan\.md$"
_REMEMBERED = 64
_TRAILER_LENGTH = 600


class _Result(NamedTuple):
    """What a command printed, and the shell in which it ended, or goes on."""

    text: str
    exit_code: int | None = None
    shell: str | None = None


def output_of(content: str) -> _Result:
    text = re.sub(_HOOK_OUTPUT, "", content) if " hooks:\n" in content else content
    start = max(len(text) - _TRAILER_LENGTH, 0)
    if ended := re.compile(_ENDED).search(text, start):
        return _Result(text[: ended.start()], int(ended[2]), ended[1])
    running = re.compile(_RUNNING).search(text, start)
    return _Result(text, shell=running[1] if running else None)


def read_call(session: Summary, part: int, time: int | None, name: str, call: Json) -> Iterator[Item]:
    call_id, arguments = string(call.get("toolCallId")), decoded(call.get("arguments"))
    asked = session.state.setdefault("asked", [])
    if name in ("ask_user", "exit_plan_mode"):
        session.state["asked"] = [*asked, call_id][-_REMEMBERED:]
    elif re.match("(?:read|write|stop)_(?:bash|powershell)", name):
        session.state["polls"] = [*session.state.get("polls", ()), call_id][-_REMEMBERED:]
    if name == "task_complete":  # Autopilot's last words.
        yield Turn(part, "assistant", mapping(arguments).get("summary") or "", time, call_id)
        return
    for item in tool_call(session, part, time, call_id, name, arguments):
        if isinstance(item, Turn):
            item = item._replace(work=_work(name, mapping(arguments), item.work or ()))
        yield item


def read_result(session: Summary, time: int | None, data: Json) -> Iterator[Item]:
    call, is_failure = string(data.get("toolCallId")), data.get("success") is False
    content = mapping(data.get("result")).get("content") or mapping(data.get("error")).get("message") or ""
    text, code, shell = output_of(content)
    code = mapping(data.get("shellExecution")).get("exitCode", code)
    # What a later `read_bash` brings is the outcome of the command that was left running.
    running = session.state.get("running", {})
    command = running.get(shell, call) if call in session.state.get("polls", ()) else call
    if command != call:
        yield from tool_result(session, 2, time, call, "")
    if shell:
        others = [(name, other) for name, other in running.items() if name != shell]
        session.state["running"] = dict(
            [*others, (shell, command)][-_REMEMBERED:] if code is None else others
        )
    yield from tool_result(session, 0, time, command, text, is_failure, code)
    if is_failure and text.startswith(_REFUSAL):
        yield Turn(1, "user", text.removeprefix(_REFUSAL), time, call, "refusal")
    elif call in session.state.get("asked", [call]) and (answer := re.match(_ANSWER, text)):
        words = answer[1].partition("\n\nPlease update the plan")[0]
        yield Turn(1, "user", words, time, call, "refusal" if text.startswith("Plan") else "answer")


def _work(name: str, arguments: dict[str, Json], found: "Sequence[Work]") -> "Sequence[Work]":
    from threadkeep.agents.copilot_cli.todos import tasks_in_sql
    from threadkeep.formats.checklists import tasks_in
    from threadkeep.formats.work import Edit, Plan

    if "-" in name:  # An MCP server's tool, as SERVER-TOOL.
        return []
    if name == "sql":
        return list(tasks_in_sql(string(arguments.get("query")) or ""))
    if name == "update_todo" and (listed := string(arguments.get("todos"))):
        return [tasks_in(listed)]
    match found:
        case [Edit(path, "write", _, str(text))] if re.search(_PLAN_FILE, path):
            return [Plan(text), *found]
    return found
