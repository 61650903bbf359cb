"""Erasing from the archive: the only code that changes or removes a kept record."""

import json

from threadkeep.archive import catalog, queue
from threadkeep.archive.database import FORGETTING, Archive, Connection, get_meta, set_meta
from threadkeep.archive.records import load_chunk, original, rewrite_chunk
from threadkeep.archive.tombstones import Sieve, Tombstones
from threadkeep.clients.own import CHECKPOINT
from threadkeep.errors import StoreError
from threadkeep.forget.plan import Plan
from threadkeep.model import Json, SessionKey


def erase(db: Connection, plan: Plan) -> None:
    """In one transaction, which also notes what is left to do outside the database."""
    plan.tombstones.save(db)
    for key in plan.emptied:
        _remove_session(db, key)
    for key in plan.cut:
        # A checkpoint's messages have no times, so any of them may be from the period.
        _remove_chunks(db, "session = ? AND kind = ?", catalog.row_of(db, key), CHECKPOINT)
    if plan.tombstones.texts or plan.tombstones.periods or plan.tombstones.cuts:
        _sieve_records(db, plan.tombstones)
        _sieve_mail(db, plan.tombstones)
    db.execute("DELETE FROM images WHERE digest NOT IN (SELECT image FROM lifts)")
    queue.requeue_all(db)
    db.execute("DELETE FROM stale_notes")
    # The index no longer matches. Whoever syncs next, even after a crash, starts a new one.
    set_meta(db, "documents", 0)
    set_meta(db, "derivation", 0)
    left = json.loads(get_meta(db, FORGETTING, "{}"))
    sessions = [*left.get("sessions", ()), *(key.id for key in (*plan.emptied, *plan.cut))]
    set_meta(
        db, FORGETTING, json.dumps({"sessions": sessions, "notes": [*left.get("notes", ()), *plan.notes]})
    )


def compact(archive: Archive) -> None:
    """Leave nothing in free pages or in the WAL, and only then call the work done."""
    with archive.writing() as db:
        set_meta(db, FORGETTING, "{}")
    if not archive.vacuum():
        raise StoreError(
            "A long read is keeping erased pages in the WAL", "Run `threadkeep sync` to finish forgetting"
        )
    with archive.writing() as db:
        db.execute("DELETE FROM meta WHERE name = ?", (FORGETTING,))


def _remove_session(db: Connection, key: SessionKey) -> None:
    """Its files keep their signatures, so that they are not read again while they stay as they are."""
    row = catalog.row_of(db, key)
    _remove_chunks(db, "session = ?", row)
    db.execute(
        "UPDATE sources SET session = NULL, cursor = NULL, is_transcript = 0 WHERE session = ?", (row,)
    )
    db.execute("DELETE FROM appended WHERE session = ?", (row,))
    db.execute("DELETE FROM mail WHERE ? IN (sender, recipient)", (str(key),))
    db.execute("DELETE FROM sessions WHERE id = ?", (row,))


def _remove_chunks(db: Connection, condition: str, *values: Json) -> None:
    for table in ("lifts", "spans"):
        db.execute(f"DELETE FROM {table} WHERE chunk IN (SELECT id FROM chunks WHERE {condition})", values)
    db.execute(f"DELETE FROM chunks WHERE {condition}", values)


def _sieve_records(db: Connection, tombstones: Tombstones) -> None:
    sieves: dict[object, Sieve] = {}
    for (number,) in db.execute("SELECT id FROM chunks ORDER BY id").fetchall():
        try:
            chunk = original(db, load_chunk(db, number))
        except StoreError as error:
            raise StoreError(
                f"{error.cause}, so it cannot be cleaned", "Run `threadkeep salvage` first"
            ) from error
        stream = (chunk.session, chunk.kind) if chunk.shape == "lines" else number
        own = tombstones.of(SessionKey(chunk.client, chunk.session_name))
        sieve = sieves.setdefault(stream, Sieve(own, chunk.kind, chunk.shape, chunk.time))
        if (clean := sieve(chunk.data)) != chunk.data:
            rewrite_chunk(db, number, clean)


def _sieve_mail(db: Connection, tombstones: Tombstones) -> None:
    for number, time, text in db.execute("SELECT id, time, text FROM mail").fetchall():
        if tombstones.covers(time):
            db.execute("DELETE FROM mail WHERE id = ?", (number,))
        elif (clean := tombstones.without_texts(text.encode(), is_json=False).decode()) != text:
            db.execute("UPDATE mail SET text = ? WHERE id = ?", (clean, number))
