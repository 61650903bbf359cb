"""Ways to read the same text: with escapes decoded, and with case and Unicode form folded away.

Each view can say where a stretch of it came from, so that only that stretch is replaced.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from html import unescape
from itertools import accumulate
from unicodedata import normalize
from urllib.parse import unquote

_BACKSLASH = re.compile(
    r"(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\[bfnrt]|\\[^\w\s]|\\_)"
)
_MARKUP = re.compile(
    r"(%[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3}|&#?\w{1,10};|\x1b\[[0-9;?]*[a-z])", re.I
)
_FOLDABLE = re.compile(r"(\s{2,}|[^\x00-\x08\x20-\x7f\x1b])")
_NESTING = 3  # JSON within JSON within JSON.


class Decoding:
    """`text`, made from `source` by changing what a pattern splits off."""

    def __init__(
        self, text: str, source: "Decoding | None" = None, pieces: tuple[list[str], ...] = ()
    ) -> None:
        self.text, self._source, self._pieces = text, source, pieces

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """The stretch of the first view that this stretch stands for."""
        if self._source is None:
            return start, end
        before, after = self._bounds
        first, last = bisect_right(after, start) - 1, bisect_left(after, end) - 1
        # Pieces alternate: unchanged, changed, unchanged. A changed one counts whole.
        start = before[first] + (0 if first % 2 else start - after[first])
        end = before[last + 1] if last % 2 else before[last] + end - after[last]
        return self._source.origin(start, end)

    def changed(self, pattern: re.Pattern[str], change: Callable[[str], str]) -> "Decoding":
        if len(old := pattern.split(self.text)) == 1:
            return self
        new = old.copy()
        new[1::2] = map(change, old[1::2])
        return Decoding("".join(new), self, (old, new))

    @cached_property
    def _bounds(self) -> list[list[int]]:
        return [list(accumulate(map(len, pieces), initial=0)) for pieces in self._pieces]


def decodings(text: str, is_json: bool) -> Iterator[Decoding]:
    """Each folded reading of `text`. In JSON, the first layer of escapes is never read as it stands."""
    view = Decoding(text).changed(_BACKSLASH, _backslashed) if is_json else Decoding(text)
    for _ in range(_NESTING):
        yield _folded(view)
        if (inner := view.changed(_BACKSLASH, _backslashed)) is view:
            break
        view = inner
    if (plain := view.changed(_MARKUP, _marked_up)) is not view:
        yield _folded(plain)


def unescaped(text: str) -> str:
    return Decoding(text).changed(_BACKSLASH, _backslashed).text


def fold(text: str) -> str:
    """One spelling for every case, Unicode form and run of white space."""
    return _folded(Decoding(text)).text


def _folded(view: Decoding) -> Decoding:
    view = view.changed(_FOLDABLE, _folded_piece)
    return Decoding(view.text.lower(), view._source, view._pieces)  # Only ASCII is left to lower.


@lru_cache(4096)
def _folded_piece(piece: str) -> str:
    if piece.isspace():
        return " "
    if "\udc80" <= piece <= "\udcff":  # A byte that is not UTF-8 is shown as Windows-1252.
        piece = piece.encode(errors="surrogateescape").decode("cp1252", "replace")
    return "i" if piece in "İı" else normalize("NFD", normalize("NFD", piece).casefold())


@lru_cache(4096)
def _backslashed(escape: str) -> str:
    return str(json.loads(f'"{escape}"')) if escape[1] in "ubfnrt" else escape[1]


@lru_cache(4096)
def _marked_up(piece: str) -> str:
    return unquote(piece) if piece[0] == "%" else unescape(piece) if piece[0] == "&" else ""
