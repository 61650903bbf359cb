"""Checking what a program passes to the public API, so that a mistake is a `BadRequest`."""

import os
from collections.abc import Iterable
from contextlib import suppress
from types import UnionType
from typing import Protocol, runtime_checkable

from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Hit, Session, exact_name


@runtime_checkable
class Identified(Protocol):
    """A session's handle."""

    client: str
    id: str


Named = str | Session | Hit | Identified


def session_name(given: object) -> str:
    """The name of a session that is given by a name, a `Session`, a handle or a hit."""
    match given:
        case str():
            return given
        case Hit():
            return given.ref
        case Session():
            return exact_name(given)
        case Identified():
            return f"{given.client}:{given.id}"
    raise BadRequest(f"{given!r:.100} names no session", "Give a name, a Session, a handle or a hit")


def session_names(given: object) -> list[str] | None:
    if given is None or isinstance(given, Named):
        return None if given is None else [session_name(given)]
    return [session_name(one) for one in (given if hasattr(given, "__iter__") else [given])]


def require(kind: type | UnionType, **given: object) -> None:
    """Each of these arguments must be of that kind."""
    for name, value in given.items():
        if not isinstance(value, kind):
            wanted = getattr(kind, "__name__", kind)
            raise BadRequest(f"`{name}` cannot be {value!r:.100}", f"Give a value of the type {wanted}")


def path_text(name: str, given: object) -> str:
    text = os.fspath(given) if isinstance(given, os.PathLike) else given
    with suppress(UnicodeError):
        if isinstance(text, str) and b"\0" not in os.fsencode(text):
            return text
    raise BadRequest(f"`{name}` cannot be {given!r:.100}", "Give a path")


def texts(name: str, given: object) -> list[str]:
    """One text, or any number of them. None is none."""
    listed = (
        [given] if isinstance(given, str) or not isinstance(given, Iterable | None) else list(given or ())
    )
    for one in listed:
        require(str, **{name: one})
    return list(map(str, listed))
