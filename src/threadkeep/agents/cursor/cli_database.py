"""Taking records out of the database of one chat of the CLI.

It holds blobs by their hashes. The root, a Protocol Buffers message, lists those that are messages, in JSON.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator

from threadkeep.agents.cursor.speech import stated_time
from threadkeep.agents.cursor.spills import spilled_output
from threadkeep.agents.editors import folder_of_uri
from threadkeep.base.errors import REREAD, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.database import AgentDatabase, checksum, open_database
from threadkeep.formats.protobuf import integer, repeated, single
from threadkeep.formats.sources import Owner, Rows
from threadkeep.formats.values import (
    blocks,
    flatten,
    mapping,
    parse,
    read_settings,
    string,
    text_of,
    timestamp,
)
from threadkeep.fs.encoding import decode

_MESSAGES, _TURNS, _WORKSPACES, _ARCHIVES, _BRANCH = 1, 8, 9, 13, 19  # Of the root.
_SUMMARY = 4  # Of an archive, which lists the messages that a compaction took away.
_SHELL_TURN, _COMMAND, _OUTPUT = 2, 1, 2
_BLOCK_FIELDS = ("type", "text", "toolCallId", "toolName", "args", "result")
_WORDLESS = ("redacted-reasoning", "image", "file")
_SPILLED = r"written to(?: file)?: (.+?\.txt)"


def extract(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    folder = os.path.dirname(path)
    beside = read_settings(f"{folder}/meta.json")
    with open_database(path, ["meta", "blobs"]) as db:
        if not db.tables:
            return  # The CLI is just making it.
        db.require("meta", "blobs")
        stored = next(db.tuples("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'"), None)
        meta = parse(bytes.fromhex(stored[0])) if stored else {}
        if not meta.get("latestRootBlobId") or cursor.get("read") == (mark := checksum((meta, beside))):
            return
        chat = _Chat(db, meta["latestRootBlobId"])
        records = list(chat.records(timestamp(meta.get("createdAt"))))
    spawned = mapping(meta.get("subagentInfo"))
    header = {
        "surface": "acp" if folder.split("/")[-2] == "acp-sessions" else "cli",
        "name": beside.get("title") or meta.get("name"),
        "createdAt": meta.get("createdAt"),
        "lastUpdatedAt": beside.get("updatedAtMs"),
        "model": meta.get("lastUsedModel"),
        "branches": [decode(single(chat.root, _BRANCH))],
        "toolCallId": spawned.get("toolCallId"),
    }
    parent = string(spawned.get("parentAgentId"))
    cwd = (
        string(beside.get("cwd")) or folder_of_uri(decode(single(chat.root, _WORKSPACES))) or _stated(records)
    )
    owner = Owner(
        os.path.basename(folder), cwd, {"relation": "subagent", "parents": [parent]} if parent else {}
    )
    if records:
        yield Rows(owner, "chat", [header])
        yield Rows(owner, "message", records)
    if chat.is_incomplete:
        raise Unreadable("lacks some of the messages that it lists", REREAD)
    cursor["read"] = mark


class _Chat:
    def __init__(self, db: AgentDatabase, root: str) -> None:
        self._db = db
        self.is_incomplete = False
        self.root = self._blob(bytes.fromhex(root))

    def records(self, time: int | None) -> Iterator[Json]:
        """Only prompts state a time, which holds until the next."""
        commands, seen, prompts = self._own_commands(), Counter[bytes](), 0
        for name in self._message_names():
            try:
                message = parse(data) if (data := self._blob(name)) else {"role": "system"}
                is_system, record = message["role"] == "system", _trimmed(message)
            except (ValueError, LookupError, TypeError, AttributeError):
                self.is_incomplete = True
                continue
            # Equal messages share a blob. One with options is unique, so it has only been carried over.
            if is_system or (seen[name] and "providerOptions" in message):
                continue
            if record["role"] == "user" and "<user_query>" in text_of(record["content"]):
                yield from (command | {"time": time} for command in commands.pop(prompts, ()))
                prompts += 1
            seen[name] += 1
            time = (stated := stated_time(record)) or time
            yield {"id": f"{name.hex()[:16]}#{seen[name]}", **({} if stated else {"time": time}), **record}
            yield from (spill | {"time": time} for spill in _spills(record))
        yield from (command | {"time": time} for left in commands.values() for command in left)

    def _message_names(self) -> Iterator[bytes]:
        for archive in map(self._blob, repeated(self.root, _ARCHIVES)):
            yield from repeated(archive, _MESSAGES)
            yield from filter(None, repeated(archive, _SUMMARY))
        yield from repeated(self.root, _MESSAGES)

    def _own_commands(self) -> dict[int, list[Json]]:
        """The commands that the user ran, by the number of prompts before them."""
        commands, prompts = dict[int, list[Json]](), 0
        for position, name in enumerate(repeated(self.root, _TURNS)):
            if not (turn := single(self._blob(name), _SHELL_TURN)):
                prompts += 1
                continue
            command, output = self._blob(single(turn, _COMMAND)), self._blob(single(turn, _OUTPUT))
            record = {
                "id": f"{name.hex()[:16]}@{position}",
                "command": decode(single(command, 1)),
                "output": decode(single(output, 1) + single(output, 2)),
                "exitCode": integer(output, 3),
            }
            commands.setdefault(prompts, []).append(record)
        return commands

    def _blob(self, name: bytes) -> bytes:
        found = next(self._db.tuples("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ?", name.hex()), None)
        self.is_incomplete |= bool(name) and found is None
        return bytes(found[0] or b"") if found else b""


def _trimmed(message: Json) -> dict[str, Json]:
    """A result is there three times over, and reasoning has a long signature."""
    options = mapping(mapping(message.get("providerOptions")).get("cursor"))
    call = mapping(options.get("highLevelToolCallResult"))
    flags = {
        "isSummary": options.get("isSummary"),
        "loopReminder": options.get("loopReminder"),
        "isError": call.get("isError") or "rejected" in mapping(call.get("output")),
    }
    content = [_block(block) for block in blocks(message["content"]) if block["type"] not in _WORDLESS]
    return {"role": message["role"], "content": content} | {flag: True for flag in flags if flags[flag]}


def _block(block: Json) -> dict[str, Json]:
    if block["type"] not in ("text", "reasoning", "tool-call", "tool-result"):
        return dict(block)
    kept = {name: block[name] for name in _BLOCK_FIELDS if name in block}
    if block["type"] == "tool-result" and not string(block.get("result")):
        kept["result"] = text_of(block.get("experimental_content")) or flatten(block.get("result"))
    return kept


def _spills(record: Json) -> Iterator[Json]:
    """Apart from their results, which must stay the same once the files are gone."""
    for block in record["content"]:
        named = re.search(_SPILLED, block["result"][:500]) if block["type"] == "tool-result" else None
        if named and (text := spilled_output(named[1])):
            yield {"toolCallId": block.get("toolCallId"), "spilled": text}


def _stated(records: list[Json]) -> str | None:
    """The folder that the model is told of in the first message."""
    opening = text_of(records[0].get("content")) if records else ""
    found = re.search(r"(?m)^Workspace Path: (.+)", opening) if opening.startswith("<user_info>") else None
    return found[1].strip() if found else None
