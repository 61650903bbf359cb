"""Codex: rollout files, of which one thread may have several, with titles kept apart from them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json, Session
from threadkeep.formats.database import checksum, open_database
from threadkeep.formats.lines import first_object, read_json_lines
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.spec import Agent, Collection, Facts, Log, Owner, Rows, Turn, UnknownRecord
from threadkeep.formats.tools import is_recall, tool_call, tool_result
from threadkeep.formats.values import blocks, decoded, flatten, mapping, string, text_of, timestamp
from threadkeep.fs.private import open_regular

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
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_HEAD_LINES = 8
_INDEX_LIMIT = 256 << 20
_RECENT_OUTPUTS = 8
_TASK_NAME, _INDEXED, _CURRENT = 0, 1, 2


class Codex(Agent):
    name = "codex"

    def find(self, scan: Scan) -> None:
        folders = scan.folders(".codex", scan.variable("CODEX_HOME"))
        for folder in folders:
            _find_rollouts(scan, f"{folder}/sessions")
            _find_rollouts(scan, f"{folder}/archived_sessions")
            scan.file(f"{folder}/session_index.jsonl", Collection(_indexed_names))
        for folder in filter(None, (*folders, scan.variable("CODEX_SQLITE_HOME"))):
            for entry in scan.entries(folder):
                if entry.name.startswith("state_") and entry.name.endswith(".sqlite"):
                    scan.database(entry.path, Collection(_thread_names))

    def read(self, kind: str, record: Json, facts: Facts) -> Iterator[Turn]:
        if kind == "transcript":
            yield from _read_line(record, facts)
        elif kind == "name":
            # The two places are written together, so the later of their times decides.
            time = timestamp(record.get("updated_at")) or 0
            if time >= facts.state.get("named", 0):
                facts.state["named"] = time
                facts.name(record.get("thread_name"), _CURRENT)
        else:
            facts.name(record.get("name"), _INDEXED)

    def folder_of(self, record: Json) -> str | None:
        is_context = record.get("type") == "turn_context"
        return string(mapping(record.get("payload")).get("cwd")) if is_context else None

    def resume(self, session: Session) -> list[str] | None:
        return ["codex", "resume", session.id]

    def place(self, path: str, scan: Scan) -> str | None:
        return scan.moved(path, "(?:archived_)?sessions/.+", ".codex", scan.variable("CODEX_HOME"))

    def files_of(self, session: str, found: list[Source]) -> list[Source]:
        """A paginated fork copies nothing, and is incomplete without the files of its base."""
        chosen: dict[str, Source] = {}
        threads = [session]
        for thread in threads:
            for source in found:
                if thread in source.path and source.path not in chosen:
                    chosen[source.path] = source
                    threads += _base_of(source.path)
        return list(chosen.values())


def _find_rollouts(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        if entry.name.endswith((".jsonl", ".jsonl.zst")):
            scan.file(entry.path, _ROLLOUT)
        elif scan.is_folder(entry):
            _find_rollouts(scan, entry.path)


def _base_of(path: str) -> list[str]:
    with suppress(OSError), open_regular(path) as file:
        base = mapping(mapping(first_object(islice(file, 1)).get("payload")).get("history_base"))
        return [base["thread_id"]] if string(base.get("thread_id")) else []
    return []


def _identify(path: str, records: Iterator[Json]) -> Owner | None:
    head = list(islice(records, 1))
    for first in head:
        header = mapping(first.get("payload")) if first.get("type") == "session_meta" else first
        if string(header.get("id")) and "type" not in header:
            cwd = string(header.get("cwd")) or _cwd_in(islice(records, _HEAD_LINES))
            return Owner(header["id"], cwd, origin=_spawner(header) or string(header.get("forked_from_id")))
        # A garbled header must not cost the rest. A revert file's second UUID is not the thread's.
        if "payload" in first and (named := re.search(_UUID, os.path.basename(path))):
            return Owner(named[0], _cwd_in(islice(records, _HEAD_LINES)))
        raise Unreadable("does not start with a session header", UNKNOWN_FORMAT)
    return None


def _cwd_in(records: Iterator[Json]) -> str | None:
    """The oldest rollouts name their folder only in what they tell the model."""
    found = (
        re.search(r"(?:<cwd>|Current working directory: |^cwd: )([^<\n]+)", flatten(record), re.M)
        for record in records
    )
    return next((match[1] for match in found if match), None)


_ROLLOUT = Log("transcript", _identify)


def _indexed_names(path: str, marks: dict[str, Json]) -> Iterator[Rows]:
    latest = {
        record["id"]: record for record in read_json_lines(path, _INDEX_LIMIT) if string(record.get("id"))
    }
    for thread, record in latest.items():
        if marks.get(thread) != checksum(record):
            yield Rows(Owner(thread), "name", [record])
            marks[thread] = checksum(record)


def _thread_names(path: str, marks: dict[str, Json]) -> Iterator[Rows]:
    with open_database(path, ["threads"]) as db:
        if "name" not in db.columns("threads"):
            return
        for row in db.rows("SELECT id, name FROM threads WHERE name != ''"):
            if marks.get(row["id"]) != checksum(row):
                yield Rows(Owner(row["id"]), "thread", [row])
                marks[row["id"]] = checksum(row)


def _read_line(line: Json, facts: Facts) -> Iterator[Turn]:
    kind, payload, time = line.get("type"), line.get("payload"), timestamp(line.get("timestamp"))
    if kind == "session_meta" or (kind is None and "id" in line):
        _note_header(payload or line, facts)
    elif kind == "response_item":
        is_summary = bool(mapping(line.get("metadata")).get("compaction_output"))
        yield from _read_item(payload, facts, time, is_summary)
    elif kind == "event_msg":
        # Events repeat messages, but only they have a command's whole output.
        if payload.get("type") == "item_completed":
            yield from _read_event(payload["item"], facts, time)
    elif kind == "compacted":
        text = payload.get("message") or ""
        yield Turn(
            0,
            "summary",
            text.partition("\n")[2] if text.startswith(_SUMMARY_OPENING) else text,
            time,
            "summary",
        )
    elif payload is None and kind:
        yield from _read_item(line, facts, None, is_summary=False)  # Mid-2025 files have no envelope.
    elif kind not in _BOOKKEEPING and "record_type" not in line:
        raise UnknownRecord(kind)


def _note_header(header: Json, facts: Facts) -> None:
    if header.get("id") != facts.session:
        return  # Forks and sub-agents copy their parent's header.
    facts.listed = True
    facts.saw(timestamp(header.get("timestamp")))
    if (base := mapping(header.get("history_base")).get("thread_id")) not in (None, facts.session):
        facts.needs = [base]
    if parent := _spawner(header):
        spawn = _spawn(header)
        facts.relation, facts.parents = "subagent", [parent]
        facts.agent = string(spawn.get("agent_nickname"))
        facts.name(os.path.basename(spawn.get("agent_path") or ""), _TASK_NAME)
    elif parent := string(header.get("forked_from_id")):
        facts.relation, facts.parents = "fork", [parent]


def _spawn(header: Json) -> dict[str, Json]:
    return mapping(mapping(mapping(header.get("source")).get("subagent")).get("thread_spawn"))


def _spawner(header: Json) -> str | None:
    return string(header.get("parent_thread_id") or _spawn(header).get("parent_thread_id"))


def _read_item(item: Json, facts: Facts, time: int | None, is_summary: bool) -> Iterator[Turn]:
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
        yield from _read_call(item, facts, time)
    elif kind.endswith("_output"):
        for part, piece in enumerate(blocks(item["output"])):
            text = _unwrapped(text_of(piece) or piece.get("content") or "")
            if not any(
                text.startswith(head) and len(text) < size + 200 for head, size in facts.state.get("ran", ())
            ):
                yield from tool_result(facts, part, time, call, text)
        facts.state.pop("ran", None)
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


def _read_call(item: Json, facts: Facts, time: int | None) -> Iterator[Turn]:
    arguments = decoded(item.get("arguments")) or item.get("input") or item.get("action")
    if isinstance(arguments, dict):
        arguments = {
            name: value for name, value in arguments.items() if not re.match(_CIPHERTEXT, str(value)[:40])
        }
    name = "__".join(filter(None, (item.get("namespace"), item.get("name")))) or item["type"]
    if isinstance(arguments, str) and (own := re.search(r"tools\.(mcp__threadkeep__\w+)\(", arguments)):
        name = own[1]
    for turn in tool_call(facts, 0, time, item.get("call_id"), name, arguments):
        facts.state["call"] = turn.text[:2000]
        yield turn


def _read_event(item: Json, facts: Facts, time: int | None) -> Iterator[Turn]:
    kind, anchor = item.get("type"), item.get("id")
    if kind == "CommandExecution":
        words = item["command"]
        command = (
            words
            if isinstance(words, str)
            else words[2]
            if words[1:2] in (["-lc"], ["-c"])
            else " ".join(words)
        )
        read = tuple(step["path"] for step in item.get("parsed_cmd") or () if step.get("type") == "read")
        facts.touched += read
        if command not in facts.state.get("call", "") or is_recall("", {"command": command}):
            yield from tool_call(facts, 0, time, anchor, "shell", {"command": command})
        yield from _event_output(
            facts, time, anchor, item.get("aggregated_output") or "", item.get("exit_code")
        )
    elif kind == "McpToolCall":
        if not is_recall(f"{item.get('server')}__{item.get('tool')}", None):
            yield from _event_output(facts, time, anchor, text_of(mapping(item.get("result")).get("content")))
    elif kind == "FileChange":
        facts.touched += [
            change if isinstance(change, str) else change["path"] for change in item.get("changes") or ()
        ]


def _event_output(
    facts: Facts, time: int | None, anchor: str | None, text: str, failed: Json = False
) -> Iterator[Turn]:
    """Notes how the output starts, since the item that follows repeats it, perhaps cut short."""
    if text := text.strip():
        facts.state["ran"] = [*facts.state.get("ran", ()), (text[:60], len(text))][-_RECENT_OUTPUTS:]
        yield from tool_result(facts, 1, time, anchor, text, failed)


def _unwrapped(text: str) -> str:
    if heading := re.match(_OUTPUT_HEADING, text):
        text = text[heading.end() :]
    value = decoded(text)
    if isinstance(value, dict) and isinstance(value.get("output"), str):
        return str(value["output"].strip())
    is_mcp_result = isinstance(value, dict) and isinstance(value.get("content"), list)
    return ((is_mcp_result and text_of(value["content"])) or flatten(value)).strip()
