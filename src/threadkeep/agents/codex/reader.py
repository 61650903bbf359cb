"""What Codex's records mean."""

import os
import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Details, Item, Links, Parent, Title, Touched, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import is_recall, tool_call, tool_result
from threadkeep.formats.values import blocks, decoded, flatten, mapping, string, text_of, timestamp

_BOOKKEEPING = ("turn_context", "world_state", "token_usage_record", "inter_agent_communication_metadata")
_WORDLESS_ITEMS = (
    "additional_tools",
    "ghost_snapshot",
    "compaction",
    "tool_search_call",
    "tool_search_output",
)
_HARNESS_OPENINGS = (
    "<environment_context>", "<user_instructions>", "<turn_aborted>", "<image", "</image>", "<skill>",
    "<permissions instructions>", "<subagent_notification>", "# AGENTS.md instructions",
)  # fmt: skip
_SUMMARY_OPENING = "Another language model started to solve this problem"
_OUTPUT_HEADING = (
    r"(?:(?:Script \w+|Chunk ID|Wall time|Exit code|Process |Original token|Total output).*\n)+Output:\n?"
)
_CIPHERTEXT = r"gAAAAA[\w=-]{20,}"
_RECENT_OUTPUTS = 8
_TASK_NAME, _INDEXED, _CURRENT = 0, 1, 2


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "transcript":
        yield from _read_line(record, session)
    elif kind == "name":
        # The two places are written together, so the later of their times decides.
        yield Title(record.get("thread_name"), _CURRENT, timestamp(record.get("updated_at")) or 0)
    else:
        yield Title(record.get("name"), _INDEXED)


def folder_of(record: Json) -> Json:
    return mapping(record.get("payload")).get("cwd") if record.get("type") == "turn_context" else None


def spawner(header: Json) -> str | None:
    return string(header.get("parent_thread_id") or _spawn(header).get("parent_thread_id"))


def _read_line(line: Json, session: Summary) -> Iterator[Item]:
    kind, payload, time = line.get("type"), line.get("payload"), timestamp(line.get("timestamp"))
    if kind == "session_meta" or (kind is None and "id" in line):
        yield from _read_header(payload or line, session)
    elif kind == "response_item":
        is_summary = bool(mapping(line.get("metadata")).get("compaction_output"))
        yield from _read_item(payload, session, time, is_summary)
    elif kind == "event_msg":
        # Events repeat messages, but only they have a command's whole output.
        if payload.get("type") == "item_completed":
            yield from _read_event(payload["item"], session, time)
    elif kind == "compacted":
        text = payload.get("message") or ""
        text = text.partition("\n")[2] if text.startswith(_SUMMARY_OPENING) else text
        yield Turn(0, "summary", text, time, "summary")
    elif payload is None and kind:
        yield from _read_item(line, session, None, is_summary=False)  # Mid-2025 files have no envelope.
    elif kind not in _BOOKKEEPING and "record_type" not in line:
        raise UnknownRecord(kind)


def _read_header(header: Json, session: Summary) -> Iterator[Item]:
    if header.get("id") != session.id:
        return  # Forks and sub-agents copy their parent's header.
    yield Began(timestamp(header.get("timestamp")))
    if (base := mapping(header.get("history_base")).get("thread_id")) not in (None, session.id):
        yield Links(needs=[base])
    if parent := spawner(header):
        spawn = _spawn(header)
        yield Parent(parent, "subagent")
        yield Details(agent=string(spawn.get("agent_nickname")))
        yield Title(os.path.basename(spawn.get("agent_path") or ""), _TASK_NAME)
    elif parent := string(header.get("forked_from_id")):
        yield Parent(parent, "fork")


def _spawn(header: Json) -> dict[str, Json]:
    return mapping(mapping(mapping(header.get("source")).get("subagent")).get("thread_spawn"))


def _read_item(item: Json, session: Summary, time: int | None, is_summary: bool) -> Iterator[Item]:
    kind, anchor, call = item["type"], item.get("id"), item.get("call_id")
    if kind == "message":
        if item["role"] == "user":
            yield Turn(0, "user", _typed(item), time, anchor)
        elif is_summary:
            yield Turn(0, "summary", text_of(item["content"]), time, "summary")
        elif item["role"] == "assistant":
            yield Turn(0, "assistant", text_of(item["content"]), time, anchor)
    elif kind == "reasoning":
        text = text_of([*blocks(item.get("summary")), *blocks(item.get("content"))])
        yield Turn(0, "assistant", text, time, anchor, "reasoning")
    elif kind == "agent_message":
        text = text_of(item["content"])
        is_task = str(item.get("recipient")).startswith(f"{item.get('author')}/")
        payload = text.partition("Payload:")[2] if text.startswith("Message Type:") else text
        yield Turn(0, "user" if is_task else "tool", re.sub(_CIPHERTEXT, "", payload), time, anchor, "mail")
    elif kind in _WORDLESS_ITEMS:
        return
    elif kind.endswith("_call"):
        yield from _read_call(item, session, time)
    elif kind.endswith("_output"):
        for part, piece in enumerate(blocks(item["output"])):
            text = _unwrapped(text_of(piece) or piece.get("content") or "")
            if not any(
                text.startswith(head) and len(text) < size + 200
                for head, size in session.state.get("ran", ())
            ):
                yield from tool_result(session, part, time, call, text)
        session.state.pop("ran", None)
    else:
        raise UnknownRecord(f"{kind} item")


def _typed(item: Json) -> str:
    pieces = blocks(item["content"])
    kinds = mapping(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
    if kinds and len(kinds) == len(pieces):
        pieces = [
            piece for piece, kind in zip(pieces, kinds, strict=True) if kind.startswith(("user.", "unknown"))
        ]
    return "\n".join(text for text in map(text_of, pieces) if not text.lstrip().startswith(_HARNESS_OPENINGS))


def _read_call(item: Json, session: Summary, time: int | None) -> Iterator[Item]:
    arguments = decoded(item.get("arguments")) or item.get("input") or item.get("action")
    if isinstance(arguments, dict):
        arguments = {
            name: value for name, value in arguments.items() if not re.match(_CIPHERTEXT, str(value)[:40])
        }
    name = "__".join(filter(None, (item.get("namespace"), item.get("name")))) or item["type"]
    if isinstance(arguments, str) and (own := re.search(r"tools\.(mcp__threadkeep__\w+)\(", arguments)):
        name = own[1]
    for found in tool_call(session, 0, time, item.get("call_id"), name, arguments):
        if isinstance(found, Turn):
            session.state["call"] = found.text[:2000]
        yield found


def _read_event(item: Json, session: Summary, time: int | None) -> Iterator[Item]:
    kind, anchor = item.get("type"), item.get("id")
    if kind == "CommandExecution":
        if not isinstance(command := item["command"], str):
            command = command[2] if command[1:2] in (["-lc"], ["-c"]) else " ".join(command)
        steps = item.get("parsed_cmd") or ()
        yield from (Touched(step["path"]) for step in steps if step.get("type") == "read")
        if command not in session.state.get("call", "") or is_recall("", {"command": command}):
            yield from tool_call(session, 0, time, anchor, "shell", {"command": command})
        yield from _event_output(
            session, time, anchor, item.get("aggregated_output") or "", item.get("exit_code")
        )
    elif kind == "McpToolCall":
        if not is_recall(f"{item.get('server')}__{item.get('tool')}", None):
            yield from _event_output(
                session, time, anchor, text_of(mapping(item.get("result")).get("content"))
            )
    elif kind == "FileChange":
        for change in item.get("changes") or ():
            yield Touched(change if isinstance(change, str) else change["path"])


def _event_output(
    session: Summary, time: int | None, anchor: str | None, text: str, failed: Json = False
) -> Iterator[Item]:
    """An output's turn. Its start is noted, since the item that follows repeats it, perhaps cut short."""
    if text := text.strip():
        session.state["ran"] = [*session.state.get("ran", ()), (text[:60], len(text))][-_RECENT_OUTPUTS:]
        yield from tool_result(session, 1, time, anchor, text, failed)


def _unwrapped(text: str) -> str:
    if heading := re.match(_OUTPUT_HEADING, text):
        text = text[heading.end() :]
    value = decoded(text)
    if isinstance(value, dict) and isinstance(value.get("output"), str):
        return str(value["output"].strip())
    is_mcp_result = isinstance(value, dict) and isinstance(value.get("content"), list)
    return ((is_mcp_result and text_of(value["content"])) or flatten(value)).strip()
