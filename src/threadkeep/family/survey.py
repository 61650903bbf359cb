"""What headers, side files and session rows say right now, for files that no sync has read yet."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import tee

from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Gap, Json, SessionKey
from threadkeep.derive.own_records import read_record
from threadkeep.formats.lines import objects, read_bytes
from threadkeep.formats.scan import ACCESS_REMEDY, Source
from threadkeep.formats.spec import SHAPE_ERRORS, Collection, Document, Facts, Log, Owner, Rows, UnknownRecord
from threadkeep.formats.tail import open_lines
from threadkeep.formats.values import parse

_HEADER_BYTES = 256 << 10
_BODIES = ("message", "part", "transcript", "checkpoint", "output", "document")


class Survey:
    """`stored` gives a copy of a session's facts as of the last sync, if it has any."""

    def __init__(
        self, sources: Iterable[Source], stored: Callable[[SessionKey], Facts | None], scratch: str
    ) -> None:
        self._stored, self._scratch = stored, scratch
        self.facts: dict[SessionKey, Facts] = {}
        self.gaps: list[Gap] = []
        for source in sources:
            try:
                self._look_at(source)
            except FileNotFoundError:
                continue
            except OSError as error:
                self.gaps.append(
                    Gap(source.client, source.path, f"cannot be read ({error.strerror})", ACCESS_REMEDY)
                )
            except Unreadable as error:
                self.gaps.append(Gap(source.client, source.path, error.cause, error.remedy))
            except SHAPE_ERRORS:
                self.gaps.append(
                    Gap(source.client, source.path, "is not in a known format", "Run `threadkeep sync`")
                )

    def _look_at(self, source: Source) -> None:
        format = source.format
        if isinstance(format, Log):
            self._look_at_log(source, format)
        elif isinstance(format, Document):
            if format.is_json and source.size <= _HEADER_BYTES:
                data = read_bytes(source.path, _HEADER_BYTES)
                if data and (owner := format.identify(source.path, data)):
                    self._read(source, owner, format.kind, [parse(data)], format.holds_transcript)
        else:
            self._look_at_rows(source, format)

    def _look_at_log(self, source: Source, log: Log) -> None:
        with open_lines(source.path, self._scratch) as file:

            def head() -> Iterator[bytes]:
                while (room := _HEADER_BYTES - file.tell()) > 0 and (line := file.readline(room)):
                    yield line

            for_owner, records = tee(objects(head()))
            if owner := log.identify(source.path, for_owner):
                self._read(source, owner, log.kind, records, log.holds_transcript)

    def _look_at_rows(self, source: Source, collection: Collection) -> None:
        if os.path.isdir(source.path):
            return  # Checkpoints say nothing about kinship.
        for rows in collection.extract(source.path, {}):
            if isinstance(rows, Rows):
                records = () if rows.kind in _BODIES else rows.records
                facts = self._read(source, rows.owner, rows.kind, records, collection.holds_transcripts)
                facts.listed |= rows.kind == "transcript"

    def _read(
        self, source: Source, owner: Owner, kind: str, records: Iterable[Json], is_transcript: bool
    ) -> Facts:
        key = SessionKey(owner.client or source.client, owner.session)
        if key not in self.facts:
            self.facts[key] = self._stored(key) or Facts(key.id)
        facts = self.facts[key]
        facts.observe({"path": source.path if is_transcript else None, "cwd": owner.cwd, **owner.observed})
        if kind in _BODIES and facts.opening:
            return facts  # The last sync read more than this head.
        for record in records:
            with suppress(UnknownRecord, *SHAPE_ERRORS):
                for turn in read_record(key.client, kind, record, facts):
                    if turn.text.strip():
                        facts.listed = True
                        facts.saw(turn.time)
                        return facts
        return facts
