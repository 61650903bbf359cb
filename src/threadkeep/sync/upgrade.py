"""Deriving sessions again for a newer release, the newest first, while their old rows go on answering."""

from typing import TYPE_CHECKING

from threadkeep.archive import clusters, queue, versions
from threadkeep.archive.database import Archive, Connection, set_meta
from threadkeep.archive.records import outline
from threadkeep.search.index import Index
from threadkeep.sync.batches import Observer, Progress

if TYPE_CHECKING:
    from threadkeep.sync.derive import Deriver

_BRIEF_BYTES = 3 << 20
_BRIEF_SESSIONS = 200
_FIRST_COMMIT_BYTES, _LATER_COMMIT_BYTES = 8 << 20, 32 << 20


def start_reindexing(db: Connection, index: Index) -> None:
    """Put an empty index in the place of one that this release cannot use. Only searches miss anything."""
    index.start_generation(db)
    queue.requeue_notes(db)
    versions.outdate_all(db)
    clusters.reset(db)
    # The rules of masking may be new, so no message is known to hold no secret.
    db.execute("UPDATE messages SET masked = 1 WHERE NOT masked")


def derive_outdated(archive: Archive, deriver: "Deriver", is_brief: bool, observer: Observer | None) -> None:
    """Derive each session that an older release read. If it `is_brief`, only what a search can wait for."""
    with archive.writing() as db:
        sessions = versions.outdated_sessions(db)
        sizes = _few_small(db, sessions) if is_brief else {row: _size(db, row) for row in sessions}
        set_meta(db, "documents", 0)  # The index may shrink before the database does, which is no damage.
    left, total = len(sessions), sum(sizes.values())
    done = searchable = 0
    for session, size in sizes.items():
        deriver.read_again(session)
        done, left = done + size, left - 1
        if observer and observer(Progress(done, searchable, total)):
            break
        if left and done - searchable >= (_LATER_COMMIT_BYTES if searchable else _FIRST_COMMIT_BYTES):
            _commit(archive, deriver, left)
            searchable = done
    _commit(archive, deriver, left)


def _size(db: Connection, session: int) -> int:
    return sum(size for *_, size in outline(db, session))


def _few_small(db: Connection, sessions: list[int]) -> dict[int, int]:
    sizes, room = {}, _BRIEF_BYTES
    for session in sessions[:_BRIEF_SESSIONS]:
        if (size := _size(db, session)) <= room:
            sizes[session], room = size, room - size
    return sizes


def _commit(archive: Archive, deriver: "Deriver", left: int) -> None:
    deriver.commit(0)
    with archive.writing() as db:
        versions.note_left(db, left)
        if not left:
            set_meta(db, "documents", db.execute("SELECT count(*) FROM messages").fetchone()[0])
