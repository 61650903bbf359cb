"""Quoted lines within a budget of bytes. What is added first gets the room, wherever it is shown."""

from enum import IntEnum


class OverviewPart(IntEnum):
    """In the order shown."""

    PINNED = 0
    NOTES = 1
    COMMANDS = 2
    FILES = 3
    UNFINISHED = 4
    SESSIONS = 5


class OverviewPage:
    def __init__(self, size: int) -> None:
        self.room = size
        self._items: list[tuple[OverviewPart, str]] = []

    def add(self, section: OverviewPart, text: str, leaving: int = 0) -> bool:
        """Add all of a text or none. Its later lines are indented, so that none can pose as an item."""
        lines = ("".join(filter(_is_shown, line)).rstrip() for line in text.splitlines())
        quoted = "> " + "\n>   ".join(filter(None, lines))
        if (size := len(quoted.encode()) + 1) > self.room - leaving:
            return False
        self._items.append((section, quoted))
        self.room -= size
        return True

    def lines(self) -> list[str]:
        return [text for _, text in sorted(self._items, key=lambda item: item[0])]


def clipped(text: str, size: int) -> str:
    """A text on one line of at most `size` bytes, cut between words."""
    line = " ".join(text[: size * 4].split())
    if len(line.encode()) <= size:
        return line
    kept = line.encode()[: size - 3].decode(errors="ignore")
    return (kept.rpartition(" ")[0] if " " in kept[-25:] else kept).rstrip("…") + "…"


def _is_shown(character: str) -> bool:
    return character == "\t" or not (character < " " or "\x7f" <= character <= "\x9f")
