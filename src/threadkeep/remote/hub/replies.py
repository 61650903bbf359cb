"""The hub's reading routes answer as `threadkeep serve` does. This reads them back into our types."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from threadkeep.base.errors import Unreachable
from threadkeep.base.model import Hit, Json, Message, Session
from threadkeep.remote import wire

_Record = TypeVar("_Record", Hit, Session, Message)
_KINDS: tuple[Any, ...] = (Hit, Session, Message)
_STRUCTS = {kind: wire.json_type(kind) for kind in _KINDS}


class Reply(Struct):
    """The reply of any reading route, each of which fills in its own fields."""

    hits: list[Json] = []
    sessions: list[Json] = []
    session: Json = None
    messages: list[Json] = []
    offset: int = 0
    brief: str = ""
    warnings: list[str] = []


def record(kind: type[_Record], fields: Json) -> _Record:
    try:
        return kind._make(msgspec.structs.astuple(msgspec.convert(fields, _STRUCTS[kind])))
    except ValueError as error:
        raise Unreachable(
            f"The hub's reply cannot be read ({error})", "Upgrade the older of the hub and this threadkeep"
        ) from error
