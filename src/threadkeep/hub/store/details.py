"""The `SessionDetails` of a hub. Machines push neither exit codes nor which call started a sub-agent."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from threadkeep.api.details import QUARTER_HOUR, Activity, CallDetails
from threadkeep.archive.messages import ref_text
from threadkeep.base.model import Message, Results, Session, exact_name, to_datetime
from threadkeep.hub.store.database import Connection
from threadkeep.hub.store.spaces import READABLE
from threadkeep.search.selection import Selection

# `place` counts the sessions that were asked about, from 1.
_MESSAGES = f"""
FROM unnest(%s::text[], %s::text[], %s::text[]) WITH ORDINALITY AS asked (author, client, name, place)
JOIN people ON people.name = asked.author
JOIN sessions ON sessions.space = {READABLE} AND sessions.owner = people.id
    AND (sessions.client, sessions.name) = (asked.client, asked.name)
JOIN messages AS own ON own.session = sessions.id
"""
_NOT_INHERITED = """
(sessions.elder IS NULL OR NOT EXISTS (
    SELECT 1 FROM sessions AS origin JOIN messages AS copy ON copy.session = origin.id
    WHERE (origin.owner, origin.digest) = (sessions.owner, sessions.elder)
    AND (copy.fingerprint, copy.anchor) = (own.fingerprint, own.anchor)
))
"""


class HubDetails:
    def __init__(self, reading: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._reading = reading

    def calls(self, session: Session, refs: Sequence[str]) -> dict[str, CallDetails]:
        query = f"""
            SELECT ref, CASE WHEN sharing > 1 THEN nullif(anchor, 0) END, failed FROM (
                SELECT ref, anchor, failed, count(*) OVER (PARTITION BY anchor) AS sharing {_MESSAGES}
                WHERE role = 'tool'
            ) AS own WHERE ref = ANY (%s)
        """
        with self._reading() as db:
            rows = db.execute(query, (*_asked([session]), [int(ref[1:], 16) for ref in refs]))
            return {ref_text(ref): CallDetails(anchor, failed) for ref, anchor, failed in rows}

    def spawning_call(self, session: Session) -> str | None:
        return None

    def activity(self, sessions: Sequence[Session], period: Selection) -> dict[str, list[Activity]]:
        query = f"""
            SELECT place, max(time), (array_agg(ref ORDER BY time DESC))[1], count(*) {_MESSAGES}
            WHERE time BETWEEN %s AND %s AND {_NOT_INHERITED}
            GROUP BY place, time / {QUARTER_HOUR}
        """
        found: dict[str, list[Activity]] = {exact_name(session): [] for session in sessions}
        with self._reading() as db:
            for place, last, ref, count in db.execute(query, (*_asked(sessions), period.since, period.until)):
                found[exact_name(sessions[place - 1])].append(
                    Activity(to_datetime(last), ref_text(ref), count)
                )
        return found

    def latest(
        self, sessions: Sequence[Session], selection: Selection, limit: int
    ) -> Results[tuple[Session, Message]]:
        query = f"""
            SELECT place, ref, role, label, time, text {_MESSAGES}
            WHERE time BETWEEN %s AND %s AND role = ANY (%s) AND label <> 'reasoning' AND {_NOT_INHERITED}
            ORDER BY time DESC, number DESC LIMIT %s
        """
        values = *_asked(sessions), selection.since, selection.until, list(selection.roles), limit
        with self._reading() as db:
            return Results(
                (sessions[place - 1], Message(ref_text(ref), role, label, to_datetime(time), text.decode()))
                for place, ref, role, label, time, text in db.execute(query, values, binary=True)
            )


def _asked(sessions: Sequence[Session]) -> tuple[list[str], ...]:
    """The values for `_MESSAGES`."""
    return (
        [one.author or "" for one in sessions],
        [one.client for one in sessions],
        [one.id for one in sessions],
    )
