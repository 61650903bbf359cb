"""Codex's tool calls. The model's items and the harness's events both tell of them, and each counts once.

An event has the id of the model's call, unless a script made that call: then only the event describes it.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from threadkeep.agents.codex import scripts
from threadkeep.agents.codex.outputs import Output, unwrapped
from threadkeep.agents.codex.speech import ANSWER
from threadkeep.base.model import Json
from threadkeep.formats import patches, shell
from threadkeep.formats.calls import command_work
from threadkeep.formats.copies import text_key
from threadkeep.formats.items import Item, Links, Touched, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import is_recall, tool_call, tool_result
from threadkeep.formats.values import blocks, decoded, leaves, mapping, string, text_of
from threadkeep.formats.work import Command, Edit, Plan, Work

CIPHERTEXT = r"gAAAAA[\w=-]{20,}"

_REMEMBERED = 64
_RECENT_OUTPUTS = 8
_HEAD = 60
_TRUNCATION_NOTE = 200
_TITLE_LENGTH = 80
# The parts of what an output tells besides its own pieces.
_OUTCOME, _REPLY = 1000, 1001


def read_call(item: Json, session: Summary, time: int | None, has_events: bool) -> Iterator[Item]:
    arguments = decoded(item.get("arguments")) or item.get("input") or item.get("action")
    if isinstance(arguments, dict):
        arguments = {
            name: value for name, value in arguments.items() if not re.match(CIPHERTEXT, str(value)[:40])
        }
    name = "__".join(filter(None, (item.get("namespace"), item.get("name")))) or item["type"]
    if isinstance(arguments, str) and (own := re.search(r"tools\.(mcp__threadkeep__\w+)\(", arguments)):
        name = own[1]
    call = item.get("call_id") or item.get("id")
    _note_call(session, call, name, arguments)
    for found in tool_call(session, 0, time, call, name, arguments or item.get("revised_prompt")):
        if not isinstance(found, Turn):
            yield found
            continue
        session.state["call"] = found.text[:2000]
        if name == "exec" and isinstance(arguments, str):
            yield found._replace(work=_script_work(session, call, arguments, has_events))
        else:
            yield found._replace(work=_with_reads(found.work or []))
    if item["type"] in (
        "web_search_call",
        "image_generation_call",
    ):  # The service runs these: no output follows.
        yield from tool_result(session, _OUTCOME, time, call, "", item.get("status") == "failed")


def read_output(item: Json, session: Summary, time: int | None) -> Iterator[Item]:
    call = item.get("call_id")
    for part, piece in enumerate(blocks(item["output"]) or blocks("")):
        output = unwrapped(text_of(piece) or piece.get("content") or "")
        text = "" if _repeats_event(session, output.text) else output.text
        failed = output.failed or piece.get("success") is False
        if command := _finished_command(session, call, output):
            yield from tool_result(session, _OUTCOME, time, call, "", failed, output.exit_code)
        yield from tool_result(session, part, time, command or call, text, failed, output.exit_code)
        yield from _told_by_output(session, call, output.value, time)
    session.state.pop("outputs", None)


def read_event(event: Json, session: Summary, time: int | None) -> Iterator[Item]:
    """A completed item of a paginated rollout, or the event that stands for it in a legacy one."""
    kind, call = event.get("type"), event.get("call_id") or event.get("event_id") or event.get("id")
    failed = event.get("status") in ("failed", "declined") or event.get("success") is False
    if kind == "CommandExecution":
        yield from _read_command(event, session, time, failed)
    elif kind == "McpToolCall":
        yield from _read_mcp_call(event, session, time, failed)
    elif kind in ("FileChange", "patch_apply_end"):
        yield from _read_change(event, session, time, call, failed)
    elif kind in ("exec_command_end", "mcp_tool_call_end"):
        result = mapping(event.get("result"))
        failed = failed or "Err" in result or bool(mapping(result.get("Ok")).get("isError"))
        yield from tool_result(session, _OUTCOME, time, call, "", failed, event.get("exit_code"))
    elif kind == "Plan" and (text := string(event.get("text"))):
        yield Turn(0, "tool", text, time, call, "plan", work=[Plan(text)])
    elif kind in ("SubAgentActivity", "sub_agent_activity") and event.get("kind") == "started":
        yield from _spawned(session, event.get("agent_thread_id"), call)
    elif kind == "collab_agent_spawn_end":
        yield from _spawned(session, event.get("new_thread_id"), call)
    elif kind == "CollabAgentToolCall" and event.get("tool") == "spawn_agent":
        if not _is_direct(session, call):
            yield from tool_call(session, 0, time, call, "spawn_agent", {"message": event.get("prompt")})
            yield from tool_result(session, _OUTCOME, time, call, "", failed)
        for child in event.get("receiver_thread_ids") or ():
            yield from _spawned(session, child, call)


def answer(session: Summary, call: Json, text: str, time: int | None) -> Iterator[Turn]:
    """A person's answer to a call's questions. Both its output and a record of its own may have it."""
    if text and (not call or call != session.state.get("answered")):
        session.state["answered"] = call
        yield Turn(_REPLY, "user", text, time, call, ANSWER)


def _note_call(session: Summary, call: Json, name: str, arguments: Json) -> None:
    fields = mapping(arguments)
    _remember(session, "calls", call, name.rpartition("__")[2])
    if name == "write_stdin":
        _remember(session, "polls", call, str(fields.get("session_id")))
    elif name.endswith("spawn_agent") and fields.get("fork_context") and string(fields.get("message")):
        # Such a child opens with its parent's prompts, which would be taken for its title.
        _remember(session, "tasks", call, _as_title(fields["message"]))
    elif name == "create_goal" or (name == "exec" and "tools.create_goal(" in str(arguments)):
        session.state["sets_own_goal"] = True


def _script_work(session: Summary, call: Json, script: str, has_events: bool) -> list[Work]:
    work: list[Work] = []
    for command in scripts.commands_in(script, has_events):
        _remember(session, "scripted", text_key(command.text), call)
        work += _with_reads(command_work(command))
    return [*work, *scripts.tasks_in(script)]


def _with_reads(work: Json) -> list[Work]:
    """Codex has no tool for reading a file, and uses the shell."""
    return [*work, *(read for one in work if isinstance(one, Command) for read in shell.reads(one.text))]


def _read_command(event: Json, session: Summary, time: int | None, failed: bool) -> Iterator[Item]:
    command = shell.command_line(event["command"]) or ""
    script = None if _is_direct(session, event.get("id")) else _forget(session, "scripted", text_key(command))
    call = script or event.get("id")
    _forget(session, "running", event.get("process_id"))
    yield from (Touched(step["path"]) for step in event.get("parsed_cmd") or () if step.get("type") == "read")
    # Given again under the same id, a call is still one call.
    is_shown = _is_direct(session, call) and command in session.state.get("call", "")
    if not is_shown or is_recall("", {"command": command}):
        work = _with_reads(command_work(Command(command, _folder(event.get("cwd")))))
        for found in tool_call(session, 0, time, call, "shell", {"command": command}):
            yield found._replace(work=work) if isinstance(found, Turn) else found
    text = event.get("aggregated_output") or _streams(event)
    yield from _event_output(session, time, call, text, failed, event.get("exit_code"))


def _read_mcp_call(event: Json, session: Summary, time: int | None, failed: bool) -> Iterator[Item]:
    name, call = f"mcp__{event.get('server')}__{event.get('tool')}", event.get("id")
    if is_recall(name, None):
        return
    if not _is_direct(session, call):
        yield from tool_call(session, 0, time, call, name, event.get("arguments"))
    result = mapping(event.get("result"))
    text = text_of(result.get("content")) or string(mapping(event.get("error")).get("message")) or ""
    yield from _event_output(session, time, call, text, failed or bool(result.get("isError")), None)


def _read_change(event: Json, session: Summary, time: int | None, call: Json, failed: bool) -> Iterator[Item]:
    changes = event.get("changes") or {}
    if not isinstance(changes, dict):
        changes = {one if isinstance(one, str) else one["path"]: one for one in changes}
    yield from (Touched(path, is_changed=not failed) for path in changes)
    if _is_direct(session, call):
        yield from tool_result(session, _OUTCOME, time, call, "", failed)
        return
    edits = [edit for path, change in changes.items() for edit in _edits(path, mapping(change))]
    shown = (
        f"{path}\n{mapping(change).get('unified_diff') or mapping(change).get('content') or ''}"
        for path, change in changes.items()
    )
    yield Turn(0, "tool", "\n".join(shown), time, call, "apply_patch", work=edits)
    yield from tool_result(session, 1, time, call, _streams(event), failed)


def _edits(path: str, change: dict[str, Json]) -> Iterator[Edit]:
    content, moved = change.get("content"), string(change.get("move_path"))
    content = content if isinstance(content, str) else None
    if change.get("type") == "add":
        yield Edit(path, "write", after=content)
    elif change.get("type") == "delete":
        yield Edit(path, "delete", before=content)
    else:
        if moved:
            yield Edit(path, "delete")
        diff = (string(change.get("unified_diff")) or "").removesuffix(f"\n\nMoved to: {moved}")
        yield from list(patches.hunks(moved or path, diff)) or [Edit(moved or path, "replace")]


def _event_output(
    session: Summary, time: int | None, call: Json, text: str, failed: bool, exit_code: Json
) -> Iterator[Item]:
    """An event's output, which is noted, since the model's item that follows repeats it."""
    if text := text.strip():
        noted = [text_key(text), text_key(text[:_HEAD]), len(text)]
        session.state["outputs"] = [*session.state.get("outputs", ()), noted][-_RECENT_OUTPUTS:]
    yield from tool_result(session, 1, time, call, text, failed, exit_code)


def _repeats_event(session: Summary, text: str) -> bool:
    """Whether an event had this very output, or the whole of which this has the ends."""
    return any(
        whole == text_key(text)
        or (
            head == text_key(text[:_HEAD])
            and len(text) < size + _TRUNCATION_NOTE
            and ("…" in text or "truncated" in text)
        )
        for whole, head, size in session.state.get("outputs", ())
    )


def _finished_command(session: Summary, call: Json, output: Output) -> str | None:
    """The earlier call whose command has ended in this output. A slow one is followed by polling."""
    polled = _forget(session, "polls", call)
    if output.process and not polled:
        _remember(session, "running", output.process, call)
    return _forget(session, "running", polled) if polled and output.exit_code is not None else None


def _told_by_output(session: Summary, call: Json, value: dict[str, Json], time: int | None) -> Iterator[Item]:
    if session.state.get("calls", {}).get(str(call)) == "spawn_agent":
        yield from _spawned(session, value.get("agent_id"), call)
    if value.keys() == {"answers"}:
        # The shape decides the text, as the record alone must. The call decides whether a person gave it.
        given = [mapping(one).get("answers") for one in mapping(value["answers"]).values()]
        if session.state.get("calls", {}).get(str(call), "request_user_input") == "request_user_input":
            text = "\n".join(text.removeprefix("user_note: ") for text in leaves(given))
            yield from answer(session, call, text, time)


def _spawned(session: Summary, child: Json, call: Json) -> Iterator[Links]:
    if string(child) and string(call):
        task = _forget(session, "tasks", call)
        yield Links(spawns={child: call}, child_names={child: task} if task else {})


def _as_title(task: str) -> str:
    """Cut between words, since half a secret would escape masking."""
    line = " ".join(task.split())
    return line if len(line) <= _TITLE_LENGTH else line[:_TITLE_LENGTH].rpartition(" ")[0] + "…"


def _folder(address: Json) -> str | None:
    if not string(address) or not address.startswith("file://"):
        return string(address)
    return re.sub(r"^/(?=[A-Za-z]:/)", "", unquote(address.removeprefix("file://")))


def _streams(event: Json) -> str:
    return "\n".join(filter(None, (string(event.get("stdout")), string(event.get("stderr")))))


def _is_direct(session: Summary, call: Json) -> bool:
    return str(call) in session.state.get("calls", {})


def _remember(session: Summary, table: str, name: Json, value: Json) -> None:
    if name:
        earlier = list(session.state.get(table, {}).items())[-_REMEMBERED:]
        session.state[table] = dict([*earlier, (str(name), value)])


def _forget(session: Summary, table: str, name: Json) -> str | None:
    """Take a value out of a table, if it is there."""
    if str(name) not in (known := session.state.get(table, {})):
        return None
    session.state[table] = {other: value for other, value in known.items() if other != str(name)}
    return string(known[str(name)])
