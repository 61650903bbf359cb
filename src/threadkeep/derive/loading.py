"""Reading a message's text back from its record, since it is stored nowhere else."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row, ref_text
from threadkeep.archive.records import Chunk, load_chunk
from threadkeep.base.errors import StoreError
from threadkeep.base.masking import Masker
from threadkeep.base.model import Message, to_datetime
from threadkeep.derive.parsing import parse_whole
from threadkeep.derive.reading import read_record
from threadkeep.formats.items import Turn
from threadkeep.formats.summary import Summary
from threadkeep.fs.encoding import well_formed

if TYPE_CHECKING:
    from threadkeep.formats.work import FileSnapshot, Work

_KEPT_BYTES = 2 << 20  # Following a failure goes back and forth among neighbouring chunks.


class Loader:
    """Reads messages back from their records, masked."""

    def __init__(self, db: Connection, masker: Masker) -> None:
        self._db, self._masker = db, masker
        self._chunk: Chunk | None = None
        self._chunks: dict[int, Chunk] = {}
        self._record: tuple[int, int] | None = None
        self._turns: dict[int, Turn] = {}
        self._files: list[str] = []

    def details(self, row: Row) -> tuple[str, bool, list[str]]:
        """For the message just loaded: its record's kind, whether it failed, and the files touched."""
        assert self._chunk is not None
        return self._chunk.kind, self._turns[row.part].failed, self._files

    def work(self, row: Row) -> "Sequence[Work]":
        """What a call does, with its secrets, which must not be shown."""
        self.unmasked(row)
        return self._turns[row.part].work or ()

    def snapshot(self, row: Row) -> "FileSnapshot | None":
        """The file that a result shows, with its secrets, which must not be shown."""
        self.unmasked(row)
        return self._turns[row.part].snapshot

    def load(self, row: Row) -> Message:
        text, label = self.shown(row, self.unmasked(row)), well_formed(str(self._turns[row.part].label))
        return Message(ref_text(row.ref), row.role, label, to_datetime(row.time), text)

    def unmasked(self, row: Row) -> str:
        """A message's text with its secrets, which must not be shown."""
        if self._record != (row.chunk, row.record):
            self._read(row.chunk, row.record)
        if not (turn := self._turns.get(row.part)):
            raise StoreError(f"Message {ref_text(row.ref)} cannot be read back", "Run `threadkeep rebuild`")
        return turn.text

    def _read(self, chunk_id: int, number: int) -> None:
        if chunk_id not in self._chunks:
            if sum(len(chunk.data) for chunk in self._chunks.values()) > _KEPT_BYTES:
                self._chunks.clear()
            self._chunks[chunk_id] = load_chunk(self._db, chunk_id)
        chunk = self._chunk = self._chunks[chunk_id]
        self._record, self._turns = (chunk_id, number), {}
        # A flaw was reported when the record was first read. The turns before it still count.
        with suppress(ValueError):
            record = parse_whole(chunk, chunk.record(number))
            reading = read_record(chunk.client, chunk.kind, record, Summary(chunk.session_name, {}))
            self._turns, self._files = {turn.part: turn for turn in reading.turns}, reading.files

    def shown(self, row: Row, text: str) -> str:
        """A message's text, or a part of it, masked."""
        # Most messages are known to hold no secret, which spares a search from loading the patterns.
        return self._masker.mask(text) if row.masked or self._masker.own_patterns else text
