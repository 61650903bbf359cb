"""Recognising a file that is handed to `import`, and splitting it into sessions."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from threadkeep.clients.base import Collection, Owner, Rows
from threadkeep.clients.scan import Source
from threadkeep.clients.values import mapping, parse, string
from threadkeep.errors import Unreadable
from threadkeep.fs.encoding import decode
from threadkeep.model import Json, size_text

_TEXT_LIMIT = 2 << 30
_SESSION_FIELDS = ("session_id", "sessionId", "conversation_id", "session")
_LISTS = ("messages", "history", "conversation")
_EXPECTED = "Give a ChatGPT or Claude export (zip or JSON), or JSON or JSON lines of {role, content}"


class _Garbled(NamedTuple):
    line: bytes


def import_source(path: str) -> Source:
    """Read `path` and say how to take it in. Raises `Unreadable`, having changed nothing."""
    try:
        if not os.path.isfile(path):
            raise Unreadable(f"{path} is not a file", "Check the path")
        status, items = os.stat(path), _load(path)
    except OSError as error:
        raise Unreadable(f"{path} cannot be read ({error.strerror})", "Make it readable") from error
    shapes = [mapping(item) for item in items]
    if any("mapping" in item for item in shapes):
        client, split = "chatgpt", _chatgpt
    elif any("chat_messages" in item for item in shapes):
        client, split = "claude-web", _claude_web
    elif any("role" in item or _messages_in(item) for item in shapes):
        client, split = "custom", _plain
    else:
        raise Unreadable(f"{path} holds no conversation", _EXPECTED)
    format = Collection(lambda path, marks: split(items, marks), holds_transcripts=True)
    return Source(client, os.path.realpath(path), format, "imported", status.st_size, status.st_mtime_ns, 0)


def _load(path: str) -> list[Json]:
    with open(path, "rb") as file:
        if file.read(2) != b"PK":
            file.seek(0)
            return _items(file.read())
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _is_conversations(member.filename)]
            if sum(member.file_size for member in members) > _TEXT_LIMIT:
                raise Unreadable(
                    f"{path} unpacks to over {size_text(_TEXT_LIMIT)}", "Unzip it, and import its files"
                )
            return [item for member in members for item in _items(archive.read(member))]
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise Unreadable(
            f"{path} is a zip file that cannot be opened ({error})", "Download it again"
        ) from error


def _is_conversations(member: str) -> bool:
    name = os.path.basename(member)
    return name.startswith("conversations") and name.endswith((".json", ".jsonl"))


def _items(data: bytes) -> list[Json]:
    """The elements of a JSON array, or one object, or a file's lines."""
    text = decode(data).strip("\0\x1a \t\r\n")
    try:
        document = parse(text)
    except ValueError:
        lines = [line for line in text.replace("\r", "\n").split("\n") if line.strip()]
        return [item for line in lines for item in _parsed_line(line)]
    if isinstance(document, dict) and isinstance(document.get("conversations"), list):
        document = document["conversations"]
    return document if isinstance(document, list) else [document]


def _parsed_line(line: str) -> list[Json]:
    try:
        value = parse(line.lstrip("\ufeff"))
    except ValueError:
        return [_Garbled(line.encode())]
    return value if isinstance(value, list) else [value]


def _chatgpt(conversations: list[Json], marks: dict[str, Json]) -> Iterator[Rows]:
    for conversation in _recognised(conversations, "mapping"):
        nodes = conversation["mapping"] or {}
        owner = Owner(
            string(conversation.get("conversation_id") or conversation.get("id")) or _content_id([nodes])
        )
        yield Rows(
            owner, "conversation", [{name: item for name, item in conversation.items() if name != "mapping"}]
        )
        yield Rows(
            owner, "message", [node["message"] for node in _in_tree_order(nodes) if node.get("message")]
        )


def _in_tree_order(nodes: dict[str, Json]) -> Iterator[Json]:
    left = dict(nodes)
    pending = [name for name, node in nodes.items() if node.get("parent") not in nodes][::-1]
    while pending:
        if node := left.pop(pending.pop(), None):
            pending += reversed(node.get("children") or [])
            yield node
    yield from left.values()


def _claude_web(conversations: list[Json], marks: dict[str, Json]) -> Iterator[Rows]:
    for conversation in _recognised(conversations, "chat_messages"):
        messages = conversation["chat_messages"] or []
        owner = Owner(string(conversation.get("uuid")) or _content_id(messages))
        yield Rows(
            owner,
            "conversation",
            [{name: item for name, item in conversation.items() if name != "chat_messages"}],
        )
        yield Rows(owner, "message", messages)


def _recognised(items: list[Json], field: str) -> Iterator[Json]:
    """The items that have `field`. If any lacks it, that is reported once the rest are kept."""
    yield from (item for item in items if field in mapping(item))
    if strays := sum(field not in mapping(item) for item in items):
        raise Unreadable(f"has items that are not conversations ({strays}), which were left out", _EXPECTED)


def _plain(conversations: list[Json], marks: dict[str, Json]) -> Iterator[Rows]:
    loose: dict[str | None, list[Json]] = {}
    sessions: list[tuple[dict[str, Json], list[Json]]] = []
    for item in conversations:
        if (messages := _messages_in(mapping(item))) is not None:
            sessions.append(({name: value for name, value in item.items() if name not in _LISTS}, messages))
        else:
            loose.setdefault(_named_session(mapping(item)), []).append(item)
    sessions += [({"id": name}, messages) for name, messages in loose.items()]
    for number, (header, messages) in enumerate(sessions):
        name = _named_session(header) or string(header.get("id")) or _lasting_id(messages, marks, str(number))
        owner = Owner(name, string(header.get("cwd") or header.get("project")))
        if header.get("title") or header.get("name"):
            yield Rows(
                owner, "message", [{"session": {**header, "title": header.get("title") or header["name"]}}]
            )
        numbered = (
            message.line if isinstance(message, _Garbled) else {"number": position, "message": message}
            for position, message in enumerate(messages)
        )
        yield Rows(owner, "message", numbered)


def _messages_in(item: dict[str, Json]) -> list[Json] | None:
    lists = (item[name] for name in _LISTS if isinstance(item.get(name), list))
    return next((found for found in lists if any("role" in mapping(message) for message in found)), None)


def _named_session(item: dict[str, Json]) -> str | None:
    return next((str(item[name]) for name in _SESSION_FIELDS if isinstance(item.get(name), str | int)), None)


def _lasting_id(messages: list[Json], marks: dict[str, Json], slot: str) -> str:
    """Equal content has one id, whatever its file is called. A file that only grew keeps its id."""
    name, count, digest = marks.get(slot, ("", 0, ""))
    if digest != _content_id(messages[:count]):
        name = _content_id(messages)
    marks[slot] = [name, len(messages), _content_id(messages)]
    return str(name)


def _content_id(messages: list[Json]) -> str:
    return sha256(json.dumps(messages, sort_keys=True, default=bytes.hex).encode()).hexdigest()[:16]
