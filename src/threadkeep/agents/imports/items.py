"""Splitting a text into items: the elements of a JSON array, or one object, or its lines."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import islice
from typing import TextIO

from threadkeep.agents.imports.shapes import EXPORTS, LISTS, client_of, is_conversation
from threadkeep.agents.imports.spool import Spooled
from threadkeep.agents.imports.stream import PADDING, CutOff, JsonStream, TooLarge, is_cut_off
from threadkeep.base.model import Json
from threadkeep.formats.values import parse
from threadkeep.tuples import NamedTuple

_CUT_OFF = "is cut off before its JSON ends"
_WRAPPER = "conversations"
_CONVERSATION_FIELD = re.compile(
    f'"({"|".join((*(export.field for export in EXPORTS.values()), *LISTS))})"\\s*:'
)
_LINES_SAMPLED = 1000
_PIECE = 1 << 16


class Items(NamedTuple):
    """`whole` is a text that is one plain conversation, with its lists spooled. `faults` say what is lost."""

    listed: Spooled
    whole: dict[str, Json] | None
    faults: list[str]


def read_items(opened: Callable[[], AbstractContextManager[TextIO]], spool: Spooled, limit: int) -> Items:
    """All that can be read of a text, in `spool`'s file. An item may have `limit` characters."""
    with opened() as file:
        stream = JsonStream(file, limit)
        items = _Document(stream, spool).read() if stream.peek() in ("[", "{") else None
    if items and not items.faults:
        return items
    with opened() as file:
        if items and not _has_json_lines(file):
            return items
    with opened() as file:
        return _read_lines(file, spool, limit)


class _Document:
    def __init__(self, stream: JsonStream, spool: Spooled) -> None:
        self._stream, self._spool = stream, spool
        self._faults: list[str] = []

    def read(self) -> Items:
        listed = self._spool.sibling()
        members: dict[str, Json] = {}
        is_array = self._stream.peek() == "["
        try:
            if (self._read_array(listed) if is_array else self._read_object(members)) and self._stream.peek():
                self._faults.append("has more text after its JSON ends")
        except CutOff:
            self._faults.append(_CUT_OFF)
        except ValueError as error:
            self._faults.append(f"is {_reason(error)}")
        if isinstance(members.get(_WRAPPER), Spooled):
            return Items(members[_WRAPPER], None, self._faults)
        if is_conversation(members) and client_of(members) == "custom":
            return Items(listed, members, self._faults)
        if members or not (is_array or self._faults):
            listed.append(json.dumps(members, default=list))
        return Items(listed, None, self._faults)

    def _read_object(self, members: dict[str, Json]) -> bool:
        """False if its end was lost in a broken item."""
        stream = self._stream
        stream.take("{")
        while not stream.take("}"):
            name, _ = stream.value()
            if not (isinstance(name, str) and stream.take(":")):
                raise ValueError("no member")
            if name in (_WRAPPER, *LISTS) and stream.peek() == "[":
                members[name] = self._spool.sibling()
                if not self._read_array(members[name]):
                    return False
            else:
                members[name], _ = stream.value()
            stream.take(",")
        return True

    def _read_array(self, listed: Spooled) -> bool:
        """False if its end was lost in a broken item."""
        stream, number = self._stream, 0
        stream.take("[")
        while not stream.take("]"):
            number += 1
            try:
                _, text = stream.value()
                # A stray brace ends an item early, and what is left of it follows.
                if stream.peek() not in ("", ",", "]", "{"):
                    raise ValueError("no separator")
                listed.append(text)
            except CutOff:
                raise
            except ValueError as error:
                self._faults.append(f"item {number} is {_reason(error)}")
                if not self._resume(listed):
                    return False
                number += 1
            stream.take(",")
        return True

    def _resume(self, listed: Spooled) -> bool:
        """Take the next sound item after a broken one. False if there is none."""
        # A message inside a broken conversation must not be taken for an item.
        follows_conversation = bool(listed) and is_conversation(listed[-1])
        is_nested = follows_conversation or _CONVERSATION_FIELD.search(self._stream.ahead())
        past = 1
        while self._stream.skip_to_object(past):
            past = 1
            with suppress(ValueError):
                value, text = self._stream.value()
                if is_conversation(value) if is_nested else client_of(value):
                    listed.append(text)
                    return True
                past = 0
        return False


def _reason(error: ValueError) -> str:
    return "larger than `record_limit_mb`" if isinstance(error, TooLarge) else "not valid JSON"


def _has_json_lines(file: TextIO) -> bool:
    """Whether a text that is no sound document has a value on each line, going by how they start and end."""
    edges = list(islice(_line_edges(file), _LINES_SAMPLED))
    whole = sum(pair in ("{}", "[]") for pair in edges)
    return len(edges) > 1 and whole >= max(sum(pair[1] == "," for pair in edges), 1)


def _line_edges(file: TextIO) -> Iterator[str]:
    """The first and the last character of each line that has any."""
    edges = ""
    for piece in iter(partial(file.readline, _PIECE), ""):
        if text := piece.strip(f"{PADDING}\ufeff"):
            edges = (edges or text)[0] + text[-1]
        if edges and piece[-1] in "\r\n":
            yield edges
            edges = ""
    if edges:
        yield edges


def _read_lines(file: TextIO, spool: Spooled, limit: int) -> Items:
    listed, faults, line = spool.sibling(), list[str](), ""
    for line in _trimmed(_lines(file, limit, faults)):
        value = None
        if line.lstrip("\ufeff \t").startswith("["):
            with suppress(ValueError):
                value = parse(line.lstrip("\ufeff"))
        for text in [line] if value is None else map(json.dumps, value):
            listed.append(text)
    if line.startswith(("{", "[")) and is_cut_off(line):
        faults.append(_CUT_OFF)
    return Items(listed, None, faults)


def _lines(file: TextIO, limit: int, faults: list[str]) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, limit + 2), ""), start=1):
        if len(text := line.rstrip("\r\n")) > limit:
            faults.append(f"line {number} is {_reason(TooLarge())}")
            while line and line[-1] not in "\r\n":
                line = file.readline(_PIECE)
        elif text.strip():
            yield text


def _trimmed(lines: Iterator[str]) -> Iterator[str]:
    """The lines without the padding at both ends of their text."""
    held: list[str] = []
    for line in lines:
        if line.strip(PADDING):
            yield from held
            held = [line if held else line.lstrip(PADDING)]
        elif held:
            held.append(line)
    if held:
        yield held[0].rstrip(PADDING)
