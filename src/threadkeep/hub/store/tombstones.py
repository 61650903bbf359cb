"""What a person has forgotten, and keeping it out of whatever any of their machines sends later.

Rows are only ever added. One that is lifted stays, and is overruled by a row of `versions`.
"""

import re

import msgspec

from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.archive.tombstones.texts import Spelling, Text
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Json, SessionKey, now_milliseconds
from threadkeep.hub.store.database import Connection
from threadkeep.notes.note import Note
from threadkeep.remote import wire

_HEX = "(?:[0-9a-f]{2}){1,16}"
_MOST_TEXTS = 10_000
_LONGEST_TEXT = 1 << 24
_LISTS = ("sessions", "texts", "words", "periods", "cuts")
_MAPPINGS = ("projects", "notes", "causes", "versions")


class UserTombstones:
    """One person's tombstones. `gone` has the digests of sessions that went with their project."""

    def __init__(self, tombstones: Tombstones, gone: frozenset[str] = frozenset()) -> None:
        self.tombstones, self._gone = tombstones, gone if tombstones.only("project") else frozenset()

    @classmethod
    def load(cls, db: Connection, owner: int) -> "UserTombstones":
        kinds: dict[str, list[Json]] = {name: [] for name in (*_LISTS, *_MAPPINGS, "gone")}
        for kind, value in db.execute("SELECT kind, value FROM tombstones WHERE owner = %s", (owner,)):
            kinds[kind].append(msgspec.json.decode(value))
        fields = {name: sorted(values) for name, values in kinds.items()}
        # In order, a name's latest time or version comes last and wins.
        latest = {name: dict(fields[name]) for name in _MAPPINGS}
        return cls(
            msgspec.convert(fields | latest, wire.PackedTombstones).unpacked(), frozenset(fields["gone"])
        )

    def unknown(self, told: wire.PackedTombstones) -> Tombstones:
        """The part of `told` that is news."""
        if not (all(map(_is_well_formed, told.texts)) and all(map(_is_well_formed, told.words))):
            raise BadRequest("A text's tombstone is malformed", "Send it as `threadkeep forget` made it")
        known, now = self.tombstones, now_milliseconds()
        # A period of format 1 that reaches the future has done its erasing, and is only lifted.
        versions = known.ending_by(now).versions
        fresh = Tombstones(known.items, versions).news(told.unpacked()).ending_by(now)
        news = known.news(Tombstones(fresh.items, {**versions, **fresh.versions}))
        if len(known.only("text", "words")) + len(news.only("text", "words")) > _MOST_TEXTS:
            raise BadRequest(f"That makes over {_MOST_TEXTS:,} texts to forget", "Forget whole sessions")
        return news

    def covers_session(self, session: wire.PushedSession) -> bool:
        key = session.session_key
        is_gone = wire.session_digest(key) in self._gone and not self.tombstones.is_lifted(f"session:{key}")
        return is_gone or wire.covers_session(self.tombstones, key, session.project, session.started)

    def covers_message(self, key: SessionKey, message: wire.PushedMessage) -> bool:
        texts = self.tombstones.texts
        return self.tombstones.covers(message.time, key) or bool(
            texts and texts.found_in("\n".join((message.text, *message.files)).encode())
        )

    def covers_note(self, note: Note, project: wire.Project, began: int, time: int) -> bool:
        return self.tombstones.covers(time) or wire.covers_note(
            self.tombstones, note.path, note.session, project, began
        )


def save_tombstones(db: Connection, owner: int, tombstones: Tombstones) -> None:
    packed = wire.PackedTombstones.of(tombstones)
    for kind in _LISTS:
        add_rows(db, owner, kind, getattr(packed, kind))
    for kind in _MAPPINGS:
        add_rows(db, owner, kind, list(getattr(packed, kind).items()))


def add_rows(db: Connection, owner: int, kind: str, values: list[Json]) -> None:
    encoded = [msgspec.json.encode(value) for value in values]
    db.cursor().executemany(
        "INSERT INTO tombstones VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
        [(owner, wire.digest(f"{kind} {value.decode()}"), kind, value) for value in encoded],
    )


def _is_well_formed(text: Text | Spelling) -> bool:
    if not (0 < text.length <= _LONGEST_TEXT and re.fullmatch(_HEX, text.salt)):
        return False
    if isinstance(text, Spelling):
        return bool(re.fullmatch(_HEX, text.lead))
    return 0 < len(text.anchor) <= 3 and 0 <= text.offset < text.length
