"""A hook's one connection. Each costs two milliseconds, and a `Store` would wait a minute for a lock."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from threadkeep.archive.database import ARCHIVE, Archive, Connection
from threadkeep.base.errors import StoreError

_Found = TypeVar("_Found")
_opened: dict[str, Archive] = {}


def archive_of(store: str, timeout: float = 0.5) -> Archive:
    if store not in _opened:
        _opened[store] = Archive(store, timeout)
    return _opened[store]


def peek(store: str, timeout: float, read: Callable[[Connection], _Found]) -> _Found | None:
    """For what must not depend on the database: None if there is none, or it is busy or damaged."""
    with suppress(StoreError):
        if os.path.exists(f"{store}/{ARCHIVE}"):
            with archive_of(store, timeout).reading() as db:
                return read(db)
    return None


def close() -> None:
    while _opened:
        _opened.popitem()[1].close()
