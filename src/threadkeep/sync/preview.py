"""What a sync would do, said before it starts."""

from typing import NamedTuple

from threadkeep.archive.database import Archive
from threadkeep.archive.sources import read_so_far
from threadkeep.base.settings import Settings
from threadkeep.fs.private import free_bytes
from threadkeep.sync.destinations import destinations
from threadkeep.sync.plan import SyncPlan

# Archive and index together, over the source, for text-heavy transcripts.
_STORE_SHARE = 0.75


class Preview(NamedTuple):
    store: str
    is_first: bool
    files: dict[str, int]
    bytes: int
    estimated_bytes: int
    free_bytes: int
    destinations: list[str]


def preview(archive: Archive, plan: SyncPlan, settings: Settings, is_signed_in: bool) -> Preview:
    with archive.reading() as db:
        kept = read_so_far(db)
    files: dict[str, int] = {}
    for source in plan.changed:
        files[source.client] = files.get(source.client, 0) + 1
    size = sum(max(source.size - kept.get(source.path, 0), 0) for source in plan.changed)
    estimate, sent = round(size * _STORE_SHARE), list(destinations(settings, is_signed_in))
    return Preview(archive.store, not kept, files, size, estimate, free_bytes(archive.store), sent)
