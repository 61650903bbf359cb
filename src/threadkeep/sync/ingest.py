"""Copying what is new in one source into the archive. Doing it twice adds nothing."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import TemporaryFile
from typing import BinaryIO

from threadkeep.access.exclusion import FolderFilter
from threadkeep.archive import sources
from threadkeep.archive.database import Connection
from threadkeep.archive.records import OnStored, split_lines
from threadkeep.archive.sources import Followed
from threadkeep.archive.writer import RecordWriter
from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Gap, Json
from threadkeep.base.settings import Settings
from threadkeep.formats import tail
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.scan import ACCESS_REMEDY, Source
from threadkeep.formats.sources import (
    Bookmark,
    Collection,
    Contents,
    Copied,
    Document,
    Log,
    Owner,
    Rows,
    Segment,
)
from threadkeep.formats.tail import Cursor
from threadkeep.formats.values import objects, read_bytes
from threadkeep.sync import segments
from threadkeep.sync.admission import Admission, as_line
from threadkeep.sync.plan import SyncPlan

_RETRY_SECONDS = 60
_CLOCK_TICK_NS = 12_000_000


class Ingest:
    """Works within the caller's transaction, which may be committed at every yield."""

    def __init__(self, db: Connection, settings: Settings, plan: SyncPlan, on_stored: OnStored) -> None:
        self._db = db
        self._settings = settings
        self._limit = max(settings.record_limit_mb, 1) << 20
        self._admission = Admission(db, settings, plan.is_asked_for, on_stored)
        self._admission.exclusions.look_ahead(plan.changed)
        self._copying: tuple[object, RecordWriter] | None = None

    def take(self, source: Source) -> Iterator[int]:
        """Yields the bytes read at each step. A failure costs this file, and is noted with it."""
        _outwait_clock_tick(source)
        followed = sources.follow(self._db, source.client, source.path)
        cause = remedy = None
        try:
            if isinstance(source.format, Log):
                scratch, unfolding = self._settings.store, source.format.unfolding
                with tail.open_lines(source.path, scratch, unfolding, self._limit) as file:
                    yield from self._take_log(source, source.format, followed, file)
            elif isinstance(source.format, Document):
                data = read_bytes(source.path, self._limit, tail.LIMIT_REMEDY)
                yield self._take_document(source, source.format, followed, data)
            else:
                yield from self._take_collection(source, source.format, followed)
        except FileNotFoundError:
            sources.mark_gone(self._db, [source.path])
            return
        except OSError as error:
            cause, remedy = f"cannot be read ({error.strerror})", ACCESS_REMEDY
        except Unreadable as error:
            cause, remedy = error.cause, error.remedy
        except SHAPE_ERRORS as error:
            cause, remedy = f"is not in a known format ({type(error).__name__})", UNKNOWN_FORMAT
        if cause and remedy:
            gap = Gap(source.client, source.path, cause, remedy)
            sources.finish(self._db, source.path, source.signature, gap, int(time.time()) + _RETRY_SECONDS)
        else:
            sources.finish(self._db, source.path, source.signature)

    def _take_log(self, source: Source, log: Log, followed: Followed, file: BinaryIO) -> Iterator[int]:
        db = self._db
        owner = self._identify(source, log, file)
        session = owner and self._admission.admit(source, owner, log.holds_transcript)
        if not owner or not session:
            sources.save_cursor(db, followed, None)
            return
        writer = self._admission.writer(source, session, log.kind, "lines", recalls=False)
        inode = int(source.signature.partition(" ")[0])
        cursor = tail.stored_cursor(followed.cursor)
        same_limit = cursor and (not cursor.oversized or followed.cursor.get("limit") == self._limit)
        if not (
            cursor and same_limit and followed.session == session and tail.still_holds(file, cursor, inode)
        ):
            followed, cursor = sources.start_version(db, followed, session), Cursor()
            writer.recall(db)
            if log.unfolding or log.is_export:
                sources.drop_early_versions(db, followed)
        line, oversized = cursor.line, cursor.oversized
        gate = FolderFilter(
            self._settings, source.client, followed.cursor, self._admission.exclusions.projects
        )
        for block, after in tail.blocks(file, cursor, self._limit):
            if block:
                line = sources.add_spans(db, followed, line, writer.keep(db, gate(block)))
                line -= not block.endswith(b"\n")
            else:
                oversized = line = line + 1
            after = after._replace(line=line, oversized=oversized, inode=inode)
            state = {"limit": self._limit, **gate.state}
            sources.save_cursor(db, followed, after._asdict() | state, log.holds_transcript)
            yield len(block)
        if oversized:
            raise Unreadable(
                f"line {oversized} is longer than the limit of {self._limit >> 20} MiB", tail.LIMIT_REMEDY
            )

    def _identify(self, source: Source, log: Log, file: BinaryIO) -> Owner | None:
        runs = (block for block, _ in tail.blocks(file, Cursor(), self._limit))
        first = next(runs, None)
        if first is None:
            return None
        records = objects(line for block in chain([first], runs) for line in split_lines(block))
        owner = log.identify(source.path, records)
        if owner is None and first.strip() and next(objects(split_lines(first)), None) is None:
            raise Unreadable("holds no JSON records", UNKNOWN_FORMAT)
        return owner

    def _take_document(self, source: Source, document: Document, followed: Followed, data: bytes) -> int:
        owner = document.identify(source.path, data) if data else None
        if owner and (session := self._admission.admit(source, owner, document.holds_transcript)):
            writer = self._admission.writer(
                source, session, document.kind, "json" if document.is_json else "text"
            )
            followed = sources.start_version(self._db, followed, session)
            sources.add_spans(self._db, followed, 0, writer.keep(self._db, data))
            sources.save_cursor(self._db, followed, None, document.holds_transcript)
        return len(data)

    def _take_collection(self, source: Source, collection: Collection, followed: Followed) -> Iterator[int]:
        cursor, had_cursor = followed.cursor, bool(followed.cursor)
        try:
            for rows in collection.extract(source.path, cursor):
                if isinstance(rows, Segment):
                    yield from self._take_segment(source, rows)
                elif isinstance(rows, Contents):
                    sources.note_departures(self._db, followed, rows.sessions)
                elif isinstance(rows, Bookmark):
                    sources.save_cursor(self._db, followed, cursor)
                elif isinstance(rows, Copied):
                    yield self._take_copied(source, rows)
                else:
                    yield from self._take_rows(source, rows, collection.holds_transcripts)
        except Unreadable:
            sources.save_cursor(self._db, followed, cursor)
            raise
        except SHAPE_ERRORS:
            if not had_cursor:
                raise
            # The stored cursor may be what is wrong.
            sources.save_cursor(self._db, followed, None)
            yield from self._take_collection(source, collection, followed._replace(cursor={}))
        else:
            sources.save_cursor(self._db, followed, cursor)

    def _take_rows(self, source: Source, rows: Rows, is_transcript: bool) -> Iterator[int]:
        if session := self._admission.admit(source, rows.owner, is_transcript):
            writer = self._admission.writer(source, session, rows.kind, "lines")
            for block in _as_blocks(rows.records):
                writer.keep(self._db, block)
                yield len(block)

    def _take_copied(self, source: Source, copied: Copied) -> int:
        source = source._replace(modified_ns=copied.time * 1_000_000)
        if session := self._admission.admit(source, copied.owner, False):
            # Recalling a session's records for each of its chunks would take quadratic time.
            stream = (session, copied.kind) if copied.shape == "lines" else None
            if not (stream and self._copying and self._copying[0] == stream):
                self._copying = stream, self._admission.writer(source, session, copied.kind, copied.shape)
            self._copying[1].keep_as_of(self._db, copied.data, copied.time)
        return len(copied.data)

    def _take_segment(self, checkpoint: Source, segment: Segment) -> Iterator[int]:
        """Archive a file as a checkpoint saw it, as one more version of that file."""
        if segments.is_archived(self._db, segment):
            return
        source = checkpoint._replace(client=segment.client, path=segment.path)
        followed = sources.follow(self._db, source.client, source.path)
        if segment.shape == "lines":
            with TemporaryFile(dir=self._settings.store) as file:
                segments.assemble(self._db, segment, file)
                log = Log(segment.kind, lambda path, records: segment.owner, segment.holds_transcript)
                sizes = list(self._take_log(source, log, followed, file))
        else:
            is_json = segment.shape == "json"
            document = Document(
                segment.kind, lambda path, data: segment.owner, is_json, segment.holds_transcript
            )
            sizes = [self._take_document(source, document, followed, segment.data)]
        sources.distrust(self._db, source.path)
        yield sum(sizes)


def _outwait_clock_tick(source: Source) -> None:
    """A second write within one tick of the file system's clock would leave the signature as it is."""
    if 0 <= (age := time.time_ns() - source.changed_ns) < _CLOCK_TICK_NS:
        time.sleep((_CLOCK_TICK_NS - age) / 1e9)


def _as_blocks(records: Iterable[Json]) -> Iterator[bytes]:
    block = bytearray()
    for record in records:
        block += as_line(record)
        if len(block) >= tail.BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    if block:
        yield bytes(block)
