"""Turning an export's items into the records of sessions. An item of the wrong shape costs only itself."""

import json
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain, islice

from threadkeep.agents.imports.shapes import LISTS, WEB_FIELDS, messages_in
from threadkeep.agents.imports.spool import Garbled, Spooled
from threadkeep.base.model import Json
from threadkeep.formats.spec import SHAPE_ERRORS, Owner, Rows
from threadkeep.formats.values import mapping, string

_SESSION_FIELDS = ("session_id", "sessionId", "conversation_id", "session")
_ID_FIELDS = ("conversation_id", "uuid", "id")


def web_sessions(client: str, items: Iterable[Json], faults: list[str]) -> Iterator[Rows]:
    """The conversations of ChatGPT or Claude. Each that is left out is added to `faults`."""
    field, read = WEB_FIELDS[client], _chatgpt if client == "chatgpt" else _claude_web
    for number, item in enumerate(items, start=1):
        if field not in mapping(item):
            fault = "not valid JSON" if isinstance(item, Garbled) else "not a conversation"
            faults.append(f"{_label(item, number)} is {fault}")
            continue
        try:
            name, messages = read(item)
            json.dumps(item)  # What is nested too deeply to be written must fail here.
        except SHAPE_ERRORS:
            faults.append(f"{_label(item, number)} has an unexpected shape")
            continue
        yield Rows(Owner(name), "conversation", [{key: value for key, value in item.items() if key != field}])
        yield Rows(Owner(name), "message", messages)


def _label(item: Json, number: int) -> str:
    """Names an item by its id. Its title may hold a secret, and gaps are not masked."""
    names = (string(mapping(item).get(field)) or "" for field in _ID_FIELDS)
    name = next((name for name in names if re.fullmatch(r"[\w.:-]{1,64}", name)), None)
    return f"conversation {name}" if name else f"item {number}"


def _chatgpt(conversation: dict[str, Json]) -> tuple[str, list[Json]]:
    nodes = conversation["mapping"] or {}
    name = string(conversation.get("conversation_id") or conversation.get("id")) or _content_id([nodes])
    return name, [node["message"] for node in _in_tree_order(nodes) if node.get("message")]


def _in_tree_order(nodes: dict[str, Json]) -> Iterator[Json]:
    left = dict(nodes)
    pending = [name for name, node in nodes.items() if node.get("parent") not in nodes][::-1]
    while pending:
        if node := left.pop(pending.pop(), None):
            pending += reversed(node.get("children") or [])
            yield node
    yield from left.values()


def _claude_web(conversation: dict[str, Json]) -> tuple[str, list[Json]]:
    if not isinstance(messages := conversation["chat_messages"] or [], list):
        raise TypeError("its messages are not a list")
    return string(conversation.get("uuid")) or _content_id(messages), messages


def plain_sessions(items: Spooled, wholes: list[Json], marks: dict[str, Json]) -> Iterator[Rows]:
    """Conversations of `{role, content}` messages, then the lone messages by the session that they name."""
    for number, (header, messages) in enumerate(_grouped(items, wholes)):
        name = _named_session(header) or string(header.get("id")) or _lasting_id(messages, marks, str(number))
        owner = Owner(name, string(header.get("cwd") or header.get("project")))
        if header.get("title") or header.get("name"):
            yield Rows(
                owner, "message", [{"session": {**header, "title": header.get("title") or header["name"]}}]
            )
        numbered = (
            message.line if isinstance(message, Garbled) else {"number": position, "message": message}
            for position, message in enumerate(messages)
        )
        yield Rows(owner, "message", numbered)


def _grouped(items: Spooled, wholes: list[Json]) -> Iterator[tuple[dict[str, Json], list[Json] | Spooled]]:
    loose: dict[str | None, Spooled] = {}
    for position, item in enumerate(chain(items, wholes)):
        if (messages := messages_in(mapping(item))) is not None:
            header = {name: value for name, value in item.items() if name not in LISTS}
            yield header, messages
        else:
            loose.setdefault(_named_session(mapping(item)), items.sibling()).append_from(items, position)
    yield from (({"id": name}, messages) for name, messages in loose.items())


def _named_session(item: dict[str, Json]) -> str | None:
    return next((str(item[name]) for name in _SESSION_FIELDS if isinstance(item.get(name), str | int)), None)


def _lasting_id(messages: list[Json] | Spooled, marks: dict[str, Json], slot: str) -> str:
    """Equal content has one id, whatever its file is called. A file that only grew keeps its id."""
    name, count, digest = marks.get(slot, ("", 0, ""))
    whole = _content_id(messages)
    if digest != _content_id(islice(messages, count)):
        name = whole
    marks[slot] = [name, len(messages), whole]
    return str(name)


def _content_id(messages: Iterable[Json]) -> str:
    """A digest of the messages as one JSON array."""
    digest = sha256(b"[")
    for position, message in enumerate(messages):
        digest.update(b", " if position else b"")
        digest.update(json.dumps(message, sort_keys=True, default=bytes.hex).encode())
    digest.update(b"]")
    return digest.hexdigest()[:16]
