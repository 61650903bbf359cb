"""Piecing a file together from the archive and a checkpoint, for when its agent has since changed it."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from threadkeep.archive import sources
from threadkeep.archive.database import Connection
from threadkeep.formats import tail
from threadkeep.formats.sources import Stretch
from threadkeep.fs.private import open_regular


def is_archived(db: Connection, stretch: Stretch) -> bool:
    """Whether a sync has read these very bytes from the file itself."""
    end, cursor = stretch.offset + len(stretch.data), tail.stored_cursor(sources.cursor_of(db, stretch.path))
    if cursor and cursor.offset >= end:
        with suppress(OSError), open_regular(stretch.path) as file:
            so_far = tail.checksum(file, 0, end, 0)
            return (
                so_far == stretch.after and tail.checksum(file, end, cursor.offset, so_far) == cursor.checksum
            )
    return any(
        _checksum(_beginning(db, version, end)) == stretch.after
        for version in sources.versions(db, stretch.path)
    )


def assemble(db: Connection, stretch: Stretch, file: BinaryIO) -> None:
    """Write the file as it was when `stretch` was saved. If its beginning is lost, the stretch is all."""
    for version in sources.versions(db, stretch.path) if stretch.offset else ():
        if _checksum(_beginning(db, version, stretch.offset)) == stretch.before:
            file.writelines(_beginning(db, version, stretch.offset))
            break
    file.write(stretch.data)
    file.seek(0)


def _beginning(db: Connection, version: tuple[int, int], size: int) -> Iterator[bytes]:
    for piece in sources.content(db, *version):
        yield piece[:size]
        if (size := size - len(piece)) <= 0:
            return


def _checksum(pieces: Iterator[bytes]) -> int:
    crc = 0
    for piece in pieces:
        crc = zlib.crc32(piece, crc)
    return crc
