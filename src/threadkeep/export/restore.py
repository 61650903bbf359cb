"""Putting an agent's files back as they were last seen. Nothing is ever overwritten."""

import os
import zlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

import zstandard

from threadkeep.archive import catalog, sources
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.sources import Kept
from threadkeep.clients import tail
from threadkeep.errors import NotFound, StoreError
from threadkeep.fs.durable import opened_folder, write_file
from threadkeep.fs.private import open_regular
from threadkeep.model import SessionKey


class Restored(NamedTuple):
    """A file is `present` if it is there and starts with what was kept, and `different` if it does not."""

    path: str
    outcome: Literal["restored", "present", "different"]


def restore(db: Connection, entry: Entry, folder: str | None) -> list[Restored]:
    """With `folder`, files go under it, by their whole paths, instead of to their own places."""
    files = [kept for row in _needed(db, entry) for kept in _distinct(sources.files_of(db, row))]
    if not any(kept.session == entry.row and kept.is_transcript for kept in files):
        fate = (
            f"was pulled from {entry.session.machine}"
            if entry.session.machine
            else "was never a file of its own"
        )
        cause = f"{entry.session.client}:{entry.session.id} {fate}"
        raise NotFound(cause, "Use `threadkeep export` or `threadkeep handoff` instead")
    return [
        _put_back(db, kept, os.path.abspath(folder) + kept.path if folder else kept.path) for kept in files
    ]


def _needed(db: Connection, entry: Entry) -> list[int]:
    """The session, its sub-agents at any depth, and whatever any of them builds on."""
    rows = [entry.row]
    for row in rows:
        rows += [child.row for child in catalog.entries(db, "parent = ? AND relation = 'subagent'", row)]
    for row in rows:
        facts = catalog.load_facts(db, row)
        bases = (
            catalog.row_of(db, SessionKey(entry.session.client, name))
            for name in (facts.needs if facts else ())
        )
        rows += [base for base in bases if base and base not in rows]
    return rows


def _distinct(files: list[Kept]) -> list[Kept]:
    """A file that was renamed, or copied, is wanted in one place: where it still is, or was last."""
    latest = {}
    for kept in sorted(files, key=lambda kept: (os.path.lexists(kept.path), kept.source)):
        latest[kept.opening if kept.is_transcript else kept.path] = kept
    return list(latest.values())


def _put_back(db: Connection, kept: Kept, path: str) -> Restored:
    pieces = sources.content(db, kept.source, kept.version)
    try:
        if os.path.lexists(path):
            return Restored(
                path, "present" if path.endswith(".zst") or _starts_with(path, pieces) else "different"
            )
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with opened_folder(os.path.dirname(path)) as folder:
            write_file(
                folder,
                os.path.basename(path),
                _packed(pieces) if path.endswith(".zst") else pieces,
                replace=False,
            )
    except FileExistsError:
        return Restored(path, "different")
    except OSError as error:
        raise StoreError(
            f"Cannot restore {path}: {error.strerror}", "Fix that, or restore elsewhere with --to"
        ) from error
    return Restored(path, "restored")


def _starts_with(path: str, pieces: Iterator[bytes]) -> bool:
    size = crc = 0
    for piece in pieces:
        size, crc = size + len(piece), zlib.crc32(piece, crc)
    with open_regular(path) as file:
        return tail.checksum(file, 0, size, 0) == crc


def _packed(pieces: Iterator[bytes]) -> Iterator[bytes]:
    frame = zstandard.ZstdCompressor().compressobj()
    yield from map(frame.compress, pieces)
    yield frame.flush()
