"""Turning queued records into messages, the catalog and the index.

The index commits first and the database second. After a crash between the two, the chunks are
still queued: their documents are removed and added again under the same ids.
"""

from collections.abc import Iterator

from threadkeep.archive import gaps, queue
from threadkeep.archive.database import Archive, Connection, get_meta, set_meta
from threadkeep.archive.gaps import Flaw
from threadkeep.archive.records import load_chunk
from threadkeep.base.errors import StoreError
from threadkeep.base.masking import Masker
from threadkeep.derive.draft import Draft
from threadkeep.derive.reading import ChunkReader
from threadkeep.family.links import relink
from threadkeep.search.index import Index
from threadkeep.search.writer import Writer, open_writer


class Deriver:
    """Only for the holder of the sync lock. Nothing that it reads is visible before `commit`."""

    def __init__(self, archive: Archive, index: Index, masker: Masker, is_bulk: bool) -> None:
        self._archive, self._index, self._masker = archive, index, masker
        self._reader = ChunkReader(is_bulk)
        self._writer: Writer | None = None
        with archive.reading() as db:
            self._left_over = set(queue.waiting(db))
        self._last_chunk = 0
        self._chunks: list[int] = []
        self._drafts: dict[int, Draft] = {}
        self.messages = 0

    @property
    def is_busy(self) -> bool:
        """Whether the index is still writing after `start_commit`."""
        return self._writer is not None and self._writer.is_committing

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def read_queue(self) -> Iterator[int]:
        """Read every waiting chunk, yielding the size of each."""
        with self._archive.reading() as db:
            waiting = queue.waiting(db, self._last_chunk)
        for chunk in waiting:
            with self._archive.reading() as db:
                size = self._read_chunk(db, chunk)
            self._last_chunk = chunk
            self._chunks.append(chunk)
            yield size

    def start_commit(self) -> None:
        """Let the index write in the background. Read nothing more before `commit`."""
        if self._writer:
            self._writer.start_commit()

    def commit(self, backlog: int) -> None:
        """Make all that was read searchable, and note how many bytes on disk are still unread."""
        if self._writer:
            self._writer.commit()
        drafts = self._drafts.values()
        added = sum(len(draft.rows) for draft in drafts)
        with self._archive.writing() as db:
            for draft in drafts:
                draft.save(db)
            gaps.add_flaws(db, self._reader.flaws)
            if get_meta(db, "backlog") or any(draft.claims_changed for draft in drafts):
                relink(db)
            queue.remove(db, self._chunks)
            set_meta(db, "documents", get_meta(db, "documents", 0) + added)
            set_meta(db, "backlog", backlog)
            set_meta(db, "revision", get_meta(db, "revision", 0) + 1)
        self.messages += added
        self._chunks, self._drafts, self._reader.flaws = [], {}, []

    def _open_writer(self, db: Connection) -> Writer:
        self._writer = self._writer or open_writer(self._index, db)
        return self._writer

    def _read_chunk(self, db: Connection, number: int) -> int:
        try:
            chunk = load_chunk(db, number)
        except StoreError as error:
            self._reader.flaws.append(Flaw(number, None, "is damaged in the archive", error.remedy))
            return 0
        if number in self._left_over:
            self._open_writer(db).remove_chunk(number)
        if chunk.session not in self._drafts:
            self._drafts[chunk.session] = Draft(db, chunk, self._masker)
        draft = self._drafts[chunk.session]
        for document in draft.add(db, chunk, self._reader.turns(chunk, draft.facts)):
            self._open_writer(db).put(document)
        return len(chunk.data)
