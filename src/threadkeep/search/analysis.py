"""Preparing text for tantivy's native tokenizer, which only splits at punctuation and spaces."""

import codecs
import re
from functools import cache

NON_ASCII = r"[^\x00-\x7f]+"

_SPACE, _ZERO = b" 0"  # Looking for a byte's number is much quicker than for a string of one.
_PART = rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+"
_SHAPES = bytes(
    ord("A" if 65 <= byte <= 90 else "a" if 97 <= byte <= 122 or 48 <= byte <= 57 else " ")
    for byte in range(256)
)
_WORDS_AND_DIGITS = bytes(
    48 if 48 <= byte <= 57 else 32 if byte < 128 and _SHAPES[byte] == 32 else byte for byte in range(256)
)
_HUMP = rb"A(?:(?<=aA)|Aaa)[^ ]*"  # As in maxRetries and HTTPServer.
_ASCII = bytes(range(128))
_FEW_SIGNS = 16
_LONGEST_IDENTIFIER = 80
_NAMES_REMEMBERED = 1 << 16
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul, whose particles join the word before them.
_UNSPACED = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF),
    (0xAC00, 0xD7AF), (0xF900, 0xFAFF), (0x20000, 0x323AF),
)  # fmt: skip
_EMOJI = ((0x2600, 0x27BF), (0x1F300, 0x1FAFF))
# Accents, Hebrew and Arabic vowel points, and invisible characters that split no word.
_IGNORED = (
    (0x0300, 0x036F), (0x0591, 0x05BD), (0x064B, 0x065F), (0x00AD, 0x00AD), (0x200C, 0x200D),
    (0xFE00, 0xFE0F),
)  # fmt: skip


def searchable(text: str) -> str:
    """Fold case and accents, and give each emoji and each character of an unspaced script its own word."""
    if text.isascii():
        return text.lower()
    # Most other text has a few signs, such as an arrow on each line, which need no look at their neighbours.
    data = text.encode(errors="replace")
    signs = set(data.translate(None, _ASCII).decode())
    if len(signs) <= _FEW_SIGNS and all(map(_stands_alone, signs)):
        for sign in signs:
            if (plain := _SPACED[ord(sign)]) != sign:
                data = data.replace(sign.encode(), plain.encode())
        return data.lower().decode()
    # The ASCII codec finds the runs that need folding far sooner than a pattern does.
    return composed(text).encode("ascii", "threadkeep.spaced").lower().decode()


def fold(run: str) -> str:
    """Fold a run of non-ASCII text as `searchable` does, but add no spaces."""
    return run.translate(_FOLDED)


def composed(text: str) -> str:
    import unicodedata

    return unicodedata.normalize("NFC", text)


def is_unspaced(token: str) -> bool:
    return not token.isascii() and len(token) == 1 and _is_in(ord(token), _UNSPACED)


def identifier_parts(text: str) -> str:
    """The words inside camelCase names. The tokenizer splits snake_case and paths by itself."""
    # In a copy that has only each character's shape, the pattern starts with a literal, which is fast.
    data = text.encode()
    shapes = data.translate(_SHAPES)
    word_start = shapes.rfind
    names = {
        data[word_start(_SPACE, 0, hump.start()) + 1 : hump.end()] for hump in re.finditer(_HUMP, shapes)
    }
    return b" ".join(map(_PARTS.__getitem__, names)).decode()


def without_numbers(text: str) -> bytes:
    """The words that hold no digit, which is what two runs of one job have in common."""
    return b" ".join(
        [word for word in text.encode().translate(_WORDS_AND_DIGITS).split() if _ZERO not in word]
    )


def _is_in(code: int, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= code <= last for first, last in ranges)


@cache
def _stands_alone(character: str) -> bool:
    """Whether it folds to ASCII, or is punctuation or a symbol that stays as it is."""
    import unicodedata

    plain = _SPACED[ord(character)]
    return plain.isascii() or (plain == character and unicodedata.category(character)[0] in "PS")


def _spaced_run(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    return error.object[error.start : error.end].translate(_SPACED).encode(), error.end


class _Parts(dict[bytes, bytes]):
    """The words of each name, which code repeats all the time."""

    def __missing__(self, name: bytes) -> bytes:
        if len(name) >= _LONGEST_IDENTIFIER:
            return b""
        if len(self) >= _NAMES_REMEMBERED:
            self.clear()
        self[name] = parts = b" ".join(re.findall(_PART, name)).lower()
        return parts


class _Folded(dict[int, str]):
    """A table for `str.translate` that works each character out when it is first met."""

    def __missing__(self, code: int) -> str:
        import unicodedata

        if unicodedata.category(chr(code)) == "So":
            plain = chr(code)  # Decomposing ™ would glue letters to the word before it.
        else:
            pieces = unicodedata.normalize("NFKD", chr(code)).casefold()
            plain = composed("".join(piece for piece in pieces if not _is_in(ord(piece), _IGNORED)))
        self[code] = plain.translate(_PLAIN_LETTERS)
        return self[code]


class _Spaced(dict[int, str]):
    def __missing__(self, code: int) -> str:
        plain = _FOLDED[code]
        if _is_in(code, _EMOJI):
            plain = f" emoji{code:x} "
        elif any(map(is_unspaced, plain)):
            plain = f" {' '.join(plain)} "
        self[code] = plain
        return plain


_FOLDED = _Folded()
_SPACED = _Spaced()
_PARTS = _Parts()
codecs.register_error("threadkeep.spaced", _spaced_run)
