"""Where the models are. Only the settings say so, never a provider's own variables."""

import re
from urllib.parse import urlsplit

from threadkeep.base.errors import BadSetting
from threadkeep.base.settings import Settings, is_web_address
from threadkeep.tuples import NamedTuple

APIS = ("openai", "anthropic")
PURPOSES = ("query", "mutate", "chat")

_NO_KEY = "not-needed"


class Endpoint(NamedTuple):
    """A model's server. `url` includes the API's version, and `model` is empty if it must be discovered.

    The fields with defaults are how it is asked, until it refuses that (`adjusting.py`).
    """

    url: str
    api: str
    key: str
    model: str
    other_url: str = ""  # What the address may mean instead.
    max_tokens: int = 16_000  # Only Anthropic's format needs a number.
    takes_temperature: bool = True
    reasoning_effort: str | None = None

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc


def primary(settings: Settings) -> Endpoint | None:
    return _checked("llm", settings.llm_url, settings.llm_api, settings.llm_key, settings.llm_model)


def fallback(settings: Settings, purpose: str | None = None) -> Endpoint | None:
    allowed = PURPOSES if "*" in settings.llm_fallback_for else settings.llm_fallback_for
    for unknown in set(allowed) - set(PURPOSES):
        raise BadSetting(f"llm_fallback_for cannot have {unknown!r}", f"Use some of: {', '.join(PURPOSES)}")
    found = _checked(
        "llm_fallback",
        settings.llm_fallback_url,
        settings.llm_fallback_api,
        settings.llm_fallback_key,
        settings.llm_fallback_model,
    )
    return found if purpose is None or purpose in allowed else None


def _checked(prefix: str, url: str, api: str, key: str, model: str) -> Endpoint | None:
    url, key = url.strip().rstrip("/"), key.strip()
    if not url:
        return None
    if api not in APIS:
        raise BadSetting(f"{prefix}_api cannot be {api!r}", f"Set it to one of: {', '.join(APIS)}")
    if not _is_plain_address(url):
        raise BadSetting(
            f"{prefix}_url cannot be used",
            f"Set it to an http or https address with no password or query, and put the key in {prefix}_key",
        )
    if not (key.isascii() and key.isprintable()):
        raise BadSetting(f"{prefix}_key cannot be sent in a header", "Give it as one line of ASCII")
    likeliest, other = _bases(url, api)
    return Endpoint(url=likeliest, api=api, key=key or _NO_KEY, model=model.strip(), other_url=other)


def _bases(url: str, api: str) -> tuple[str, str]:
    """What an address most likely means, and what else it may: libraries differ on who adds the version."""
    path = urlsplit(url).path
    if api == "openai":
        return url if re.search(r"/v\d[^/]*(/|$)", path) else f"{url}/v1", ""
    base = url.removesuffix("/messages") if path.endswith("/messages") else url
    if urlsplit(base).path.endswith("/v1"):
        return base, ""
    return (f"{base}/v1", base) if base == url else (base, f"{base}/v1")


def _is_plain_address(url: str) -> bool:
    is_plain = url.isprintable() and not re.search(r"[?# ]", url)
    return is_plain and is_web_address(url) and "@" not in urlsplit(url).netloc
