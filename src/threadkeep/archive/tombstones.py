"""What the user has forgotten, and keeping it out of whatever is archived from now on."""

import json
import os
from collections.abc import Iterable, Iterator
from hashlib import blake2b, sha256
from typing import NamedTuple

from threadkeep.archive.database import Connection
from threadkeep.archive.records import Shape, split_lines
from threadkeep.clients.lines import first_object
from threadkeep.clients.values import mapping, timestamp
from threadkeep.fs.encoding import decode, wide_encoding
from threadkeep.model import Json, SessionKey, now_milliseconds

FORGOTTEN = b"[forgotten]"

# A period takes what was said in it. What describes a session, such as whom it is sealed to, stays.
_SAID = ("transcript", "message", "part", "appended", "checkpoint", "output", "document")
_TIME_FIELDS = ("timestamp", "time", "time_created", "created_at", "create_time")
_HEADERS = ("session", "session_meta")


class Text(NamedTuple):
    """Enough to recognise a forgotten text, in any case, without keeping it."""

    lead: str
    length: int
    salt: str
    digest: str
    fits_json: bool

    def places(self, lowered: bytes) -> Iterator[int]:
        lead, salt = bytes.fromhex(self.lead), bytes.fromhex(self.salt)
        found = lowered.find(lead)
        while found >= 0:
            is_it = _digest(lowered[found : found + self.length], salt) == self.digest
            if is_it:
                yield found
            found = lowered.find(lead, found + (self.length if is_it else 1))


def spellings(text: str) -> list[Text]:
    """A text as it is, and as JSON writes it, also within JSON."""
    escaped = {text}
    forms = {text: json.dumps(text, ensure_ascii=False)[1:-1] == text}
    for _ in range(2):
        escaped = {json.dumps(form, ensure_ascii=ascii)[1:-1] for form in escaped for ascii in (True, False)}
        escaped |= {form.replace("/", "\\/") for form in escaped}
        forms |= dict.fromkeys(escaped, True)
    salt = os.urandom(16)
    lowered = ((form.encode(errors="replace").lower(), fits_json) for form, fits_json in forms.items())
    return [
        Text(data[: 1 + len(data) // 8][:3].hex(), len(data), salt.hex(), _digest(data, salt), fits)
        for data, fits in lowered
    ]


def _digest(data: bytes, salt: bytes) -> str:
    return blake2b(data, digest_size=16, salt=salt).hexdigest()


def name_digest(name: str) -> str:
    """A tombstone must not keep the name of the project or note that it stands for."""
    return sha256(name.encode(errors="replace")).hexdigest()[:32]


def revision(db: Connection) -> str:
    """Changes whenever something is forgotten."""
    return str(db.execute("SELECT count(*), max(time) FROM tombstones").fetchone())


class Tombstones:
    """A `faded` session lost all that it had to a period, but may go on.

    `cuts` are periods as they hold on other machines: only for the sessions that they touched.
    `projects` and `notes` are for other machines: they map a `name_digest` to when it was forgotten.
    """

    def __init__(self, texts: list[Text] | None = None, periods: list[tuple[int, int]] | None = None) -> None:
        self.texts = texts or []
        self.periods = periods or []
        self.is_expiry = False  # Whether the periods come from `retention_days`, which is each machine's own.
        self.sessions: set[SessionKey] = set()
        self.faded: dict[SessionKey, int] = {}
        self.cuts: dict[SessionKey, list[tuple[int, int]]] = {}
        self.projects: dict[str, int] = {}
        self.notes: dict[str, int] = {}

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @classmethod
    def load(cls, db: Connection, condition: str = "1", *values: int) -> "Tombstones":
        loaded = cls()
        for kind, value, at in db.execute(
            f"SELECT kind, value, time FROM tombstones WHERE {condition}", values
        ):
            fields = json.loads(value)
            if kind == "text":
                loaded.texts.append(Text(*fields))
            elif kind in ("period", "expiry"):
                loaded.periods.append((fields[0], fields[1]))
            elif kind == "session":
                loaded.sessions.add(SessionKey(*fields))
            elif kind == "cut":
                loaded.add_cuts([fields])
            elif kind in ("project", "note"):
                named = loaded.projects if kind == "project" else loaded.notes
                named[fields[0]] = max(fields[1], named.get(fields[0], 0))
            else:
                loaded.faded[SessionKey(*fields)] = at
        return loaded

    @classmethod
    def to_pass_on(cls, db: Connection, since: int = 0) -> "Tombstones":
        """A period or project that was forgotten before `since` says nothing about what a peer holds."""
        return cls.load(db, "kind != 'expiry' AND (kind NOT IN ('period', 'project') OR time >= ?)", since)

    def save(self, db: Connection) -> None:
        kinds: dict[str, Iterable[Json]] = {
            "text": self.texts,
            "expiry" if self.is_expiry else "period": self.periods,
            "session": self.sessions,
            "faded": self.faded,
            "cut": () if self.is_expiry else self.flat_cuts(),
            "project": self.projects.items(),
            "note": self.notes.items(),
        }
        rows = [
            (kind, json.dumps(value), now_milliseconds())
            for kind, values in kinds.items()
            for value in values
        ]
        db.executemany("INSERT OR REPLACE INTO tombstones VALUES (?, ?, ?)", rows)

    def flat_cuts(self) -> list[tuple[str, str, int, int]]:
        return [(*key, *period) for key, periods in self.cuts.items() for period in periods]

    def add_cuts(self, flat: Iterable[tuple[str, str, int, int]]) -> None:
        for client, name, since, until in flat:
            self.cuts.setdefault(SessionKey(client, name), []).append((since, until))

    def of(self, key: SessionKey) -> "Tombstones":
        """The texts and periods that hold for one session's records."""
        return Tombstones(self.texts, [*self.periods, *self.cuts.get(key, ())])

    def covers(self, moment: int) -> bool:
        return any(since <= moment <= until for since, until in self.periods)

    def without_texts(self, data: bytes, is_json: bool) -> bytes:
        """JSON stays JSON. A file in UTF-16 becomes UTF-8 if it has to change."""
        if self.texts and wide_encoding(data[:4]):
            narrow = decode(data).encode()
            return data if (clean := self.without_texts(narrow, is_json)) == narrow else clean
        for text in self.texts:
            pieces, position = [], 0
            for start in text.places(data.lower()) if text.fits_json or not is_json else ():
                before = data[position:start]
                if is_json and (len(before) - len(before.rstrip(b"\\"))) % 2:
                    before += b"\\"  # It began inside an escape, which must still be one.
                position = start + text.length
                pieces += [before, b"9" * text.length if data[start:position].isdigit() else FORGOTTEN]
            data = b"".join((*pieces, data[position:])) if pieces else data
        return data


class Sieve:
    """Cleans one session's records of one kind, in order. A forgotten line stays as an empty one."""

    def __init__(
        self, tombstones: Tombstones, kind: str, shape: Shape, time: int, is_faded: bool = False
    ) -> None:
        self._tombstones, self._kind, self._shape, self._is_faded = tombstones, kind, shape, is_faded
        self._is_forgotten = is_faded or (shape != "lines" and tombstones.covers(time))

    def __call__(self, data: bytes) -> bytes:
        if self._tombstones.periods and self._kind in _SAID:
            if self._shape == "lines":
                data = b"".join(
                    line if self._keeps(first_object([line])) else b"\n" for line in split_lines(data)
                )
            elif self._shape == "json":
                data = self._document(data)
            elif self._is_forgotten:
                data = b"\n"
        return self._tombstones.without_texts(data, self._shape != "text")

    def _keeps(self, record: Json) -> bool:
        """A record that states no time goes with the one before it."""
        holders = (record, mapping(record.get("message")))
        if moment := next(
            filter(None, (timestamp(holder.get(name)) for holder in holders for name in _TIME_FIELDS)), None
        ):
            self._is_forgotten = self._tombstones.covers(moment)
        return not self._is_forgotten or (record.get("type") in _HEADERS and not self._is_faded)

    def _document(self, data: bytes) -> bytes:
        document = first_object([data])
        kept = [message for message in document.get("messages", ()) if self._keeps(mapping(message))]
        return (
            data
            if len(kept) == len(document.get("messages", ()))
            else json.dumps(document | {"messages": kept}).encode()
        )
