"""The bundle's log, as understory reads it."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from threadkeep.base.errors import ThreadkeepError
from threadkeep.librarian.concepts import Concepts
from threadkeep.notes import bundle
from threadkeep.notes.front_matter import clean_text
from threadkeep.notes.paths import resolve

_LINE = re.compile(r"^(?:## +(\d{4}-\d\d-\d\d)\b.*|[*-] +\*\*(\w+)\*\*:? *(.*))", re.M)
_TARGET = re.compile(r"\]\(([^)\s]+\.md)\)")
_LIMIT_MB = 256


class LogEntry(NamedTuple):
    date: str
    action: str
    summary: str


def entries(concepts: Concepts) -> Iterator[LogEntry]:
    """The newest first. A restricted caller gets only those that link to nothing but what it may see."""
    try:
        text = clean_text(bundle.load(concepts.settings._replace(note_limit_mb=_LIMIT_MB), "/log.md").data)
    except ThreadkeepError:
        return
    date = None
    for line in _LINE.finditer(text):
        date = line[1] or date
        if date and line[2] and (not concepts.is_restricted or _is_open(concepts, line[3])):
            yield LogEntry(date, line[2], concepts.masker.mask(line[3].strip()))


def _is_open(concepts: Concepts, summary: str) -> bool:
    paths = {resolve(unquote(target), "/log.md") for target in _TARGET.findall(summary)}
    return bool(paths) and paths <= concepts.by_path.keys()
