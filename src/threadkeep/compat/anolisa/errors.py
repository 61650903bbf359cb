"""Failures in the words that agent-memory's clients know."""

import sqlite3

from threadkeep.base.errors import ThreadkeepError


class ToolFailure(Exception):
    """Its text follows `<tool> failed: ` in the reply."""


class Refusal(ToolFailure):
    """Its text is the whole reply."""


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


def cause_of(error: Exception) -> str:
    if isinstance(error, ToolFailure):
        return str(error)
    if isinstance(error, OSError):
        return f"io: {error.strerror} (os error {error.errno})" if error.errno else f"io: {error}"
    return f"sqlite: {error}" if isinstance(error, sqlite3.Error) else f"other: {error}"
