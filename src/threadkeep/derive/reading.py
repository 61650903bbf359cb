"""Reading a chunk's records into turns. A flaw costs only the rest of its own record."""

import json
from collections.abc import Callable, Iterator
from functools import cache

from threadkeep.archive.gaps import Flaw
from threadkeep.archive.messages import parse_record
from threadkeep.archive.records import Chunk
from threadkeep.base.model import Json
from threadkeep.derive.own_records import read_record
from threadkeep.formats.spec import SHAPE_ERRORS, Facts, Turn, UnknownRecord
from threadkeep.formats.values import leaves
from threadkeep.fs.encoding import well_formed

# A turn, after its record's number in the chunk and the record itself.
Found = tuple[int, bytes, Turn]

_UNKNOWN_TYPES_COUNTED = 50
_LARGE_BYTES = 1 << 20
_BLANK = b"\xef\xbb\xbf\x00\x1a \t\r\n"
_GARBLED_REMEDY = "It is kept but not searchable; repair or delete it to clear this"
_FORMAT_REMEDY = "It is kept; a newer threadkeep may read it"


class ChunkReader:
    def __init__(self, is_bulk: bool) -> None:
        self.flaws: list[Flaw] = []
        self._is_bulk = is_bulk

    def turns(self, chunk: Chunk, facts: Facts) -> list[Found]:
        found: list[Found] = []
        for number, data, record in list(self._parsed(chunk)):
            try:
                for turn in read_record(chunk.client, chunk.kind, record, facts):
                    if not isinstance(turn.text, str):
                        raise TypeError("its text is not a string")
                    found.append((number, data, turn))
            except UnknownRecord as unknown:
                self._note_unknown(chunk, number, record, well_formed(str(unknown))[:60], facts)
            except SHAPE_ERRORS as error:
                # An exception's own text may quote the record, and so a secret.
                reason = "nested too deeply" if "nested" in str(error) else type(error).__name__
                self.flaws.append(
                    Flaw(chunk.id, number, f"has an unexpected shape ({reason})", _FORMAT_REMEDY)
                )
        return found

    def _parsed(self, chunk: Chunk) -> Iterator[tuple[int, bytes, Json]]:
        for number, data in enumerate(chunk.records()):
            try:
                yield number, data, self._parse(chunk, data)
            except ValueError as error:
                if data.strip(_BLANK):
                    reason = (
                        error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
                    )
                    self.flaws.append(
                        Flaw(chunk.id, number, f"is not valid JSON ({reason})", _GARBLED_REMEDY)
                    )

    def _parse(self, chunk: Chunk, data: bytes) -> Json:
        if chunk.shape == "lines" and (self._is_bulk or len(data) > _LARGE_BYTES):
            try:
                return _quick_parser()(data)
            except (ValueError, RecursionError):
                pass  # It refuses half an emoji, a BOM and invalid UTF-8, which we repair.
        return parse_record(chunk, data)

    def _note_unknown(self, chunk: Chunk, number: int, record: Json, name: str, facts: Facts) -> None:
        if name in facts.unknown or len(facts.unknown) < _UNKNOWN_TYPES_COUNTED:
            facts.unknown[name] = facts.unknown.get(name, 0) + 1
        if _holds_prose(record):
            self.flaws.append(Flaw(chunk.id, number, f"has the unknown type {name!r}", _FORMAT_REMEDY))


@cache
def _quick_parser() -> Callable[[bytes], Json]:
    """Three times as fast as `json`, in half the memory, but slow to import."""
    from msgspec.json import decode

    return decode


def _holds_prose(record: Json) -> bool:
    """Agents add bookkeeping all the time. An unknown record is a gap if it has words to lose."""
    try:
        return any(text.count(" ") >= 2 or not text.isascii() for text in leaves(record))
    except ValueError:
        return True
