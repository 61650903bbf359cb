"""Changing kept records, which only forgetting and its undoing do. Refs that were handed out keep opening."""

import re

from threadkeep.archive import images, messages
from threadkeep.archive.database import Connection, set_meta
from threadkeep.archive.records import Chunk, load_chunk, original, rewrite_chunk
from threadkeep.base.model import FORGOTTEN
from threadkeep.tuples import NamedTuple

# Format 1 wrote nines for a forgotten number.
_ERASURE = re.compile(rb"\\*%s|9{4,}" % re.escape(FORGOTTEN.encode()))


def rewrite(db: Connection, chunk: Chunk, data: bytes) -> None:
    """`chunk` has its images in place, and `data` as many records as it."""
    before, after = chunk.records(), chunk._replace(data=data).records()
    seed = messages.ref_seed(chunk.key)
    for row in messages.in_chunk(db, chunk.session, chunk.id):
        if (record := after[row.record]) != before[row.record] and record.strip():
            moved = messages.make_ref(seed, images.extract(record)[0], row.part)
            db.execute("INSERT OR REPLACE INTO moved_refs VALUES (?, ?, ?)", (row.ref, moved, chunk.session))
    rewrite_chunk(db, chunk.id, data)


class _Erased(NamedTuple):
    record: bytes
    pieces: list[bytes]  # What is left between the forgotten parts.


class ErasedRecords:
    """A session's records that lost words to a tombstone. One is made whole when its source gives it again.

    Storing the whole one beside it would show the message twice.
    """

    def __init__(self) -> None:
        self._erased: dict[tuple[int, int], _Erased] = {}

    def note(self, db: Connection, chunk: Chunk) -> None:
        for number, record in enumerate(original(db, chunk).records() if _ERASURE.search(chunk.data) else ()):
            if len(pieces := _ERASURE.split(record)) > 1:
                self._erased[chunk.id, number] = _Erased(record, pieces)

    def spare(self, place: tuple[int, int]) -> None:
        """The source still gives this one as it is."""
        self._erased.pop(place, None)

    def heal(self, db: Connection, record: bytes) -> tuple[tuple[int, int], bytes] | None:
        """Put `record` in place of what is left of it. Returns that place, and what was there."""
        if not (
            place := next(
                (place for place, record_left in self._erased.items() if _fits(record_left, record)), None
            )
        ):
            return None
        records = (chunk := original(db, load_chunk(db, place[0]))).records()
        records[place[1]] = record
        rewrite(db, chunk, b"".join(records))
        set_meta(db, "derivation", 0)  # What was derived from the chunk no longer holds.
        return place, self._erased.pop(place).record


def _fits(record_left: _Erased, record: bytes) -> bool:
    first, *middle, last = record_left.pieces
    if not (record.startswith(first) and record.endswith(last)):
        return False
    position = len(first)
    for piece in middle:
        if (position := record.find(piece, position + 1)) < 0:
            return False
        position += len(piece)
    return position < len(record) - len(last) and (
        FORGOTTEN.encode() in record_left.record or len(record) == len(record_left.record)
    )
