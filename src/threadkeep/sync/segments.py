"""Piecing a file together from the archive and a checkpoint, for when its agent has since changed it."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from threadkeep.archive import sources
from threadkeep.archive.database import Connection
from threadkeep.formats import tail
from threadkeep.formats.sources import Segment
from threadkeep.fs.private import open_regular


def is_archived(db: Connection, segment: Segment) -> bool:
    """Whether a sync has read these very bytes from the file itself."""
    end, cursor = segment.offset + len(segment.data), tail.stored_cursor(sources.cursor_of(db, segment.path))
    if cursor and cursor.offset >= end:
        with suppress(OSError), open_regular(segment.path) as file:
            so_far = tail.checksum(file, 0, end, 0)
            return (
                so_far == segment.after and tail.checksum(file, end, cursor.offset, so_far) == cursor.checksum
            )
    return any(
        _checksum(_beginning(db, version, end)) == segment.after
        for version in sources.versions(db, segment.path)
    )


def assemble(db: Connection, segment: Segment, file: BinaryIO) -> None:
    """Write the file as it was when `segment` was saved. If its beginning is lost, the segment is all."""
    for version in sources.versions(db, segment.path) if segment.offset else ():
        if _checksum(_beginning(db, version, segment.offset)) == segment.before:
            file.writelines(_beginning(db, version, segment.offset))
            break
    file.write(segment.data)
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
