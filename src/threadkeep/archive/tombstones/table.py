"""A store's own tombstones."""

import json
import os
from collections.abc import Callable
from contextlib import closing, suppress

from threadkeep.archive.database import Archive, Connection, set_meta
from threadkeep.archive.tombstones.model import RETENTION, Tombstone, Tombstones
from threadkeep.base.errors import StoreError
from threadkeep.base.model import now_milliseconds

_PEEK_SECONDS = 0.05


def load(db: Connection) -> Tombstones:
    return Tombstones(
        _rows(db).values(), dict(db.execute("SELECT identity, version FROM tombstone_versions"))
    )


def peek(store: str) -> Tombstones:
    """For a checkpoint, which must not depend on the database. Sync keeps out whatever this misses."""
    with suppress(StoreError):
        if os.path.exists(f"{store}/archive.sqlite"):
            with closing(Archive(store, _PEEK_SECONDS)) as archive, archive.reading() as db:
                return load(db)
    return Tombstones()


def to_pass_on(db: Connection, since: int = 0) -> Tombstones:
    """A period or project that was forgotten before `since` says nothing about what a peer holds."""
    ours = load(db)
    items = [item for item in ours.only("period", "project") if item.time >= since]
    return Tombstones([*ours.only("session", "words", "text", "cut", "note"), *items], ours.versions)


def revision(db: Connection) -> str:
    """Changes whenever something is forgotten or lifted."""
    query = "SELECT count(*), max(time), (SELECT total(version) FROM tombstone_versions) FROM tombstones"
    return str(db.execute(query).fetchone())


def renewed(db: Connection, items: list[Tombstone]) -> Tombstones:
    """What the user forgets now, which overrules any earlier lift."""
    ours, identities = load(db), {item.identity for item in items}
    return Tombstones(items, {name: ours.versions[name] + 1 for name in identities if ours.is_lifted(name)})


def save(db: Connection, new: Tombstones) -> None:
    """Add tombstones, and remove those that `new` lifts."""
    _remove(db, new.is_lifted)
    db.executemany("INSERT OR REPLACE INTO tombstone_versions VALUES (?, ?)", new.versions.items())
    if any(map(new.is_lifted, new.versions)):
        # Peers are asked for all of each session again, and offered all of it.
        db.execute("DELETE FROM marks WHERE name LIKE 'session %'")
    if new.only("expiry"):
        db.execute("DELETE FROM tombstones WHERE kind = 'expiry'")
    now = now_milliseconds()
    rows = ((item.kind, json.dumps(item.value), now, item.cause) for item in new.items)
    db.executemany("INSERT OR REPLACE INTO tombstones VALUES (?, ?, ?, ?)", rows)


def end_retention(db: Connection) -> None:
    _remove(db, RETENTION.__eq__)


def _rows(db: Connection) -> dict[int, Tombstone]:
    rows = db.execute("SELECT rowid, kind, value, time, cause FROM tombstones ORDER BY rowid")
    return {row: Tombstone(kind, tuple(json.loads(value)), *rest) for row, kind, value, *rest in rows}


def _remove(db: Connection, has_ended: Callable[[str], bool]) -> None:
    """The next sync then takes back whatever the agents still have."""
    from threadkeep.archive import sources  # Not at the top, as every hook loads this module.
    from threadkeep.archive.records import REPAIRING

    ended = {row: item for row, item in _rows(db).items() if has_ended(item.identity)}
    db.executemany("DELETE FROM tombstones WHERE rowid = ?", ((row,) for row in ended))
    if ended:
        sources.read_again(db)
    if any(item.kind in ("words", "text", "echo") for item in ended.values()):
        set_meta(db, REPAIRING, 1)
