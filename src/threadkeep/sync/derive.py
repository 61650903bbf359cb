"""Turning queued records into messages, the catalog and the index.

The index commits first and the database second. After a crash between the two, the chunks are
still queued: their documents are removed and added again under the same ids.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from threadkeep.archive import catalog, messages, queue, versions
from threadkeep.archive.database import Archive, Connection, get_meta, set_meta
from threadkeep.archive.records import REPAIRING, Chunk, load_chunk, outline
from threadkeep.base.errors import StoreError
from threadkeep.base.masking import Masker
from threadkeep.formats.summary import Summary
from threadkeep.fs.system import release_memory
from threadkeep.search.index import Index
from threadkeep.search.writer import Writer, open_writer
from threadkeep.sync.pending import Derivation, PendingSession
from threadkeep.sync.uncommitted import Uncommitted
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from concurrent.futures import Future

    from threadkeep.sync.workers import Workers

_BULK_BYTES = 3 << 20  # From here on, workers and a quicker parser are worth their start.
_RUN_BYTES = 512 << 10
_HANDED_OUT_BYTES = 24 << 20
_AT_HAND_BYTES = 16 << 20
_ENTRIES_AT_ONCE = 500


class _Run(NamedTuple):
    """Chunks of one session that are derived in one go."""

    session: int
    chunks: list[int]
    size: int


class Deriver:
    """Only for the holder of the sync lock. Nothing that it reads is visible before `commit`."""

    def __init__(self, archive: Archive, index: Index, masker: Masker, workers: int = 0) -> None:
        """Given much to read, it starts up to so many `workers`, for sessions that have no messages yet."""
        self._archive, self._index, self._masker, self._most_workers = archive, index, masker, workers
        self._workers: Workers | None = None
        self._writer: Writer | None = None
        with archive.reading() as db:
            self._left_over = [chunk for _, chunk, _ in queue.waiting(db)]
            self._is_repairing = bool(get_meta(db, REPAIRING))
        self._last_chunk = self._last_session = 0
        self._at_hand: dict[int, bytes] = {}
        self._given_bytes = self._at_hand_bytes = self._handed_out_bytes = 0
        self._unread: deque[_Run] = deque()
        self._handed_out: deque[tuple[_Run, Future[Derivation]]] = deque()
        self._pending: dict[int, PendingSession] = {}
        self._uncommitted = Uncommitted()
        self._clients: set[str] = set()
        self.messages = 0

    def close(self) -> None:
        if self._workers:
            self._workers.close()
        if self._writer:
            self._writer.close()

    def keep_at_hand(self, chunk: int, data: bytes) -> None:
        """Remember a chunk that was just stored, so that it need not be unpacked. A repair may change one."""
        if self._at_hand_bytes < _AT_HAND_BYTES and not self._is_repairing:
            self._at_hand[chunk] = data
            self._at_hand_bytes += len(data)

    def read_queue(self, waits: bool = True) -> Iterator[int]:
        """Read every waiting chunk, yielding sizes. Unless it `waits`, workers may still have some."""
        with self._archive.reading() as db:
            if self._left_over:
                self._open_writer(db).remove_chunks(self._left_over)
                self._left_over = []
            waiting = queue.waiting(db, self._last_chunk)
        self._last_chunk = max((chunk for _, chunk, _ in waiting), default=self._last_chunk)
        self._unread += self._expect(waiting)
        while self._unread:
            yield from self._read(self._unread.popleft())
        self._at_hand_bytes = 0
        yield from self._collect(0 if waits else _HANDED_OUT_BYTES)

    def read_again(self, session: int) -> int:
        """Derive a session afresh, and give its size. Its old rows answer searches until `commit`."""
        self._uncommitted.replaced.add(session)
        with self._archive.reading() as db:
            self._open_writer(db).remove_between(*messages.id_range(session))
            runs = self._expect([(session, chunk, size) for chunk, _, _, size in outline(db, session)])
        for run in runs:
            sum(self._read(run))
        return sum(run.size for run in runs)

    def commit(self, backlog: int) -> None:
        """Make all that was read searchable, and note how many bytes on disk are still unread."""
        if self._uncommitted.replaced:
            sum(self._collect(0))  # A session is replaced whole.
        rows, writer = self._uncommitted, self._writer
        if writer and not self._is_bulk:
            writer.commit()
        with (
            self._archive.writing() as db,
            writer.committing() if writer and self._is_bulk else nullcontext(),
        ):
            rows.save(db, self._masker)
            versions.note_used(db, self._clients)
            set_meta(db, "backlog", backlog)
        self.messages += rows.messages
        self._uncommitted, self._pending = Uncommitted(), {}
        if self._workers:
            under_way = {run.session for run, _ in self._handed_out}
            self._workers.keep_only(under_way if rows.replaced else {*under_way, self._last_session})

    @property
    def _is_bulk(self) -> bool:
        return self._given_bytes >= _BULK_BYTES

    def _expect(self, chunks: list[tuple[int, int, int]]) -> list[_Run]:
        """Get ready for chunks, each a session, an id and a size."""
        self._given_bytes += sum(size for *_, size in chunks)
        if self._is_bulk and self._most_workers:
            from threadkeep.sync.workers import start_workers

            self._workers, self._most_workers = start_workers(self._most_workers, self._masker), 0
        return list(_runs(chunks))

    def _open_writer(self, db: Connection) -> Writer:
        self._writer = self._writer or open_writer(self._index, db)
        return self._writer

    def _read(self, run: _Run) -> Iterator[int]:
        """Derive a run or hand it out, and yield the size of each that is done by then."""
        self._last_session = run.session
        with self._archive.reading() as db:
            chunks = list(self._load(db, run))
            derivation = self._derive(db, run, chunks) if chunks else None
        if derivation:
            yield self._add(run, derivation)
        yield from self._collect(_HANDED_OUT_BYTES)

    def _derive(self, db: Connection, run: _Run, chunks: list[Chunk]) -> Derivation | None:
        """None if a worker has taken it. Only this process can look for copies among stored messages."""
        self._open_writer(db)
        session, workers = run.session, self._workers
        if session not in self._pending:
            summary = None if workers and session in workers else self._summary_before(db, chunks[0])
            if workers and not (summary and summary.tally.numbered):
                self._handed_out.append((run, workers.submit(chunks, summary)))
                self._handed_out_bytes += run.size
                return None
            assert summary
            self._pending[session] = PendingSession(session, summary, self._masker, self._is_bulk)
        return self._pending[session].read(chunks, partial(messages.has_turn, db, session))

    def _collect(self, most_left: int) -> Iterator[int]:
        """Take what the workers have done, and wait until they have no more than `most_left` bytes."""
        while self._handed_out and (self._handed_out_bytes >= most_left or self._handed_out[0][1].done()):
            run, future = self._handed_out.popleft()
            self._handed_out_bytes -= run.size
            yield self._add(run, future.result())

    def _add(self, run: _Run, derivation: Derivation) -> int:
        assert self._writer
        entries = derivation.entries
        while entries:
            self._writer.add(entries[:_ENTRIES_AT_ONCE])
            del entries[:_ENTRIES_AT_ONCE]
            if run.size > _HANDED_OUT_BYTES:
                release_memory()  # The index has its own copy, and a huge record would be held twice.
        self._uncommitted.add(run.session, run.chunks, derivation)
        return run.size

    def _load(self, db: Connection, run: _Run) -> Iterator[Chunk]:
        for number in run.chunks:
            try:
                yield load_chunk(db, number, self._at_hand.pop(number, None))
            except StoreError as error:
                self._uncommitted.add_damaged(number, error.remedy)

    def _summary_before(self, db: Connection, chunk: Chunk) -> Summary:
        self._clients.add(chunk.client)
        version = versions.current(chunk.client)
        stored = (
            None if chunk.session in self._uncommitted.replaced else catalog.load_summary(db, chunk.session)
        )
        summary = stored or Summary(chunk.session_name, {}, version=version)
        # A session is as old as the oldest reader that had a part in it.
        return summary._replace(version=min(summary.version, version))


def _runs(chunks: Iterable[tuple[int, int, int]]) -> Iterator[_Run]:
    for session, own in groupby(chunks, key=lambda chunk: chunk[0]):
        numbers, total = [], 0
        for _, number, size in own:
            numbers.append(number)
            if (total := total + size) >= _RUN_BYTES:
                yield _Run(session, numbers, total)
                numbers, total = [], 0
        if numbers:
            yield _Run(session, numbers, total)
