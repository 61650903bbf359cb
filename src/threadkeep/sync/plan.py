"""Comparing the files on disk with what is stored. No file of an agent's history is opened."""

import json
import os
import time
from collections.abc import Callable, Sequence

from threadkeep.agents import OWN_CLIENT
from threadkeep.agents.discovery import Found, find_files
from threadkeep.archive import gaps, indexed_notes, sources
from threadkeep.archive.database import Connection
from threadkeep.base.model import Gap
from threadkeep.base.rules import matches
from threadkeep.base.settings import Settings
from threadkeep.continuity.checkpoints import source as checkpoints
from threadkeep.family.ledger import Ledger
from threadkeep.formats.scan import NOTHING_KNOWN, UNREAD, Known, Scan, Source, stamp_of
from threadkeep.formats.sources import Collection, Document
from threadkeep.notes import listing
from threadkeep.tuples import NamedTuple

BULK_BYTES = 8 << 20  # More than an answer should wait for.

_INDEXES, _TRANSCRIPTS, _SIDE_FILES, _OWN = range(4)  # The order of reading.


class SyncPlan(NamedTuple):
    """`gaps` is None if they are the same as last time."""

    changed: list[Source]
    gone: list[str]
    gaps: list[Gap] | None
    notes: Sequence[str] = ()
    is_asked_for: bool = False  # Named by the user, rather than found.

    @property
    def is_empty(self) -> bool:
        return not (self.changed or self.gone or self.notes) and self.gaps is None

    @property
    def size(self) -> int:
        return sum(source.size for source in self.changed)

    @property
    def is_bulk(self) -> bool:
        """Its size is that of whole files, and one large file has usually just grown a little."""
        return self.size > BULK_BYTES and len(self.changed) != 1


def discover(
    settings: Settings,
    agents: Sequence[str],
    known: Known = NOTHING_KNOWN,
    projects: Callable[[], Sequence[str]] = tuple,
) -> Found:
    """Find the files of these agents, and threadkeep's own ledger and checkpoints."""
    own = Scan(OWN_CLIENT, "", {})
    Ledger(settings.store).find(own)
    checkpoints.find(own, settings.store)
    return find_files(settings, agents, known, also=[own], projects=projects)


def exclusion_rules(settings: Settings) -> str:
    """As the database remembers them."""
    return json.dumps([settings.exclude_projects, settings.exclude_paths])


def known_files(db: Connection, retry: bool) -> Known:
    """With `retry`, files that failed count as changed at once."""
    return sources.known(db, sources.END_OF_TIME if retry else int(time.time()))


def make_plan(db: Connection, found: Found, known: Known, settings: Settings) -> SyncPlan:
    stamps = [stamp_of(source.path, source.signature) for source in found.sources]
    read = {stamp for stamp in stamps if stamp != UNREAD and stamp in known.stamps}
    changed = [source for source, stamp in zip(found.sources, stamps, strict=True) if stamp not in read]
    missed = known.stamps.difference(found.unchanged) - read
    unseen = set(sources.paths_of(db, missed)).difference(source.path for source in found.sources)
    # Another process may see other folders, through its environment, so unseen is not yet gone.
    gone = [path for path in unseen if not os.path.lexists(path) or matches(path, settings.exclude_paths)]
    guarded = bool(settings.exclude_projects or settings.exclude_paths)
    changed.sort(key=lambda source: (_turn(source, guarded), -source.modified_ns))
    notes = listing.survey(settings.notes_dir)
    skipped = found.gaps + notes.gaps
    return SyncPlan(
        changed, gone, None if skipped == gaps.skipped(db) else skipped, _changed_notes(db, notes)
    )


def is_transcript(source: Source) -> bool:
    return _turn(source, False) == _TRANSCRIPTS


def _changed_notes(db: Connection, notes: listing.Listing) -> list[str]:
    """A note that cannot be looked at is not known to have changed."""
    if notes.signatures == (indexed := indexed_notes.signatures(db)):
        return []
    differing = {path for path, _ in notes.signatures.items() ^ indexed.items()}
    return sorted(path for path in differing if path in notes.signatures or not notes.hides(path))


def _turn(source: Source, guarded: bool) -> int:
    """Indexes go first, as they seal conversations, unless a transcript may yet exclude their sessions."""
    if source.client == OWN_CLIENT:
        return _OWN  # Checkpoints repeat transcripts, which are the better copy.
    if isinstance(source.format, Collection) and not source.format.holds_transcripts:
        return _SIDE_FILES if guarded else _INDEXES
    return _SIDE_FILES if isinstance(source.format, Document) or source.format.is_export else _TRANSCRIPTS
