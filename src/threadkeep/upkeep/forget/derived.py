"""Erasing from what is derived: the rows, documents and vectors of the sessions and notes that changed.

Every step is safe to repeat, and leaves all other history searchable.
"""

import os
from collections.abc import Collection
from contextlib import closing, suppress

from threadkeep.archive import catalog, indexed_notes, messages, queue
from threadkeep.archive.database import Archive, Connection, get_meta, set_meta
from threadkeep.archive.records import outline
from threadkeep.base.masking import Masker
from threadkeep.base.settings import Settings
from threadkeep.family.links import relink
from threadkeep.fs.durable import flush, opened_folder
from threadkeep.notes import listing
from threadkeep.search.index import Index, damage_reported, generation_of
from threadkeep.search.purging import copy_purged
from threadkeep.search.semantic.errors import SemanticUnavailable
from threadkeep.search.writer import open_writer
from threadkeep.sync.derive import Deriver
from threadkeep.sync.notes import index_notes

_COMMIT_BYTES = 32 << 20
_UNUSED_GROUPS = """
DELETE FROM shelves WHERE NOT EXISTS (
    SELECT 1 FROM notes WHERE notes.id >= shelves.id << 32 AND notes.id < (shelves.id + 1) << 32
)
"""


def withdraw(db: Connection, sessions: Collection[int]) -> None:
    """Remove the messages of sessions whose records have changed.

    One that has records left stays in the catalog, as its descendants' seals may depend on it.
    """
    missing, documents = 0, get_meta(db, "documents", 0)
    for session in sessions:
        documents -= messages.numbered(db, session)
        queue.clear_session(db, session)
        if chunks := outline(db, session):
            queue.remove(db, (chunk for chunk, *_ in chunks))
            missing += sum(size for *_, size in chunks)
            db.execute("UPDATE catalog SET messages = 0 WHERE session = ?", (session,))
        else:
            for table in ("catalog", "facts"):
                db.execute(f"DELETE FROM {table} WHERE session = ?", (session,))
    relink(db, sessions)
    if missing:
        set_meta(db, "backlog", missing)
    set_meta(db, "documents", max(documents, 0))  # During an upgrade it counts only some.
    set_meta(db, "revision", get_meta(db, "revision", 0) + 1)


def erase(settings: Settings, archive: Archive, index: Index, masker: Masker, sessions: list[int]) -> None:
    """For the holder of the sync lock. It ends in a new generation of the index, beside the old one."""
    _derive_again(archive, index, masker, sessions)
    _index_changed_notes(settings, archive, index, masker)
    with archive.reading() as db:
        old = generation_of(db)
        folder = index.empty_folder(old + 1)
        with damage_reported(old):
            copy_purged(index.folder(old), folder)
        if settings.search_mode != "lexical" and os.path.isdir(f"{index.folder(old)}/vectors"):
            with suppress(ImportError, SemanticUnavailable):  # What is not carried over is embedded again.
                from threadkeep.search.semantic.backlog import carry_over

                carry_over(db, settings.store, old + 1, sessions)
    with opened_folder(os.path.dirname(folder)) as parent:
        flush(parent)
    with archive.writing() as db:
        set_meta(db, "generation", old + 1)


def _derive_again(archive: Archive, index: Index, masker: Masker, sessions: list[int]) -> None:
    with archive.writing() as db:
        withdraw(db, sessions)  # After a crash, a sync may have added to them.
        left = [session for session in sessions if outline(db, session)]
        missing = get_meta(db, "backlog", 0)
    if gone := set(sessions) - set(left):
        with archive.reading() as db, closing(open_writer(index, db)) as writer:
            for session in gone:
                writer.remove_between(*messages.id_range(session))
            writer.commit()
    if left:
        with closing(Deriver(archive, index, masker)) as deriver:
            uncommitted = 0
            for session in left:
                if (uncommitted := uncommitted + deriver.read_again(session)) >= _COMMIT_BYTES:
                    deriver.commit(missing := max(missing - uncommitted, 1))
                    uncommitted = 0
            deriver.commit(0)
        with archive.writing() as db:
            for session in left:
                # Linking passes over a session that is no longer listed, which would keep its old title.
                if (summary := catalog.load_summary(db, session)) and not summary.tally.listed:
                    db.execute("DELETE FROM catalog WHERE session = ?", (session,))
                    catalog.save(db, session, summary)


def _index_changed_notes(settings: Settings, archive: Archive, index: Index, masker: Masker) -> None:
    on_disk = listing.signatures(settings.notes_dir)
    with archive.writing() as db:
        changed = on_disk.items() ^ indexed_notes.signatures(db).items()
        indexed_notes.mark_stale(db, {path for path, _ in changed})
        is_due = indexed_notes.stale(db)
    if is_due:
        index_notes(settings, archive, index, masker)
    with archive.writing() as db:
        db.execute(_UNUSED_GROUPS)
