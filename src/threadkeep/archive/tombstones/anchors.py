"""Finding where forgotten texts could be, in one pass over the data however many there are."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from unicodedata import east_asian_width, normalize

from threadkeep.tuples import NamedTuple

# Anchors avoid common letters, and above all those that case folding makes of others, as "ss" of "ß".
_COMMON = "siσςıe ta_onr/l-c.dhpumfg"
# What a word may follow. An escape ends in letters or digits that are no part of the word.
_WORD_START = rb"(?:^|[^a-z0-9]|\\[bfnrt]|\\u[a-z0-9]{4,9}|%[0-9a-f]{2}|[\[;?][0-9]*[a-z])"
_WORD_END = rb"(?:[^a-z0-9]|$)"


class Anchor(NamedTuple):
    """A few characters of a text. If that must stand alone, `room` has how many precede and follow them."""

    characters: str
    room: tuple[int, int] | None


def anchor_in(text: str, is_wide: bool) -> tuple[int, str]:
    """The rarest run of letters and digits. It is shorter beyond ASCII, which has many spellings.

    One that `is_wide` has a Chinese, Japanese or Korean character, or an emoji.
    """
    for pattern in (r"[A-Za-z0-9]{3}", r"[^\W_]{2}", r"[^\W_]", r"\S"):
        runs = [(found.start(), found[1]) for found in re.finditer(f"(?=({pattern}))", text)]
        if runs := [run for run in runs if not is_wide or "W" in map(east_asian_width, run[1])]:
            return min(runs, key=lambda run: sum(map(_commonness, run[1].lower())))
    raise ValueError("the text is blank")


class AnchorFinder:
    def __init__(self, anchors: Sequence[Anchor]) -> None:
        import re2

        options = re2.Options()
        options.encoding, options.case_sensitive = re2.Options.Encoding.LATIN1, False
        options.longest_match, options.max_mem = True, 64 << 20
        self._search = re2.compile(b"|".join(map(_pattern, anchors)), options).search
        self._spellings = [_spellings(anchor.characters) for anchor in anchors]
        self._within = lru_cache(4096)(self._places_in)

    def places(self, data: bytes) -> dict[int, set[int]]:
        """The offsets at which each anchor may begin, by its number."""
        places: dict[int, set[int]] = {}
        start = -1
        while start + 1 < len(data) and (found := self._search(data, start + 1)):
            start, end = found.span()
            for number, offset in self._within(data[start:end].lower()):
                places.setdefault(number, set()).add(start + offset)
        return places

    def _places_in(self, lowered: bytes) -> list[tuple[int, int]]:
        return [
            (number, offset)
            for number, spellings in enumerate(self._spellings)
            for spelling in spellings
            for offset in positions(lowered, spelling)
        ]


def positions(data: bytes, wanted: bytes) -> Iterator[int]:
    position = -1
    while (position := data.find(wanted, position + 1)) >= 0:
        yield position


def _pattern(anchor: Anchor) -> bytes:
    """Most places of an anchor are within words that are too long to be its text, as "age" in "message"."""
    options = []
    for spelling in sorted(_spellings(anchor.characters)):
        literal = b"".join(rb"\x%02x" % byte for byte in spelling)
        if anchor.room and anchor.characters.isascii() and spelling.isalnum():
            before, after = (b"[a-z0-9]{0,%d}" % count for count in anchor.room)
            literal = _WORD_START + before + literal + after + _WORD_END
        options.append(literal)
    return b"|".join(options)


def _commonness(character: str) -> int:
    rank = _COMMON.find(character)
    return 0 if rank < 0 else 1000 if rank < _COMMON.index("e") else len(_COMMON) - rank


@lru_cache(1024)
def _spellings(anchor: str) -> set[bytes]:
    """How an anchor may be written, in lower case."""
    cases = map("".join, product(*({one, one.upper(), one.lower()} for one in anchor)))
    spellings = set()
    for form in {normalize(form, case) for case in cases for form in ("NFC", "NFD")}:
        spellings.add(form.encode(errors="replace").lower())
        if len(narrow := form.encode("cp1252", "ignore")) == len(form):
            spellings.add(narrow.lower())
        every_unit = "\\u" + form.encode("utf-16-be", "replace").hex(" ", 2).replace(" ", "\\u")
        for escaped in {every_unit, json.dumps(form)[1:-1].lower()} - {form.lower()}:
            spellings |= {escaped.encode(), escaped.replace("\\", "\\\\").encode()}
        if not form.isascii():
            quoted = (chr(byte) if byte < 128 else f"%{byte:x}" for byte in form.encode(errors="replace"))
            spellings.add("".join(quoted).lower().encode())
    return spellings
