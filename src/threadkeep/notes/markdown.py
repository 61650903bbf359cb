"""Putting people's text into Markdown that we generate, where it must stay text."""

import re
from urllib.parse import quote

from threadkeep.base.masking import Masker

_MARKUP = re.compile(r"[\\`*_\[\]<>&~]")
# Far more than any line shows, so that a secret is masked whole before it is cut.
_EXAMINED = 20_000


def first_line(text: str, length: int, masker: Masker) -> str:
    """The first line that says anything, masked and at most `length` long."""
    lines = (line.strip("#>*- \t") for line in masker.mask(text[:_EXAMINED]).splitlines())
    line = one_line(next((line for line in lines if any(map(str.isalnum, line))), "")[: length * 4])
    return line if len(line) <= length else f"{line[: length - 1].rsplit(' ', 1)[0]}…"


def one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def literal(text: str, masker: Masker, length: int = 160) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(masker.mask(text[:_EXAMINED])[:length]))


def link(title: str, path: str, masker: Masker) -> str:
    return f"[{literal(title, masker)}]({quote(path)})"


def bullet(title: str, path: str, about: str, masker: Masker) -> str:
    """A line of an index. `about` is Markdown already."""
    return f"* {link(title, path, masker)}" + (f" - {about}".rstrip() if about else "")


def code(text: str) -> str:
    """Words that an agent chose, as one line of inline code."""
    return "`{}`".format(" ".join(text.replace("`", "'").split()))
