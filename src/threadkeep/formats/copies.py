"""Telling a copy of a message from the same words said again, where no id does."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator

from xxhash import xxh3_64_hexdigest

from threadkeep.base.model import Json
from threadkeep.formats.summary import Summary

_REPEAT = "repeat"


def text_key(text: str) -> str:
    """A short stand-in for a text, to keep in a reader's state."""
    return xxh3_64_hexdigest(text.encode(errors="replace"))[:12]


def place_of(session: Summary, time: int | None) -> str:
    """The anchor of a line with no id: its time, and its position among those that share that time."""
    latest, position = session.state.get("place", (0, 0))
    position = position + 1 if latest == time else 0
    session.state["place"] = [time, position]
    return f"{time}#{position}" if position else str(time)


def with_repeats_numbered(messages: Iterable[Json], id_field: str) -> Iterator[Json]:
    """An export's messages. One with no id that equals an earlier one gets a number."""
    seen: Counter[str] = Counter()
    for message in messages:
        if not isinstance(message, dict) or message.get(id_field):
            yield message
            continue
        key = text_key(json.dumps(message, sort_keys=True))
        yield {**message, _REPEAT: seen[key]} if seen[key] else message
        seen[key] += 1


def anchor_of(message: Json, id_field: str, time_field: str) -> str:
    """The anchor of one of those messages."""
    return str(message.get(id_field) or f"{message.get(time_field)}#{message.get(_REPEAT, 0)}")
