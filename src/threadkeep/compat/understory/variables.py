"""understory's variables as our settings. They count only where its tools were asked for."""

import math
import os
import re
from collections.abc import Iterator, Mapping

from threadkeep.base.errors import BadSetting
from threadkeep.base.model import Json
from threadkeep.base.settings import Settings, is_chosen
from threadkeep.fs.paths import expand
from threadkeep.librarian.llm.endpoints import APIS
from threadkeep.tuples import NamedTuple

Variables = Mapping[str, str]


class _Provider(NamedTuple):
    """A provider's defaults. `url` is empty for one whose address is a variable."""

    url: str
    api: str
    model: str


_PROVIDERS = {
    "anthropic": _Provider(url="https://api.anthropic.com/v1", api="anthropic", model="claude-sonnet-5"),
    "openrouter": _Provider(
        url="https://openrouter.ai/api/v1", api="openai", model="anthropic/claude-sonnet-5"
    ),
    "deepseek": _Provider(url="https://api.deepseek.com/v1", api="openai", model="deepseek-chat"),
    "llamacpp": _Provider(url="", api="openai", model=""),
    "local": _Provider(url="", api="openai", model="local-model"),
}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_IGNORED = ("DREAM_INTERVAL", "QUERY_CACHE_TTL", "HOT_MEMORY_TTL")


def translated(settings: Settings) -> tuple[Settings, list[str]]:
    """The settings with these variables, which beat config.toml but not our own, and any warnings."""
    env = {name: text.strip() for name, text in settings.env.items() if text.strip()}
    if "PROFILES_ROOT" in env:
        raise BadSetting("PROFILES_ROOT is not supported", "Run a server for each bundle, with BUNDLE_ROOT")
    values = {name: value for name, value in _options(env) if f"THREADKEEP_{name.upper()}" not in env}
    warnings = [f"{name} has no effect in threadkeep." for name in _IGNORED if name in env]
    if "BUNDLE_ROOT" in env:
        values["guest_bundle"] = _guest(settings, expand(env["BUNDLE_ROOT"], settings.home), warnings)
    # An endpoint is taken whole, so that one server's key never goes to another.
    if "THREADKEEP_LLM_URL" not in env:
        values |= _primary(env, settings, warnings)
    if "LLM_FALLBACK_API_BASE_URL" in env and "THREADKEEP_LLM_FALLBACK_URL" not in env:
        values |= _endpoint(env, "LLM_FALLBACK")
    # These variables chose a model for a bundle of notes, not for the user's sessions.
    if values.keys() & {"llm_url", "llm_fallback_url"} and not is_chosen(settings, "llm_history"):
        values["llm_history"] = False
        warnings.append(
            "The model is shown no session history. To allow that, set THREADKEEP_LLM_HISTORY=true."
        )
    return settings._replace(**values), warnings


def _guest(settings: Settings, folder: str, warnings: list[str]) -> str:
    if not os.path.lexists(folder):
        warnings.append(f"BUNDLE_ROOT {folder} does not exist yet. The first note will create it.")
    elif not os.path.isdir(folder):
        raise BadSetting(f"BUNDLE_ROOT {folder} is not a folder", "Set it to the bundle's folder")
    return "" if (real := os.path.realpath(folder)) == os.path.realpath(settings.notes_dir) else real


def _options(env: Variables) -> Iterator[tuple[str, Json]]:
    if "AUTH_TOKEN" in env:
        yield "token", env["AUTH_TOKEN"]
    for name, variable in (
        ("librarian_commits", "GIT_AUTOCOMMIT"),
        ("llm_fallback_on_429", "LLM_FALLBACK_RETRY_429"),
    ):
        if variable in env:
            yield name, env[variable] == "true"
    if purposes := env.get("LLM_FALLBACK_ALLOW_FOR"):
        yield "llm_fallback_for", tuple(filter(None, map(str.strip, purposes.split(","))))
    if steps := env.get("AGENT_MAX_STEPS"):
        if not (steps.isdecimal() and int(steps)):
            raise BadSetting("AGENT_MAX_STEPS cannot be used", "Set it to a whole number, 1 or more")
        yield "llm_max_steps", int(steps)
    if duration := env.get("LLM_TIMEOUT"):
        if not (match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *(ms|s|m|h|d)", duration.lower())):
            raise BadSetting("LLM_TIMEOUT cannot be used", "Set it to a duration, such as 90s or 10m")
        yield "llm_timeout_seconds", math.ceil(float(match[1]) * _UNITS[match[2]])


def _primary(env: Variables, settings: Settings, warnings: list[str]) -> dict[str, Json]:
    if "LLM_API_BASE_URL" in env:
        return _endpoint(env, "LLM")
    if "LLM_PROVIDER" in env:
        return _legacy(env, env["LLM_PROVIDER"])
    present = [variable for name in _PROVIDERS if (variable := _needed(name)) in env]
    if settings.llm_url or not present:
        return {}
    # Agents pass their own keys on to the servers that they start. So a key alone is taken only as
    # understory took it: beside a bundle, and for that bundle alone.
    if present == ["ANTHROPIC_API_KEY"] and "BUNDLE_ROOT" in env:
        warnings.append("ANTHROPIC_API_KEY is used for the bundle.")
        return _legacy(env, "anthropic")
    warnings.append(f"No model is used, although {present[0]} is set. Name one with LLM_PROVIDER.")
    return {}


def _endpoint(env: Variables, prefix: str) -> dict[str, Json]:
    if (api := env.get(f"{prefix}_API_FORMAT", "openai")) not in APIS:
        raise BadSetting(f"{prefix}_API_FORMAT cannot be {api!r}", f"Set it to one of: {', '.join(APIS)}")
    parts = {"url": "API_BASE_URL", "key": "API_KEY", "model": "MODEL"}
    given = {name: env.get(f"{prefix}_{suffix}", "") for name, suffix in parts.items()}
    if api == "anthropic":  # understory adds no version to this address.
        given["url"] = given["url"].rstrip("/").removesuffix("/messages") + "/messages"
    return {f"{prefix.lower()}_{name}": value for name, value in (given | {"api": api}).items()}


def _legacy(env: Variables, name: str) -> dict[str, Json]:
    if name not in _PROVIDERS:
        raise BadSetting(f"There is no LLM_PROVIDER {name!r}", f"Use one of: {', '.join(_PROVIDERS)}")
    if (needed := _needed(name)) not in env:
        raise BadSetting(f"LLM_PROVIDER={name} needs {needed}", "Set that too")
    url, api, model = _PROVIDERS[name]
    return {
        "llm_url": url or env[needed],
        "llm_api": api,
        "llm_key": env.get(f"{name.upper()}_API_KEY", ""),
        "llm_model": env.get("LLM_MODEL", model),
    }


def _needed(provider: str) -> str:
    return provider.upper() + ("_API_KEY" if _PROVIDERS[provider].url else "_BASE_URL")
