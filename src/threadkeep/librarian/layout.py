"""The concepts as an indented tree, of a size that fits in a prompt."""

import posixpath
from collections import Counter

from threadkeep.base.model import count_text
from threadkeep.fs.paths import is_within
from threadkeep.librarian.concepts import Concept, Concepts
from threadkeep.notes.markdown import one_line

_LENGTH = 12_000
_DESCRIPTION_LENGTH = 120


def outline(concepts: Concepts, folder: str = "/") -> str:
    """The tree below `folder`. A large one shows fewer concepts, and says how many it leaves out."""
    top = folder.strip().strip("/")
    chosen = [concept for concept in concepts if not top or is_within(concept.path, f"/{top}")]
    chosen.sort(key=lambda concept: (concept.path.split("/")[:-1], concept.name))
    for most in (200, 50, 10, 3, 0):
        if len(text := "\n".join(_lines(chosen, most))) <= _LENGTH:
            break
    return concepts.masker.mask(text)[:_LENGTH] or "(no concepts)"


def _lines(concepts: list[Concept], most: int) -> list[str]:
    sizes = Counter(posixpath.dirname(concept.path) for concept in concepts)
    seen: Counter[str] = Counter()
    lines = []
    for concept in concepts:
        seen[folder := posixpath.dirname(concept.path)] += 1
        if seen[folder] == 1:
            lines.append(f"{one_line(folder).rstrip('/')}/")
        if seen[folder] <= most:
            about = (concept.description or concept.title or "")[:_DESCRIPTION_LENGTH]
            lines.append(f"  {one_line(concept.name)} [{concept.type or 'no type'}] {about}".rstrip())
        elif seen[folder] == most + 1:
            lines.append(f"  ({count_text(sizes[folder] - most, 'more concept')}: search for them)")
    return lines
