"""Tombstones, and what they cover. A store, a hub and a pull all use these."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from threadkeep.base.model import Json, SessionKey, now_milliseconds
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from threadkeep.archive.tombstones.texts import Texts

Period = tuple[int, int]
Kind = Literal["session", "words", "text", "period", "cut", "project", "note", "faded", "echo", "expiry"]

RETENTION = "expiry"  # The identity of all that `retention_days` has made.
DAY_MS = 86_400_000
_CLOCK_SKEW_MS = 300_000


class Tombstone(NamedTuple):
    """One forgotten thing. `cause` is the identity of the tombstone that took it along, if any.

    kind      value
    session   client, id
    words     a `Text`
    text      a `Spelling`, from format 1
    period    since, until
    cut       client, id, since, until: a period as it holds on other machines, for a session that it touched
    project   a `name_digest`, and the time up to which it is forgotten
    note      the same
    faded     client, id: a session that lost all that it had to a period, but may go on
    echo      client, id, and digests of the messages that a period took from that session
    expiry    since, until: what retention has removed
    """

    kind: Kind
    value: tuple[Json, ...]
    time: int = 0
    cause: str | None = None

    @property
    def identity(self) -> str:
        """The same on every machine. What shares one is lifted together."""
        match self.kind, self.value:
            case "session", (client, name):
                return f"session:{client}:{name}"
            case "words", (_, _, _, salt, _):
                return f"text:{salt}"
            case "text", (_, _, salt, _, _):
                return f"text:{salt}"
            case "period" | "cut", (*_, since, until):
                return f"period:{max(since, 0)}:{until}"
            case "project" | "note", (digest, _):
                return f"{self.kind}:{digest}"
        return self.cause or RETENTION


class Tombstones:
    """Those in force. `versions` counts how often each identity was lifted or forgotten again.

    An odd count means lifted. The higher count wins, so machines agree in any order and by any clock.
    """

    def __init__(self, items: Iterable[Tombstone] = (), versions: Mapping[str, int] = {}) -> None:
        self.versions = versions
        self.items = [item for item in items if not self.is_lifted(item.identity)]

    def __bool__(self) -> bool:
        return bool(self.items or self.versions)

    def is_lifted(self, identity: str) -> bool:
        return self.versions.get(identity, 0) % 2 == 1

    def news(self, told: "Tombstones") -> "Tombstones":
        """What `told` adds to these."""
        newer = {name: count for name, count in told.versions.items() if count > self.versions.get(name, 0)}
        known = {item[:2] for item in self.items}
        fresh = Tombstones(told.items, {**self.versions, **newer}).items
        return Tombstones((item for item in fresh if item[:2] not in known), newer)

    def ending_by(self, now: int) -> "Tombstones":
        """With each period that reaches the future, as format 1 allowed, lifted and replaced by its past."""
        items, versions = [], dict(self.versions)
        for item in self.items:
            if item.kind in ("period", "cut") and item.value[-1] > now + _CLOCK_SKEW_MS:
                versions[item.identity] = versions.get(item.identity, 0) | 1
                item = item._replace(value=(*item.value[:-1], now))
            items.append(item)
        return Tombstones(items, versions)

    def under_retention(self, days: int) -> "Tombstones":
        """Without what retention has made, unless a rule of so many `days` would remove all that now."""
        if self.expired_until < 0 or (days and self.expired_until <= now_milliseconds() - days * DAY_MS):
            return self
        return Tombstones((item for item in self.items if item.identity != RETENTION), self.versions)

    def only(self, *kinds: Kind) -> list[Tombstone]:
        return [item for item in self.items if item.kind in kinds]

    @cached_property
    def sessions(self) -> set[SessionKey]:
        return {SessionKey(*item.value) for item in self.only("session")}

    @cached_property
    def texts(self) -> "Texts":
        from threadkeep.archive.tombstones.texts import Spelling, Text, Texts

        found = self.only("words", "text")
        return Texts([Text(*item.value) if item.kind == "words" else Spelling(*item.value) for item in found])

    @cached_property
    def faded(self) -> dict[SessionKey, int]:
        """When each was forgotten."""
        return {SessionKey(*item.value): item.time for item in self.only("faded")}

    @cached_property
    def cut_sessions(self) -> set[SessionKey]:
        return set(filter(None, self._periods))

    @cached_property
    def expired_until(self) -> int:
        return max((item.value[1] for item in self.only("expiry")), default=-1)

    def periods(self, key: SessionKey | None = None) -> list[Period]:
        """Those that hold everywhere, and those that hold for one session."""
        return [*self._periods.get(None, ()), *(self._periods.get(key, ()) if key else ())]

    def echoes(self, key: SessionKey, with_expired: bool) -> set[str]:
        items = (item for item in self._echoes.get(key, ()) if with_expired or item.cause != RETENTION)
        return {digest for item in items for digest in item.value[2:]}

    def covers(self, moment: int, key: SessionKey | None = None) -> bool:
        return any(since <= moment <= until for since, until in self.periods(key))

    def project_identity(self, names: Iterable[str], began: int) -> str | None:
        """The tombstone that covers what `began` then in a project, by any of the project's names."""
        covered = (name for name in names if began <= self._forgotten_at("project", name))
        return next((f"project:{name_digest(name)}" for name in covered), None)

    def covers_note(self, path: str, origin: str | None, began: int) -> bool:
        return origin in self._session_names or began <= self._forgotten_at("note", path)

    def covers_checkpoint(self, key: SessionKey, started: int, saved: int) -> bool:
        """A checkpoint repeats what was said before it, in a forgotten period too."""
        return any(since <= saved and until >= started for since, until in self.periods(key))

    def _forgotten_at(self, kind: str, name: str) -> int:
        return self._times.get((kind, name_digest(name)), -1) if self._times else -1

    @cached_property
    def _times(self) -> dict[tuple[str, str], int]:
        named = sorted(self.only("project", "note"), key=lambda item: item.value[1])
        return {(item.kind, item.value[0]): item.value[1] for item in named}

    @cached_property
    def _session_names(self) -> set[str]:
        return {name for key in self.sessions for name in (str(key), key.id)}

    @cached_property
    def _periods(self) -> dict[SessionKey | None, list[Period]]:
        periods: dict[SessionKey | None, list[Period]] = {}
        for item in self.only("period", "cut"):
            *key, since, until = item.value
            periods.setdefault(SessionKey(*key) if key else None, []).append((since, until))
        return periods

    @cached_property
    def _echoes(self) -> dict[SessionKey, list[Tombstone]]:
        echoes: dict[SessionKey, list[Tombstone]] = {}
        for item in self.only("echo"):
            echoes.setdefault(SessionKey(*item.value[:2]), []).append(item)
        return echoes


def name_digest(name: str) -> str:
    """A tombstone must not keep the name of the project or note that it stands for."""
    from hashlib import sha256

    return sha256(name.encode(errors="replace")).hexdigest()[:32]
