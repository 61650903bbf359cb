"""The invariants of a store, checked by reading all of it."""

from collections.abc import Iterator

from threadkeep.archive import indexed_notes, queue, versions
from threadkeep.archive.database import FORGETTING, Archive, Connection, get_meta
from threadkeep.archive.records import load_chunk, original
from threadkeep.base.errors import StoreError
from threadkeep.search.index import Index, count_texts

_STRAYS = {
    "messages point at no chunk": "SELECT count(*) FROM messages WHERE chunk NOT IN (SELECT id FROM chunks)",
    "sessions have a wrong message count": (
        "SELECT count(*) FROM catalog WHERE messages !="
        " (SELECT count(*) FROM messages WHERE successor IS NULL"
        " AND id BETWEEN session << 32 AND ((session + 1) << 32) - 1)"
    ),
    "sessions were never read": (
        "SELECT count(DISTINCT session) FROM chunks WHERE session NOT IN (SELECT session FROM catalog)"
        " AND id NOT IN (SELECT chunk FROM queue UNION SELECT chunk FROM flaws)"
    ),
    "rows refer to something missing": "SELECT count(*) FROM pragma_foreign_key_check",
}


def check(archive: Archive, index: Index) -> list[str]:
    problems: list[str] = []
    try:
        with archive.quiescent(), archive.reading() as db:
            for part in (_database_problems(db), _record_problems(db), _index_problems(db, index)):
                problems.extend(part)
    except StoreError as error:
        problems.append(str(error))
    return problems


def _database_problems(db: Connection) -> Iterator[str]:
    yield from (f"SQLite reports: {line}" for (line,) in db.execute("PRAGMA integrity_check") if line != "ok")
    for problem, query in _STRAYS.items():
        if count := db.execute(query).fetchone()[0]:
            yield f"{count} {problem}."


def _record_problems(db: Connection) -> Iterator[str]:
    for chunk, client, name in db.execute(
        "SELECT chunks.id, client, name FROM chunks JOIN sessions ON sessions.id = session"
    ).fetchall():
        try:
            original(db, load_chunk(db, chunk))
        except StoreError as error:
            yield f"{client}:{name}: {error}"


def _index_problems(db: Connection, index: Index) -> Iterator[str]:
    searcher = index.searcher(db)
    indexed = count_texts(searcher) if searcher else 0
    (stored,) = db.execute("SELECT count(*) FROM messages").fetchone()
    (notes,) = db.execute("SELECT count(id) FROM notes").fetchone()
    # After a crash the index may be ahead, by chunks that are still queued.
    is_settled = not (queue.waiting(db) or indexed_notes.stale(db) or get_meta(db, FORGETTING))
    is_miscounted = stored != get_meta(db, "documents", 0) or (indexed != stored + notes and is_settled)
    if is_miscounted and not versions.outdated_clients(db):
        yield f"The index has {indexed} documents instead of {stored + notes}. Run `threadkeep rebuild`."
