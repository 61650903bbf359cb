"""Removing one person's rows, with all that hangs on them."""

from itertools import groupby

from threadkeep.hub.store.database import column
from threadkeep.hub.store.outbox import Changes


def erase_messages(changes: Changes, condition: str, *values: object) -> list[int]:
    """Erase the messages that meet a condition, and return the sessions that lost any."""
    query = f"DELETE FROM messages WHERE {condition} RETURNING space, session, serial"
    losses = []
    for (space, session), rows in groupby(sorted(changes.db.execute(query, values)), lambda row: row[:2]):
        serials = [row[2] for row in rows]
        changes.messages(space, session, serials, -1)
        losses.append((len(serials), session))
    changes.db.cursor().executemany("UPDATE sessions SET messages = messages - %s WHERE id = %s", losses)
    return [session for _, session in losses]


def erase_sessions(changes: Changes, sessions: list[int]) -> None:
    for session in sessions:
        erase_messages(changes, "session = %s", session)
    changes.db.execute("DELETE FROM sessions WHERE id = ANY (%s)", (sessions,))


def erase_notes(changes: Changes, notes: list[int]) -> None:
    query = "DELETE FROM notes WHERE id = ANY (%s) RETURNING space, id"
    for space, note in changes.db.execute(query, (notes,)):
        changes.note(space, note, -1)


def erase_spaces(changes: Changes, spaces: list[int]) -> None:
    db = changes.db
    erase_sessions(changes, column(db, "SELECT id FROM sessions WHERE space = ANY (%s)", spaces))
    erase_notes(changes, column(db, "SELECT id FROM notes WHERE space = ANY (%s)", spaces))
    db.execute("DELETE FROM revisions WHERE space = ANY (%s)", (spaces,))  # Of notes that have moved on.
    changes.queue()  # Once a space is gone, nobody may queue work for it.
    db.execute("DELETE FROM spaces WHERE id = ANY (%s)", (spaces,))


def erase_person(changes: Changes) -> None:
    erase_spaces(changes, column(changes.db, "SELECT id FROM spaces WHERE owner = %s", changes.owner))
    changes.db.execute("DELETE FROM people WHERE id = %s", (changes.owner,))
