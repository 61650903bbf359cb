"""Parsing a kept record. In bulk, only the fields that its reader looks at are built."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypedDict

from threadkeep.agents import CLIENTS
from threadkeep.archive.records import Chunk
from threadkeep.base.model import Json
from threadkeep.formats.spec import Fields
from threadkeep.formats.values import parse_line
from threadkeep.fs.encoding import decode

_LARGE_BYTES = 1 << 20


def parse_whole(chunk: Chunk, data: bytes) -> Json:
    """One of a chunk's records. Raises ValueError."""
    return decode(data) if chunk.shape == "text" else parse_line(data)


def parse_for_deriving(chunk: Chunk, data: bytes, is_bulk: bool) -> Json:
    """What deriving needs of it, the same by either parser. `is_bulk` makes the quicker one worth loading."""
    if chunk.shape == "lines" and (is_bulk or len(data) > _LARGE_BYTES):
        try:
            return _quick_parser(chunk.client, chunk.kind)(data)
        except (ValueError, RecursionError):
            pass  # It refuses half an emoji, a BOM and invalid UTF-8, which we repair.
    record, fields = parse_whole(chunk, data), _fields_of(chunk.client, chunk.kind)
    return _only(fields, record) if fields else record


def _fields_of(client: str, kind: str) -> Fields | None:
    return CLIENTS[client].fields if kind == "transcript" and client in CLIENTS else None


def _only(fields: Fields | None, value: Json) -> Json:
    if not (fields and isinstance(value, dict)):
        return value
    return {name: _only(fields[name], item) for name, item in value.items() if name in fields}


@cache
def _quick_parser(client: str, kind: str) -> Callable[[bytes], Json]:
    """A parser three times as fast as `json`, in half the memory, but slow to import."""
    from msgspec.json import Decoder

    fields = _fields_of(client, kind)
    return Decoder(_type_of(fields) if fields else Any).decode


def _type_of(fields: Fields) -> Any:
    members = {name: _type_of(inner) | str | list | None if inner else Any for name, inner in fields.items()}
    return TypedDict("Record", members, total=False)  # type: ignore[operator]
