"""What headers, side files and session rows say right now, for files that no sync has read yet."""

from collections.abc import Callable, Iterable, Iterator
from itertools import tee

from threadkeep.agents import CLIENTS
from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Gap, Json, SessionKey
from threadkeep.derive.own_records import OBSERVED
from threadkeep.derive.reading import read_record
from threadkeep.derive.summaries import updated
from threadkeep.formats.items import SHAPE_ERRORS, Began, Nested
from threadkeep.formats.scan import ACCESS_REMEDY, Source
from threadkeep.formats.sources import Collection, Document, Log, Owner, Rows
from threadkeep.formats.summary import Summary
from threadkeep.formats.tail import open_lines
from threadkeep.formats.values import objects, parse, read_bytes, session_id

_HEADER_BYTES = 256 << 10


class HeaderScan:
    """Summaries of unread files. `stored` gives a session's as of the last sync, if it has one."""

    def __init__(
        self, sources: Iterable[Source], stored: Callable[[SessionKey], Summary | None], scratch: str
    ) -> None:
        self._stored, self._scratch = stored, scratch
        self.summaries: dict[SessionKey, Summary] = {}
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
        with open_lines(source.path, self._scratch, log.unfolding) as file:

            def head() -> Iterator[bytes]:
                while (room := _HEADER_BYTES - file.tell()) > 0 and (line := file.readline(room)):
                    yield line

            for_owner, records = tee(objects(head()))
            if owner := log.identify(source.path, for_owner):
                self._read(source, owner, log.kind, records, log.holds_transcript)
                if mark := log.spawn_mark:
                    file.seek(0)
                    self._read_spawns(source, owner, log.kind, objects(line for line in file if mark in line))

    def _read_spawns(self, source: Source, above: Owner, kind: str, records: Iterable[Json]) -> None:
        """Add the sub-agents that have no file of their own."""
        for record in records:
            for aside in read_record(source.client, kind, record, Summary(above.session, {})).asides:
                if isinstance(aside, Nested):
                    child = Owner(aside.session, None, {"relation": "subagent", "parents": [above.session]})
                    key = self._read(source, child, kind, [aside.record], is_transcript=False)
                    self.summaries[key] = updated(self.summaries[key], Began())

    def _look_at_rows(self, source: Source, collection: Collection) -> None:
        for rows in collection.extract(source.path, {}):
            if isinstance(rows, Rows):
                is_said = rows.kind in CLIENTS[source.client].layout.said
                records = () if is_said else rows.records
                key = self._read(source, rows.owner, rows.kind, records, collection.holds_transcripts)
                if rows.kind == "transcript":
                    self.summaries[key] = updated(self.summaries[key], Began())

    def _read(
        self, source: Source, owner: Owner, kind: str, records: Iterable[Json], is_transcript: bool
    ) -> SessionKey:
        """Read up to the first turn that has words."""
        key = SessionKey(owner.client or source.client, session_id(owner.session))
        summary = self.summaries.get(key) or self._stored(key) or Summary(key.id, {})
        observed = {"path": source.path if is_transcript else None, "cwd": owner.cwd, **owner.observed}
        summary = read_record(key.client, OBSERVED, observed, summary).summary
        # The last sync read more than this head.
        is_known = summary.tally.opening and kind in CLIENTS[source.client].layout.said
        for record in () if is_known else records:
            turns, _, summary, _ = read_record(key.client, kind, record, summary)
            if first := next((turn for turn in turns if turn.text), None):
                summary = updated(summary, Began(first.time))
                break
        self.summaries[key] = summary
        return key
