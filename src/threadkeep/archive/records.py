"""Keeping records, and reading them back."""

from collections.abc import Callable
from io import BytesIO

from threadkeep.archive import images
from threadkeep.archive.database import Connection
from threadkeep.base.errors import StoreError
from threadkeep.base.model import SessionKey
from threadkeep.formats.sources import Shape
from threadkeep.tuples import NamedTuple

REPAIRING = "repairing"  # In `meta` once some records may lack words that are no longer forgotten.

# Told the id and the data of each new chunk.
OnStored = Callable[[int, bytes], None]


class Span(NamedTuple):
    """Consecutive records of one chunk."""

    chunk: int
    first: int
    records: int


class Chunk(NamedTuple):
    """Records with their images lifted out. `time` is when their source last changed."""

    id: int
    session: int
    client: str
    session_name: str
    kind: str
    shape: Shape
    time: int
    data: bytes

    @property
    def key(self) -> SessionKey:
        return SessionKey(self.client, self.session_name)

    def records(self) -> list[bytes]:
        return split_lines(self.data) if self.shape == "lines" else [self.data]

    def record(self, number: int) -> bytes:
        if self.shape != "lines":
            return self.data
        start = 0
        for _ in range(number):
            start = self.data.index(b"\n", start) + 1
        return self.data[start : self.data.find(b"\n", start) + 1 or None]


def split_lines(data: bytes) -> list[bytes]:
    """Split at line feeds only, keeping them."""
    return BytesIO(data).readlines()


def session_row(db: Connection, client: str, name: str) -> int:
    """The row of a session, created if it is new."""
    row = db.execute("SELECT id FROM sessions WHERE name = ? AND client = ?", (name, client)).fetchone()
    row = (
        row or db.execute("INSERT INTO sessions VALUES (NULL, ?, ?) RETURNING id", (client, name)).fetchone()
    )
    return int(row[0])


def client_with(db: Connection, name: str) -> str | None:
    """The client of the oldest session with this id."""
    row = db.execute("SELECT client FROM sessions WHERE name = ? ORDER BY id", (name,)).fetchone()
    return str(row[0]) if row else None


def has_kind(db: Connection, session: int, kind: str) -> bool:
    return bool(db.execute("SELECT 1 FROM chunks WHERE session = ? AND kind = ?", (session, kind)).fetchone())


def outline(db: Connection, session: int) -> list[tuple[int, str, int, int]]:
    """The id, kind, time and size of each of a session's chunks, the oldest first."""
    query = "SELECT id, kind, time, size FROM chunks WHERE session = ? ORDER BY id"
    return db.execute(query, (session,)).fetchall()


def load_chunk(db: Connection, chunk: int, data: bytes | None = None) -> Chunk:
    """A caller that still has the chunk's `data` spares it the unpacking."""
    *fields, packed = db.execute(
        "SELECT c.id, session, client, name, kind, shape, time, iif(?, data, NULL)"
        " FROM chunks c JOIN sessions s ON s.id = session WHERE c.id = ?",
        (data is None, chunk),
    ).fetchone()
    return Chunk._make((*fields, _unpack(packed, f"Chunk {chunk}") if data is None else data))


def original(db: Connection, chunk: Chunk) -> Chunk:
    """The chunk as its source had it, images included."""

    def load(digest: bytes) -> bytes:
        (packed,) = db.execute("SELECT data FROM images WHERE digest = ?", (digest,)).fetchone()
        return _unpack(packed, f"Image {digest.hex()[:12]}")

    places = db.execute("SELECT position, image FROM lifts WHERE chunk = ? ORDER BY position", (chunk.id,))
    return chunk._replace(data=images.put_back(chunk.data, places.fetchall(), load))


def store_chunk(
    db: Connection,
    session: int,
    kind: str,
    shape: Shape,
    time: int,
    data: bytes,
    on_stored: OnStored | None = None,
) -> Span:
    """Keep whole records as a new chunk, and queue it for the index."""
    lifted, lifts = images.extract(data)
    values = (session, kind, shape, time, len(lifted), _pack(lifted))
    chunk = db.execute("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
    assert chunk is not None
    _add_lifts(db, chunk, lifts)
    db.execute("INSERT INTO queue VALUES (?, ?)", (chunk, len(lifted)))
    if on_stored:
        on_stored(chunk, lifted)
    return Span(chunk, 0, len(split_lines(lifted)) or 1 if shape == "lines" else 1)


def rewrite_chunk(db: Connection, chunk: int, data: bytes) -> None:
    """Only for `rewriting`. `data` must have as many records as the chunk had."""
    lifted, lifts = images.extract(data)
    db.execute("UPDATE chunks SET size = ?, data = ? WHERE id = ?", (len(lifted), _pack(lifted), chunk))
    db.execute("DELETE FROM lifts WHERE chunk = ?", (chunk,))
    _add_lifts(db, chunk, lifts)


def _add_lifts(db: Connection, chunk: int, lifts: list[images.Extracted]) -> None:
    for position, digest, image in lifts:
        if not db.execute("SELECT 1 FROM images WHERE digest = ?", (digest,)).fetchone():
            db.execute("INSERT INTO images VALUES (?, ?)", (digest, _pack(image)))
        db.execute("INSERT INTO lifts VALUES (?, ?, ?)", (chunk, position, digest))


def _pack(data: bytes) -> bytes:
    import zstandard

    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(data)


def _unpack(packed: bytes, name: str) -> bytes:
    import zstandard  # Slow to import, and most hooks read no record.

    try:
        return zstandard.decompress(packed)
    except (zstandard.ZstdError, TypeError, MemoryError) as error:
        raise StoreError(
            f"{name} of the archive is damaged ({error})", "Run `threadkeep salvage`, or restore a backup"
        ) from error
