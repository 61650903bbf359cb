"""The bundle's log, as understory reads it."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from threadkeep.librarian.concepts import Concepts
from threadkeep.notes import log
from threadkeep.notes.log import LogEntry
from threadkeep.notes.paths import resolve

_TARGET = re.compile(r"\]\(([^)\s]+\.md)\)")


def entries(concepts: Concepts) -> Iterator[LogEntry]:
    """The entries, the newest first. A restricted caller gets those that link only to what it may see."""
    for entry in log.entries(concepts.settings.notes_dir):
        if not concepts.is_restricted or _is_open(concepts, entry.summary):
            yield entry._replace(summary=concepts.masker.mask(entry.summary))


def _is_open(concepts: Concepts, summary: str) -> bool:
    paths = {resolve(unquote(target), "/log.md") for target in _TARGET.findall(summary)}
    return bool(paths) and paths <= concepts.by_path.keys()
