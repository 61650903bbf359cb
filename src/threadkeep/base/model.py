"""Plain types shared by every layer.

They are named tuples because importing dataclasses would add a quarter to a search's run time.
Use their fields by name: later releases add more.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from time import time_ns
from typing import Any, Literal, NamedTuple, TypeVar

Json = Any
Role = Literal["user", "assistant", "tool", "summary"]
Relation = Literal["root", "fork", "subagent", "continuation"]
Kinship = Literal["parent", "sibling", "child"]

ROLES: tuple[Role, ...] = ("user", "assistant", "tool", "summary")

# Opens everything that we quote back to an agent, so that readers can leave it out of the index.
RECALL_MARK = "[threadkeep recall]"

# The kind of the records, and the `channel` of the session, that hold an agent's own memory or plan file.
AGENT_FILE = "agent-file"

FORGOTTEN = "[forgotten]"
DEPTH_LIMIT = 64
NOTE_PREFIX = "note:"
HUB_NOTE_PREFIX = "note:@"

_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_Item = TypeVar("_Item")


class SessionKey(NamedTuple):
    """Ids are unique only within a client."""

    client: str
    id: str

    def __str__(self) -> str:
        return f"{self.client}:{self.id}"


class Session(NamedTuple):
    """One conversation of one agent."""

    id: str
    client: str
    agent: str | None
    key: str | None
    title: str | None
    cwd: str | None
    project: str | None
    relation: Relation
    parent: str | None
    depth: int
    started: datetime
    updated: datetime
    path: str | None
    messages: int
    on_disk: bool
    channel: str | None
    peer: str | None
    acp: dict[str, Json] | None
    author: str | None = None  # On a hub: whose it is.
    machine: str | None = None  # Where it came from, if not from here.
    repository: str | None = None  # Its project's remote, such as "github.com/acme/shop".


class Message(NamedTuple):
    """One thing said or done. `label` is the tool's name, "reasoning", "output" or empty."""

    ref: str
    role: Role
    label: str
    time: datetime
    text: str


class Transcript(NamedTuple):
    """A run of a session's messages. `offset` counts the messages before the first one here.

    `resume` is the agent's own command to go on with it, and `no_resume` says why there is none.
    """

    session: Session
    messages: list[Message]
    offset: int
    resume: str | None
    warnings: Sequence[str] = ()
    no_resume: str | None = None


class Quote(NamedTuple):
    """A line of a message that is shown beside a hit."""

    ref: str
    role: Role
    time: datetime
    snippet: str


class Hit(NamedTuple):
    """One search result. `title` is its session's, and `root` the session that a sub-agent works under."""

    kind: str
    ref: str
    session: str
    client: str
    project: str | None
    role: Role
    time: datetime
    snippet: str
    score: float
    title: str | None
    root: str | None
    repeats: int = 1  # How many matches this one stands for.
    why: dict[str, float] | None = None  # The parts of its score, if they were asked for.
    author: str | None = None  # These three are as in `Session`.
    machine: str | None = None
    repository: str | None = None
    prompt: Quote | None = None  # The one that led to it.
    later: Quote | None = None  # A later message that seems to change what it says.


class Relative(NamedTuple):
    """A session within another's reach. `name` is its id if nobody named it."""

    relation: Kinship
    name: str
    session: Session


class Mail(NamedTuple):
    """`sender` is a `client:id`, and `relation` is what the sender is to the recipient."""

    id: int
    sender: str
    relation: Kinship
    time: datetime
    text: str


class Results(list[_Item]):
    """A list, with warnings about whatever may be missing from it."""

    def __init__(self, items: Iterable[_Item] = (), warnings: Iterable[str] = ()) -> None:
        super().__init__(items)
        self.warnings = list(warnings)


class Brief(str):
    """A text, with warnings about whatever may be missing from it."""

    warnings: list[str]

    def __new__(cls, text: str, warnings: Iterable[str] = ()) -> "Brief":
        brief = super().__new__(cls, text)
        brief.warnings = list(warnings)
        return brief


class Gap(NamedTuple):
    """History that exists but is not searchable."""

    client: str
    path: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}. {self.remedy}."


class SyncReport(NamedTuple):
    """What one sync took in, and what is still missing."""

    files: int
    bytes: int
    messages: int
    gaps: list[Gap]
    expired_messages: int = 0  # By `retention_days`.
    expired_sessions: int = 0  # That lost any of those.
    warnings: Sequence[str] = ()


class Match(NamedTuple):
    """A text to forget, as it is written in one session or note, with what is around it."""

    source: str
    before: str
    text: str
    after: str


class Forgotten(NamedTuple):
    """What `forget` removes, or would, and in words what it leaves. For a text, `messages` counts records."""

    sessions: list[Session]
    messages: int
    notes: list[str]
    remains: list[str]
    warnings: Sequence[str] = ()
    matches: Sequence[Match] = ()  # For a text: the first few that differ.


class HubProject(NamedTuple):
    """One of the user's own, or one that is shared with them."""

    key: str
    owner: str
    sessions: int
    teams: list[str]
    usage_teams: list[str]  # Those that also see its tokens and their cost.


class HubStatus(NamedTuple):
    """`teams` and `projects` are known only while it is `reachable`."""

    url: str
    user: str
    machine: str
    reachable: bool
    teams: list[str]
    chosen: str
    last_push: datetime | None
    unpushed_sessions: int
    forgetting_queued: bool
    projects: list[HubProject]
    problems: list[str]
    warnings: list[str]
    unpushed_messages: int = 0
    behind_since: datetime | None = None  # The time of the oldest of those.
    pushes_automatically: bool = False


def to_datetime(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * _MILLISECOND


def to_milliseconds(moment: datetime) -> int:
    """Count from the epoch. A naive `moment` is local time."""
    return ((moment if moment.tzinfo else moment.astimezone()) - _EPOCH) // _MILLISECOND


def now_milliseconds() -> int:
    return time_ns() // 1_000_000


def to_json(value: object) -> Json:
    """Give the types of this module the shape that `--json` prints."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "_asdict"):
        return to_json(value._asdict())
    if isinstance(value, dict):
        return {name: to_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value


def blank_session(key: SessionKey, started: int, updated: int, path: str | None) -> Session:
    """A root with no messages, of which only this much is known."""
    return Session(
        id=key.id,
        client=key.client,
        agent=None,
        key=None,
        title=None,
        cwd=None,
        project=None,
        relation="root",
        parent=None,
        depth=0,
        started=to_datetime(started),
        updated=to_datetime(updated),
        path=path,
        messages=0,
        on_disk=bool(path),
        channel=None,
        peer=None,
        acp=None,
    )


def ancestry(first: _Item, above: Callable[[_Item], _Item | None]) -> list[_Item]:
    """A session, and each that is `above` the last. `DEPTH_LIMIT` ends a line that loops."""
    line = [first]
    while len(line) <= DEPTH_LIMIT and (higher := above(line[-1])):
        line.append(higher)
    return line


def exact_name(session: Session) -> str:
    """On a hub, two users may hold sessions with the same id."""
    return f"@{session.author}/" * bool(session.author) + f"{session.client}:{session.id}"


def whence(author: str | None, machine: str | None) -> str:
    """Such as "by ada on laptop". Empty for this machine's own history."""
    return " ".join(f"{word} {name}" for word, name in (("by", author), ("on", machine)) if name)


def size_text(size: float) -> str:
    for unit in ("bytes", "KB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


def count_text(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
