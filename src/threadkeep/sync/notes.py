"""Keeping the index level with the notes folder.

A path is marked stale before the index is touched, and unmarked after, so a crash between is repaired.
"""

from contextlib import closing
from functools import cache, partial

from threadkeep.archive import indexed_notes
from threadkeep.archive.database import Archive, set_meta
from threadkeep.archive.indexed_notes import NOTES_INDEXED, IndexedNote, NoteTraits
from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.base.model import now_milliseconds, to_milliseconds
from threadkeep.base.settings import Settings
from threadkeep.fs.encoding import well_formed
from threadkeep.notes import listing
from threadkeep.notes.bundle import load_note
from threadkeep.notes.lookup import NoteKeys
from threadkeep.search.index import Index
from threadkeep.search.retrieval import IndexDocument, turn_key
from threadkeep.search.writer import open_writer


def index_notes(settings: Settings, archive: Archive, index: Index, masker: Masker) -> None:
    """Index the notes that are stale. Only for the holder of the sync lock."""
    began = now_milliseconds()
    with archive.writing() as db, closing(open_writer(index, db)) as writer:
        paths, group_of = indexed_notes.stale(db), cache(partial(indexed_notes.group_of, db))
        indexed_notes.remove(db, paths)
        for path in paths:
            writer.remove_note(path)
        found = {path: one for path in paths if (one := listing.signature(settings.notes_dir, path))}
        # The oldest first, so that a group's ids tell which of its notes are the latest.
        for path, signature in sorted(found.items(), key=lambda item: listing.modified(item[1])):
            try:
                note = load_note(settings, path)
            except NotFound:
                continue
            except ThreadkeepError as error:
                indexed_notes.add_failed(db, path, signature, error.cause, error.remedy)
                continue
            group = group_of(note.project, note.conversation, note.repository)
            indexed = IndexedNote(
                path, not note.is_deprecated, {} if note.fault else {note.version: note.fields}
            )
            time, text = to_milliseconds(note.time), masker.mask(well_formed(note.text))
            has_secret = text != note.text or masker.mask(note.title) != note.title
            traits = NoteTraits(NoteKeys.of(note)[:2], note.is_pinned, has_secret)
            number = indexed_notes.add(db, indexed, traits, signature, group, note.supersedes)
            turn = turn_key(number, 0)
            writer.put(IndexDocument(number, time, role="note", text=text, turn=turn, note=path))
        set_meta(db, NOTES_INDEXED, began)
        writer.commit()
