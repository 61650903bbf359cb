"""What a sync would keep, and what the settings send elsewhere, for the notice before a first sync."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from threadkeep.archive.database import Archive
from threadkeep.archive.sources import read_so_far
from threadkeep.base.settings import Settings, is_web_address
from threadkeep.fs.private import free_bytes
from threadkeep.sync.plan import SyncPlan
from threadkeep.tuples import NamedTuple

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


def destinations(settings: Settings, is_signed_in: bool) -> Iterator[str]:
    """A sentence for each. Even an address on this machine counts, as it may be a proxy or a tunnel."""
    if settings.llm_url.strip():
        models = " or ".join(
            _host(url) for url in (settings.llm_url, settings.llm_fallback_url) if url.strip()
        )
        yield (
            f"Questions, and the notes and history that answer them, go to the model at {models}, masked."
            " `llm_history = false` keeps history from it."
            if settings.llm_history
            else f"Questions and notes go to the model at {models}, masked. History does not (`llm_history`)."
        )
    if settings.search_mode != "lexical" and (settings.embedding_url or settings.embedding_api):
        server = _host(settings.embedding_url) if settings.embedding_url else "localhost"
        yield f"History, notes and searches go to the embedding server at {server}, masked (`embedding_url`)."
    if is_signed_in:
        yield "Searches go to the hub that you are signed in to, as do the projects that you push."


def _host(url: str) -> str:
    """Without any password that the address holds."""
    url = url.strip()
    return urlsplit(url).netloc.rpartition("@")[2] if is_web_address(url) else "an unusable address"
