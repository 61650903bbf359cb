"""Finding what a hook's checkpoint must save. It takes no lock, and loads none of the search."""

from contextlib import closing

from threadkeep.access.exclusion import FolderFilter
from threadkeep.agents import files_of
from threadkeep.agents.discovery import find_files
from threadkeep.archive import sources
from threadkeep.archive.database import Archive
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.errors import StoreError
from threadkeep.base.model import SessionKey, now_milliseconds
from threadkeep.base.settings import Settings
from threadkeep.continuity.checkpoints import capture as capturing
from threadkeep.continuity.checkpoints.files import Checkpoint
from threadkeep.derive.filtering import TombstoneFilter
from threadkeep.formats.scan import Focus, Source
from threadkeep.formats.sources import Segment

_TIMEOUT_SECONDS = 0.05


def capture(settings: Settings, key: SessionKey, transcript: str | None) -> Checkpoint | None:
    """None if nothing is new, or the session is excluded.

    The archive is only asked how much it has. If it cannot answer, the whole of each file is saved.
    """
    if key.client in settings.exclude_clients:
        return None
    found = _files(settings, key, Focus(key.id, transcript or "")) or _files(settings, key, None)
    try:
        with closing(Archive(settings.store, _TIMEOUT_SECONDS)) as archive, archive.reading() as db:
            archived, tombstones = sources.archived(db, found), table.load(db)
    except StoreError:
        archived, tombstones = {}, Tombstones()

    def clean(segment: Segment) -> bytes:
        owner = SessionKey(segment.client, segment.owner.session)
        data = (
            FolderFilter(settings, owner.client)(segment.data) if segment.shape == "lines" else segment.data
        )
        clean_up = TombstoneFilter(tombstones, owner, segment.kind, segment.shape, now_milliseconds())
        return b"" if owner in tombstones.sessions else clean_up(data)

    return capturing.capture(settings, key.client, key.id, found, archived, clean)


def _files(settings: Settings, key: SessionKey, focus: Focus | None) -> list[Source]:
    found = find_files(settings, [key.client], focus=focus).sources
    return files_of(key.client).of_session(
        key.id, [source for source in found if source.client == key.client]
    )
