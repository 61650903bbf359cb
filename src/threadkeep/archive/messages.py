"""Messages: where each one is in the records, and its text, which is read from there on demand."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from threadkeep.archive.database import Connection
from threadkeep.archive.images import STAND_IN_PATTERN
from threadkeep.archive.records import Chunk, load_chunk
from threadkeep.clients import CLIENTS
from threadkeep.clients.base import Facts, Turn
from threadkeep.clients.values import parse
from threadkeep.errors import StoreError
from threadkeep.fs.encoding import decode, well_formed
from threadkeep.masking import Masker
from threadkeep.model import Json, Message, Role, to_datetime

_NUMBER_BITS = 32
_REF = r"m[0-9a-f]{16}"
_COLOUR_CODE = r"\x1b\[[0-9;?]*[A-Za-z]"


class Row(NamedTuple):
    """`fingerprint` stands for role and text. With `anchor`, it stands for this very turn."""

    id: int
    ref: int
    role: Role
    time: int
    chunk: int
    record: int
    part: int
    fingerprint: int
    anchor: int
    masked: bool

    @property
    def session(self) -> int:
        return session_of(self.id)


def message_id(session: int, number: int) -> int:
    return session << _NUMBER_BITS | number


def session_of(message: int) -> int:
    return message >> _NUMBER_BITS


def digest(*pieces: bytes) -> int:
    """63 bits of a hash, which SQLite stores as an integer."""
    hashed = sha256()
    for piece in pieces:
        hashed.update(piece)
    return int.from_bytes(hashed.digest()[:8]) >> 1


def anchor_digest(anchor: object) -> int:
    return digest(str(anchor).encode(errors="replace"))


def ref_text(ref: int) -> str:
    return f"m{ref:016x}"


def parse_record(chunk: Chunk, record: bytes) -> Json:
    return decode(record) if chunk.shape == "text" else parse(record)


def clean_text(turn: Turn) -> str:
    """A turn's text as it is indexed and shown, before masking."""
    text = well_formed(turn.text).strip()
    if "\x1b" in text:
        text = re.sub(_COLOUR_CODE, "", text)
    return re.sub(STAND_IN_PATTERN, "[image]", text) if "[image " in text else text


def add(db: Connection, rows: Iterable[Row]) -> None:
    db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def by_id(db: Connection, message: int) -> Row | None:
    return next(_select(db, "id = ?", message), None)


def by_ref(db: Connection, ref: str) -> Row | None:
    is_ref = re.fullmatch(_REF, ref) and ref[1] < "8"
    return next(_select(db, "ref = ?", int(ref[1:], 16)), None) if is_ref else None


def first_copy(db: Connection, session: int, fingerprint: int, since: int, until: int) -> Row | None:
    """A session's first message with this role and text, within a period."""
    condition = "fingerprint = ? AND id BETWEEN ? AND ? AND time BETWEEN ? AND ? ORDER BY id LIMIT 1"
    return next(_select(db, condition, fingerprint, *_range(session), since, until), None)


def has_turn(db: Connection, session: int, fingerprint: int, anchor: int) -> bool:
    query = "SELECT 1 FROM messages WHERE fingerprint = ? AND anchor = ? AND id BETWEEN ? AND ?"
    return bool(db.execute(query, (fingerprint, anchor, *_range(session))).fetchone())


def sessions_with_turn(db: Connection, fingerprint: int, anchor: int, time: int) -> list[int]:
    query = "SELECT id FROM messages WHERE fingerprint = ? AND anchor = ? AND time = ?"
    return [session_of(message) for (message,) in db.execute(query, (fingerprint, anchor, time))]


def in_session(db: Connection, session: int) -> list[Row]:
    """In reading order. Side files arrive apart from their transcript, so time decides first."""
    return list(_select(db, "id BETWEEN ? AND ? ORDER BY time, id", *_range(session)))


def sessions_holding(db: Connection, anchors: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Pairs of anchor and session. This reads the whole table, and only old titles need it."""
    query = (
        f"SELECT anchor, id >> {_NUMBER_BITS} FROM messages WHERE anchor IN (SELECT value FROM json_each(?))"
    )
    return db.execute(query, (str(list(anchors)),))


def _range(session: int) -> tuple[int, int]:
    return message_id(session, 0), message_id(session + 1, 0) - 1


def _select(db: Connection, condition: str, *values: int) -> Iterator[Row]:
    return map(Row._make, db.execute(f"SELECT * FROM messages WHERE {condition}", values).fetchall())


class Loader:
    """Reads messages back from their records, masked."""

    def __init__(self, db: Connection, masker: Masker) -> None:
        self._db, self._masker = db, masker
        self._chunk: Chunk | None = None

    def load(self, row: Row) -> Message:
        if self._chunk is None or self._chunk.id != row.chunk:
            self._chunk = load_chunk(self._db, row.chunk)
        chunk = self._chunk
        # The record may have a flaw after the turn that we want.
        with suppress(Exception):
            record = parse_record(chunk, chunk.record(row.record))
            for turn in CLIENTS[chunk.client].read(chunk.kind, record, Facts(chunk.session_name)):
                if turn.part == row.part:
                    text = self._masked(row, clean_text(turn))
                    return Message(
                        ref_text(row.ref), row.role, well_formed(turn.label), to_datetime(row.time), text
                    )
        raise StoreError(f"Message {ref_text(row.ref)} cannot be read back", "Run `threadkeep rebuild`")

    def _masked(self, row: Row, text: str) -> str:
        # Most messages are known to hold no secret, which spares a search from loading the patterns.
        return self._masker.mask(text) if row.masked or self._masker.own_patterns else text
