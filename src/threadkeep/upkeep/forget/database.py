"""Erasing from the archive: the only code that changes or removes a kept record."""

import json
from collections.abc import Iterable

from threadkeep.archive import catalog, checkouts, patterns
from threadkeep.archive.database import FORGETTING, Archive, Connection, get_meta, set_meta
from threadkeep.archive.records import load_chunk, original, outline
from threadkeep.archive.rewriting import rewrite
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstone, Tombstones
from threadkeep.archive.tombstones.texts import Text
from threadkeep.base.errors import StoreError
from threadkeep.base.model import Json, SessionKey
from threadkeep.base.settings import Settings
from threadkeep.continuity.checkpoints.files import folder_name
from threadkeep.derive.filtering import TombstoneFilter
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.tuples import NamedTuple
from threadkeep.upkeep.forget import derived
from threadkeep.upkeep.forget.plan import ForgetPlan


class Unfinished(NamedTuple):
    """What is left to erase outside the records. `checkpoints` has sessions' ids, each with a period.

    `rows` are the sessions that are still to be erased from what is derived.
    """

    sessions: list[str]
    checkpoints: list[tuple[str, int, int]]
    notes: list[str]
    texts: list[Tombstone]
    slugs: list[Text]
    rows: list[int]


def unfinished(db: Connection) -> Unfinished | None:
    if (stored := get_meta(db, FORGETTING)) is None:
        return None
    work = Unfinished(*(json.loads(stored).get(name, []) for name in Unfinished._fields))
    texts = [Tombstone(kind, tuple(value)) for kind, value, *_ in work.texts]
    if stored != "{}" and "texts" not in json.loads(stored):  # Format 1 did not say which.
        texts = table.load(db).only("text")
    return work._replace(texts=texts, slugs=[Text(*fields) for fields in work.slugs])


def erase(db: Connection, settings: Settings, plan: ForgetPlan) -> None:
    """In one transaction, which also notes what is left to do outside the database."""
    tombstones = plan.tombstones
    table.save(db, tombstones)
    is_everywhere = tombstones.only("words", "text", "period", "expiry")
    if not (is_everywhere or plan.emptied or plan.cut or plan.notes):
        return
    cut = _rows_of(db, plan.cut)
    changed = {*_rows_of(db, plan.emptied), *cut}
    for key in plan.emptied:
        _remove_session(db, key)
    checkouts.remove(db, plan.folders)
    for key, (since, until) in plan.cut.items():
        # A chunk's time is that of the latest checkpoint when it was read.
        condition = "session = ? AND kind = ? AND time BETWEEN ? AND ?"
        _remove_chunks(db, condition, catalog.row_of(db, key), CHECKPOINT, since, until)
        _reread_checkpoints(db, key)
    if is_everywhere or plan.cut:
        chunks = _chunks_of(db, None if is_everywhere else cut) if plan.chunks is None else plan.chunks
        changed |= _clean_records(db, tombstones, chunks)
        _clean_mail(db, tombstones)
        checkouts.erase(db, tombstones.texts.erased)
        patterns.erase(db, settings, tombstones.texts.erased)
    db.execute("DELETE FROM images WHERE digest NOT IN (SELECT image FROM lifts)")
    derived.withdraw(db, changed)
    left = unfinished(db) or Unfinished([], [], [], [], [], [])
    work = Unfinished(
        sessions=[*left.sessions, *(key.id for key in plan.emptied)],
        checkpoints=[*left.checkpoints, *((key.id, *period) for key, period in plan.cut.items())],
        notes=[*left.notes, *plan.notes],
        texts=[*left.texts, *tombstones.only("words", "text")],
        slugs=[*left.slugs, *plan.slugs],
        rows=sorted({*left.rows, *changed}),
    )
    set_meta(db, FORGETTING, json.dumps(work._asdict()))


def compact(archive: Archive) -> bool:
    """Leave nothing in free pages or in the WAL. False if a reader stood in the way."""
    with archive.writing() as db:
        set_meta(db, FORGETTING, "{}")
    return archive.vacuum()


def mark_finished(db: Connection) -> None:
    db.execute("DELETE FROM meta WHERE name = ?", (FORGETTING,))


def _rows_of(db: Connection, keys: Iterable[SessionKey]) -> list[int]:
    return [row for key in keys if (row := catalog.row_of(db, key))]


def _chunks_of(db: Connection, sessions: list[int] | None) -> list[int]:
    """None stands for all sessions."""
    if sessions is None:
        return [
            chunk for (chunk,) in db.execute("SELECT id FROM chunks INDEXED BY chunks_by_session ORDER BY id")
        ]
    return [chunk for session in sessions for chunk, *_ in outline(db, session)]


def _remove_session(db: Connection, key: SessionKey) -> None:
    """Its files keep their signatures, so that they are not read again while they stay as they are."""
    row = catalog.row_of(db, key)
    _remove_chunks(db, "session = ?", row)
    db.execute(
        "UPDATE sources SET session = NULL, cursor = NULL, is_transcript = 0 WHERE session = ?", (row,)
    )
    for owned in ("appended", "moved_refs", "departed"):
        db.execute(f"DELETE FROM {owned} WHERE session = ?", (row,))
    db.execute("DELETE FROM mail WHERE ? IN (sender, recipient)", (str(key),))
    db.execute("DELETE FROM sessions WHERE id = ?", (row,))


def _reread_checkpoints(db: Connection, key: SessionKey) -> None:
    """Those that are spared may have shared their records with one that went."""
    query = (
        "UPDATE sources SET signature = NULL, cursor = json_object('taken', ("
        "SELECT json_group_array(value) FROM json_each(cursor, '$.taken') WHERE value LIKE '%.tail'"
        ")) WHERE CAST(path AS TEXT) LIKE '%/checkpoints/' || ?"
    )
    db.execute(query, (folder_name(key.id),))


def _remove_chunks(db: Connection, condition: str, *values: Json) -> None:
    for owned in ("lifts", "spans", "queue", "flaws"):
        db.execute(f"DELETE FROM {owned} WHERE chunk IN (SELECT id FROM chunks WHERE {condition})", values)
    db.execute(f"DELETE FROM chunks WHERE {condition}", values)


def _clean_records(db: Connection, tombstones: Tombstones, chunks: Iterable[int]) -> set[int]:
    """Returns the sessions that changed."""
    filters: dict[object, TombstoneFilter] = {}
    changed = set()
    for number in chunks:
        try:
            chunk = original(db, load_chunk(db, number))
        except StoreError as error:
            raise StoreError(
                f"{error.cause}, so it cannot be cleaned", "Run `threadkeep salvage` first"
            ) from error
        stream = (chunk.session, chunk.kind) if chunk.shape == "lines" else number
        clean_up = filters.setdefault(
            stream, TombstoneFilter(tombstones, chunk.key, chunk.kind, chunk.shape, chunk.time)
        )
        if (clean := clean_up(chunk.data)) != chunk.data:
            rewrite(db, chunk, clean)
            changed.add(chunk.session)
    return changed


def _clean_mail(db: Connection, tombstones: Tombstones) -> None:
    for number, time, text in db.execute("SELECT id, time, text FROM mail").fetchall():
        if tombstones.covers(time) or time <= tombstones.expired_until:
            db.execute("DELETE FROM mail WHERE id = ?", (number,))
        elif (clean := tombstones.texts.erased(text)) != text:
            db.execute("UPDATE mail SET text = ? WHERE id = ?", (clean, number))
