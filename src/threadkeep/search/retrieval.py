"""What ranking asks of an index, and what an index is given: the same for tantivy and OpenSearch."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

from threadkeep.archive.messages import digest, message_id, session_of
from threadkeep.base.model import ROLES, Json
from threadkeep.search.analysis import without_numbers
from threadkeep.search.traits import KIND_BITS, NOTE, PROMPT, REPLY, TASK, WORDS_SHIFT
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from threadkeep.search.query import Term

FIRST_TURN = 4  # Leaves room for looking back without reaching another session.
NOT_PROSE = 1 << 31
# A score is a 32-bit float, which holds this many flags exactly.
MOST_FLAGS = 24
# The most messages that are read from whole exchanges. One may run for hours.
MOST_IN_EXCHANGES = 2000
# Counting a word that this many documents hold is slow, and its rarity hardly moves. So a hub keeps it.
COMMON, COMMON_SECONDS = 1000, 300

# What an index gives for each match, in the order that `Candidate` takes it.
COLUMNS = ("id", "time", "turn", "exchange", "traits", "likeness")

_LONGEST_ALIKE = 600


class Candidate:
    """A match. Its `turn` differs by one from those of the prose before and after it.

    Its `exchange` is the turn of the prompt that it follows.
    """

    __slots__ = (
        "exchange", "id", "is_prose", "kind", "likeness", "match", "score", "session", "signals", "time",
        "traits", "turn", "words",
    )  # fmt: skip

    def __init__(
        self, match: float, id: Json, time: Json, turn: Json, exchange: Json, traits: Json, likeness: Json
    ) -> None:
        self.match: float = match
        self.id: int = id
        self.time: int = time
        self.turn: int = turn
        self.exchange: int = exchange & ~NOT_PROSE
        self.traits: int = traits
        self.likeness: int = likeness or 0
        self.kind: int = traits & KIND_BITS
        self.words: int = traits >> WORDS_SHIFT
        self.session = session_of(id)
        self.is_prose = not turn & NOT_PROSE
        self.score = 0.0
        self.signals: Sequence[float] = ()

    @property
    def opens_session(self) -> bool:
        return self.is_prose and self.turn <= opening_turn(self.session) + 1

    @property
    def follows_tools(self) -> bool:
        """For prose: whether its session has used a tool by then."""
        return self.id > self.turn - FIRST_TURN


class Retriever(Protocol):
    """One query's matches within one selection.

    If the selection names `groups`, nothing outside them counts, not even towards how rare a word is.
    """

    def best(self, count: int, offset: int = 0, period: tuple[int, int] | None = None) -> list[Candidate]:
        """The best matches by BM25, which is each one's `match`."""

    def flagged(self, turns: set[int], exchanges: set[int], terms: "list[Term]") -> list[Candidate]:
        """Those `turns`, and the prompts and replies of those `exchanges`, whatever the selection.

        Each one's `match` has a bit set for each of `terms` that it holds.
        """

    def at(self, turns: list[int]) -> list[Candidate]:
        """Those within the selection, each with a `match` of 0."""

    def admits(self, neighbour: Candidate) -> bool:
        """Whether a match in the same session as a hit is one too, as far as that is known."""

    def alike(self, likeness: int) -> int:
        """How many matches have this likeness."""

    def rarities(self, terms: "Sequence[Term]") -> list[float]:
        """The inverse document frequency of each one's rarest word, on BM25's scale. 0 if nothing has it."""

    def known(self, words: Iterable[str]) -> list[str]:
        """Those of `words` that occur anywhere, the commonest first."""


class IndexDocument(NamedTuple):
    """A message or a note, masked. `turn` is from `turn_key`, and `likeness` from `likeness_of`.

    `prompt` numbers the latest prompt among its session's prose, and `kind` is from `traits.kind_of`.
    """

    id: int
    time: int
    role: str
    text: str
    turn: int
    likeness: int = 0
    kind: int = NOTE
    prompt: int = 0
    group: int | None = None  # Only a hub has groups.
    chunk: int = 0  # Where the archive has a message.
    note: str = ""  # A note's path in the bundle.
    is_piece: bool = False  # Of a huge text, and not its last.

    @property
    def exchange(self) -> int:
        """As the index has it. Prompts and replies alone are found by it: the rest are too many."""
        if self.kind == NOTE:
            return self.turn
        turn = message_id(session_of(self.id), FIRST_TURN - 1 + self.prompt)
        return turn if self.kind in (PROMPT, TASK, REPLY) else turn | NOT_PROSE


class IndexWriter(Protocol):
    """A writer whose changes take effect in order. Searches see them once `commit` has returned."""

    def put(self, document: IndexDocument) -> None: ...

    def remove_between(self, first: int, last: int) -> None:
        """Remove the documents from one id to another of the same session, both included."""

    def commit(self) -> None: ...

    def close(self) -> None: ...


def turn_key(message: int, turn: int) -> int:
    """A message's turn in the index. `turn` numbers a session's prose from 1; tools and notes have 0."""
    return message_id(session_of(message), FIRST_TURN - 1 + turn) if turn else message | NOT_PROSE


def opening_turn(session: int) -> int:
    return message_id(session, FIRST_TURN)


def likeness_of(text: str, role: str, place: int) -> int:
    """What repeats within a `place` share, or 0."""
    words = len(text) <= _LONGEST_ALIKE and without_numbers(text)
    return digest(words, place + ROLES.index(role)) if words else 0


def inverse_frequency(count: int, total: int) -> float:
    """BM25's, for a word that `count` of `total` documents hold."""
    count = min(count, total)
    return math.log(1 + (total - count + 0.5) / (count + 0.5))
