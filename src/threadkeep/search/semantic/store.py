"""One model's vectors on disk. They lie in the index's generation, so whatever erases that erases them."""

import os
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

import numpy as np
from numpy.typing import NDArray

from threadkeep.archive.messages import digest
from threadkeep.base.model import Json
from threadkeep.search.semantic.embedder import Floats
from threadkeep.search.semantic.errors import SemanticUnavailable
from threadkeep.tuples import NamedTuple

NOTE_ROLE = -1

_TABLES = """
CREATE TABLE blocks (id INTEGER PRIMARY KEY, labels BLOB, vectors BLOB);
CREATE TABLE progress (session INTEGER PRIMARY KEY, message INTEGER, prose INTEGER);
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, version TEXT, labels BLOB, vectors BLOB
);
"""


class Label(NamedTuple):
    """What a vector stands for. `turn` is the index's, and `role` a position in `ROLES`."""

    turn: int
    time: int
    role: int


class SessionProgress(NamedTuple):
    """The last message of a session that was dealt with, and how much prose there is up to it."""

    message: int = 0
    prose: int = 0


class Block(NamedTuple):
    id: int
    labels: NDArray[np.int64]
    vectors: NDArray[np.int8]


class VectorStore:
    """One model's vectors, in blocks of bytes, which load far faster than a row for each would."""

    def __init__(self, store: str, generation: int, identity: str | int) -> None:
        """`identity` is a model's, or its digest."""
        number = digest(identity) if isinstance(identity, str) else identity
        self.path = f"{store}/index/{generation}/vectors/{number:016x}.sqlite"

    def progress(self) -> dict[int, SessionProgress]:
        return {session: SessionProgress(*done) for session, *done in self._rows("SELECT * FROM progress")}

    def note_versions(self) -> dict[str, str]:
        return dict(self._rows("SELECT path, version FROM notes"))

    def blocks(self, after: int) -> list[Block]:
        return list(map(_unpacked, self._rows("SELECT * FROM blocks WHERE id > ? ORDER BY id", after)))

    def notes(self) -> list[Block]:
        return list(map(_unpacked, self._rows("SELECT id, labels, vectors FROM notes WHERE labels NOT NULL")))

    def state(self) -> tuple[int, ...]:
        """A value that differs after any change to the vectors."""
        query = "SELECT (SELECT max(id) FROM blocks), max(id), count(*) FROM notes"
        return next(iter(self._rows(query)), ())

    def add(self, labels: list[Label], vectors: Floats | None, progress: dict[int, SessionProgress]) -> None:
        """Store a batch and the position that it reached. Every change needs the embedding lock."""
        with self._writing() as db:
            if vectors is not None:
                db.execute("INSERT INTO blocks VALUES (NULL, ?, ?)", _packed(labels, vectors))
            rows = [(session, *done) for session, done in progress.items()]
            db.executemany("INSERT OR REPLACE INTO progress VALUES (?, ?, ?)", rows)

    def put_notes(self, notes: Iterable[tuple[str, str, tuple[Label, Floats] | None]]) -> None:
        """Store each note's path and version, and its label and vector unless it could not be read."""
        with self._writing() as db:
            for path, version, row in notes:
                packed = _packed([row[0]], row[1][None]) if row else (None, None)
                db.execute("INSERT OR REPLACE INTO notes VALUES (NULL, ?, ?, ?, ?)", (path, version, *packed))

    def remove_notes(self, paths: Iterable[str]) -> None:
        with self._writing() as db:
            db.executemany("DELETE FROM notes WHERE path = ?", ((path,) for path in paths))

    def copy_to(self, target: "VectorStore", without: Collection[int], notes: Mapping[str, str]) -> None:
        """Fill a new store in one step: `without` some sessions, and with only these versions of `notes`."""
        with self._reported(), closing(sqlite3.connect(self.path)) as source, target._writing() as db:
            source.execute("BEGIN")
            for block in map(_unpacked, source.execute("SELECT * FROM blocks ORDER BY id")):
                if (stays := ~np.isin(block.labels[:, 0] >> 32, list(without))).any():
                    kept = block.labels[stays].tobytes(), block.vectors[stays].tobytes()
                    db.execute("INSERT INTO blocks VALUES (NULL, ?, ?)", kept)
            progress = (row for row in source.execute("SELECT * FROM progress") if row[0] not in without)
            db.executemany("INSERT INTO progress VALUES (?, ?, ?)", progress)
            current = (row for row in source.execute("SELECT * FROM notes") if notes.get(row[1]) == row[2])
            db.executemany("INSERT INTO notes VALUES (?, ?, ?, ?, ?)", current)

    def _rows(self, query: str, *values: int) -> list[Json]:
        if not os.path.exists(self.path):
            return []
        with self._reported(), closing(sqlite3.connect(self.path)) as db:
            return db.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._reported():
            if not os.path.exists(self.path):
                self._create()
            with closing(sqlite3.connect(self.path)) as db, db:
                db.execute("PRAGMA secure_delete = ON")
                yield db

    def _create(self) -> None:
        # Never its parents: a generation that a rebuild has removed must stay so.
        with suppress(FileExistsError):
            os.mkdir(os.path.dirname(self.path), 0o700)
        draft = f"{self.path}.new"
        os.close(os.open(draft, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, 0o600))
        with closing(sqlite3.connect(draft)) as db:
            db.executescript(f"BEGIN; {_TABLES} COMMIT;")
        os.replace(draft, self.path)

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise SemanticUnavailable(
                f"The vectors cannot be used ({error})", "Check the disk, then run `threadkeep rebuild`"
            ) from error


def stored_models(store: str, generation: int) -> list[int]:
    """The digest of each model that has vectors."""
    names = os.listdir(f"{store}/index/{generation}/vectors")
    return [int(name[:16], 16) for name in names if re.fullmatch(r"[0-9a-f]{16}\.sqlite", name)]


def _packed(labels: list[Label], vectors: Floats) -> tuple[bytes, bytes]:
    """Labels and vectors as bytes, one for each number. Only direction matters, so scale is not kept."""
    peaks = np.maximum(np.abs(vectors).max(1, keepdims=True), 1e-9)
    return np.array(labels, "<i8").tobytes(), np.rint(vectors * (127 / peaks)).astype(np.int8).tobytes()


def _unpacked(row: tuple[int, bytes, bytes]) -> Block:
    labels = np.frombuffer(row[1], "<i8").reshape(-1, len(Label._fields))
    return Block(id=row[0], labels=labels, vectors=np.frombuffer(row[2], np.int8).reshape(len(labels), -1))
