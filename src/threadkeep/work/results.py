"""What `why`, `fix` and `versions` answer with. Every text is masked, and a `Message` may be an excerpt."""

from datetime import datetime
from typing import Literal, NamedTuple

from threadkeep.base.model import Message

Strength = Literal["strong", "likely", "weak"]
STRENGTHS: tuple[Strength, ...] = ("strong", "likely", "weak")


class Attribution(NamedTuple):
    """An edit or a commit that an agent made, with what it was made for.

    `session` is the one that the person spoke in, even if a `subagent` made the call `ref`.
    """

    session: str
    client: str
    ref: str
    time: datetime
    evidence: str
    is_inferred: bool  # No recorded edit has the line, and `ref` is only the nearest sign of who wrote it.
    title: str | None
    project: str | None
    subagent: str | None
    paths: list[str]
    lines: int  # How many of the lines in question it wrote.
    commit: str | None
    request: Message | None
    question: Message | None  # What the agent had asked, if the request is an answer such as "yes".
    earlier_request: Message | None  # What was under way, if the request is an answer or came mid-turn.
    task: Message | None  # What the sub-agent was told.
    explanation: Message | None  # What the agent said as it made the edit.
    conclusion: Message | None  # What it said about it afterwards.
    author: str | None = None  # These two are set for what comes from a hub.
    machine: str | None = None

    def quotes(self) -> list[tuple[str, Message]]:
        """What it quotes, in the order in which that was said, each with a label."""
        labelled = (
            ("Earlier", self.earlier_request),
            ("Question", self.question),
            ("Request", self.request),
            ("Task", self.task),
            ("Explained", self.explanation),
            ("Concluded", self.conclusion),
        )
        return [(label, message) for label, message in labelled if message]


class FixStep(NamedTuple):
    """One thing that was done about an error. `text` is a command, or a few lines of an edit's diff."""

    kind: Literal["command", "edit"]
    ref: str
    text: str
    path: str | None = None


class Fix(NamedTuple):
    """An error that went away, and the steps after which it did.

    `ref` is the failure, `session` is as in `Attribution`, and `times` counts the sessions that did the same.
    """

    session: str
    client: str
    ref: str
    time: datetime
    strength: Strength
    evidence: str
    title: str | None
    project: str | None
    subagent: str | None
    error: str
    command: str
    steps: list[FixStep]
    explanation: Message | None
    times: int
    author: str | None = None
    machine: str | None = None


class FileVersion(NamedTuple):
    """One state of a file, numbered from 1 for the earliest. `session` is as in `Attribution`.

    Its `kind` says whether the session `found` the file so, or left it so. `extent` says what `text` is:

    - `whole`: all of the file, as recorded.
    - `rebuilt`: all of it, from edits or a command's output. It lacks any change that was not recorded.
    - `partial`: only the stretches that an edit shows.
    - `none`: the history has nothing of it, as after a deletion.
    """

    number: int
    session: str
    client: str
    ref: str
    time: datetime
    kind: Literal["found", "written", "edited", "deleted"]
    extent: Literal["whole", "rebuilt", "partial", "none"]
    evidence: str
    title: str | None
    subagent: str | None
    path: str
    lines: int
    added: int | None  # Lines, against the state before it, if that is known.
    removed: int | None
    text: str | None


class Mending(NamedTuple):
    """What was done about one error of a failure. Every text is masked, and a tuple reads back as a list.

    One that was `particular` to its moment only counts against the others, and has nothing but its error.
    """

    kind: Literal["command", "variant", "edit", "rule", "particular"]
    error: str
    ways: list[str] = []  # noqa: RUF012  What is the same wherever the same was done.
    has_passed: bool = True
    is_tied: bool = False
    changes: int = 0  # How many things were changed, whether they are steps or not.
    command: str = ""
    action: list[str] = []  # noqa: RUF012  That of the command's part that failed.
    # For a variant, its dropped words. For an edit, all the failure's errors. For a rule, the line of code.
    context: list[str] = []  # noqa: RUF012
    gained: list[str] = []  # noqa: RUF012  The words that a variant gained.
    ref: str = ""
    steps: list[tuple[Literal["command", "edit"], str, str, str | None]] = []  # noqa: RUF012  As `FixStep`.
    evidence: str = ""
    explanation: tuple[int, str] | None = None  # A message's id, and an excerpt of it.
    done: int = 0  # The time of the last step.
    may_be_coincidence: bool = False
