"""Carrying out new tombstones on what the hub holds."""

from collections.abc import Callable
from functools import partial

import msgspec

from threadkeep.archive.tombstones.model import Tombstone, Tombstones
from threadkeep.base.model import SessionKey
from threadkeep.derive.filtering import cleaned_messages
from threadkeep.hub.store import notes, work
from threadkeep.hub.store.database import column
from threadkeep.hub.store.erasing import erase_messages, erase_notes, erase_sessions
from threadkeep.hub.store.outbox import Changes
from threadkeep.hub.store.tombstones import UserTombstones, add_rows, save_tombstones
from threadkeep.notes.scrubbing import without_texts
from threadkeep.remote import wire


def forget(changes: Changes, new: Tombstones) -> None:
    with work.following(changes.db, new):
        _forget(changes, new)


def _forget(changes: Changes, new: Tombstones) -> None:
    db, owner = changes.db, changes.owner
    new = Tombstones([*new.items, *_forget_sessions(changes, new.only("session"))], new.versions)
    if projects := new.only("project"):
        _forget_projects(changes, new)
    for since, until in new.periods():
        _forget_period(changes, since, until, column(db, "SELECT id FROM sessions WHERE owner = me()"))
        db.execute(
            "DELETE FROM revisions WHERE space = ANY (owned()) AND time BETWEEN %s AND %s", (since, until)
        )
    for client, name, since, until in (cut.value for cut in new.only("cut")):
        query = "SELECT id FROM sessions WHERE owner = me() AND digest = %s"
        if named := column(db, query, wire.session_digest(SessionKey(client, name))):
            _forget_period(changes, since, until, named)
    own, forgotten = notes.select(db, "notes.owner = %s", owner), UserTombstones(new)
    covered = (one for one in own if forgotten.covers_note(one.note, one.project, one.began, one.time))
    erase_notes(changes, [one.id for one in covered])
    if new.texts:
        _forget_texts(changes, Tombstones(new.only("text", "words")))
    save_tombstones(db, owner, new)
    if projects:
        _drop_empty_projects(changes, [project.value[0] for project in projects])


def _forget_sessions(changes: Changes, named: list[Tombstone]) -> list[Tombstone]:
    """Erase sessions, and return tombstones for the sub-agents that went with them."""
    level = {wire.session_digest(SessionKey(*item.value)): item.identity for item in named}
    seen, descendants = set(level), list[Tombstone]()
    query = """
        SELECT id, digest, parent, client, name FROM sessions WHERE owner = me()
        AND (digest = ANY (%(keys)s) OR (parent = ANY (%(keys)s) AND relation = 'subagent'))
    """
    while level:
        rows = changes.db.execute(query, {"keys": list(level)}).fetchall()
        erase_sessions(changes, [row[0] for row in rows])
        found = {
            digest: Tombstone("session", tuple(key), cause=level[parent])
            for _, digest, parent, *key in rows
            if digest not in seen
        }
        descendants += found.values()
        seen.update(level := {digest: child.identity for digest, child in found.items()})
    return descendants


def _forget_projects(changes: Changes, tombstones: Tombstones) -> None:
    query = "SELECT id, digest, started, folder, repository FROM sessions WHERE owner = me()"
    covered = {
        session: digest
        for session, digest, started, *project in changes.db.execute(query)
        if tombstones.project_identity(wire.Project(*project).names, started)
    }
    erase_sessions(changes, list(covered))
    # A note that has moved to another project left its earlier versions behind.
    query = """
        DELETE FROM revisions USING spaces
        WHERE space = spaces.id AND owner = me() AND digest = %s AND time <= %s
    """
    changes.db.cursor().executemany(query, [project.value for project in tombstones.only("project")])
    # Another machine may know the same sessions under another folder.
    add_rows(changes.db, changes.owner, "gone", list(covered.values()))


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


def _forget_texts(changes: Changes, tombstones: Tombstones) -> None:
    """Erase texts. Only a digest of each is known, so all of the person's data is read."""
    db, texts = changes.db, tombstones.texts
    for session, title in db.execute("SELECT id, title FROM sessions WHERE owner = me()").fetchall():
        if title and (clean := texts.erased(title)) != title:
            db.execute("UPDATE sessions SET title = %s WHERE id = %s", (clean, session))
        query = """
            SELECT serial, text || convert_to(' ' || coalesce(files::text, ''), 'UTF8')
            FROM messages WHERE session = %s
        """
        rows = db.execute(query, (session,), binary=True)
        if serials := [serial for serial, data in rows if texts.found_in(data)]:
            erase_messages(changes, "session = %s AND serial = ANY (%s)", session, serials)

    def cleaned_checkpoint(data: bytes) -> bytes:
        return msgspec.json.encode(
            cleaned_messages(tombstones, SessionKey("", ""), msgspec.json.decode(data))
        )

    cleaners: dict[tuple[str, str], Callable[[bytes], bytes]] = {
        ("checkpoints", "messages"): cleaned_checkpoint,
        ("revisions", "text"): partial(without_texts, texts=texts),
    }
    for (table, field), cleaned in cleaners.items():
        for place in column(db, f"SELECT ctid FROM {table} WHERE space = ANY (owned())"):
            (data,) = column(db, f"SELECT {field} FROM {table} WHERE ctid = %s::tid", place)
            if (changed := cleaned(data)) != data:
                db.execute(f"UPDATE {table} SET {field} = %s WHERE ctid = %s::tid", (changed, place))
    for held in notes.select(db, "notes.owner = %s", changes.owner):
        if (changed := without_texts(held.data, texts)) != held.data:
            notes.overwrite(changes, held, changed, held.time, held.editor)
