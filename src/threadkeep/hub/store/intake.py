"""Storing a pushed batch, by the rules in `remote.wire`. Storing it again changes nothing."""

import msgspec

from threadkeep.archive.messages import fingerprint
from threadkeep.archive.tombstones.model import Tombstone, Tombstones
from threadkeep.base.masking import Masker
from threadkeep.base.model import SessionKey
from threadkeep.derive.filtering import cleaned_messages
from threadkeep.hub.errors import OUTSIDE_PROJECT, Forbidden
from threadkeep.hub.store import notes
from threadkeep.hub.store.database import Connection, column, first_record, storable
from threadkeep.hub.store.erasing import erase_messages
from threadkeep.hub.store.forgetting import forget
from threadkeep.hub.store.outbox import Changes
from threadkeep.hub.store.spaces import space_for
from threadkeep.hub.store.tombstones import UserTombstones
from threadkeep.notes.note import parse_note
from threadkeep.notes.paths import note_path
from threadkeep.notes.scrubbing import without_texts
from threadkeep.remote import wire
from threadkeep.tuples import NamedTuple

# PostgreSQL refuses COPY into a table with row-level security.
_ADD_MESSAGES = """
INSERT INTO messages (session, space, serial, ref, time, fingerprint, anchor, number, prose, failed, role,
    kind, label, files, text)
SELECT %s, %s, * FROM unnest(%b::integer[], %b::bigint[], %b::bigint[], %b::bigint[], %b::bigint[],
    %b::integer[], %b::integer[], %b::boolean[], %b::text[], %b::text[], %b::text[], %b::text[]::jsonb[],
    %b::bytea[])
"""


class _Held(NamedTuple):
    id: int
    space: int
    numbered: int
    updated: int
    folder: str | None
    repository: str | None
    peer: str | None


_HELD = ", ".join(_Held._fields)


def holdings(db: Connection) -> wire.Holdings:
    sessions = db.execute("SELECT client || ':' || name, messages FROM sessions WHERE owner = me()")
    own_notes = db.execute("SELECT path, version FROM notes WHERE owner = me()")
    deleted = notes.deleted(db) or msgspec.UNSET
    return wire.Holdings(dict(sessions.fetchall()), dict(own_notes.fetchall()), deleted)


class Intake:
    """Machines mask before they send. `masker` adds the hub's own patterns, and covers for other senders."""

    def __init__(self, changes: Changes, masker: Masker, author: str, machine: str) -> None:
        self._changes, self._db, self._masker = changes, changes.db, masker
        self._author, self._machine = author, machine
        self._forgotten = UserTombstones.load(changes.db, changes.owner)
        self.receipt = wire.Receipt()

    def add_session(self, session: wire.PushedSession) -> None:
        key, gone = session.session_key, self._forgotten.tombstones
        is_orphan = session.relation == "subagent" and session.parent in gone.sessions
        if is_orphan and key not in gone.sessions and not gone.is_lifted(f"session:{key}"):
            forget(self._changes, Tombstones([Tombstone("session", key, cause=f"session:{session.parent}")]))
            self._forgotten = UserTombstones.load(self._db, self._changes.owner)
        is_covered = self._forgotten.covers_session(session)
        offered = [] if is_covered else session.messages
        kept = [one for one in offered if not self._forgotten.covers_message(key, one)]
        self.receipt.refused += len(session.messages) - len(kept)
        held = self._held(key)
        if is_covered or (not (held or kept) and gone.covers(session.started, key)):
            return
        held = self._describe(key, session, held)
        if session.retired:
            refs = [int(ref[1:], 16) for ref in session.retired]
            erase_messages(self._changes, "session = %s AND ref = ANY (%s)", held.id, refs)
        self._add_messages(held, kept)
        for saved in session.checkpoints:
            if not gone.covers_checkpoint(key, session.started, saved.time):
                self._add_checkpoint(key, held, saved)

    def add_note(self, sent: wire.PushedNote) -> None:
        path, time = note_path(sent.path), min(sent.time, wire.LAST_TIME)
        held = notes.at(self._db, self._changes.owner, path)
        if sent.text is None:
            if held and held.version == sent.base:
                notes.delete(self._changes, held)
            elif held:
                self.receipt.conflicts.append(sent.path)
            return
        data = without_texts(sent.text.encode(), self._forgotten.tombstones.texts)
        note = parse_note(path, data, 0, "")
        # It keeps the version that was sent, or the machine would take our masking for a teammate's edit.
        data = self._masker.mask(data.decode(errors="replace")).encode()
        if self._forgotten.covers_note(note, sent.project, time, time):
            return
        if not held:
            notes.create(self._changes, note, data, sent.project, time, self._machine)
        elif held.version not in (note.version, sent.base):
            self.receipt.conflicts.append(sent.path)
        else:
            if held.version != note.version:
                notes.replace(self._changes, held, data, time, self._author, note.version)
                notes.mask_history(self._db, held, sent.secrets)
            is_same = held.repository and not sent.project.repository and note.project == held.note.project
            notes.move(
                self._changes, held, held.project if is_same else sent.project, bool(note.conversation)
            )

    def _held(self, key: SessionKey) -> _Held | None:
        query = f"SELECT {_HELD} FROM sessions WHERE owner = me() AND digest = %s"
        return first_record(self._db, _Held, query, wire.session_digest(key))

    def _describe(self, key: SessionKey, session: wire.PushedSession, held: _Held | None) -> _Held:
        is_latest = not held or min(session.updated, wire.LAST_TIME) >= held.updated
        project, peer = session.project, session.peer or (held and held.peer)
        if held and (
            (held.repository and not project.repository)
            or (not is_latest and (held.repository or not project.repository))
        ):
            project = wire.Project(held.folder, held.repository)
        space = space_for(self._db, self._changes.owner, project, is_sealed=bool(peer))
        fields = {"space": space, "folder": project.folder, "repository": project.repository, "peer": peer}
        fields |= self._description(session) if is_latest else {}
        if not held:
            fields.update(
                owner=self._changes.owner, digest=wire.session_digest(key), client=key.client, name=key.id
            )
        names, slots = ", ".join(fields), ", ".join(["%s"] * len(fields))
        values = [storable(value) if isinstance(value, str) else value for value in fields.values()]
        if held:
            self._db.execute(f"UPDATE sessions SET ({names}) = ({slots}) WHERE id = %s", (*values, held.id))
            if space != held.space:
                self._move(held, space)
            return held._replace(space=space)
        query = f"INSERT INTO sessions ({names}) VALUES ({slots}) ON CONFLICT DO NOTHING RETURNING {_HELD}"
        if not (made := first_record(self._db, _Held, query, *values)):
            raise Forbidden(OUTSIDE_PROJECT)
        return made

    def _description(self, session: wire.PushedSession) -> dict[str, str | int | None]:
        gone = self._forgotten.tombstones
        title = None if gone.covers(session.started, session.session_key) else session.title
        return {
            "machine": self._machine,
            "title": title and gone.texts.erased(self._masker.mask(title)),
            "agent": session.agent,
            "key": session.key,
            "cwd": session.cwd,
            "channel": session.channel,
            "started": min(session.started, wire.LAST_TIME),
            "updated": min(session.updated, wire.LAST_TIME),
            "relation": session.relation,
            "depth": session.depth,
            "parent_name": session.parent.id if session.parent else None,
            "parent": wire.session_digest(session.parent) if session.parent else None,
            "elder": wire.session_digest(session.origin) if session.origin else None,
        }

    def _move(self, held: _Held, space: int) -> None:
        serials = column(
            self._db, "UPDATE messages SET space = %s WHERE session = %s RETURNING serial", space, held.id
        )
        self._db.execute("UPDATE checkpoints SET space = %s WHERE session = %s", (space, held.id))
        self._changes.messages(held.space, held.id, serials, -1)
        self._changes.messages(space, held.id, serials, 1)

    def _add_messages(self, held: _Held, messages: list[wire.PushedMessage]) -> None:
        new = {int(message.ref[1:], 16): message for message in sorted(messages, key=lambda one: one.number)}
        if new and held.numbered:
            query = "SELECT ref FROM messages WHERE session = %s AND ref = ANY (%b::bigint[])"
            for ref in column(self._db, query, held.id, list(new)):
                del new[ref]
        if not new:
            return
        serials = range(held.numbered, held.numbered + len(new))
        rows = map(self._row, serials, new, new.values())
        self._db.execute(_ADD_MESSAGES, (held.id, held.space, *map(list, zip(*rows, strict=True))))
        query = "UPDATE sessions SET messages = messages + %s, numbered = %s WHERE id = %s"
        self._db.execute(query, (len(new), serials.stop, held.id))
        self._changes.messages(held.space, held.id, serials, 1)
        self.receipt.stored += len(new)

    def _row(self, serial: int, ref: int, message: wire.PushedMessage) -> tuple[object, ...]:
        text = self._masker.mask(message.text)
        paths = [storable(self._masker.mask(path)) for path in message.files]
        files = msgspec.json.encode(paths).decode() if paths else None
        return (
            *(
                serial,
                ref,
                min(message.time, wire.LAST_TIME),
                fingerprint(message.role, text),
                message.anchor,
            ),
            *(message.number, message.prose, message.failed, message.role, message.kind),
            *(storable(message.label), files, text.encode()),
        )

    def _add_checkpoint(self, key: SessionKey, held: _Held, saved: wire.PushedCheckpoint) -> None:
        clean = cleaned_messages(self._forgotten.tombstones, key, saved.messages)
        data = msgspec.json.encode(self._masker.mask_json(clean))
        digest, time = wire.digest(saved.digest), min(saved.time, wire.LAST_TIME)
        query = "DELETE FROM checkpoints WHERE session = %s AND time = %s AND digest <> %s"
        self._db.execute(query, (held.id, time, digest))
        query = "INSERT INTO checkpoints VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING"
        self._db.execute(query, (held.id, digest, held.space, time, data))
