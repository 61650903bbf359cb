"""Settings, resolved once from an environment mapping and the store's config.toml."""

import json
import os
import re
from collections.abc import Mapping

from threadkeep.base.errors import BadSetting
from threadkeep.base.model import Json
from threadkeep.fs.encoding import decode
from threadkeep.fs.paths import expand, native
from threadkeep.fs.system import IS_MACOS
from threadkeep.tuples import NamedTuple

SEARCH_MODES = ("lexical", "hybrid", "deep")
HUB_LOGIN = "hub-login.json"  # In the store, while it is signed in.

_SWITCHES = {"1": True, "true": True, "yes": True, "on": True}
_SWITCHES |= {"0": False, "false": False, "no": False, "off": False}
_KINDS = {bool: "true or false", int: "a whole number, 0 or more", str: "a string", dict: "a table"}


class Settings(NamedTuple):
    """Each field with a default is a key of config.toml and a `THREADKEEP_<NAME>` variable."""

    env: Mapping[str, str]
    home: str
    store: str
    config_path: str
    config_bytes: bytes  # That file as it was read.
    guest_bundle: str  # Another server's notes, which the librarian works in instead of `notes_dir`.

    roots: tuple[str, ...] = ()
    exclude_clients: tuple[str, ...] = ()
    exclude_projects: tuple[str, ...] = ()
    exclude_paths: tuple[str, ...] = ()
    sealed_projects: tuple[str, ...] = ()
    cross_project: bool = True
    reach_only: bool = False
    secret_patterns: tuple[str, ...] = ()
    min_free_mb: int = 256
    record_limit_mb: int = 256
    reply_limit_kb: int = 16
    notes_dir: str = ""
    note_limit_mb: int = 16
    session_dir: str = ""
    consolidate_log: bool = False
    checkpoint_limit_mb: int = 64
    reminder: bool = True
    compaction_brief: bool = True
    prompt_hints: bool = True
    failure_hints: bool = True
    mail_notices: bool = True
    background_sync: bool = True
    parallel_sync: bool = True
    retention_days: int = 0
    prices: Mapping[str, Json] = {}
    search_mode: str = "lexical"
    embedding_model: str = ""
    embedding_api: str = ""
    embedding_url: str = ""
    embedding_key: str = ""
    rerank_model: str = ""
    llm_url: str = ""
    llm_api: str = "openai"
    llm_key: str = ""
    llm_model: str = ""
    llm_fallback_url: str = ""
    llm_fallback_api: str = "openai"
    llm_fallback_key: str = ""
    llm_fallback_model: str = ""
    llm_fallback_for: tuple[str, ...] = ("query", "mutate", "chat")
    llm_fallback_on_429: bool = False
    llm_timeout_seconds: int = 300
    llm_max_steps: int = 12
    llm_history: bool = True
    librarian_commits: bool = False
    token: str = ""
    machine_name: str = ""
    ssh_command: str = "ssh"
    hub_patience_ms: int = 3000
    hub_hint_ms: int = 800
    hub_database_url: str = ""
    hub_opensearch_urls: tuple[str, ...] = ()
    hub_shards: int = 2
    hub_replicas: int = 1
    hub_requests_per_minute: int = 6000
    hub_request_limit_mb: int = 8


def load_settings(env: Mapping[str, str], store: str | None = None) -> Settings:
    """Read the settings. A variable wins over the file."""
    home = env.get("HOME", "")
    store = store or env.get("THREADKEEP_HOME") or _default_store(env, home)
    store = expand(store, home)
    chosen_file = env.get("THREADKEEP_CONFIG")
    config_path = expand(chosen_file, home) if chosen_file else os.path.join(store, "config.toml")
    config_bytes = _read_file(config_path, required=bool(chosen_file))
    values = _parse_file(config_path, config_bytes) if config_bytes else {}
    for name, default in Settings._field_defaults.items():
        variable = f"THREADKEEP_{name.upper()}"
        if text := env.get(variable, "").strip():
            values[name] = _checked(variable, _parse_variable(name, text, default), default)
    for name in ("exclude_projects", "exclude_paths", "sealed_projects"):
        values[name] = tuple(_rule(name, item, env) for item in values.get(name, ()))
    if values.get("search_mode", "lexical") not in SEARCH_MODES:
        raise BadSetting("search_mode cannot be used", f"Set it to one of: {', '.join(SEARCH_MODES)}")
    values["notes_dir"] = expand(values.get("notes_dir") or os.path.join(store, "notes"), home)
    return Settings(dict(env), home, store, config_path, config_bytes, "", **values)


def is_outdated(settings: Settings) -> bool:
    """Whether the settings file has changed since these were read from it."""
    required = bool(settings.env.get("THREADKEEP_CONFIG"))
    return _read_file(settings.config_path, required) != settings.config_bytes


def is_chosen(settings: Settings, name: str) -> bool:
    """Whether the user gave a setting its value, which may equal the default."""
    variable = settings.env.get(f"THREADKEEP_{name.upper()}", "").strip()
    return bool(variable) or name in _parse_file(settings.config_path, settings.config_bytes)


def is_web_address(url: str) -> bool:
    """Whether it is http or https, with a host and a usable port."""
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _default_store(env: Mapping[str, str], home: str) -> str:
    # platformdirs reads only os.environ, and callers may replace the environment.
    if os.path.isabs(data := env.get("XDG_DATA_HOME", "")):
        return os.path.join(data, "threadkeep")
    if not home:
        raise BadSetting("There is no HOME, so the store has no place", "Set HOME or THREADKEEP_HOME")
    data = "Library/Application Support" if IS_MACOS else ".local/share"
    return os.path.join(home, data, "threadkeep")


def _read_file(path: str, required: bool) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        if isinstance(error, FileNotFoundError | NotADirectoryError) and not required:
            return b""
        raise BadSetting(f"Cannot read {path}: {error.strerror}", "Make it a readable file") from error


def _parse_file(path: str, data: bytes) -> dict[str, Json]:
    import tomllib

    try:
        table = tomllib.loads(decode(data).replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        raise BadSetting(f"{path} is not valid TOML: {error}", "Correct that line") from error
    defaults = Settings._field_defaults
    for name in table.keys() - defaults.keys():
        raise BadSetting(f"{path} has an unknown setting {name!r}", f"Use one of: {', '.join(defaults)}")
    return {name: _checked(f"{name} in {path}", value, defaults[name]) for name, value in table.items()}


def _parse_variable(name: str, text: str, default: Json) -> Json:
    if isinstance(default, bool):
        return _SWITCHES.get(text.lower(), text)
    if isinstance(default, int):
        return int(text) if text.isdecimal() else text
    if isinstance(default, str):
        return text
    if text.startswith('["') or isinstance(default, dict):
        try:
            return json.loads(text)
        except ValueError:
            return None
    # A regular expression may hold commas of its own.
    return [text] if name == "secret_patterns" else text.split(",")


def _checked(where: str, value: Json, default: Json) -> Json:
    if isinstance(default, tuple):
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return tuple(item.strip() for item in items if item.strip())
        wanted = 'a list of strings, such as ["one", "two"]'
    elif type(value) is type(default) and not (isinstance(value, int) and value < 0):
        return value
    else:
        wanted = _KINDS[type(default)]
    raise BadSetting(f"{where} cannot be used", f"Set it to {wanted}")


def _rule(setting: str, written: str, env: Mapping[str, str]) -> str:
    """A folder rule as `matches` takes it: an absolute path, a glob or a name. It covers all below it."""

    def value(variable: re.Match[str]) -> str:
        if not (found := env.get(name := variable[1] or variable[2])):
            raise BadSetting(f"{setting} uses ${name}, which is not set", "Write the path out, or use ~")
        return found

    rule = re.sub(r"^\$(?:(\w+)|\{(\w+)\})(?=/|$)", value, written) if "$" in written else written
    rule = native(rule)
    while rule.endswith(("/*", "/**")):
        rule = rule.rstrip("*").removesuffix("/") or "/"
    if rule.startswith(("~", "/")):
        return expand(rule, env.get("HOME", ""))
    if (rule := os.path.normpath(rule)) == "." or rule.startswith(".."):
        raise BadSetting(f"{setting} has {written!r}, which names no folder", "Give a whole path or a name")
    return rule.removeprefix("**/")
