"""Reading a JSON text of any size, one value at a time.

`json` makes the values, so they are the same as from a file that is read whole. ijson tells a value
that is unfinished from one that is broken. It cannot make them: it alters half an emoji, refuses
NaN and a raw line feed in a string, and stops for good at the first error.
"""

import json
import re
from contextlib import suppress
from string import ascii_letters
from typing import TextIO

import ijson

from threadkeep.base.model import Json

PADDING = "\0\x1a \t\r\n"

_PIECE = 1 << 20
_LOOKAHEAD = 64  # Enough to know that a number, or the start of an object, is all there.
_WORD = re.compile(f"[^{PADDING}]")
_ELEMENT = re.compile(r'(?<!:)(?<!: )\{\s*"')
_AS_SPACES = bytes.maketrans(bytes(range(32)), b" " * 32)
_decode = json.JSONDecoder(strict=False).raw_decode


class CutOff(ValueError):
    """The text ends before its JSON does."""


class TooLarge(ValueError):
    """One value has more characters than the limit."""


class JsonStream:
    """Holds one piece of a text in memory, or one value if that is larger."""

    def __init__(self, file: TextIO, limit: int) -> None:
        self._file, self._limit = file, limit
        self._text, self._position = "", 0

    def peek(self) -> str:
        """The next character that is not padding, or "" at the end."""
        while not (found := _WORD.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._read_more():
                return ""
        self._position = found.start()
        return found[0]

    def take(self, character: str) -> bool:
        """Pass `character` if it comes next. Raises `CutOff` if nothing does."""
        if not (following := self.peek()):
            raise CutOff
        self._position += following == character
        return following == character

    def value(self) -> tuple[Json, str]:
        """The next value and its text. Raises ValueError without moving on."""
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._position)
            except RecursionError:
                raise ValueError("nested too deeply") from None
            except ValueError:
                if not _is_unfinished(self._text[self._position :]):
                    raise
                if len(self._text) - self._position > self._limit:
                    raise TooLarge from None
                if not self._read_more():
                    raise CutOff from None
                continue
            if end - self._position > self._limit:
                raise TooLarge
            if end + _LOOKAHEAD < len(self._text) or not self._read_more():
                start, self._position = self._position, end
                return value, self._text[start:end]

    def ahead(self) -> str:
        """Some of the text that comes next."""
        return self._text[self._position : self._position + _PIECE]

    def skip_to_object(self, past: int) -> bool:
        """Move on by `past` characters, then to an object that may be in an array. False at the end."""
        self._position += past
        while not (found := _ELEMENT.search(self._text, self._position)):
            self._position = max(self._position, len(self._text) - _LOOKAHEAD)
            if not self._read_more():
                return False
        self._position = found.start()
        return True

    def _read_more(self) -> bool:
        # Doubling keeps the attempts at one long value linear in its length.
        if piece := self._file.read(max(_PIECE, len(self._text) - self._position)):
            self._text, self._position = self._text[self._position :] + piece, 0
        return bool(piece)


def is_cut_off(text: str) -> bool:
    """Whether this is the beginning of a value, and no more."""
    try:
        _decode(text)
    except (ValueError, RecursionError):
        return _is_unfinished(text)
    return False


def _is_unfinished(text: str) -> bool:
    """Whether more text could make a value of this, which is not one yet."""
    # Only the structure counts, so what `json` allows and ijson does not is replaced.
    data = text.rstrip(ascii_letters).encode().translate(_AS_SPACES)
    data = data.replace(b"\\u", b"\\n").replace(b"NaN", b"0").replace(b"Infinity", b"0")
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events)
    try:
        for start in range(0, len(data), _PIECE):
            parser.send(data[start : start + _PIECE])
            events.clear()
    except (ijson.JSONError, ValueError, ArithmeticError):
        return False
    finally:
        with suppress(ijson.JSONError, ValueError, ArithmeticError):
            parser.close()
    return True
