"""Errors meant for the user. Each names its cause and a remedy."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

ACKNOWLEDGE = "`threadkeep doctor --acknowledge` stops this warning"
UNKNOWN_FORMAT = f"Upgrade threadkeep, as the agent may have changed its format. {ACKNOWLEDGE}"
REREAD = f"It is read again when its agent changes it. {ACKNOWLEDGE}"


class ThreadkeepError(Exception):
    """Base of every error that threadkeep raises on purpose."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}."


class BadRequest(ThreadkeepError, ValueError):
    """An argument cannot be used as given."""


class BadSetting(ThreadkeepError):
    """The configuration cannot be used. Nothing runs without it, since it may restrict access."""


class NotFound(ThreadkeepError, LookupError):
    """No session or message within the caller's scope has that name."""


class AmbiguousName(ThreadkeepError, LookupError):
    """Several sessions have that name."""


class NameTaken(ThreadkeepError):
    """A sibling already has that name."""


class OutOfReach(ThreadkeepError):
    """A session may act only on its parent, its siblings and its children."""


class StoreError(ThreadkeepError):
    """The store cannot be opened, read or written."""


class Unreadable(ThreadkeepError):
    """One of an agent's files cannot be read. Sync turns this into a gap and goes on."""


class Unreachable(ThreadkeepError):
    """Another machine, or the hub, gave no answer that can be used."""


def did_you_mean(typed: str, choices: Iterable[str]) -> str:
    """The question that opens a remedy, if one of the choices is near."""
    from difflib import get_close_matches

    choices = list(choices)
    started = [one for one in choices if len(typed) > 2 and one.startswith(typed)]
    nearest = started or get_close_matches(typed[:100].lower(), choices, 1, 0.7)
    return f"Did you mean {nearest[0]}? " if nearest else ""


def faults_in(error: "ValidationError") -> str:
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
