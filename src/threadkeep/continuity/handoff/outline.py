"""A session as a brief sees it. Texts are read only when asked for, since most never are."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from threadkeep.formats.work import Command, Work
from threadkeep.tuples import NamedTuple

# A step's kind is one of these, or for a call, that of its work as in the table `calls`.
PROMPT, REPLY, SUMMARY, RESULT, OTHER_CALL = "user", "assistant", "summary", "result", "call"
COMMANDS = ("command", "commit")
LOOK = "look"  # A command that only looks at things.


class Content(NamedTuple):
    """What a message says and does, masked. Its `work` has no edits: `Step.changed` stands for those."""

    label: str = ""
    text: str = ""
    work: Sequence[Work] = ()


class Step:
    """A message other than reasoning. A call shares its `anchor` with its result and with an answer to it."""

    def __init__(
        self,
        ref: str,
        kind: str,
        time: int,
        anchor: int,
        read: Callable[[], Content],
        *,
        fingerprint: int = 0,
        failed: bool = False,
        exit_code: int | None = None,
        changed: Sequence[str] = (),
    ) -> None:
        self.ref, self.kind, self.time, self.anchor, self._read = ref, kind, time, anchor, read
        self.fingerprint, self.failed, self.exit_code = fingerprint, failed, exit_code
        # A commit's message may have what reads as a redirection.
        self.changed = () if kind == "commit" else changed
        self.results: list[Step] = []

    @cached_property
    def content(self) -> Content:
        return self._read()

    @property
    def text(self) -> str:
        return self.content.text

    @property
    def label(self) -> str:
        return self.content.label

    @property
    def is_call(self) -> bool:
        return self.kind not in (PROMPT, REPLY, SUMMARY, RESULT)

    @property
    def has_failed(self) -> bool:
        return any(result.failed for result in self.results)

    @property
    def output(self) -> str:
        return "\n".join(result.text for result in self.results).strip()

    @property
    def commands(self) -> list[Command]:
        return [work for work in self.content.work if isinstance(work, Command)]


class SubagentReport(NamedTuple):
    title: str
    last_words: Step


class Outline(NamedTuple):
    """A session with what it inherited. Unless `is_branch_current`, commands may have left `branch` since."""

    name: str
    steps: list[Step]
    reports: list[SubagentReport]
    folder: str | None
    branch: str | None = None
    is_branch_current: bool = False
    other_changes: Sequence[str] = ()  # Files that were changed, but by none of its steps.


def with_ancestors(steps: list[Step], ancestors: Iterable[list[Step]]) -> list[Step]:
    """A session's steps, after those that led up to it in its ancestors, which come the nearest first."""
    for theirs in ancestors:
        own = {(step.fingerprint, step.anchor) for step in steps if step.kind in (PROMPT, REPLY)}
        first_copy = next(
            (number for number, step in enumerate(theirs) if (step.fingerprint, step.anchor) in own), None
        )
        # An ancestor may have gone another way since, of which this session knows nothing.
        if first_copy is not None:
            steps = theirs[:first_copy] + steps
        else:
            steps = [step for step in theirs if not steps or step.time <= steps[0].time] + steps
    return steps


def paired(steps: list[Step]) -> list[Step]:
    """The steps without the results, each of which is given to its call."""
    calls: dict[int, Step] = {}
    for step in steps:
        if step.is_call:
            calls[step.anchor] = step
        elif step.kind == RESULT and step.anchor in calls:
            calls[step.anchor].results.append(step)
    return [step for step in steps if step.kind != RESULT]
