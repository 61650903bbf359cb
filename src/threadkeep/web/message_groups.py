"""A transcript's messages, grouped and cut down for reading."""

import re
from collections.abc import Iterator

from markupsafe import Markup, escape

from threadkeep.base.model import Message
from threadkeep.formats.tools import OUTPUT
from threadkeep.tuples import NamedTuple
from threadkeep.web import diffs, markup

_PROSE_LENGTH = 20_000
_TOOL_LENGTH = 6_000
_TARGET_LENGTH = 100_000
_GIST_LENGTH = 160
_SHELLS = ("bash", "shell", "exec", "exec_command", "run_shell_command", "terminal")


class ShownMessage(NamedTuple):
    """One message. It has `html` or a `diff`, and `left_out` counts the characters cut from its end."""

    message: Message
    html: Markup
    diff: list[diffs.Line]
    left_out: int


class MessageGroup(NamedTuple):
    """A message, or a tool call with its output. `kind` is a role, or "reasoning"."""

    kind: str
    gist: str
    parts: list[ShownMessage]
    is_target: bool

    @property
    def file(self) -> str | None:
        """The file that an edit changes. A command that only holds a patch names none."""
        first = self.parts[0]
        return self.gist if first.diff and first.message.label != OUTPUT and " " not in self.gist else None


def grouped(messages: list[Message], target: str) -> Iterator[MessageGroup]:
    """The messages in groups. `target` is the ref that the reader came for."""
    for group in _groups(messages):
        first = group[0]
        yield MessageGroup(
            kind="reasoning" if first.label == "reasoning" else first.role,
            gist=_gist(first.text),
            parts=[_part(message, message.ref == target) for message in group],
            is_target=any(message.ref == target for message in group),
        )


def _groups(messages: list[Message]) -> list[list[Message]]:
    """Outputs of calls made together may come in any order, so only a lone call is joined to one."""
    groups: list[list[Message]] = []
    calls = 0
    for message in messages:
        is_output = message.role == "tool" and message.label == OUTPUT
        if is_output and calls == 1:
            groups[-1].append(message)
        else:
            groups.append([message])
        calls = calls + 1 if message.role == "tool" and not is_output else 0
    return groups


def _gist(text: str) -> str:
    if patched := re.search(r"\*\*\* (?:Add|Update|Delete) File: (.+)", text[:500]):
        return patched[1]
    return text[:_GIST_LENGTH].partition("\n")[0]


def _part(message: Message, is_target: bool) -> ShownMessage:
    is_tool = message.role == "tool"
    text = message.text[: _TARGET_LENGTH if is_target else _TOOL_LENGTH if is_tool else _PROSE_LENGTH]
    left_out = len(message.text) - len(text)
    if not is_tool:
        return ShownMessage(message, markup.prose(text), [], left_out)
    diff = diffs.of_patch(text) if message.label == OUTPUT else diffs.of_call(text)
    html = markup.code(text, "bash") if message.label.lower() in _SHELLS and not diff else escape(text)
    return ShownMessage(message, html, diff, left_out)
