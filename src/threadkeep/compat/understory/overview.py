"""The digest that tells a client's model what memory holds."""

from collections.abc import Iterator
from itertools import islice

from threadkeep.api.caller import Caller
from threadkeep.base.errors import ThreadkeepError
from threadkeep.compat.understory import log
from threadkeep.librarian.concepts import Concept, Concepts
from threadkeep.librarian.librarian import Librarian
from threadkeep.notes.markdown import one_line

_LISTED, _ENTRIES, _LENGTH = 10, 3, 3000
_CUT = "\n… (truncated — use memory_query to explore further)"
_UNAVAILABLE = "(overview unavailable — use memory_query to explore)"


def overview(caller: Caller) -> str:
    """What memory holds, in brief. It never fails, as that would keep a client from starting."""
    try:
        concepts = Librarian(caller.view()).concepts()
        text = concepts.masker.mask("\n\n".join(_parts(concepts)))
    except (OSError, ThreadkeepError):
        return _UNAVAILABLE
    return text if len(text) <= _LENGTH else text[:_LENGTH] + _CUT


def counted(concepts: list[Concept], with_types: bool = True) -> str:
    types = ", ".join(sorted({concept.type for concept in concepts if concept.type and with_types}))
    return f"{len(concepts)} concept{'' if len(concepts) == 1 else 's'}{types and f' ({types})'}"


def _parts(concepts: Concepts) -> Iterator[str]:
    yield f"Concept types in use: {', '.join(concepts.types()) or '(none yet)'}"
    segments: dict[str, list[Concept]] = {}
    for concept in concepts:
        segments.setdefault(concept.path.split("/")[1] if concept.path.count("/") > 1 else "", []).append(
            concept
        )
    names = sorted(segments, key=lambda name: (not name, name))
    lines = [line for name in names for line in _segment(name, segments[name])]
    yield "\n".join(("Memory segments:", *(lines or ["(empty — nothing stored yet)"])))
    if recent := list(islice(log.entries(concepts), _ENTRIES)):
        yield "\n".join(
            ("Recent activity:", *(f"- {date} {action}: {summary}" for date, action, summary in recent))
        )


def _segment(name: str, concepts: list[Concept]) -> Iterator[str]:
    yield f"* {f'{one_line(name)}/' if name else '(root)'} — {counted(concepts, with_types=bool(name))}:"
    for concept in concepts[:_LISTED]:
        title, about = concept.title or one_line(concept.name), concept.description
        yield f"    * **{title}**{f', {about}' if about else ''}" if name else f"    * {about or title}"
    if len(concepts) > _LISTED:
        yield f"    * …and {len(concepts) - _LISTED} more"
