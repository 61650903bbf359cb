"""Telling who wrote each line of a session's Markdown.

Aider starts each line of a prompt with `#### `, and each message of its own with `> `. The rest is the
model's, which may write either mark too. Aider's differ in what surrounds them: they end in two spaces, and
after a reply one blank line precedes a message, and two a prompt.
"""

import re
from collections.abc import Iterator
from typing import Literal

from threadkeep.tuples import NamedTuple

_PROMPT, _OUTPUT, _BREAK = "####", ">", "  "
_FENCE = "```"
_USAGE = "> Tokens: "  # It follows a reply, and may take two lines.
_BANNER, _FIRST_LINES = "> Aider v", 3


class Passage(NamedTuple):
    """`line` counts from the session's heading."""

    kind: Literal["prompt", "reply", "output"]
    line: int
    text: str


def passages_of(session: str) -> Iterator[Passage]:
    lines = _Lines(session)
    number = 0
    while number < len(lines.all):
        if not lines.all[number].strip():
            number += 1
            continue
        if lines.is_prompt(number):
            end = lines.end_of_prompt(number)
            words = (_unmarked(line, _PROMPT).removesuffix(_BREAK) for line in lines.all[number:end])
            yield Passage("prompt", number, "\n".join(words))
        elif lines.starts_output(number):
            end = lines.end_of_output(number)
            yield Passage("output", number, _unmarked("\n".join(lines.all[number:end]), _OUTPUT).rstrip())
        else:
            end = lines.end_of_reply(number)
            yield Passage("reply", number, "\n".join(lines.all[number:end]).rstrip())
        number = end


class _Lines:
    """Each `end_of` method gives the number of the line after the passage that starts at `start`."""

    def __init__(self, session: str) -> None:
        self.all = session.split("\n")
        # An editor or a commit hook may have taken the trailing spaces away.
        self._is_trimmed = not re.search(r"(?m)^>.*  $", session)
        marks = (number for number, line in enumerate(self.all) if line.startswith((_BANNER, _PROMPT)))
        first = next(marks, 0)
        # No reply comes before the banner, and without one the first line is still the command line.
        self._start_up = first if self.all[first].startswith(_BANNER) else _FIRST_LINES

    def is_prompt(self, number: int) -> bool:
        return _is_marked(self.all[number], _PROMPT) and self._is_broken(number)

    def starts_output(self, number: int) -> bool:
        """A message of several lines has its mark on the first, and its spaces on the last."""
        if number and self.all[number - 1].strip():
            return True  # A reply would have begun with a blank line.
        return number < self._start_up or self._is_message(number)

    def end_of_prompt(self, start: int) -> int:
        return next((number for number in self._after(start) if not self.is_prompt(number)), len(self.all))

    def end_of_output(self, start: int) -> int:
        for number in self._after(start):
            # A message is stripped, so an inner line that ends in more spaces does not end it.
            is_padded = number - 1 > start and self.all[number - 1].endswith(f" {_BREAK}")
            has_ended = self._is_broken(number - 1) and not (is_padded or self.all[number - 1] == _BREAK)
            if has_ended or (self.is_prompt(number) and self._blanks_before(number)):
                return number
        return len(self.all)

    def end_of_reply(self, start: int) -> int:
        is_fenced = self._is_trimmed and self.all[start].startswith(_FENCE)
        for number in self._after(start):
            line = self.all[number]
            is_fenced ^= self._is_trimmed and line.startswith(_FENCE)
            if (
                is_fenced
                or not line.startswith((_PROMPT, _OUTPUT))
                or not (blanks := self._blanks_before(number))
            ):
                continue
            if self._is_message(number) or (self.is_prompt(number) and blanks > 1):
                return number
        return len(self.all)

    def _after(self, start: int) -> range:
        return range(start + 1, len(self.all))

    def _is_message(self, number: int) -> bool:
        line = self.all[number]
        return _is_marked(line, _OUTPUT) and (self._is_broken(number) or line.startswith(_USAGE))

    def _is_broken(self, number: int) -> bool:
        """Whether a line ends as those of Aider do."""
        return self._is_trimmed or self.all[number].endswith(_BREAK) or number == len(self.all) - 1

    def _blanks_before(self, number: int) -> int:
        """Up to two."""
        return 0 if self.all[number - 1].strip() else 1 if self.all[number - 2].strip() else 2


def _is_marked(line: str, mark: str) -> bool:
    return line == mark or line.startswith(f"{mark} ")


def _unmarked(text: str, mark: str) -> str:
    return text[len(mark) + 1 :] if _is_marked(text, mark) else text
