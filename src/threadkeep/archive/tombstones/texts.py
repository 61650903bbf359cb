"""Recognising a forgotten text without keeping it.

A tombstone has a salted hash of the text, and up to three of its characters as an anchor. Finding the
anchor is quick, and only the stretch around it is decoded and hashed.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from unicodedata import category, east_asian_width, normalize

from threadkeep.archive.tombstones.anchors import Anchor, AnchorFinder, anchor_in, positions
from threadkeep.archive.tombstones.decodings import decodings, fold
from threadkeep.base.model import FORGOTTEN
from threadkeep.tuples import NamedTuple

Span = tuple[int, int]

MARK = FORGOTTEN.encode()
SHORTEST = 4
UNMISTAKABLE = 12  # From this length on, a text also goes from within a longer word.

_LONGEST_ESCAPE = 14  # In bytes, for one character: a surrogate pair in JSON within JSON.
_NOT_PLAIN = re.compile(rb"[^ -~]|[\\%&]|  ")
_OPEN_ESCAPE = re.compile(rb"[\\%&\x1b][\w#;?\[]*\Z")
_ESCAPED = re.compile(rb"(?:\\+[ -~]|[\\%&\x1b])[\w#;?\[]*|[^ -~]|  +")
_OPEN_ESCAPE_BYTES = 64
_UNSPACED_SCRIPTS = r"[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff]"  # Beside the wide ones.


class Text(NamedTuple):
    """`offset` is the anchor's, and `length` the text's, once it is folded."""

    anchor: str
    offset: int
    length: int
    salt: str
    digest: str

    @classmethod
    def of(cls, text: str) -> "Text":
        text, salt = " ".join(normalize("NFC", text).split()), os.urandom(16).hex()
        # An anchor in ASCII says that the length alone tells whether the text must stand alone.
        start, anchor = anchor_in(text, is_wide=len(fold(text)) < UNMISTAKABLE <= weight(text))
        return cls(anchor, len(fold(text[:start])), len(fold(text)), salt, _digest(fold(text), salt))

    def is_for(self, text: str) -> bool:
        return _digest(fold(text.strip()), self.salt) == self.digest

    def spans(self, data: bytes, is_json: bool = False) -> list[Span]:
        """Where `data` has the text, in order."""
        return _merged(self.find(data, _finder((self,)).places(data).get(0, ()), is_json))

    def erased(self, data: bytes) -> bytes:
        """For plain text."""
        return replaced(data, ((*span, MARK) for span in self.spans(data)))

    def may_be_in(self, data: bytes, wording: str) -> bool:
        """A quicker look than `spans`, for one who knows the text: whether an anchor's neighbours fit it."""
        head, tail = (folded := fold(wording))[: self.offset], folded[self.offset :]
        for place in _finder((self,)).places(data).get(0, ()):
            after = _NOT_PLAIN.split(data[place : place + len(tail)], 1)[0]
            if tail.startswith(after.decode().lower()):
                before = _ESCAPED.split(data[max(place - len(head) - _OPEN_ESCAPE_BYTES, 0) : place])[-1]
                if head.endswith(before[max(len(before) - len(head), 0) :].decode().lower()):
                    return True
        return False

    def find(self, data: bytes, places: Iterable[int], is_json: bool) -> Iterator[Span]:
        """The text's spans around these `places` of its anchor."""
        for first, last in _merged(self._window(data, at) for at in places if self._may_be_at(data, at)):
            window = data[first:last].decode(errors="surrogateescape")
            spans = sorted(
                view.origin(*span)
                for view in decodings(window, is_json)
                for span in self._matches(view.text)
                if _stands_alone(view.text, *span)
            )
            position, offset = 0, first
            for start, end in spans:
                offset, position = offset + _size(window[position:start]), start
                yield offset, offset + _size(window[start:end])

    def _may_be_at(self, data: bytes, place: int) -> bool:
        """Where nothing is escaped, which is the usual case, a hash decides without any decoding."""
        start, end = max(place - self.offset, 0), place - self.offset + self.length
        if _NOT_PLAIN.search(data, start, end):
            return True
        is_text = _hash(data[start:end].lower(), self.salt) == self.digest
        return is_text or bool(_OPEN_ESCAPE.search(data, max(start - _OPEN_ESCAPE_BYTES, 0), start))

    def _window(self, data: bytes, place: int) -> Span:
        """The stretch around the anchor in which the text could lie, however it is escaped."""
        start = max(place - (self.offset + 2) * _LONGEST_ESCAPE, 0)
        while start and data[start - 1] == ord("\\"):
            start -= 1
        return start, place + (self.length - self.offset + 2) * _LONGEST_ESCAPE

    def _matches(self, folded: str) -> Iterator[Span]:
        anchor, position = _folded_anchor(self.anchor), self.offset - 1
        while (position := folded.find(anchor, position + 1)) >= 0:
            start, end = position - self.offset, position - self.offset + self.length
            if _digest(folded[start:end], self.salt) == self.digest:
                mark = folded.find(FORGOTTEN, max(end - len(FORGOTTEN), 0), start + len(FORGOTTEN))
                yield from [(start, end)] if mark < 0 else ()


class Spelling(NamedTuple):
    """A text's tombstone of format 1: one spelling of it, as bytes in lower case.

    It serves only to learn the text where that occurs. The text is then treated as any other.
    """

    lead: str
    length: int
    salt: str
    digest: str
    fits_json: bool

    def is_for(self, text: str) -> bool:
        return _hash(text.strip().encode(errors="replace").lower(), self.salt) == self.digest

    def found_in(self, data: bytes, lowered: bytes, is_json: bool) -> list[Text]:
        lead = bytes.fromhex(self.lead)
        ending = rb"(?![a-z0-9])" if self.length < UNMISTAKABLE else b""
        pattern = rb"(?s)%s(?=(.{%d})%s)" % (re.escape(lead[:1]), self.length - 1, ending)
        if len(lead) > 1:
            candidates = {lowered[at : at + self.length] for at in positions(lowered, lead)}
        else:
            candidates = {lead + rest for rest in set(re.findall(pattern, lowered))}
        known = (one for one in candidates if _hash(one, self.salt) == self.digest)
        return [text for one in known for text in _learnt(one) if text.spans(data, is_json)]


class Texts:
    """Forgotten texts, which are applied in the order given, so that a record always comes out the same."""

    def __init__(self, texts: Sequence[Text | Spelling] = ()) -> None:
        self._texts = texts
        self._anchored = tuple(text for text in texts if isinstance(text, Text))

    def __bool__(self) -> bool:
        return bool(self._texts)

    def found_in(self, data: bytes, is_json: bool = False) -> list[Text]:
        numbered = _finder(self._anchored).places(data) if self._anchored else {}
        places = {self._anchored[number]: found for number, found in numbered.items()}
        lowered = data.lower() if len(self._anchored) < len(self._texts) else b""
        found: list[Text] = []
        for text in self._texts:
            if isinstance(text, Spelling):
                found += text.found_in(data, lowered, is_json)
            elif text in places and any(text.find(data, places[text], is_json)):
                found.append(text)
        return list(dict.fromkeys(found))

    def erased(self, text: str) -> str:
        data = text.encode(errors="surrogatepass")
        for found in self.found_in(data):
            data = found.erased(data)
        return data.decode(errors="surrogatepass")


def weight(text: str) -> int:
    """A text's length, in which a Chinese, Japanese or Korean character counts twice."""
    return sum(1 + (east_asian_width(character) == "W") for character in normalize("NFC", text))


def replaced(data: bytes, edits: Iterable[tuple[int, int, bytes]]) -> bytes:
    """Put new bytes in place of stretches that do not overlap."""
    pieces, position = [], 0
    for start, end, new in sorted(edits):
        pieces += [data[position:start], new]
        position = end
    return b"".join((*pieces, data[position:])) if pieces else data


@lru_cache(256)
def _finder(texts: tuple[Text, ...]) -> AnchorFinder:
    return AnchorFinder(list(map(_anchor_of, texts)))


def _anchor_of(text: Text) -> Anchor:
    before, after = text.offset, text.length - text.offset - len(text.anchor)
    is_short = text.length < UNMISTAKABLE and min(before, after) >= 0
    return Anchor(text.anchor, (before, after) if is_short else None)


def _stands_alone(folded: str, start: int, end: int) -> bool:
    if weight(folded[start:end]) >= UNMISTAKABLE:
        return True
    edges = (folded[start - 1 : start + 1] if start else "", folded[end - 1 : end + 1])
    return not any(len(edge) == 2 and all(map(_joins_words, edge)) for edge in edges)


def _joins_words(character: str) -> bool:
    """Scripts that are written without spaces have no word boundaries to respect."""
    is_unspaced = east_asian_width(character) == "W" or re.match(_UNSPACED_SCRIPTS, character)
    return category(character)[0] in "LNM" and not is_unspaced


@lru_cache(256)
def _learnt(spelling: bytes) -> list[Text]:
    """A spelling may be the text itself, or the text as JSON writes it."""
    readings = dict.fromkeys(
        view.text for view in decodings(spelling.decode(errors="replace"), is_json=False)
    )
    return [Text.of(reading) for reading in readings if reading.strip()]


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


_folded_anchor = lru_cache(1024)(fold)


def _size(text: str) -> int:
    return len(text.encode(errors="surrogateescape"))


def _digest(folded: str, salt: str) -> str:
    return _hash(folded.encode(errors="replace"), salt)


def _hash(data: bytes, salt: str) -> str:
    return blake2b(data, digest_size=16, salt=bytes.fromhex(salt)).hexdigest()
