"""Adding records to a session, without storing twice what it already has."""

from collections.abc import Callable, Iterable, Iterator

from threadkeep.archive import images
from threadkeep.archive.database import Connection, get_meta
from threadkeep.archive.records import REPAIRING, OnStored, Span, load_chunk, split_lines, store_chunk
from threadkeep.archive.rewriting import ErasedRecords
from threadkeep.base.errors import StoreError
from threadkeep.formats.sources import Shape


class RecordWriter:
    """Adds records of one kind to one session, and queues them for the index."""

    def __init__(
        self,
        session: int,
        kind: str,
        shape: Shape,
        time: int,
        clean_up: Callable[[bytes], bytes] = bytes,
        on_stored: OnStored | None = None,
    ) -> None:
        """`clean_up` takes out what the user has forgotten."""
        self._clean_up, self._on_stored = clean_up, on_stored
        self._session, self._kind, self._shape, self._time = session, kind, shape, time
        self._known: dict[bytes, tuple[int, int]] | None = None
        self._erased: ErasedRecords | None = None

    def recall(self, db: Connection) -> None:
        """From now on, point at records that the session already has instead of storing them again."""
        self._erased = ErasedRecords() if get_meta(db, REPAIRING) else None
        query = "SELECT id FROM chunks WHERE session = ? AND kind = ?"
        for (chunk,) in db.execute(query, (self._session, self._kind)).fetchall():
            self._known = self._known or {}
            try:
                records = (loaded := load_chunk(db, chunk)).records()
                if self._erased:
                    self._erased.note(db, loaded)
            except StoreError:
                continue  # Storing its records again is the repair.
            self._known |= {_digest(record): (chunk, number) for number, record in enumerate(records)}

    def keep(self, db: Connection, data: bytes) -> list[Span]:
        """Keep whole records, and say where each now is."""
        data = self._clean_up(data)
        if self._known is None:
            return [self._store(db, data)]
        records = split_lines(data) if self._shape == "lines" else [data]
        digests = [_digest(images.extract(record)[0]) for record in records]
        if self._erased:
            self._heal(db, self._erased, zip(digests, records, strict=True))
        new = {
            digest: record
            for digest, record in zip(digests, records, strict=True)
            if digest not in self._known
        }
        if new:
            chunk = self._store(db, b"".join(new.values())).chunk
            self._known |= {digest: (chunk, number) for number, digest in enumerate(new)}
        return list(_runs([self._known[digest] for digest in digests]))

    def keep_as_of(self, db: Connection, data: bytes, time: int) -> None:
        self._time = time
        self.keep(db, data)

    def _store(self, db: Connection, data: bytes) -> Span:
        return store_chunk(db, self._session, self._kind, self._shape, self._time, data, self._on_stored)

    def _heal(self, db: Connection, erased: ErasedRecords, records: Iterable[tuple[bytes, bytes]]) -> None:
        assert self._known is not None
        for digest, record in records:
            if digest in self._known:
                erased.spare(self._known[digest])
            elif healed := erased.heal(db, record):
                place, scarred = healed
                self._known[digest] = place
                if self._known.get(stale := _digest(images.extract(scarred)[0])) == place:
                    del self._known[stale]


def _runs(places: list[tuple[int, int]]) -> Iterator[Span]:
    run = Span(*places[0], 0)
    for chunk, number in places:
        if (chunk, number) != (run.chunk, run.first + run.records):
            yield run
            run = Span(chunk, number, 0)
        run = run._replace(records=run.records + 1)
    yield run


def _digest(record: bytes) -> bytes:
    from hashlib import sha256  # Slow to import, and a search needs none.

    return sha256(record).digest()[:16]
