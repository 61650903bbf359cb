"""A transcript's messages, grouped and cut down for reading."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from markupsafe import Markup, escape

from threadkeep.api.details import CallDetails
from threadkeep.base.model import Message
from threadkeep.formats.tools import OUTPUT
from threadkeep.tuples import NamedTuple
from threadkeep.web import diffs, marking, markup

# An output that comes more messages than this after its call stands where it came.
REACH = 20

_PROSE_LENGTH = 20_000
_TOOL_LENGTH = 6_000
_TARGET_LENGTH = 100_000
_GIST_LENGTH = 160
_SHELLS = ("bash", "shell", "exec", "exec_command", "run_shell_command", "terminal")


class ShownMessage(NamedTuple):
    """One message. It has `html` or a `diff`. `skipped` and `left_out` count what was cut from its ends."""

    message: Message
    html: Markup
    diff: list[diffs.Line]
    skipped: int
    left_out: int


class MessageGroup(NamedTuple):
    """A message, or a tool call with its output. `kind` is a role, or "reasoning"."""

    kind: str
    gist: str
    parts: list[ShownMessage]
    is_target: bool
    details: list[CallDetails]

    @property
    def failure(self) -> str | None:
        """How a call failed, if it did."""
        if code := next((one.exit_code for one in self.details if one.exit_code), None):
            return f"failed: exit {code}"
        return "failed" if any(one.failed for one in self.details) else None

    @property
    def files(self) -> Sequence[str]:
        """Those that a call reads or changes. If none is recorded, an edit's gist may name one."""
        if recorded := [path for one in self.details for path in one.files]:
            return recorded
        first = self.parts[0]
        return [self.gist] if first.diff and not _is_output(first.message) and " " not in self.gist else []

    @property
    def subagents(self) -> Sequence[str]:
        return self.details[0].subagents if self.details else ()


def grouped(
    messages: list[Message], page: range, details: Mapping[str, CallDetails], target: str, query: str
) -> Iterator[MessageGroup]:
    """The groups that start at the positions `page`. `messages` must go on for `REACH` on either side.

    `target` is the ref that the reader came for, in search of `query`.
    """
    calls = paired(messages, details)
    for position in page:
        if position not in calls:
            first = messages[position]
            group = [first, *(messages[output] for output, call in calls.items() if call == position)]
            yield MessageGroup(
                kind="reasoning" if first.label == "reasoning" else first.role,
                gist=_gist(first.text),
                parts=[_part(message, query if message.ref == target else None) for message in group],
                is_target=any(message.ref == target for message in group),
                details=[details[message.ref] for message in group if message.ref in details],
            )


def paired(messages: list[Message], details: Mapping[str, CallDetails]) -> dict[int, int]:
    """The position of each output's call, by its own. An output whose call is in doubt has none."""
    anchors = {at: details[one.ref].anchor for at, one in enumerate(messages) if one.ref in details}
    anchored = {position: anchor for position, anchor in anchors.items() if anchor is not None}
    calls = dict(_in_turn(messages, set(anchored)))
    waiting: dict[int, list[int]] = {}  # By anchor: its latest calls.
    answered: set[int] = set()
    for position, anchor in anchored.items():
        if _is_output(messages[position]):
            answered.add(anchor)
            if len(found := waiting.get(anchor, [])) == 1 and position - found[0] <= REACH:
                calls[position] = found[0]
        elif anchor in answered:  # Some agents use an id again.
            answered.remove(anchor)
            waiting[anchor] = [position]
        else:
            waiting.setdefault(anchor, []).append(position)
    return calls


def _in_turn(messages: list[Message], anchored: set[int]) -> Iterator[tuple[int, int]]:
    """Outputs and calls that no id joins, in runs where each call is answered before the next is made."""
    for is_tool, positions in groupby(range(len(messages)), lambda one: messages[one].role == "tool"):
        run = list(positions)
        takes_turns = all(_is_output(messages[one]) == bool(number % 2) for number, one in enumerate(run))
        if is_tool and takes_turns and anchored.isdisjoint(run):
            yield from zip(run[1::2], run[::2], strict=False)


def _is_output(message: Message) -> bool:
    return message.role == "tool" and message.label == OUTPUT


def _gist(text: str) -> str:
    if patched := re.search(r"\*\*\* (?:Add|Update|Delete) File: (.+)", text[:500]):
        return patched[1]
    return text[:_GIST_LENGTH].partition("\n")[0]


def _part(message: Message, query: str | None) -> ShownMessage:
    """Only the target has a `query`, which may be empty."""
    is_tool, skipped = message.role == "tool", 0
    length = _TARGET_LENGTH if query is not None else _TOOL_LENGTH if is_tool else _PROSE_LENGTH
    if (
        query
        and len(message.text) > length
        and (found := marking.best_place(message.text, query)) > length // 2
    ):
        skipped = found - length // 2
    text = message.text[skipped : skipped + length]
    diff: list[diffs.Line] = []
    if is_tool:
        diff = diffs.of_patch(text) if _is_output(message) else diffs.of_call(text)
        html = markup.code(text, "bash") if message.label.lower() in _SHELLS and not diff else escape(text)
    else:
        # People do not write Markdown to an agent, and `__init__.py` must keep its underscores.
        html = escape(text) if message.role == "user" else markup.prose(text)
    return ShownMessage(message, html, diff, skipped, len(message.text) - len(text) - skipped)
