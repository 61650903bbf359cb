"""Carrying out new tombstones on what the hub holds."""

from threadkeep.hub.store import notes
from threadkeep.hub.store.database import column
from threadkeep.hub.store.erasing import erase_messages, erase_notes, erase_sessions
from threadkeep.hub.store.outbox import Changes
from threadkeep.hub.store.tombstones import Graveyard, bury
from threadkeep.model import SessionKey
from threadkeep.remote import wire

_DESCRIPTIONS = ("title", "cwd", "key", "agent")


def forget(changes: Changes, new: wire.Tombstones) -> None:
    db, owner = changes.db, changes.owner
    new.sessions = _forget_sessions(changes, new.sessions)
    graveyard = Graveyard(new)
    if new.projects:
        _forget_projects(changes, graveyard)
    for since, until in new.periods:
        _forget_period(changes, since, until, column(db, "SELECT id FROM sessions WHERE owner = me()"))
        db.execute(
            "DELETE FROM revisions WHERE space = ANY (owned()) AND time BETWEEN %s AND %s", (since, until)
        )
    for client, name, since, until in new.cuts:
        query = "SELECT id FROM sessions WHERE owner = me() AND digest = %s"
        if named := column(db, query, wire.digest(str(SessionKey(client, name)))):
            _forget_period(changes, since, until, named)
    own = notes.select(db, "notes.owner = %s", owner)
    covered = (one for one in own if graveyard.covers_note(one.note, one.project, one.began, one.time))
    erase_notes(changes, [one.id for one in covered])
    if new.texts:
        _forget_texts(changes, graveyard)
    for kind in new.__struct_fields__:
        values = getattr(new, kind)
        bury(db, owner, kind, list(values.items()) if isinstance(values, dict) else values)
    if new.projects:
        _drop_empty_projects(changes, list(new.projects))


def _forget_sessions(changes: Changes, keys: list[SessionKey]) -> list[SessionKey]:
    """Returns them with their sub-agents."""
    found, level = set(keys), keys
    query = """
        SELECT id, client, name FROM sessions WHERE owner = me()
        AND (digest = ANY (%(keys)s) OR (parent = ANY (%(keys)s) AND relation = 'subagent'))
    """
    while level:
        rows = changes.db.execute(query, {"keys": [wire.digest(str(key)) for key in level]}).fetchall()
        erase_sessions(changes, [row[0] for row in rows])
        level = [key for row in rows if (key := SessionKey(*row[1:])) not in found]
        found.update(level)
    return sorted(found)


def _forget_projects(changes: Changes, graveyard: Graveyard) -> None:
    query = "SELECT id, digest, started, folder, repository FROM sessions WHERE owner = me()"
    covered = {
        session: digest
        for session, digest, started, *project in changes.db.execute(query)
        if graveyard.covers_project(wire.Project(*project), started)
    }
    erase_sessions(changes, list(covered))
    # Another machine may know the same sessions under another folder.
    bury(changes.db, changes.owner, "gone", list(covered.values()))


def _drop_empty_projects(changes: Changes, digests: list[str]) -> None:
    """Their names go too, and whatever is pushed there later starts private."""
    changes.queue()
    query = """
        DELETE FROM spaces WHERE owner = me() AND digest = ANY (%s) AND documents = 0
        AND NOT EXISTS (SELECT FROM sessions WHERE space = spaces.id)
    """
    changes.db.execute(query, (digests,))


def _forget_period(changes: Changes, since: int, until: int, sessions: list[int]) -> None:
    db, period = changes.db, (since, until)
    thinned = erase_messages(changes, "session = ANY (%s) AND time BETWEEN %s AND %s", sessions, *period)
    # A later checkpoint repeats what was said before it.
    query = (
        "DELETE FROM checkpoints WHERE session = ANY (%s) AND (time BETWEEN %s AND %s OR session = ANY (%s))"
    )
    db.execute(query, (sessions, *period, thinned))
    # A title is often the first prompt.
    query = "UPDATE sessions SET title = NULL WHERE id = ANY (%s) AND started BETWEEN %s AND %s"
    db.execute(query, (sessions, *period))
    query = """
        SELECT id FROM sessions
        WHERE id = ANY (%s) AND messages = 0 AND (id = ANY (%s) OR started BETWEEN %s AND %s)
    """
    erase_sessions(changes, column(db, query, sessions, thinned, *period))


def _forget_texts(changes: Changes, graveyard: Graveyard) -> None:
    """Only a digest of each text is known, so all of the person's data is read."""
    db = changes.db
    query = f"SELECT id, {', '.join(_DESCRIPTIONS)} FROM sessions WHERE owner = me()"
    for session, *lines in db.execute(query).fetchall():
        if (cleaned := list(map(graveyard.cleaned_line, lines))) != lines:
            query = f"UPDATE sessions SET ({', '.join(_DESCRIPTIONS)}) = (%s, %s, %s, %s) WHERE id = %s"
            db.execute(query, (*cleaned, session))
        query = """
            SELECT serial, text || convert_to(coalesce(files::text, ''), 'UTF8')
            FROM messages WHERE session = %s
        """
        rows = db.execute(query, (session,), binary=True)
        if serials := [serial for serial, data in rows if graveyard.is_in(data)]:
            erase_messages(changes, "session = %s AND serial = ANY (%s)", session, serials)
    for table, field in (("checkpoints", "messages"), ("revisions", "text")):
        for place in column(db, f"SELECT ctid FROM {table} WHERE space = ANY (owned())"):
            (data,) = column(db, f"SELECT {field} FROM {table} WHERE ctid = %s::tid", place)
            if (clean := graveyard.cleaned(data, is_json=table == "checkpoints")) != data:
                db.execute(f"UPDATE {table} SET {field} = %s WHERE ctid = %s::tid", (clean, place))
    for held in notes.select(db, "notes.owner = %s", changes.owner):
        if (clean := graveyard.cleaned(held.data)) != held.data:
            notes.overwrite(changes, held, clean, held.time, held.editor)
