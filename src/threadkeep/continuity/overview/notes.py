"""The notes that are for one agent and still hold."""

import heapq
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from threadkeep.access.scope import Scope
from threadkeep.archive import indexed_notes
from threadkeep.archive.database import Connection, get_meta
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.fs.encoding import well_formed
from threadkeep.notes import bundle, listing
from threadkeep.notes.lookup import NoteLookup, is_in_scope, is_own
from threadkeep.notes.note import Note
from threadkeep.notes.paths import home_folder
from threadkeep.tuples import NamedTuple

_CLOCK_SLACK = 2000  # Milliseconds, for file systems that keep coarse times.
_MOST_UNINDEXED = 200


class CurrentNotes(NamedTuple):
    """Some of the notes, masked, the pinned and then the latest first, and how many there are."""

    notes: list[Note]
    total: int


def own_notes(
    db: Connection, scope: Scope, masker: Masker, limit: int, all_projects: bool = False
) -> CurrentNotes:
    """At most `limit` pinned ones and `limit` others of each owner are read, so thousands cost little."""
    lookup = NoteLookup(db, scope.settings, _changed_folders(db, scope))
    fresh = list(lookup.read(_worth_reading(scope, lookup.unindexed)))
    superseded = {path for note in fresh for path in note.supersedes}
    outdated, total = superseded | lookup.unindexed.keys(), 0
    paths: list[str] = []
    for place in indexed_notes.places(db):
        if scope.admits(place) and (all_projects or scope.conversation or scope.is_own(place)):
            count, pinned = indexed_notes.census(db, place.row, outdated)
            latest = (path for path in indexed_notes.current_in(db, place.row) if path not in outdated)
            paths += [*pinned[:limit], *islice(latest, limit)]
            total += count

    def holds(note: Note) -> bool:
        # The file may have changed owners since it was indexed.
        return (all_projects or is_own(scope, note)) and is_in_scope(scope, note) and not note.is_deprecated

    fresh = [
        note
        for note in fresh
        if holds(note) and note.path not in superseded and not lookup.is_superseded_in_index(note)
    ]
    notes = [*fresh, *filter(holds, lookup.read(dict.fromkeys(paths)))]
    notes.sort(key=lambda note: (note.is_pinned, note.time), reverse=True)
    return CurrentNotes([_masked(db, masker, note) for note in notes], total + len(fresh))


def _changed_folders(db: Connection, scope: Scope) -> Iterator[str]:
    """Those of the agent's folders that may have got a file since notes were last indexed."""
    indexed = get_meta(db, indexed_notes.NOTES_INDEXED, 0) - _CLOCK_SLACK
    for folder in {"", home_folder(scope.project, scope.conversation)}:
        with suppress(OSError):
            if os.stat(scope.settings.notes_dir + folder).st_mtime * 1000 > indexed:
                yield folder


def _worth_reading(scope: Scope, unindexed: dict[str, str | None]) -> Iterator[str]:
    """Until a large bundle's first sync, only the latest notes are parsed, and those that may be pinned."""
    times = {path: listing.modified(signature) for path, signature in unindexed.items() if signature}
    latest = set(heapq.nlargest(_MOST_UNINDEXED, times, key=times.__getitem__))
    for path in times:
        with suppress(ThreadkeepError):
            if path in latest or b"pinned" in bundle.load(scope.settings, path).data:
                yield path


def _masked(db: Connection, masker: Masker, note: Note) -> Note:
    # Most notes are known to hold no secret, which spares the hook from loading the patterns.
    if not masker.own_patterns and indexed_notes.is_free_of_secrets(db, note.path, note.version):
        return note
    return note._replace(title=masker.mask(well_formed(note.title)), body=masker.mask(well_formed(note.body)))
