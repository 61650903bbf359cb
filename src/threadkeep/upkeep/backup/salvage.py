"""Copying every kept row that can still be read into a new store. The damaged one is left as it is."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress

from threadkeep.archive import patterns, queue, schema
from threadkeep.archive.database import Archive, Connection, can_write
from threadkeep.archive.records import load_chunk, original
from threadkeep.base.errors import StoreError
from threadkeep.base.masking import Masker
from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import database_uri
from threadkeep.tuples import NamedTuple
from threadkeep.upkeep.backup.copying import copy_files, new_store

_LONGEST_DAMAGED_RUN = 20_000


class Salvaged(NamedTuple):
    """`damaged_tables` had pages that could not be read, so an unknown number of rows is lost there."""

    chunks: int
    lost_chunks: int
    damaged_tables: list[str]


def salvage(settings: Settings, target: str) -> Salvaged:
    path, damaged = f"{settings.store}/archive.sqlite", set[str]()
    uri = database_uri(path, "ro", not can_write(settings.store))
    with new_store(settings, target) as folder:
        os.close(os.open(copy := f"{folder}/archive.sqlite", os.O_CREAT | os.O_WRONLY, 0o600))
        with closing(sqlite3.connect(uri, uri=True)) as old, closing(sqlite3.connect(copy)) as new:
            try:
                old.execute("PRAGMA writable_schema = ON")  # Lets SQLite open a file that was cut short.
                version = schema.format_version(old, path)
            except sqlite3.DatabaseError as error:
                raise StoreError(f"Nothing can be read from {path}: {error}", "Restore a backup") from error
            _copy_rows(old, new, version, damaged)
        with closing(Archive(folder)) as archive, archive.writing() as db:
            lost = _drop_unusable(db)
            (kept,) = db.execute("SELECT count(*) FROM chunks").fetchone()
        copy_files(settings, folder, with_index=False)
    return Salvaged(kept, lost, sorted(damaged))


def _copy_rows(old: Connection, new: Connection, version: int, damaged: set[str]) -> None:
    """Into tables of the same format version. Opening the copy then migrates it."""
    try:
        schema.migrate(new, 0, version or None)
        tables = {name for (name,) in new.execute("SELECT name FROM sqlite_master")}
        for table in (name for name in schema.KEPT_TABLES if name in tables):
            for row in _rows(old, table, damaged):
                with suppress(sqlite3.IntegrityError):
                    new.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        _copy_patterns(old, new, damaged)
        new.commit()
    except sqlite3.DatabaseError as error:
        raise StoreError(
            f"Cannot write the copy: {error}", "Check its disk; the store is unchanged"
        ) from error


def _copy_patterns(old: Connection, new: Connection, damaged: set[str]) -> None:
    """Without them, the new index would show what the old one hid."""
    try:
        patterns.save(new, Masker(patterns.stored(old)))
    except (sqlite3.DatabaseError, ValueError, TypeError):
        damaged.add("meta")


def _rows(db: Connection, table: str, damaged: set[str]) -> Iterator[tuple[Json, ...]]:
    """One by one, stepping over whatever cannot be read."""
    number = misses = 0
    while misses < (_LONGEST_DAMAGED_RUN if table not in schema.KEYED_TABLES else 1):
        try:
            if table in schema.KEYED_TABLES:
                yield from db.execute(f"SELECT * FROM {table}")
                return
            if not (
                row := db.execute(
                    f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1", (number,)
                ).fetchone()
            ):
                return
            number, misses = max(row[0], number + 1), 0
            yield row[1:]
        except sqlite3.DatabaseError:
            damaged.add(table)
            number, misses = number + 1, misses + 1


def _drop_unusable(db: Connection) -> int:
    """What is dropped is read again by the next sync, if its source still exists."""
    lost = 0
    for (number,) in db.execute("SELECT id FROM chunks").fetchall():
        try:
            original(db, load_chunk(db, number))
        except (StoreError, TypeError):
            lost += db.execute("DELETE FROM chunks WHERE id = ?", (number,)).rowcount
    broken = "SELECT source, version FROM spans WHERE chunk NOT IN (SELECT id FROM chunks)"
    db.execute(
        f"DELETE FROM spans WHERE (source, version) IN ({broken}) OR source NOT IN (SELECT id FROM sources)"
    )
    db.execute("DELETE FROM lifts WHERE chunk NOT IN (SELECT id FROM chunks)")
    db.execute("DELETE FROM appended WHERE session NOT IN (SELECT id FROM sessions)")
    db.execute(
        "UPDATE sources SET signature = NULL, cursor = NULL,"
        " session = (SELECT id FROM sessions WHERE id = session)"
    )
    queue.requeue_all(db)
    return lost
