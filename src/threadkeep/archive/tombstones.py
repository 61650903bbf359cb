"""What the user has forgotten, and keeping it out of whatever is archived from now on."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import NamedTuple

from threadkeep.archive.database import Connection
from threadkeep.archive.records import Shape, split_lines
from threadkeep.clients.lines import first_object
from threadkeep.clients.values import mapping, timestamp
from threadkeep.fs.encoding import decode, wide_encoding
from threadkeep.model import Json, SessionKey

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


class Tombstones:
    """A `faded` session lost all that it had to a period, but may go on."""

    def __init__(self, texts: list[Text] | None = None, periods: list[tuple[int, int]] | None = None) -> None:
        self.texts = texts or []
        self.periods = periods or []
        self.sessions: set[SessionKey] = set()
        self.faded: dict[SessionKey, int] = {}

    @classmethod
    def load(cls, db: Connection) -> "Tombstones":
        loaded = cls()
        for kind, value, at in db.execute("SELECT kind, value, time FROM tombstones"):
            fields = json.loads(value)
            if kind == "text":
                loaded.texts.append(Text(*fields))
            elif kind == "period":
                loaded.periods.append((fields[0], fields[1]))
            elif kind == "session":
                loaded.sessions.add(SessionKey(*fields))
            else:
                loaded.faded[SessionKey(*fields)] = at
        return loaded

    def save(self, db: Connection) -> None:
        kinds: dict[str, Iterable[Json]] = {
            "text": self.texts,
            "period": self.periods,
            "session": self.sessions,
            "faded": self.faded,
        }
        rows = [
            (kind, json.dumps(value), time.time_ns() // 1_000_000)
            for kind, values in kinds.items()
            for value in values
        ]
        db.executemany("INSERT OR REPLACE INTO tombstones VALUES (?, ?, ?)", rows)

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
