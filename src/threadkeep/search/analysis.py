"""Preparing text for tantivy's native tokenizer, which only splits at punctuation and spaces."""

import re
import string
from functools import lru_cache

NON_ASCII = r"[^\x00-\x7f]+"

_HUMP = r"([A-Z](?:(?<=[a-z0-9][A-Z])|(?<=[A-Z]{2})(?=[a-z]{2}))[A-Za-z0-9]*)"
_PART = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+"
_ALPHANUMERIC = string.ascii_letters + string.digits
_LONGEST_IDENTIFIER = 80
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
    """Fold accents and give each character of an unspaced script, and each emoji, its own word."""
    return (
        text if text.isascii() else re.sub(NON_ASCII, lambda run: run[0].translate(_SPACED), composed(text))
    )


def fold(run: str) -> str:
    """Fold a run of non-ASCII text as `searchable` does, but add no spaces."""
    return run.translate(_FOLDED)


def composed(text: str) -> str:
    import unicodedata

    return unicodedata.normalize("NFC", text)


def is_unspaced(token: str) -> bool:
    return len(token) == 1 and _is_in(ord(token), _UNSPACED)


def identifier_parts(text: str) -> str:
    """The words inside camelCase names. The tokenizer splits snake_case and paths by itself."""
    # Starting the pattern at the capital, not at the word, makes it several times faster.
    pieces = re.split(_HUMP, text)
    ends = (piece[-_LONGEST_IDENTIFIER:] for piece in pieces[:-1:2])
    names = {
        end[len(end.rstrip(_ALPHANUMERIC)) :] + rest for end, rest in zip(ends, pieces[1::2], strict=True)
    }
    return " ".join(_split(name) for name in names if len(name) < _LONGEST_IDENTIFIER)


@lru_cache(maxsize=1 << 16)
def _split(name: str) -> str:
    return " ".join(re.findall(_PART, name))


def _is_in(code: int, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= code <= last for first, last in ranges)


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
