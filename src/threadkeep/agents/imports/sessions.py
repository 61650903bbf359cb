"""Turning an export's items into the records of sessions. An item of the wrong shape costs only itself."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from threadkeep.agents.imports.shapes import EXPORTS, LISTS, messages_in
from threadkeep.agents.imports.spool import Garbled, Spooled
from threadkeep.base.model import Json
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.sources import Owner, Rows
from threadkeep.formats.values import content_id, mapping, string

_SESSION_FIELDS = ("session_id", "sessionId", "conversation_id", "session")
_ID_FIELDS = ("conversation_id", "uuid", "id")


def web_sessions(client: str, items: Iterable[Json], faults: list[str]) -> Iterator[Rows]:
    """The conversations of a web service. Each that is left out is added to `faults`."""
    field, split = EXPORTS[client]
    for number, item in enumerate(items, start=1):
        if field not in mapping(item):
            fault = "not valid JSON" if isinstance(item, Garbled) else "not a conversation"
            faults.append(f"{_label(item, number)} is {fault}")
            continue
        try:
            name, messages = split(item)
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


def plain_sessions(items: Spooled, wholes: list[Json], cursor: dict[str, Json]) -> Iterator[Rows]:
    """Conversations of `{role, content}` messages, then the lone messages by the session that they name."""
    for number, (header, messages) in enumerate(_grouped(items, wholes)):
        name = (
            _named_session(header) or string(header.get("id")) or _lasting_id(messages, cursor, str(number))
        )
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


def _lasting_id(messages: list[Json] | Spooled, cursor: dict[str, Json], slot: str) -> str:
    """Equal content has one id, whatever its file is called. A file that only grew keeps its id."""
    name, count, digest = cursor.get(slot, ("", 0, ""))
    whole = content_id(messages)
    if digest != content_id(islice(messages, count)):
        name = whole
    cursor[slot] = [name, len(messages), whole]
    return str(name)
