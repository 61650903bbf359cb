"""What a person has forgotten, and keeping it out of whatever any of their machines sends later."""

import re

import msgspec

from threadkeep.archive import tombstones as local
from threadkeep.errors import BadRequest
from threadkeep.hub.store.database import Connection
from threadkeep.model import Json, SessionKey
from threadkeep.notes.note import Note
from threadkeep.remote import wire

_HEX = "(?:[0-9a-f]{2}){1,16}"
_MOST_TEXTS = 10_000


class Graveyard:
    """One person's tombstones. `gone` has the digests of sessions that went with their project."""

    def __init__(self, told: wire.Tombstones, gone: frozenset[str] = frozenset()) -> None:
        self.told, self._gone = told, gone
        self._sessions = set(told.sessions)
        self._names = {name for key in told.sessions for name in (str(key), key.id)}
        self._local = local.Tombstones(told.texts, told.periods)
        self._local.add_cuts(told.cuts)

    @classmethod
    def load(cls, db: Connection, owner: int) -> "Graveyard":
        kinds: dict[str, list[Json]] = {name: [] for name in (*wire.Tombstones.__struct_fields__, "gone")}
        for kind, value in db.execute("SELECT kind, value FROM tombstones WHERE owner = %s", (owner,)):
            kinds[kind].append(msgspec.json.decode(value))
        fields = {name: sorted(values) for name, values in kinds.items()}
        # In order, a name's latest time comes last and wins.
        latest = {name: dict(fields[name]) for name in ("projects", "notes")}
        return cls(msgspec.convert(fields | latest, wire.Tombstones), frozenset(fields["gone"]))

    def unknown(self, told: wire.Tombstones) -> wire.Tombstones:
        """The part of `told` that is news."""
        known = self.told
        for text in told.texts:
            if not (text.length > 0 and all(re.fullmatch(_HEX, part) for part in (text.lead, text.salt))):
                raise BadRequest("A text's tombstone is malformed", "Send it as `threadkeep forget` made it")
        if len(texts := set(told.texts) | set(known.texts)) > _MOST_TEXTS:
            raise BadRequest(f"That makes over {_MOST_TEXTS:,} texts to forget", "Forget whole sessions")
        return wire.Tombstones(
            sorted(set(told.sessions) - self._sessions),
            sorted(texts - set(known.texts)),
            sorted(set(told.periods) - set(known.periods)),
            {name: time for name, time in told.projects.items() if time > known.projects.get(name, -1)},
            {name: time for name, time in told.notes.items() if time > known.notes.get(name, -1)},
            sorted(set(told.cuts) - set(known.cuts)),
        )

    def has(self, key: SessionKey | None) -> bool:
        return key in self._sessions

    def covers(self, moment: int) -> bool:
        return self._local.covers(moment)

    def within(self, key: SessionKey) -> "Graveyard":
        """As it holds for one session, whose cuts are periods."""
        if key not in self._local.cuts:
            return self
        periods = self._local.of(key).periods
        return Graveyard(msgspec.structs.replace(self.told, periods=periods), self._gone)

    def covers_session(self, session: wire.Session) -> bool:
        key, project = SessionKey(session.client, session.id), session.project
        return (
            self.has(key)
            or wire.digest(str(key)) in self._gone
            or self.covers_project(project, session.started)
        )

    def covers_project(self, project: wire.Project, began: int) -> bool:
        """By either of its names, as a machine may not know the repository."""
        names = {project.key, project.folder or project.key}
        return any(began <= self.told.projects.get(wire.digest(name), -1) for name in names)

    def covers_message(self, message: wire.Message) -> bool:
        return self.covers(message.time) or (
            bool(self.told.texts) and self.is_in("\n".join((message.text, *message.files)).encode())
        )

    def covers_note(self, note: Note, project: wire.Project, began: int, time: int) -> bool:
        return (
            note.session in self._names
            or self.covers(time)
            or self.covers_project(project, began)
            or began <= self.told.notes.get(wire.digest(note.path), -1)
        )

    def is_in(self, data: bytes) -> bool:
        """Whether it holds a forgotten text."""
        lowered = data.lower()
        return any(True for text in self.told.texts for _ in text.places(lowered))

    def cleaned(self, data: bytes, is_json: bool = False) -> bytes:
        return self._local.without_texts(data, is_json)

    def cleaned_line(self, text: str | None) -> str | None:
        return text and self.cleaned(text.encode()).decode(errors="replace")


def bury(db: Connection, owner: int, kind: str, values: list[Json]) -> None:
    encoded = [msgspec.json.encode(value) for value in values]
    db.cursor().executemany(
        "INSERT INTO tombstones VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
        [(owner, wire.digest(f"{kind} {value.decode()}"), kind, value) for value in encoded],
    )
