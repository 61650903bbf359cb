"""The bodies of the hub's routes for work: what `why`, `fix`, `recap`, `usage` and hints need of a session.

A hub has no reader, so the machine that has the transcript works these out. The hub only files them.
"""

from typing import Annotated

from msgspec import Meta, Struct

from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.model import Json, SessionKey
from threadkeep.remote.wire import Time, digest

# The kinds of record. The `name` of an edit is its path within the project, and that of a fix its error's
# signature. A day has a record for each request, in the order of their names, so any zone can regroup them.
# Their bodies are in `work.shared` and `activity.results`.
EDIT, FIX, DAY, USAGE = "edit", "fix", "day", "usage"


class WorkRecord(Struct):
    """Something that was done from `began` to `time`. Its `body` is masked."""

    kind: Annotated[str, Meta(max_length=20)]
    name: str
    began: Time
    time: Time
    body: dict[str, Json]


class PushedWork(Struct):
    """Some of the work of a session that the hub has, and of its `subagents`, as of the time `updated`.

    The first part replaces all that is later than `expired_until`. It is ignored if the hub's is newer.
    Whatever is forgotten in any of those sessions takes all of it along, until it is pushed again.
    """

    session: SessionKey
    subagents: list[SessionKey]
    updated: Time
    records: list[WorkRecord]
    is_first: bool = True
    is_last: bool = True
    expired_until: int = -1


class WorkBatch(Struct):
    """It is a conflict if `heeded` is not the `heeded_digest` of what its user has forgotten by now."""

    work: list[PushedWork]
    heeded: str = ""


def heeded_digest(gone: Tombstones) -> str:
    """Stands for the periods and texts. The hub cannot tell whether a record has an excerpt of one."""
    identities = {item.identity for item in gone.only("period", "cut", "text", "words")}
    return digest(" ".join(sorted(identities))) if identities else ""


class WorkHoldings(Struct):
    """For each `client:id` of the user's own, the `updated` of its work, or -1 if the hub lacks some."""

    sessions: dict[str, int] = {}


class WorkOfSession(Struct):
    """`session` is as `/sessions` lists it. So are its `subagents`, one for each other folder or client."""

    session: Json
    records: list[WorkRecord]
    subagents: list[Json] = []


class FoundWork(Struct):
    """`is_cut` if a limit left older work out. `lacking` counts others' sessions that came without theirs."""

    sessions: list[WorkOfSession] = []
    is_cut: bool = False
    lacking: int = 0


class Prompt(Struct):
    """A masked prompt without its filler, in the project with a key. The `askers`' families do not count."""

    subject: str
    project: str
    is_english: bool = True
    askers: list[SessionKey] = []


class Recollection(Struct, omit_defaults=True):
    """The earlier work that a prompt takes up, or nothing. `sessions` has its own, then any other quoted."""

    sessions: list[Json] = []
    ref: str = ""
    time: Time = 0
    quotes: list[str] = []
