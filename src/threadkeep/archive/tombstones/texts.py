"""Recognising a forgotten text without keeping it.

A tombstone has a salted hash of the text, and up to three of its characters as an anchor. Finding the
anchor is quick, and only the stretch around it is decoded and hashed.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import product
from unicodedata import category, east_asian_width, normalize

from threadkeep.archive.tombstones.decodings import decodings, fold
from threadkeep.base.model import FORGOTTEN
from threadkeep.tuples import NamedTuple

Span = tuple[int, int]

MARK = FORGOTTEN.encode()
SHORTEST = 4
UNMISTAKABLE = 12  # From this length on, a text also goes from within a longer word.

_LONGEST_ESCAPE = 14  # In bytes, for one character: a surrogate pair in JSON within JSON.
# Anchors avoid common letters, and above all those that case folding makes of others, as "ss" of "ß".
_COMMON = "siσςıe ta_onr/l-c.dhpumfg"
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
        start, anchor = _anchor_in(text)
        return cls(anchor, len(fold(text[:start])), len(fold(text)), salt, _digest(fold(text), salt))

    def is_for(self, text: str) -> bool:
        return _digest(fold(text.strip()), self.salt) == self.digest

    def spans(self, data: bytes, is_json: bool = False, within_words: bool = False) -> list[Span]:
        """Where `data` has the text, in order. `within_words` gives the places that are spared instead."""
        return _merged(self._find(data, data.lower(), is_json, within_words))

    def erased(self, data: bytes) -> bytes:
        """For plain text."""
        return replaced(data, ((*span, MARK) for span in self.spans(data)))

    def found_in(self, data: bytes, lowered: bytes, is_json: bool) -> list["Text"]:
        return [self] if any(self._find(data, lowered, is_json, False)) else []

    def _find(self, data: bytes, lowered: bytes, is_json: bool, within_words: bool) -> Iterator[Span]:
        for first, last in self._windows(lowered):
            window = data[first:last].decode(errors="surrogateescape")
            spans = sorted(
                view.origin(*span)
                for view in decodings(window, is_json)
                for span in self._matches(view.text)
                if _stands_alone(view.text, *span) != within_words
            )
            position, offset = 0, first
            for start, end in spans:
                offset, position = offset + _size(window[position:start]), start
                yield offset, offset + _size(window[start:end])

    def _windows(self, lowered: bytes) -> list[Span]:
        """The stretches around the anchor in which the text could lie, however it is escaped."""
        before, after = ((count + 2) * _LONGEST_ESCAPE for count in (self.offset, self.length - self.offset))
        windows = []
        for sign, spellings in _spellings(self.anchor).items():
            for spelling in spellings if sign in lowered else ():
                for position in _positions(lowered, spelling):
                    start = max(position - before, 0)
                    while start and lowered[start - 1] == ord("\\"):
                        start -= 1
                    windows.append((start, position + after))
        return _merged(windows)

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
            candidates = {lowered[at : at + self.length] for at in _positions(lowered, lead)}
        else:
            candidates = {lead + rest for rest in set(re.findall(pattern, lowered))}
        known = (one for one in candidates if _hash(one, self.salt) == self.digest)
        return [text for one in known for text in _learnt(one) if text.found_in(data, lowered, is_json)]


class Texts:
    """Forgotten texts, which are applied in the order given, so that a record always comes out the same."""

    def __init__(self, texts: Sequence[Text | Spelling] = ()) -> None:
        self._texts = texts

    def __bool__(self) -> bool:
        return bool(self._texts)

    def found_in(self, data: bytes, is_json: bool = False) -> list[Text]:
        lowered = data.lower() if self._texts else b""
        return list(
            dict.fromkeys(one for text in self._texts for one in text.found_in(data, lowered, is_json))
        )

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


def _anchor_in(text: str) -> tuple[int, str]:
    """The rarest run of letters and digits. It is shorter beyond ASCII, which has many spellings."""
    for pattern in (r"[A-Za-z0-9]{3}", r"[^\W_]{2}", r"[^\W_]", r"\S"):
        if runs := [(found.start(), found[1]) for found in re.finditer(f"(?=({pattern}))", text)]:
            return min(runs, key=lambda run: sum(map(_commonness, run[1].lower())))
    raise ValueError("the text is blank")


def _commonness(character: str) -> int:
    rank = _COMMON.find(character)
    return 0 if rank < 0 else 1000 if rank < _COMMON.index("e") else len(_COMMON) - rank


@lru_cache(1024)
def _spellings(anchor: str) -> dict[bytes, set[bytes]]:
    """How an anchor may be written, in lower case, under a sign that is in every such spelling."""
    cases = map("".join, product(*({one, one.upper(), one.lower()} for one in anchor)))
    forms = {normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    spellings: dict[bytes, set[bytes]] = {b"": set(), b"\\u": set(), b"%": set()}
    for form in forms:
        spellings[b""] |= {form.encode(errors="replace").lower()}
        if len(narrow := form.encode("cp1252", "ignore")) == len(form):
            spellings[b""].add(narrow.lower())
        every_unit = "\\u" + form.encode("utf-16-be", "replace").hex(" ", 2).replace(" ", "\\u")
        for escaped in {every_unit, json.dumps(form)[1:-1].lower()} - {form.lower()}:
            spellings[b"\\u"] |= {escaped.encode(), escaped.replace("\\", "\\\\").encode()}
        if not form.isascii():
            quoted = (chr(byte) if byte < 128 else f"%{byte:x}" for byte in form.encode(errors="replace"))
            spellings[b"%"].add("".join(quoted).lower().encode())
    if anchor.isascii():
        spellings[b"\\u00%x" % (ord(anchor[0].upper()) >> 4)] = escaped_ascii = spellings.pop(b"\\u")
        spellings[b"\\u00%x" % (ord(anchor[0].lower()) >> 4)] = escaped_ascii
    return spellings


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


def _positions(data: bytes, wanted: bytes) -> Iterator[int]:
    position = -1
    while (position := data.find(wanted, position + 1)) >= 0:
        yield position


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
