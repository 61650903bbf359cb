"""Whose records may enter the archive: none that the user has excluded or forgotten."""

import json

from threadkeep.access.exclusion import Exclusions
from threadkeep.agents import OWN_CLIENT
from threadkeep.archive import checkouts
from threadkeep.archive.database import Connection
from threadkeep.archive.records import OnStored, client_with, has_kind, session_row
from threadkeep.archive.tombstones import table
from threadkeep.archive.writer import RecordWriter
from threadkeep.base.model import Json, SessionKey
from threadkeep.base.settings import Settings
from threadkeep.derive.filtering import TombstoneFilter
from threadkeep.derive.own_records import OBSERVED
from threadkeep.formats.scan import Source
from threadkeep.formats.sources import ANY_CLIENT, Owner, Shape
from threadkeep.formats.values import session_id

_ENCODER = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=bytes.hex
)


class Admission:
    def __init__(self, db: Connection, settings: Settings, is_asked_for: bool, on_stored: OnStored) -> None:
        """What `is_asked_for`, such as an import, enters however old it is."""
        self._db, self.exclusions = db, Exclusions(db, settings)
        self._tombstones = table.load(db).under_retention(0 if is_asked_for else settings.retention_days)
        self._on_stored = on_stored
        self._keys: dict[int, SessionKey] = {}
        self._faded: set[int] = set()

    def admit(self, source: Source, owner: Owner, is_transcript: bool) -> int | None:
        """The row of the owner, with what was observed about it kept. None if it must stay out."""
        db, key = self._db, self._key(source, owner)
        if self._is_forgotten(source, key, owner):
            return None
        projects, is_kept_out = self.exclusions.projects, self.exclusions.keeps_out(key.client, owner)
        held = projects.holder(owner.cwd) if owner.cwd else None
        # An excluded repository's too, so that it is known again under another name.
        checkouts.save(db, projects.take_unsaved(), self._tombstones.texts.erased)
        if is_kept_out:
            return None
        session = session_row(db, *key)
        self._keys[session] = key
        if key in self._tombstones.faded and not has_kind(db, session, "transcript"):
            self._faded.add(session)
        place: dict[str, Json] = {"cwd": owner.cwd}
        # A session stays with the repository that it began in, whatever is in that folder now.
        if held and not (projects.was_reused(held) and has_kind(db, session, OBSERVED)):
            place |= {"project": held.project, "repository": held.remote or None}
        if owner.client and has_kind(db, session, OBSERVED):
            # The agent's own files know better than our ledger or a checkpoint, but no seal may be missed.
            place = {"visited": [owner.cwd]} if owner.cwd else {}
        observed = {"path": source.path if is_transcript else None, **place, **owner.observed}
        if known := {fact: value for fact, value in observed.items() if value is not None}:
            self.writer(source, session, OBSERVED, "lines").keep(db, as_line(known))
        return session

    def writer(
        self, source: Source, session: int, kind: str, shape: Shape, recalls: bool = True
    ) -> RecordWriter:
        """For an admitted session. It leaves out whatever the user has forgotten."""
        modified = source.modified_ns // 1_000_000
        clean_up = TombstoneFilter(
            self._tombstones, self._keys[session], kind, shape, modified, session in self._faded
        )
        writer = RecordWriter(session, kind, shape, modified, clean_up, self._on_stored)
        if recalls:
            writer.recall(self._db)
        return writer

    def _key(self, source: Source, owner: Owner) -> SessionKey:
        name, client = session_id(owner.session), owner.client or source.client
        if client != ANY_CLIENT:
            return SessionKey(client, name)
        absent = (*self._tombstones.sessions, *self.exclusions.sessions)
        holders = (client for client, other in absent if other == name)
        return SessionKey(client_with(self._db, name) or next(holders, OWN_CLIENT), name)

    def _is_forgotten(self, source: Source, key: SessionKey, owner: Owner) -> bool:
        """A sub-agent goes with its parent, and a faded session's files stay out until they change."""
        spawners = owner.observed.get("parents", ()) if owner.observed.get("relation") == "subagent" else ()
        keys = (key, *(SessionKey(key.client, name) for name in spawners))
        is_faded = source.modified_ns // 1_000_000 <= self._tombstones.faded.get(key, -1)
        return is_faded or not self._tombstones.sessions.isdisjoint(keys)


def as_line(record: Json) -> bytes:
    """Bytes are taken to be JSON already, in which a raw line feed is only white space."""
    if isinstance(record, bytes):
        return record.strip().replace(b"\n", b" ") + b"\n"
    return _ENCODER.encode(record).encode(errors="backslashreplace") + b"\n"
