"""Fitting a brief's lines into its budget. Each line bids for room, and the highest bids are met first."""

from collections.abc import Callable, Sequence

from threadkeep.tuples import NamedTuple

_ROOM_FOR_COUNT = len(" (9999 more left out)")
_LEAST_ROOM = 24
_MOST_REFUSALS = 40


class BriefLine(NamedTuple):
    """`fit` gives its text within a size, or "" if it has none. One that `follows` needs the line before.

    A bid is a worth, from 0 to 100, and the size in bytes that has that worth.
    """

    ref: str | None
    fit: Callable[[int], str]
    bids: Sequence[tuple[float, int]]
    follows: bool = False


class Section(NamedTuple):
    """One that `counts` says in its heading how many of its lines were left out."""

    heading: str
    lines: Sequence[BriefLine]
    counts: bool = False


def whole(ref: str | None, text: str, worth: float) -> BriefLine:
    """A line that is given in full or not at all."""
    return BriefLine(ref, lambda _: text, [(worth, len(text))])


def fitted(sections: Sequence[Section], room: int) -> list[str]:
    """The paragraphs of the sections that got any room, of at most `room` bytes with their breaks."""
    bids = [
        (-worth, number, position, size)
        for number, section in enumerate(sections)
        for position, line in enumerate(section.lines)
        for worth, size in line.bids
    ]
    written: list[dict[int, str]] = [{} for _ in sections]
    refusals = 0
    for _, number, position, size in sorted(bids):
        if room < _LEAST_ROOM or refusals > _MOST_REFUSALS:
            break
        section, texts = sections[number], written[number]
        line = section.lines[position]
        if line.follows and position - 1 not in texts:
            continue
        old = _size(texts[position]) if position in texts else 0
        heading = 0 if texts else _size(section.heading) + 2 + _ROOM_FOR_COUNT * section.counts
        # A line that is there already may grow by whatever is left.
        limit = min(size, room + old - _size(_written(line, ""))) if old else size
        if not (text := line.fit(limit)):
            continue
        cost = _size(text := _written(line, text)) - old + heading
        if cost > room:
            refusals += 1
        elif cost > 0:
            texts[position], room = text, room - cost
    return [_paragraph(section, texts) for section, texts in zip(sections, written, strict=True) if texts]


def _written(line: BriefLine, text: str) -> str:
    """Every line is a quote: that is how a pasted brief is told from what a person added to it."""
    quoted = "\n".join(f"> {'  ' * line.follows}{part}" for part in text.split("\n"))
    return f"{quoted} [{line.ref}]" if line.ref else quoted


def _paragraph(section: Section, texts: dict[int, str]) -> str:
    missing = sum(not line.follows and at not in texts for at, line in enumerate(section.lines))
    count = f" ({min(missing, 9999)} more left out)" if section.counts and missing else ""
    return "\n".join((f"{section.heading}{count}:", *(texts[position] for position in sorted(texts))))


def _size(text: str) -> int:
    return len(text.encode()) + 1
