"""Following a file of lines that someone else is writing, and may rewrite at any time."""

import codecs
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import BinaryIO

from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.unfolding import Unfolding, unfolded
from threadkeep.formats.values import objects, read_bytes
from threadkeep.fs.encoding import wide_encoding
from threadkeep.fs.private import open_regular
from threadkeep.tuples import NamedTuple

# Each block becomes a chunk: large enough to compress well, small enough to unpack for every hit.
BLOCK_BYTES = 64 << 10
VERIFIED_BYTES = 64 << 20
DOCUMENT_BYTES = 256 << 20
# Such a log gains a frame with each write, and its agent wants the header in a frame of its own.
_FRAMED_ENDING = ".zstd"
ZSTD_ENDINGS = (".zst", _FRAMED_ENDING)
LIMIT_REMEDY = "Raise the `record_limit_mb` setting to keep it"

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_EDGE_BYTES = 64 << 10
_PIECE_BYTES = 1 << 20


class Cursor(NamedTuple):
    """How much was read, with checksums of all of it and of its two ends."""

    offset: int = 0
    line: int = 0
    checksum: int = 0
    edges: int = 0
    inode: int = 0
    oversized: int = 0  # The number of a line that was too long to keep, from 1.


def stored_cursor(stored: dict[str, Json]) -> Cursor | None:
    values = [stored.get(name) for name in Cursor._fields]
    return Cursor._make(values) if all(type(value) is int and value >= 0 for value in values) else None


@contextmanager
def open_lines(
    path: str, scratch: str, unfolding: Unfolding | None = None, limit: int = DOCUMENT_BYTES
) -> Iterator[BinaryIO]:
    """Open a file as UTF-8, through an unnamed copy in `scratch` if it is compressed or UTF-16.

    A document with an `unfolding` is read whole, and so only up to `limit`. If compressed data is damaged,
    the lines before the damage are given, and `Unreadable` is raised on leaving.
    """
    if unfolding:
        yield BytesIO(b"".join(unfolded(read_bytes(path, limit, LIMIT_REMEDY), unfolding)))
        return
    with open_regular(path) as file:
        head = file.read(4)
        file.seek(0)
        encoding = wide_encoding(head)
        if head != _ZSTD_MAGIC and not encoding:
            yield file
            return

        from tempfile import TemporaryFile

        with TemporaryFile(dir=scratch) as plain:
            damage = None
            try:
                plain.writelines(_recoded(file, encoding) if encoding else _unpacked(file))
            except Unreadable as error:
                damage = error
            plain.seek(0)
            yield plain
            if damage:
                raise damage


def packed(name: str, pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Runs of whole lines, compressed if a file of this name is."""
    if not name.endswith(ZSTD_ENDINGS):
        yield from pieces
        return
    import zstandard

    if name.endswith(_FRAMED_ENDING):
        compressor = zstandard.ZstdCompressor(write_checksum=True)
        yield from (compressor.compress(line) for piece in pieces for line in BytesIO(piece))
    else:
        frame = zstandard.ZstdCompressor().compressobj()
        yield from map(frame.compress, pieces)
        yield frame.flush()


def _recoded(file: BinaryIO, encoding: str) -> Iterator[bytes]:
    pieces = iter(lambda: file.read(_PIECE_BYTES), b"")
    return (text.encode() for text in codecs.iterdecode(pieces, encoding, "replace"))


def _unpacked(file: BinaryIO) -> Iterator[bytes]:
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    frame, is_first = decompressor.decompressobj(), True
    try:
        # Small pieces, since each can grow thirty-thousandfold.
        while piece := frame.unused_data or file.read(2048):
            if frame.eof:
                frame, is_first = decompressor.decompressobj(), False
            yield frame.decompress(piece)
    except zstandard.ZstdError as error:
        raise Unreadable(f"cannot be decompressed ({error})", "Restore it from a backup") from error
    # A later frame that is unfinished is a write under way, like a last line without its end.
    if is_first and not frame.eof:
        raise Unreadable("is a compressed file that is cut short", "Restore it from a backup")


def still_holds(file: BinaryIO, cursor: Cursor, inode: int) -> bool:
    """Whether the file still starts with what was read. Past 64 MB, only the ends are compared."""
    if file.seek(0, 2) < cursor.offset or _edges(file, cursor.offset) != cursor.edges:
        return False
    if cursor.offset > VERIFIED_BYTES:
        return inode == cursor.inode
    return checksum(file, 0, cursor.offset, 0) == cursor.checksum


def blocks(file: BinaryIO, cursor: Cursor, limit: int) -> Iterator[tuple[bytes, Cursor]]:
    """Runs of complete lines, each with the cursor after it. A line over `limit` gives an empty run."""
    while True:
        block, size = _next_block(file, cursor.offset, limit)
        if not size:
            return
        end = cursor.offset + size
        crc = (
            zlib.crc32(block, cursor.checksum)
            if block
            else checksum(file, cursor.offset, end, cursor.checksum)
        )
        cursor = cursor._replace(offset=end, checksum=crc, edges=_edges(file, end))
        yield block, cursor


def _next_block(file: BinaryIO, offset: int, limit: int) -> tuple[bytes, int]:
    file.seek(offset)
    piece = file.read(min(BLOCK_BYTES, limit + 1))
    if end := piece.rfind(b"\n") + 1:
        return piece[:end], end
    size = len(piece)
    while not end and (piece := file.read(_PIECE_BYTES)):
        end = piece.find(b"\n") + 1
        size += end or len(piece)
    if size > limit:
        return b"", size if end else 0
    file.seek(offset)
    line = file.read(size)
    return (line, len(line)) if end or not _is_unfinished(line) else (b"", 0)


def _is_unfinished(line: bytes) -> bool:
    """For a last line that has no line feed. No shorter part of an object parses."""
    return line.lstrip(b"\xef\xbb\xbf\x00 \t\r")[:1] in (b"", b"{") and next(objects([line]), None) is None


def checksum(file: BinaryIO, start: int, end: int, crc: int) -> int:
    file.seek(start)
    for position in range(start, end, _PIECE_BYTES):
        crc = zlib.crc32(file.read(min(_PIECE_BYTES, end - position)), crc)
    return crc


def _edges(file: BinaryIO, end: int) -> int:
    if end <= VERIFIED_BYTES:
        return 0
    return checksum(file, end - _EDGE_BYTES, end, checksum(file, 0, _EDGE_BYTES, 0))
