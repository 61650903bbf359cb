"""Recognising a fork that nothing marks, by the messages that it copied."""

from functools import cached_property

from threadkeep.archive import messages
from threadkeep.archive.database import Connection
from threadkeep.formats.summary import Summary

_Turn = tuple[int, int, int]  # Time, fingerprint and anchor: all survive copying.


class Histories:
    """Compares the messages of sessions."""

    def __init__(self, db: Connection, sessions: dict[int, Summary]) -> None:
        self._db = db
        self._sessions = sessions
        self._loaded: dict[int, set[_Turn]] = {}

    @cached_property
    def _holders(self) -> dict[tuple[int, ...], list[int]]:
        openings = (one.tally.opening for one in self._sessions.values() if one.tally.opening)
        return messages.sessions_with_turns(self._db, openings)

    def sharing_opening(self, row: int) -> list[int]:
        """Other sessions that hold this one's first message."""
        if len(self._sessions) == 1 or not (opening := self._sessions[row].tally.opening):
            return []
        holders = self._holders.get(tuple(opening), ())
        others = (other for other in holders if other != row and other in self._sessions)
        return [other for other in others if self._sessions[other].lineage.relation != "subagent"]

    def source_of(self, row: int, candidates: list[int]) -> int | None:
        """The older candidate that shares the most with this session, and of those the oldest."""
        older = [other for other in candidates if self._age(other, row) < self._age(row, other)]
        return min(
            older,
            key=lambda other: (-len(self._turns(row) & self._turns(other)), self._age(other, row)),
            default=None,
        )

    def _age(self, row: int, beside: int) -> tuple[int, str]:
        """With no creation time on record, the session that went its own way first is the older."""
        summary = self._sessions[row]
        if summary.lineage.created and self._sessions[beside].lineage.created:
            return summary.lineage.created, summary.id
        own = self._turns(row) - self._turns(beside)
        return (min(own) if own else max(self._turns(row), default=(0,)))[0], summary.id

    def _turns(self, row: int) -> set[_Turn]:
        if row not in self._loaded:
            self._loaded[row] = messages.turns_of(self._db, row)
        return self._loaded[row]
