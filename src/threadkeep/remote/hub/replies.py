"""The hub's reading routes answer as `threadkeep serve` does. This reads them back into our types."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from threadkeep.base.errors import Unreachable
from threadkeep.base.model import Hit, Json, Message, Session

_Record = TypeVar("_Record", Hit, Session, Message)


class Reply(Struct):
    """Each route fills in its own fields."""

    hits: list[Json] = []
    sessions: list[Json] = []
    session: Json = None
    messages: list[Json] = []
    offset: int = 0
    brief: str = ""
    warnings: list[str] = []


def _as_struct(kind: Any) -> type[Struct]:
    """msgspec takes a named tuple for an array."""
    defaults = kind._field_defaults
    fields = [
        (name, annotation, defaults[name]) if name in defaults else (name, annotation)
        for name, annotation in kind.__annotations__.items()
    ]
    return msgspec.defstruct(kind.__name__, fields)


_STRUCTS = {kind: _as_struct(kind) for kind in (Hit, Session, Message)}


def record(kind: type[_Record], fields: Json) -> _Record:
    try:
        return kind._make(msgspec.structs.astuple(msgspec.convert(fields, _STRUCTS[kind])))
    except ValueError as error:
        raise Unreachable(
            f"The hub's reply cannot be read ({error})", "Upgrade the older of the hub and this threadkeep"
        ) from error
