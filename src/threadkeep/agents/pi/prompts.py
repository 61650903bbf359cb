"""What a person typed, in a prompt that pi has expanded."""

import re
from collections.abc import Iterator

from threadkeep.formats.items import Item, Touched, Turn
from threadkeep.formats.prompts import parted

_SKILL = r'(?s)<skill name="([^"\n]+)" location="[^"\n]*">\n.*?\n</skill>(?:\n\n(.*))?'
_ATTACHED = r'(?s)<file name="([^"\n]+)">(.*?)</file>(?:\n|\Z)'


def read_prompt(turn: Turn) -> Iterator[Item]:
    """A skill is shown as the command that called it, and files given with `@` as a notice."""
    text = turn.text
    attached: list[str] = []
    if text.startswith("<skill ") and (skill := re.fullmatch(_SKILL, text)):
        text = f"/skill:{skill[1]} {skill[2] or ''}"
    while text.startswith("<file ") and (file := re.match(_ATTACHED, text)):
        yield Touched(file[1])
        attached += file.groups()
        text = text[file.end() :]
    yield from parted(turn, text, attached)
