"""What a client module provides: where its agent's files are, and what their records mean."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from threadkeep.base.model import Json, Relation, Role, Session

if TYPE_CHECKING:
    from threadkeep.formats.scan import Scan, Source

# For a session that is known only by its id, whichever client has it.
ANY_CLIENT = "*"
# What a reader raises on a record of an unexpected shape.
SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)


class Owner(NamedTuple):
    """The session that some records belong to.

    `observed` holds attributes of `Facts` that the records do not state, such as what a file's
    place implies. They are archived, so a rebuild needs no source.
    """

    session: str
    cwd: str | None = None
    observed: Mapping[str, Json] = {}
    client: str | None = None  # If not the source's own.
    origin: str | None = None  # The session that it came from, if only its records say so.


class Log(NamedTuple):
    """A file of JSON lines that belongs to one session and usually grows at its end.

    `identify` gets the path and the parsed lines, and takes only as many as it needs. It returns
    None for a file that is no transcript, and raises `Unreadable` for one that should be.
    """

    kind: str
    identify: Callable[[str, Iterator[Json]], Owner | None]
    holds_transcript: bool = True


class Document(NamedTuple):
    """A file kept whole as one record. Readers get it parsed, or as text if `is_json` is false."""

    kind: str
    identify: Callable[[str, bytes], Owner | None]
    is_json: bool = True
    holds_transcript: bool = False


class Rows(NamedTuple):
    """Records for one session, taken from a `Collection`. Those already kept are ignored."""

    owner: Owner
    kind: str
    records: Iterable[Json]


class Stretch(NamedTuple):
    """Bytes of a `Log` or `Document` from `offset` on, with the file's checksum before and after them."""

    client: str
    owner: Owner
    path: str
    kind: str
    shape: Literal["lines", "json", "text"]
    holds_transcript: bool
    offset: int
    before: int
    after: int
    data: bytes


class Copied(NamedTuple):
    """Records as another store kept them. `time` is when their source last changed."""

    owner: Owner
    kind: str
    shape: Literal["lines", "json", "text"]
    time: int
    data: bytes


class Collection(NamedTuple):
    """A file that holds records of many sessions, such as a database or an index.

    `extract` gets the path and a dict that is stored between syncs, for it to note how far it
    got. The dict may be emptied at any time, which must cost only speed.
    """

    extract: Callable[[str, dict[str, Json]], Iterable[Rows | Stretch | Copied]]
    holds_transcripts: bool = False


Format = Log | Document | Collection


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
    failed: bool = False  # For a tool's result.


class Facts:
    """What is known about a session so far. Readers fill it in, and it is stored between syncs."""

    listed = False  # A session with no messages is listed only if its reader sets this.
    title: str | None = None
    title_rank = 0
    prompt: str | None = None
    cwd: str | None = None
    project: str | None = None
    repository: str | None = None  # The project's remote.
    machine: str | None = None  # Where it was pulled from, unless this machine has its files too.
    path: str | None = None
    agent: str | None = None
    key: str | None = None
    channel: str | None = None
    peer: str | None = None
    started: int | None = None
    updated: int | None = None
    created: int | None = None  # Only from a field that a fork does not copy.
    opening: list[int] | None = None  # The fingerprint, anchor and time of its first message.
    numbered = 0  # Its messages so far, of which some were `replaced` by longer ones.
    replaced = 0
    prose = 0
    recorded_parent: list[str] | None = None  # Client and id, by our own ledger.
    is_deleted = False
    relation: Relation = "root"
    acp: dict[str, Json] | None = None

    def __init__(self, session: str) -> None:
        self.session = session
        self.aliases: list[str] = []  # Other names for this session, each as "kind:value".
        self.parents: list[str] = []  # Its parent's id or aliases, the surest first.
        self.children: list[str] = []  # Ids or aliases of the sub-agents that it spawned.
        self.slots: dict[str, dict[str, int]] = {}  # For each index file: key -> last update.
        self.runs: dict[str, str] = {}  # Run id -> the key of the sub-agent that it started.
        self.needs: list[str] = []  # Sessions without whose files the agent cannot resume this one.
        self.child_names: dict[str, str] = {}
        self.leaf_titles: dict[str, str] = {}  # Titles for whichever session holds an anchor.
        self.unknown: dict[str, int] = {}  # Record types that the reader does not know.
        self.folders: list[str] = []  # Each folder that it has run in.
        self.visited: list[str] = []  # Those that only a command or a checkpoint of it names.
        self.touched: list[str] = []  # Files that it read or changed, since they were last stored.
        self.growing: list[list[int]] = []  # The latest turns that may still grow.
        self.state: dict[str, Json] = {}  # The reader's own.

    def name(self, title: Json, rank: int = 1) -> None:
        """Set the title, unless one of higher rank is known. The later of equals wins."""
        if isinstance(title, str) and title.strip() and rank >= self.title_rank:
            self.title, self.title_rank = title, rank

    def alias(self, alias: str) -> None:
        if alias not in self.aliases:
            self.aliases.append(alias)

    def ran_in(self, folder: Json) -> None:
        if isinstance(folder, str) and folder and folder not in self.folders:
            self.folders.append(folder)

    def key_updates(self) -> dict[str, int]:
        """The keys that name this session now, each with its latest update in any index file."""
        return dict(
            sorted(
                (slot for slots in self.slots.values() for slot in slots.items()), key=lambda slot: slot[1]
            )
        )

    def observe(self, observed: Mapping[str, Json]) -> None:
        """Take in an `Owner`'s observations. Lists grow; a missing value erases nothing."""
        for name, value in observed.items():
            if isinstance(value, list):
                value = list(dict.fromkeys((*getattr(self, name), *value)))
            if value is not None:
                setattr(self, name, value)

    def saw(self, time: int | None) -> None:
        if time is not None:
            self.started = time if self.started is None else min(self.started, time)
            self.updated = time if self.updated is None else max(self.updated, time)


class UnknownRecord(Exception):
    """Raised by a reader for a type of record or block that it does not know."""


class Client(ABC):
    """One kind of history."""

    name: str
    unmarked_forks = False  # Whether only copied messages reveal some of its forks.

    @abstractmethod
    def read(self, kind: str, record: Json, facts: Facts) -> Iterable[Turn]:
        """Give the turns of one record, and note in `facts` what it says about its session.

        Text is not stored twice: showing a message reads its record again with empty facts. So
        `facts` may drop a turn or change its role, but never change its text.
        A record of an unexpected shape may simply raise; it is reported as a gap.
        """

    def folder_of(self, record: Json) -> str | None:
        """The working folder that a transcript's record states as `cwd`. It holds until another does."""
        return None

    def resume(self, session: Session) -> list[str] | None:
        """The agent's own command for carrying on with `session`."""
        return None


class Agent(Client):
    """A client whose files are found on disk."""

    @abstractmethod
    def find(self, scan: "Scan") -> None:
        """Report this agent's files to `scan`. Runs before every search, so it opens no transcript."""

    def files_of(self, session: str, found: list["Source"]) -> list["Source"]:
        """Of the files found, those of a session and its sub-agents, and those that it depends on."""
        return [source for source in found if session in source.path]

    def place(self, path: str, scan: "Scan") -> str | None:
        """Where the agent, in this home and environment, looks for a file that it once kept at `path`."""
        return None

    def retention(self, folder: str) -> str | None:
        """A warning, if the agent whose store is `folder` is set to delete its history."""
        return None
