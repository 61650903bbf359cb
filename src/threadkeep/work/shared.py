"""The work that other machines pushed to a hub, in a form that `why` and `fix` weigh with this machine's.

Each record stands in for a call. Its row and its session have negative numbers, which no archive has.
"""

from collections.abc import Iterable

from threadkeep.archive.messages import Row, message_id
from threadkeep.base.model import Session, exact_name
from threadkeep.tuples import NamedTuple
from threadkeep.work.results import Attribution, Fix, Mending


class SharedEdit(NamedTuple):
    """The masked fields of a `LineChange`, and all of its `Attribution` that no question changes."""

    kind: str
    lines: list[str]
    added: list[int]
    removed: list[str]
    has_outcome: bool
    attribution: Attribution


class SharedFix(NamedTuple):
    """What became of one error of a failure: its vote, its `fix`, and what the person said against it."""

    mending: Mending | None
    fix: Fix | None
    objection: str | None


class SharedRecord(NamedTuple):
    """`name` is an edit's path from its project's top, or an error's signature."""

    session: Session
    is_chosen: bool  # By the filters, times aside.
    name: str
    time: int
    body: SharedEdit | SharedFix


class SharedWork:
    def __init__(self, records: Iterable[SharedRecord] = ()) -> None:
        self._records = sorted(records, key=lambda record: record.time)
        self._rows: list[Row] = []
        sessions: dict[str, int] = {}
        for number, record in enumerate(self._records):
            session = sessions.setdefault(exact_name(record.session), -1 - len(sessions))
            self._rows.append(_stand_in(session, number, record.time))

    def record(self, row: Row) -> SharedRecord | None:
        """What a row stands in for, or None if it is this machine's."""
        return self._records[row.record] if row.id < 0 else None

    def edits(self, paths: Iterable[str]) -> list[tuple[Row, str, SharedEdit]]:
        """Those of these files, each with its path, the earliest first."""
        wanted = set(paths)
        return [
            (row, record.name, record.body)
            for row, record in zip(self._rows, self._records, strict=True)
            if isinstance(record.body, SharedEdit) and record.name in wanted
        ]

    def fixes(self) -> list[tuple[Row, str, SharedFix]]:
        """Each with its error's signature, the latest first."""
        return [
            (row, record.name, record.body)
            for row, record in zip(self._rows[::-1], self._records[::-1], strict=True)
            if isinstance(record.body, SharedFix)
        ]

    def attribution(self, row: Row) -> Attribution | None:
        record = self.record(row)
        return record.body.attribution if record and isinstance(record.body, SharedEdit) else None

    def fix(self, row: Row) -> SharedFix | None:
        record = self.record(row)
        return record.body if record and isinstance(record.body, SharedFix) else None


def _stand_in(session: int, number: int, time: int) -> Row:
    return Row(
        id=message_id(session, number),
        ref=0,
        role="tool",
        time=time,
        chunk=0,
        record=number,
        part=0,
        fingerprint=0,
        anchor=0,
        masked=True,
        successor=None,
        is_reasoning=False,
    )
