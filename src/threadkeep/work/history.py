"""Reading the calls of past sessions back, within what one caller may see."""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from threadkeep.archive import catalog, messages
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row
from threadkeep.base.errors import StoreError
from threadkeep.base.masking import Masker
from threadkeep.base.model import Json, Message, ancestry
from threadkeep.formats.work import Command, FileSnapshot, Work
from threadkeep.fs.encoding import well_formed
from threadkeep.tuples import NamedTuple
from threadkeep.work.shared import SharedEdit, SharedWork

if TYPE_CHECKING:
    from threadkeep.derive.loading import Loader

END_OF_TIME = 1 << 62

_CALLS = """
SELECT calls.kind, calls.result, calls.failed, calls.exit_code, calls.verdict_in, calls.line, messages.*
FROM calls JOIN messages ON messages.id = calls.message
"""
_Item = TypeVar("_Item")


class RecordedCall(NamedTuple):
    """A tool's call. `result` is the id of its output, and `failed` is None while it has no outcome."""

    row: Row
    kind: str | None
    result: int | None
    failed: bool | None
    exit_code: int | None
    verdict_in: str | None
    line: str | None = None  # A short command's, which spares reading its record.

    @property
    def order(self) -> tuple[int, int]:
        return self.row.time, self.row.id


class Author(NamedTuple):
    """The session that the person spoke in, and the sub-agent below it that made a call, if one did."""

    session: str
    client: str
    title: str | None
    project: str | None
    subagent: str | None
    author: str | None = None
    machine: str | None = None


class History:
    """One snapshot of the archive. A damaged record reads as empty, since it is reported as a gap.

    Sessions outside `visible` do not exist for it. The rest is what the filters keep: the sessions in
    `chosen`, and calls from `since` to `until`. A set that is None stands for every session.
    `shared` is what a hub has on the question at hand.
    """

    def __init__(
        self,
        db: Connection,
        masker: Masker,
        visible: set[int] | None = None,
        chosen: set[int] | None = None,
        since: int = 0,
        until: int = END_OF_TIME,
        shared: SharedWork | None = None,
    ) -> None:
        self.shared = shared or SharedWork()
        self.db, self.since, self.until = db, since, until
        self._masker = masker
        self._visible, self._chosen = visible, chosen
        self._entries: dict[int, Entry | None] = {}
        self._rows: dict[int, list[Row]] = {}
        self._commands: dict[int, str] = {}
        self._messages: dict[int, Message | None] = {}

    def sees(self, session: int) -> bool:
        return self._visible is None or session in self._visible

    def keeps(self, row: Row) -> bool:
        """Whether the filters keep a message."""
        record = self.shared.record(row)
        return self.since <= row.time <= self.until and (
            record.is_chosen if record else self.chooses(row.session)
        )

    def chooses(self, session: int) -> bool:
        """Whether the filters keep a session, or one that it works under."""
        if not self.sees(session):
            return False
        if self._chosen is None or session in self._chosen:
            return True
        return not self._chosen.isdisjoint(ancestry(session, self._spawner))

    def entry(self, session: int | None) -> Entry | None:
        if session is None or not self.sees(session):
            return None
        if session not in self._entries:
            self._entries[session] = catalog.entry(self.db, session)
        return self._entries[session]

    def ancestry(self, session: int) -> list[Entry]:
        """A session, and while it is a sub-agent, each visible one above it."""
        if not self.entry(session):
            return []
        return [entry for row in ancestry(session, self._spawner) if (entry := self.entry(row))]

    def top(self, session: int) -> int:
        """The session that the person spoke in: this one, or the highest visible above a sub-agent."""
        return ancestry(session, self._spawner)[-1]

    def author(self, row: Row) -> Author:
        if record := self.shared.record(row):
            top, told = (
                record.session,
                record.body.attribution if isinstance(record.body, SharedEdit) else record.body.fix,
            )
            return Author(
                top.id,
                top.client,
                top.title,
                top.project,
                told.subagent if told else None,
                top.author,
                top.machine,
            )
        chain = self.ancestry(row.session)
        top, subagent = chain[-1].session, chain[0].session.id if len(chain) > 1 else None
        return Author(top.id, top.client, top.title, top.project, subagent)

    def calls(self, condition: str, *values: Json) -> list[RecordedCall]:
        """The visible calls that meet an SQL condition, the earliest first. A list is passed as JSON."""
        values = tuple(json.dumps(value) if isinstance(value, list) else value for value in values)
        found = (
            RecordedCall(
                Row._make(row), kind, result, None if failed is None else bool(failed), code, verdict, line
            )
            for kind, result, failed, code, verdict, line, *row in self.db.execute(
                f"{_CALLS} WHERE {condition}", values
            )
        )
        return sorted((call for call in found if self.sees(call.row.session)), key=lambda call: call.order)

    def originals(self, items: Iterable[_Item], row_of: Callable[[_Item], Row]) -> list[_Item]:
        """The items, in order, without those whose message a fork copied from another's."""
        by_turn: dict[Hashable, list[_Item]] = {}
        listed = [item for item in items if self.entry(row_of(item).session)]
        for item in listed:
            by_turn.setdefault((row_of(item).anchor, row_of(item).fingerprint), []).append(item)
        copies = set()
        for same in by_turn.values():
            sessions = {row_of(item).session for item in same}
            copies |= {row_of(item).id for item in same if self._is_copy(row_of(item).session, sessions)}
        return [item for item in listed if row_of(item).id not in copies]

    def rows(self, session: int) -> list[Row]:
        """A session's messages in reading order."""
        if session not in self._rows:
            self._rows[session] = messages.in_session(self.db, session)
        return self._rows[session]

    def message(self, row: Row) -> Message | None:
        if row.id not in self._messages:
            self._messages[row.id] = None
            with suppress(StoreError):
                self._messages[row.id] = self._loader.load(row)
        return self._messages[row.id]

    def output(self, call: RecordedCall) -> Message | None:
        row = self._result(call)
        return row and self.message(row)

    def unmasked_output(self, call: RecordedCall) -> str:
        with suppress(StoreError):
            return self._loader.unmasked(row) if (row := self._result(call)) else ""
        return ""

    def work(self, call: RecordedCall) -> Sequence[Work]:
        """What a call does, with its secrets."""
        with suppress(StoreError):
            return self._loader.work(call.row)
        return ()

    def command(self, call: RecordedCall) -> str:
        """A call's command line with its secrets, or "" if it has none."""
        if call.line:
            return call.line
        if call.row.id not in self._commands:
            texts = (work.text for work in self.work(call) if isinstance(work, Command))
            self._commands[call.row.id] = "\n".join(texts)
        return self._commands[call.row.id]

    def snapshot(self, call: RecordedCall) -> FileSnapshot | None:
        """The file that a call's result shows, with its secrets."""
        with suppress(StoreError):
            return self._loader.snapshot(row) if (row := self._result(call)) else None
        return None

    def masked(self, text: str, source: Row | None = None) -> str:
        """A text that may be shown. If it is part of the message `source`, the rules may need no loading."""
        text = well_formed(text)
        if source and not (source.masked or self._masker.own_patterns):
            with suppress(StoreError):
                if text.strip() in self._loader.unmasked(source):
                    return text
        return self._masker.mask(text)

    def masked_again(self, value: Json) -> Json:
        """What was masked when it was derived, under any pattern that the user has added since."""
        return self._masker.mask_json(value) if self._masker.own_patterns else value

    @cached_property
    def _loader(self) -> "Loader":
        from threadkeep.derive.loading import Loader  # Most errors are new, and then no record is read.

        return Loader(self.db, self._masker)

    def _spawner(self, session: int) -> int | None:
        """A sub-agent's parent, if that is visible."""
        query = "SELECT parent FROM catalog WHERE session = ? AND relation = 'subagent'"
        row = self.db.execute(query, (session,)).fetchone()
        return row[0] if row and self.sees(row[0]) else None

    def _result(self, call: RecordedCall) -> Row | None:
        return messages.by_id(self.db, call.result) if call.result else None

    def _is_copy(self, session: int, holders: set[int]) -> bool:
        """Whether another of the sessions that hold a turn is the one that it came from."""
        if len(holders) == 1:
            return False
        families = {one: ancestry(one, self._origin) for one in holders}
        kin = [one for one in holders if families[one][-1] == families[session][-1]]
        return session != min(kin, key=lambda one: (len(families[one]), one))

    def _origin(self, session: int) -> int | None:
        """The session that one descends from. It is only compared, so it need not be visible."""
        query = "SELECT coalesce(origin, parent) FROM catalog WHERE session = ?"
        row = self.db.execute(query, (session,)).fetchone()
        return row[0] if row else None
