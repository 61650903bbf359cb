"""The kinds of file that an agent keeps, and how records are taken from each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import TYPE_CHECKING, Literal

from threadkeep.base.model import Json
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from threadkeep.formats.unfolding import Unfolding

Shape = Literal["lines", "json", "text"]

# For a session that is known only by its id, whichever client has it.
ANY_CLIENT = "*"


class Owner(NamedTuple):
    """The session that some records belong to.

    `observed` holds what the records do not state, such as what a file's place implies. It is archived,
    so a rebuild needs no source. `derive.own_records` has its keys.
    """

    session: str
    cwd: str | None = None
    observed: Mapping[str, Json] = {}
    client: str | None = None  # If not the source's own.
    origin: str | None = None  # The session that it came from, if only its records say so.


class Log(NamedTuple):
    """A file of JSON lines that belongs to one session and usually grows at its end.

    `identify` gets the path and the parsed lines, and takes only as many as it needs. It returns
    None for a file that is no transcript, and raises `Unreadable` for one that should be. With an
    `unfolding`, the file is one JSON document, which is read and kept as lines. If it holds its
    sub-agents' records too, `spawn_mark` is in each line that starts one.
    """

    kind: str
    identify: Callable[[str, Iterator[Json]], Owner | None]
    holds_transcript: bool = True
    unfolding: "Unfolding | None" = None
    spawn_mark: bytes | None = None
    is_export: bool = False  # Written whole, at every turn, from a database that is read before it.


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


class Contents(NamedTuple):
    """All the sessions that a `Collection` holds now. Any other that came from it is only ours."""

    sessions: Set[str]


class Bookmark(NamedTuple):
    """All that a `Collection` has noted in its dict was yielded, so a stopped sync can go on from here."""


class Segment(NamedTuple):
    """Bytes of a `Log` or `Document` from `offset` on, with the file's checksum before and after them."""

    client: str
    owner: Owner
    path: str
    kind: str
    shape: Shape
    holds_transcript: bool
    offset: int
    before: int
    after: int
    data: bytes


class Copied(NamedTuple):
    """Records as another store kept them. `time` is when their source last changed."""

    owner: Owner
    kind: str
    shape: Shape
    time: int
    data: bytes


class Collection(NamedTuple):
    """A file that holds records of many sessions, such as a database or an index.

    `extract` gets the path and a dict that is stored between syncs, for it to note how far it
    got. The dict may be emptied at any time, which must cost only speed.
    """

    extract: Callable[[str, dict[str, Json]], Iterable[Rows | Contents | Bookmark | Segment | Copied]]
    holds_transcripts: bool = False
    is_export: bool = False  # As for a `Log`.


Format = Log | Document | Collection
