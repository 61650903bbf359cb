"""A hook's checkpoint: the bytes of a session's files that neither the archive nor an earlier one has."""

import os
import zlib
from collections.abc import Callable, Iterator
from typing import BinaryIO

from threadkeep.access.scope import is_excluded
from threadkeep.base.errors import NotFound
from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.continuity.checkpoints.files import Checkpoint
from threadkeep.continuity.checkpoints.store import Checkpoints
from threadkeep.formats.scan import Source
from threadkeep.formats.sources import Collection, Document, Log, Owner, Segment, Shape
from threadkeep.formats.tail import ZSTD_ENDINGS, checksum, open_lines
from threadkeep.formats.values import objects
from threadkeep.fs.private import open_regular

# For each path: how many of its bytes are archived, and their checksum. None if all are.
Archived = dict[str, tuple[int, int] | None]
# Gives the bytes of a segment, less what is forgotten or excluded.
Cleaner = Callable[[Segment], bytes]


def capture(
    settings: Settings, client: str, session: str, found: list[Source], archived: Archived, clean: Cleaner
) -> Checkpoint | None:
    """`found` are the session's files. None if nothing is new, or if the user excludes the session."""
    sources = [source for source in found if not isinstance(source.format, Collection)]
    if not sources:
        raise NotFound(
            f"No file of {client}:{session} is on disk", "If it lies elsewhere, add that place to `roots`"
        )

    def new(earlier: list[Json]) -> list[Segment]:
        segments: list[Segment] = []
        for source in sources:
            if (kept := archived.get(source.path, (0, 0))) is None:
                continue
            known = [
                (saved["offset"] + saved["data"], saved["after"])
                for saved in earlier
                if saved["path"] == source.path
            ]
            segments += _segment(source, sorted({*known[-1:], kept, (0, 0)}, reverse=True), settings.store)
        if any(_is_excluded(settings, segment) for segment in segments):
            return []
        return [_with_data(segment, data) for segment in segments if (data := clean(segment)).strip()]

    return Checkpoints(settings).save_tail(session, new)


def _segment(source: Source, known: list[tuple[int, int]], scratch: str) -> Iterator[Segment]:
    """What follows the longest of the `known` beginnings that the file still has."""
    format = source.format
    assert not isinstance(format, Collection)
    if source.path.endswith(ZSTD_ENDINGS) or not os.path.lexists(source.path):
        return  # Only idle transcripts are compressed.
    unfolding = format.unfolding if isinstance(format, Log) else None
    with open_lines(source.path, scratch, unfolding) if unfolding else open_regular(source.path) as file:
        size = file.seek(0, os.SEEK_END)
        usable = (beginning for beginning in known if beginning[0] in (0, size) or isinstance(format, Log))
        offset, before = next(
            (end, crc) for end, crc in usable if end <= size and checksum(file, 0, end, 0) == crc
        )
        file.seek(offset)
        data = file.read()
        if isinstance(format, Log):
            data = data[: data.rfind(b"\n") + 1]
        if data and (owner := _owner(source.path, format, file, data)):
            shape: Shape = "lines" if isinstance(format, Log) else "json" if format.is_json else "text"
            described = (source.client, owner, source.path, format.kind, shape, format.holds_transcript)
            yield Segment(*described, offset, before, zlib.crc32(data, before), data)


def _with_data(segment: Segment, data: bytes) -> Segment:
    if data is segment.data:
        return segment
    return segment._replace(data=data, after=zlib.crc32(data, segment.before))


def _owner(path: str, format: Log | Document, file: BinaryIO, data: bytes) -> Owner | None:
    file.seek(0)
    return format.identify(path, objects(file)) if isinstance(format, Log) else format.identify(path, data)


def _is_excluded(settings: Settings, segment: Segment) -> bool:
    return is_excluded(settings, segment.client, segment.owner.cwd, segment.path)
