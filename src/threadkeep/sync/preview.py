"""What a sync would do, said before it starts."""

from typing import NamedTuple

from threadkeep.archive.database import Archive
from threadkeep.archive.sources import read_so_far
from threadkeep.fs.private import free_bytes
from threadkeep.sync.plan import Plan

# Archive and index together, over the source, for text-heavy transcripts.
_STORE_SHARE = 0.75


class Preview(NamedTuple):
    store: str
    is_first: bool
    files: dict[str, int]
    bytes: int
    estimated_bytes: int
    free_bytes: int


def preview(archive: Archive, plan: Plan) -> Preview:
    with archive.reading() as db:
        kept = read_so_far(db)
    files: dict[str, int] = {}
    for source in plan.changed:
        files[source.client] = files.get(source.client, 0) + 1
    size = sum(max(source.size - kept.get(source.path, 0), 0) for source in plan.changed)
    return Preview(
        archive.store, not kept, files, size, round(size * _STORE_SHARE), free_bytes(archive.store)
    )
