"""What the settings send to other programs, for the notice before a first sync."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from threadkeep.base.settings import Settings, is_web_address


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
