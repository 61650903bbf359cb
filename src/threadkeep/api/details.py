"""What the web page shows of sessions beyond what a `Corpus` gives: their calls, days and latest messages."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from threadkeep.access.scope import Scope
from threadkeep.api.store import Store
from threadkeep.archive import catalog
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row, id_range, ref_text
from threadkeep.base.model import Message, Results, Session, exact_name, to_datetime
from threadkeep.derive.loading import Loader
from threadkeep.derive.work import spawned
from threadkeep.search.selection import Selection
from threadkeep.tuples import NamedTuple

# Every time zone is a whole number of these from UTC, so none of them spans a midnight.
QUARTER_HOUR = 15 * 60 * 1000

_OWN_MESSAGES = """
FROM messages AS own WHERE id BETWEEN ? AND ? AND time BETWEEN ? AND ? AND successor IS NULL AND NOT EXISTS (
    SELECT 1 FROM messages WHERE fingerprint = own.fingerprint AND anchor = own.anchor AND id BETWEEN ? AND ?
)
"""
_CALLS = """
SELECT ref, own.anchor, sharing > 1, failed, exit_code, (
    SELECT group_concat(path, char(0)) FROM call_files WHERE session = ?1 AND message = own.id
) FROM (
    SELECT id, ref, anchor, count(*) OVER (PARTITION BY anchor) AS sharing FROM messages
    WHERE id BETWEEN ?2 AND ?3 AND role = 'tool'
) AS own LEFT JOIN calls ON session = ?1 AND calls.anchor = own.anchor AND id IN (message, result)
WHERE ref IN (SELECT value FROM json_each(?4))
"""
_ONLY_HERE = "Without words, only this machine's messages are listed. Add a word to search the hub's too."


class CallDetails(NamedTuple):
    """What is known of a tool's call or output. The two share an `anchor`, which one that is alone lacks."""

    anchor: int | None
    failed: bool = False
    exit_code: int | None = None
    files: Sequence[str] = ()
    subagents: Sequence[str] = ()


class Activity(NamedTuple):
    """How many messages a session got within a quarter of an hour, with the time and ref of the last."""

    last: datetime
    ref: str
    messages: int


class SessionDetails(Protocol):
    """It takes sessions that its corpus gave. What a fork inherited counts for the origin alone."""

    def calls(self, session: Session, refs: Sequence[str]) -> dict[str, CallDetails]:
        """The details of those of these messages that are a tool's, by ref."""

    def spawning_call(self, session: Session) -> str | None:
        """The ref of the call that started a sub-agent, if that is known."""

    def activity(self, sessions: Sequence[Session], period: Selection) -> dict[str, list[Activity]]:
        """When each was active within a period, by its exact name. One that is not known is left out."""

    def latest(
        self, sessions: Sequence[Session], selection: Selection, limit: int
    ) -> Results[tuple[Session, Message]]:
        """Their latest messages with the selection's roles and times. Reasoning does not count."""


class LocalDetails:
    """The `SessionDetails` of this machine's archive, which has none of a session that is only on the hub."""

    def __init__(self, store: Store, scope: Scope) -> None:
        self._store, self._scope = store, scope

    def calls(self, session: Session, refs: Sequence[str]) -> dict[str, CallDetails]:
        with self._store.archive.reading() as db:
            if not (entry := _entry(db, session)):
                return {}
            mask, children = self._store.syncer.masker(db).mask, self._spawned(db, entry.row)
            numbers = str([int(ref[1:], 16) for ref in refs])
            return {
                ref_text(ref): CallDetails(
                    anchor=anchor if is_shared else None,
                    failed=bool(failed),
                    exit_code=exit_code,
                    files=list(dict.fromkeys(map(mask, paths.split("\0")))) if paths else (),
                    subagents=[name for name, call in children.items() if call == anchor],
                )
                for ref, anchor, is_shared, failed, exit_code, paths in db.execute(
                    _CALLS, (entry.row, *id_range(entry.row), numbers)
                )
            }

    def spawning_call(self, session: Session) -> str | None:
        with self._store.archive.reading() as db:
            if not ((entry := _entry(db, session)) and entry.parent):
                return None
            query = (
                "SELECT ref FROM calls JOIN messages ON id = message WHERE session = ? AND calls.anchor = ?"
            )
            anchor = self._spawned(db, entry.parent).get(str(entry.key))
            found = db.execute(query, (entry.parent, anchor)).fetchone()
            return ref_text(found[0]) if found else None

    def activity(self, sessions: Sequence[Session], period: Selection) -> dict[str, list[Activity]]:
        query = f"SELECT max(time), ref, count(*) {_OWN_MESSAGES} GROUP BY time / {QUARTER_HOUR}"
        with self._store.archive.reading() as db:
            return {
                exact_name(session): [
                    Activity(to_datetime(last), ref_text(ref), count)
                    for last, ref, count in db.execute(query, _own(entry, period))
                ]
                for session in sessions
                if (entry := _entry(db, session))
            }

    def latest(
        self, sessions: Sequence[Session], selection: Selection, limit: int
    ) -> Results[tuple[Session, Message]]:
        roles = ", ".join("?" * len(selection.roles))
        query = (
            f"SELECT * {_OWN_MESSAGES} AND role IN ({roles}) AND NOT is_reasoning ORDER BY time DESC LIMIT ?"
        )
        found: list[tuple[Session, Row]] = []
        with self._store.archive.reading() as db:
            for session in sorted(sessions, key=lambda one: one.updated, reverse=True):
                if found and len(found) == limit and session.updated < to_datetime(found[-1][1].time):
                    break
                if entry := _entry(db, session):
                    rows = db.execute(query, (*_own(entry, selection), *selection.roles, limit))
                    found += ((session, Row._make(row)) for row in rows)
                    found = sorted(found, key=lambda one: (one[1].time, one[1].id), reverse=True)[:limit]
            loader = Loader(db, self._store.syncer.masker(db))
            warnings = [_ONLY_HERE] if any(session.author for session in sessions) else []
            return Results(((session, loader.load(row)) for session, row in found), warnings)

    def _spawned(self, db: Connection, parent: int) -> dict[str, int]:
        return {name: anchor for anchor, name in spawned(db, parent, self._scope.rows(db))}


def _entry(db: Connection, session: Session) -> Entry | None:
    if session.author:
        return None
    return next(
        iter(catalog.entries_and_files(db, "name = ? AND client = ?", session.id, session.client)), None
    )


def _own(entry: Entry, period: Selection) -> tuple[int, ...]:
    """The values for `_OWN_MESSAGES`."""
    inherited = id_range(entry.origin) if entry.origin else (0, -1)
    return (*id_range(entry.row), period.since, period.until, *inherited)
