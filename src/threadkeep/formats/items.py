"""What a reader yields: the turns of a record, and what it says about its session."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from threadkeep.base.model import Json, Relation, Role
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from threadkeep.formats.work import FileSnapshot, Work

# What a reader raises on a record of an unexpected shape. The last two are for depth, and a missing row.
SHAPE_ERRORS = (
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    OverflowError,
    RuntimeError,
    StopIteration,
)


class UnknownRecord(Exception):
    """Raised by a reader for a type of record or block that it does not know."""


class Turn(NamedTuple):
    """One message that a reader found in a record.

    `part` tells the turns of one record apart and enters the ref, so it must never change.
    `anchor` is what stays equal when the agent writes the same turn again, within a session or
    into a fork; it defaults to the time. A turn that `grows` is replaced by a longer one that starts with it.
    """

    part: int
    role: Role
    text: str
    time: int | None
    anchor: str | None = None
    label: str = ""
    grows: bool = False
    failed: bool = False  # For a tool's result, which shares its call's anchor and counts even with no text.
    exit_code: int | None = None
    work: "Sequence[Work] | None" = None  # What a tool's call does. None for any other turn.
    is_provisional: bool = False  # A later turn with the same role and text takes its place.
    is_version: bool = False  # Of a file. It takes the place of its session's last such turn.
    snapshot: "FileSnapshot | None" = None  # With the result of a call that reads or edits one file.


class Touched(NamedTuple):
    """A file that the session had to do with, apart from the `work` of its calls."""

    path: Json
    is_changed: bool = False


class Usage(NamedTuple):
    """One model call. The counts do not overlap, and `key` is the same in every file that copies the call.

    Of several with one key, that with the most output holds. `reasoning` is a part of `output`, and
    `cache_write_hour` of `cache_write`. `cost` is in dollars, if the agent recorded one.
    """

    key: str
    model: str | None
    time: int | None
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_hour: int = 0
    reasoning: int = 0
    cost: float | None = None


class Branch(NamedTuple):
    """The git branch that the session is on from now."""

    name: Json


class Nested(NamedTuple):
    """A line of a sub-agent's transcript, repeated in its parent's. It is used if that file is missing."""

    session: str
    record: Json


class Folder(NamedTuple):
    """A folder that the session ran in, or that only a command of it entered."""

    path: Json
    is_visit: bool = False


class Title(NamedTuple):
    """A title. The highest rank wins, then the latest time, then the one that is read last."""

    text: Json
    rank: int = 1
    time: int = 0


class Began(NamedTuple):
    """When the session began. It is then listed, even with no messages."""

    time: int | None = None
    is_creation: bool = False  # No fork copies this time.
    lists: bool = True


class Details(NamedTuple):
    """Where a session is, and whose. Each field that is given replaces what was known."""

    cwd: str | None = None
    project: str | None = None
    repository: str | None = None  # The project's remote.
    machine: str | None = None  # Where it was pulled from, unless this machine has its files too.
    path: str | None = None
    agent: str | None = None
    key: str | None = None
    channel: str | None = None
    peer: str | None = None
    acp: dict[str, Json] | None = None


class Parent(NamedTuple):
    """The id or alias of the session that this one came from. One that `is_surest` is tried first."""

    name: str | None
    relation: Relation | None = None
    is_surest: bool = True


class Continues(NamedTuple):
    """The `client:id` of the session whose brief this one opened with."""

    session: str


class Links(NamedTuple):
    """Other names that lead to or from a session. They add to those that are known."""

    aliases: Sequence[str] = ()  # Its own, each as "kind:value".
    children: Sequence[str] = ()  # Ids or aliases of the sub-agents that it spawned.
    needs: Sequence[str] = ()  # Sessions without whose files the agent cannot resume this one.
    runs: Mapping[str, str] = {}  # Run id -> the key of the sub-agent that it started.
    child_names: Mapping[str, str] = {}
    leaf_titles: Mapping[str, str] = {}  # Titles for whichever session holds an anchor.
    spawns: Mapping[str, str] = {}  # A sub-agent's id or alias -> the id of the call that started it.


class Keys(NamedTuple):
    """All the keys that name a session now, each with the time of its latest update."""

    updates: Mapping[str, int]


class Recorded(NamedTuple):
    """A spawn or a deletion in threadkeep's own ledger. `parent` is a client and an id."""

    parent: Sequence[str] | None
    is_deleted: bool = False


# Items that become rows of their own, and those that add to a session's summary.
Aside = Touched | Usage | Branch | Nested
Item = Turn | Aside | Folder | Title | Began | Details | Parent | Continues | Links | Keys | Recorded
