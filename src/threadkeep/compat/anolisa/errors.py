"""Failures in the words that agent-memory's clients know."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from threadkeep.base.errors import ThreadkeepError


class ToolFailure(Exception):
    """A failure of a tool. Its text follows `<tool> failed: ` in the reply."""


class Refusal(ToolFailure):
    """A failure whose text is the whole reply."""


class Missing(ToolFailure):
    def __init__(self, what: str) -> None:
        super().__init__(f"file not found: {what}")


class Exists(ToolFailure):
    def __init__(self, path: str) -> None:
        super().__init__(f"file already exists: {path}")


class Invalid(ToolFailure):
    def __init__(self, detail: str) -> None:
        super().__init__(f"invalid argument: {detail}")


class Off(ToolFailure):
    def __init__(self, detail: str) -> None:
        super().__init__(f"not implemented: {detail}")


class Unsafe(ToolFailure):
    """A path that no tool may use."""


class Outside(Unsafe):
    def __init__(self, path: str) -> None:
        super().__init__(f"path '{path}' is outside the namespace mount point")


class Reserved(Unsafe):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"path '{path}' targets a reserved segment (.anolisa, .git, .gitignore) "
            "and is not writable by tools"
        )


EXPECTED = (ToolFailure, OSError, sqlite3.Error, ThreadkeepError)

_log = logging.getLogger(__name__)


def cause_of(error: Exception) -> str:
    if isinstance(error, ToolFailure):
        return str(error)
    if isinstance(error, OSError):
        return f"io: {error.strerror} (os error {error.errno})" if error.errno else f"io: {error}"
    return f"sqlite: {error}" if isinstance(error, sqlite3.Error) else f"other: {error}"


def left_out(path: str, error: Exception) -> None:
    """Warn of a file that cannot be read, which costs only itself."""
    _log.warning("%r is left out: %s", path, cause_of(error))


@contextmanager
def warned(work: str, failures: tuple[type[Exception], ...] = EXPECTED) -> Iterator[None]:
    """Turn a failure of `work` into a warning."""
    try:
        yield
    except failures as error:
        _log.warning("%s failed: %s", work, cause_of(error))
