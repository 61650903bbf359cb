"""Turning queued records into messages, the catalog and the index.

The index commits first and the database second. After a crash between the two, the chunks are
still queued: their documents are removed and added again under the same ids.
"""

from collections.abc import Iterator

from threadkeep.archive import catalog, gaps, messages, queue, versions
from threadkeep.archive.database import Archive, Connection, get_meta, set_meta
from threadkeep.archive.gaps import Flaw
from threadkeep.archive.records import Chunk, load_chunk, outline
from threadkeep.base.errors import StoreError
from threadkeep.base.masking import Masker
from threadkeep.derive.chunks import derive
from threadkeep.family.links import relink
from threadkeep.formats.summary import Summary
from threadkeep.search.index import Index
from threadkeep.search.writer import Writer, open_writer
from threadkeep.sync.pending import PendingSession
from threadkeep.work.lessons import record_mendings


class Deriver:
    """Only for the holder of the sync lock. Nothing that it reads is visible before `commit`."""

    def __init__(self, archive: Archive, index: Index, masker: Masker, is_bulk: bool) -> None:
        self._archive, self._index, self._masker = archive, index, masker
        self._is_bulk = is_bulk
        self._flaws: list[Flaw] = []
        self._writer: Writer | None = None
        with archive.reading() as db:
            self._left_over = set(queue.waiting(db))
        self._last_chunk = 0
        self._chunks: list[int] = []
        self._pending: dict[int, PendingSession] = {}
        self._clients: set[str] = set()
        self._replaced: set[int] = set()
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

    def read_again(self, session: int) -> int:
        """Derive a session afresh, and give its size. Its old rows answer searches until `commit`."""
        self._replaced.add(session)
        with self._archive.reading() as db:
            self._open_writer(db).remove_between(*messages.id_range(session))
            return sum(self._read_chunk(db, chunk) for chunk, *_ in outline(db, session))

    def start_commit(self) -> None:
        """Let the index write in the background. Read nothing more before `commit`."""
        if self._writer:
            self._writer.start_commit()

    def commit(self, backlog: int) -> None:
        """Make all that was read searchable, and note how many bytes on disk are still unread."""
        if self._writer:
            self._writer.commit()
        sessions = self._pending.values()
        added = sum(len(pending.rows) for pending in sessions)
        with self._archive.writing() as db:
            for session in self._replaced:
                queue.clear_session(db, session)
            for pending in sessions:
                pending.save(db, self._masker)
            for session, pending in self._pending.items():
                if pending.rows:
                    record_mendings(db, self._masker, session, min(row.id for row in pending.rows))
            gaps.add_flaws(db, self._flaws)
            versions.note_used(db, self._clients)
            relink(db, {*self._pending, *self._replaced})
            queue.remove(db, self._chunks)
            set_meta(db, "documents", get_meta(db, "documents", 0) + added)
            set_meta(db, "backlog", backlog)
            set_meta(db, "revision", get_meta(db, "revision", 0) + 1)
        self.messages += added
        self._chunks, self._pending, self._flaws, self._replaced = [], {}, [], set()

    def _open_writer(self, db: Connection) -> Writer:
        self._writer = self._writer or open_writer(self._index, db)
        return self._writer

    def _read_chunk(self, db: Connection, number: int) -> int:
        try:
            chunk = load_chunk(db, number)
        except StoreError as error:
            self._flaws.append(Flaw(number, None, "is damaged in the archive", error.remedy))
            return 0
        if number in self._left_over:
            self._open_writer(db).remove_chunk(number)
        pending = self._session_of(db, chunk)
        derived = derive(chunk, pending.summary, self._masker, self._is_bulk)
        self._flaws += derived.flaws
        for document in pending.add(db, chunk, derived):
            self._open_writer(db).put(document)
        return len(chunk.data)

    def _session_of(self, db: Connection, chunk: Chunk) -> PendingSession:
        if chunk.session not in self._pending:
            self._clients.add(chunk.client)
            version = versions.current(chunk.client)
            stored = None if chunk.session in self._replaced else catalog.load_summary(db, chunk.session)
            summary = stored or Summary(chunk.session_name, {}, version=version)
            # A session is as old as the oldest reader that had a part in it.
            summary = summary._replace(version=min(summary.version, version))
            self._pending[chunk.session] = PendingSession(chunk.session, summary)
        return self._pending[chunk.session]
