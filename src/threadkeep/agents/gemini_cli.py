"""Gemini CLI: change logs. Removals are ignored, since compaction removes what we mean to keep."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from threadkeep.agents.pi_format import file_name
from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json, Session
from threadkeep.formats.lines import read_bytes
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.spec import Agent, Document, Facts, Log, Owner, Turn, UnknownRecord
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import (
    blocks,
    flatten,
    leaves,
    mapping,
    parse_document,
    read_settings,
    string,
    text_of,
    timestamp,
    without,
)
from threadkeep.fs.encoding import decode

_NOTICES = ("info", "error", "warning")
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_FILE_EXPANSION = "--- Content from referenced files ---"
_IMPORTED = "Imported session from "
_SHELL_TRAILER = r"\n(?:Process Group PGID|Background PIDs): .*"
_PARTS_PER_MESSAGE = 1000
_TAIL_MILLISECONDS = 20
_HEAD_LINES = 8


class GeminiCli(Agent):
    name = "gemini-cli"

    def find(self, scan: Scan) -> None:
        home = scan.variable("GEMINI_CLI_HOME")
        for folder in scan.folders(".gemini", home and f"{home}/.gemini"):
            for project in scan.subfolders(f"{folder}/tmp"):
                for entry in scan.entries(project.path):
                    if entry.name == "chats" and scan.is_folder(entry):
                        _find_chats(scan, entry.path)
                    elif entry.name == "tool-outputs" and scan.is_folder(entry):
                        _find_outputs(scan, entry.path)

    def read(self, kind: str, record: Json, facts: Facts) -> Iterator[Turn]:
        if kind == "output":
            yield from tool_result(facts, 0, None, None, record)
        elif "$set" in record or "sessionId" in record:
            yield from _read_header(record.get("$set", record), facts)
        elif "$patch" in record:
            yield from _read_messages(record["$patch"].get("updates") or (), facts)
        elif "id" in record and "type" in record:
            yield from _read_messages([record], facts)
        elif "$rewindTo" not in record:
            raise UnknownRecord(record.get("type") or next(iter(record), "empty"))

    def resume(self, session: Session) -> list[str] | None:
        return None if session.relation == "subagent" else ["gemini", "--resume", session.id]

    def place(self, path: str, scan: Scan) -> str | None:
        home = scan.variable("GEMINI_CLI_HOME")
        return scan.moved(path, "tmp/[^/]+/(?:chats|tool-outputs)/.+", ".gemini", home and f"{home}/.gemini")

    def files_of(self, session: str, found: list[Source]) -> list[Source]:
        """A transcript's name has only the start of its id."""
        return [source for source in found if session in source.path or f"-{session[:8]}.json" in source.path]

    def retention(self, folder: str) -> str | None:
        path = f"{folder}/settings.json"
        rule = mapping(mapping(read_settings(path).get("general")).get("sessionRetention"))
        if rule.get("enabled") is False:
            return None
        age = rule.get("maxAge", "30d")
        return f"Gemini CLI deletes sessions after {age} (general.sessionRetention in {path})"


def _find_chats(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        if entry.name.endswith((".jsonl", ".json")):
            scan.file(entry.path, _LOG if entry.name.endswith(".jsonl") else _DOCUMENT)
        elif scan.is_folder(entry):
            _find_chats(scan, entry.path)


def _find_outputs(scan: Scan, folder: str) -> None:
    for session in scan.subfolders(folder):
        for entry in scan.entries(session.path):
            if entry.name.endswith(".txt"):
                scan.file(entry.path, _OUTPUT)


def _identify(path: str, records: Iterator[Json]) -> Owner | None:
    project, _, within = path.rpartition("/chats/")
    head = [mapping(record.get("$set", record)) for record in islice(map(mapping, records), _HEAD_LINES)]
    header = next((record for record in head if string(record.get("sessionId"))), None)
    if header is None and any("id" in record and "content" in record for record in head):
        header = {"sessionId": os.path.basename(within).partition(".")[0]}  # Its own line is garbled.
    if header is None:
        if head:
            raise Unreadable("does not start with a session header", UNKNOWN_FORMAT)
        return None
    observed: dict[str, Json] = {"aliases": [f"file:{file_name(path)}"]}
    if parent := os.path.basename(os.path.dirname(within)):
        observed |= {"relation": "subagent", "parents": [parent]}
    cwd = _project_root(project, header.get("projectHash")) or next(
        iter(header.get("directories") or ()), None
    )
    return Owner(header["sessionId"], cwd, observed)


def _project_root(folder: str, digest: Json) -> str | None:
    try:
        return decode(read_bytes(f"{folder}/.project_root", 1 << 16)).strip()
    except OSError:
        known = mapping(
            read_settings(f"{os.path.dirname(os.path.dirname(folder))}/projects.json").get("projects")
        )
    from hashlib import sha256

    slug = os.path.basename(folder)
    for path, name in known.items():
        if name == slug or sha256(path.encode(errors="replace")).hexdigest() in (slug, digest):
            return path
    return None


_LOG = Log("transcript", _identify)
_DOCUMENT = Document(
    "document", lambda path, data: _identify(path, iter([parse_document(data)])), holds_transcript=True
)
_OUTPUT = Document(
    "output", lambda path, data: Owner(path.split("/")[-2].removeprefix("session-")), is_json=False
)


def _read_header(header: Json, facts: Facts) -> Iterator[Turn]:
    if facts.relation != "subagent":  # A sub-agent's summary is its result.
        facts.name(header.get("summary"))
    yield from _read_messages(header.get("messages") or (), facts)


def _read_messages(messages: Json, facts: Facts) -> Iterator[Turn]:
    for number, message in enumerate(messages):
        for turn in _read_message(message, facts):
            # Compaction writes the turns that it keeps again, under new ids and the summary's time.
            is_repeat = turn.time and 0 <= turn.time - facts.state.get("compacted", 0) <= _TAIL_MILLISECONDS
            if turn.role == "summary" or not is_repeat:
                yield turn._replace(part=number * _PARTS_PER_MESSAGE + turn.part)


def _read_message(message: Json, facts: Facts) -> Iterator[Turn]:
    time, anchor, content = (
        timestamp(message.get("timestamp")),
        message.get("id"),
        blocks(message.get("content")),
    )
    # A patch does not say whose message it changes.
    prompts = facts.state.setdefault("prompts", [])
    kind = message.get("type") or ("user" if str(anchor)[-8:] in prompts else "gemini")
    if kind in _NOTICES:
        # A copy of a copy repeats its source's notice after its own.
        if (notice := text_of(content)).startswith(_IMPORTED) and not facts.parents:
            facts.relation, facts.parents = "fork", [f"file:{file_name(notice.removeprefix(_IMPORTED))}"]
        return
    if kind not in ("user", "gemini"):
        raise UnknownRecord(kind)
    thoughts = [
        f"**{item.get('subject') or ''}** {item.get('description') or ''}"
        for item in message.get("thoughts") or ()
    ]
    thoughts = thoughts or [text_of(part) for part in content if part.get("thought")]
    yield Turn(1, "assistant", "\n".join(thoughts).replace("****", ""), time, anchor, "reasoning")
    text = _words(blocks(message.get("displayContent")) or content)
    if text.startswith("<state_snapshot>"):
        facts.state["compacted"] = time or 0
        yield Turn(0, "summary", re.sub(r"</?[a-z_]+>", "\n", text), time, anchor)
    elif text and text != _ACKNOWLEDGEMENT:
        if kind == "user" and str(anchor)[-8:] not in prompts:
            prompts.append(str(anchor)[-8:])
        yield Turn(0, "user" if kind == "user" else "assistant", text, time, anchor)
    yield from _read_tools(message.get("toolCalls") or [], content, facts, time)


def _words(content: list[Json]) -> str:
    text = text_of([part for part in content if not part.get("thought")]).partition(_FILE_EXPANSION)[0]
    for tag in ("session_context", "hook_context"):
        text = without(text, f"<{tag}>", f"</{tag}>")
    return text.strip()


def _read_tools(calls: list[Json], content: list[Json], facts: Facts, time: int | None) -> Iterator[Turn]:
    asked = [part["functionCall"] for part in content if "functionCall" in part]
    by_id = {call.get("id"): call for call in asked}
    # A patch gives only a call's id and result.
    calls = [by_id.get(call.get("id"), {}) | call for call in calls] or asked
    for number, call in enumerate(calls, start=1):
        if call.get("name") == "complete_task":
            yield Turn(2 * number, "assistant", "\n".join(leaves(call.get("args"))), time, call.get("id"))
            continue
        if "name" in call:
            yield from tool_call(facts, 2 * number, time, call.get("id"), call["name"], call.get("args"))
        text = "\n".join(map(_output, _own_result(call))) or string(call.get("resultDisplay")) or ""
        yield from tool_result(
            facts, 2 * number + 1, time, call.get("id"), text, call.get("status") == "error"
        )
    for number, part in enumerate(content, start=2 * len(calls) + 2):
        if (response := part.get("functionResponse")) and response.get("name") != "complete_task":
            yield from tool_result(facts, number, time, response.get("id"), _output(part))


def _own_result(call: Json) -> list[Json]:
    """After a resume, each of a turn's calls has the results of all of them."""
    parts = blocks(call.get("result"))
    ids = [mapping(part.get("functionResponse")).get("id") for part in parts]
    if call.get("id") not in ids:
        return parts
    return [part for part, id in zip(parts, ids, strict=True) if id in (call.get("id"), None)]


def _output(part: Json) -> str:
    response = mapping(part.get("functionResponse")).get("response")
    text = (string(mapping(response).get("output")) or flatten(response) or text_of(part)).strip()
    if text.startswith("<untrusted_context>"):
        text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    return re.sub(_SHELL_TRAILER, "", text.removeprefix("Output: ")) if text.startswith("Output: ") else text
