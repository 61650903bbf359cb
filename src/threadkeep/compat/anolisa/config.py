"""agent-memory's memory.toml and variables. A variable wins over the file."""

import logging
import os
import tomllib
from collections.abc import Mapping
from functools import reduce
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from threadkeep.base.errors import BadSetting
from threadkeep.base.model import Json
from threadkeep.compat.anolisa.wire import is_id
from threadkeep.fs.system import host_uid
from threadkeep.notes.front_matter import clean_text

STRATEGIES = {"default": "userland", "home": "userland", "user-ns": "userns", "namespace": "userns"}
STRATEGIES |= {name: name for name in ("auto", "userland", "userns")}

_log = logging.getLogger(__name__)


def _checked_id(text: str) -> str:
    if not is_id(text):
        raise ValueError("use 1 to 128 bytes, with no slash, backslash, .. or control character")
    return text


_Count = Annotated[int, Field(ge=0)]
_Strategy = Annotated[
    Literal["auto", "userland", "userns"], BeforeValidator(lambda name: STRATEGIES.get(str(name), name))
]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_assignment=True, allow_inf_nan=False)


class _Global(_Table):
    user_id: Annotated[str, AfterValidator(_checked_id)] | None = None


class _Paths(_Table):
    base_dir: str = Field(default="~/.anolisa/memory", min_length=1)


class _Session(_Table):
    base_dir: str = "/run/anolisa/sessions"
    end_action: Literal["discard", "keep"] = "discard"


class _Mount(_Table):
    strategy: _Strategy = "auto"


class IndexConfig(_Table):
    enabled: bool = True
    time_decay_lambda: float = Field(default=0.01, ge=0)
    time_decay_alpha: float = Field(default=0.3, ge=0, le=1)
    cold_after_days: _Count = 30
    exclude_cold_on_search: bool = True


class EmbeddingConfig(_Table):
    # The file that agent-memory installs has its size limits below this heading, where it ignores them.
    model_config = ConfigDict(extra="allow")

    backend: Literal["none", "openai", "ollama"] = "none"
    api_key: str = ""
    model: str = ""
    base_url: str = ""


class ConsolidationConfig(_Table):
    enabled: bool = True
    max_facts: _Count = 20
    min_tool_calls: _Count = 3
    episodic_enabled: bool = True
    min_episode_steps: _Count = 3
    max_episodes_per_session: _Count = 10
    conflict_detection: bool = True
    conflict_bm25_threshold: float = -2.0
    incremental_interval: _Count = 0


class _Git(_Table):
    enabled: bool = False
    auto_commit: bool = True


class _Audit(_Table):
    journald: bool = False


class _Cgroup(_Table):
    enabled: bool = False
    memory_max: str = Field(default="512M", pattern=r"^\s*\d+\s*[KMGkmg]?[Bb]?\s*$")


class _Reclaim(_Table):
    enabled: bool = True
    min_artifact_age_secs: int = Field(default=86400, ge=60)


class MemoryConfig(_Table):
    """The table `[memory]`."""

    profile: Literal["basic", "advanced", "expert"] = "advanced"
    agent_scope: Literal["shared", "isolated", "filter"] = "shared"
    max_read_bytes: _Count = 1 << 20
    max_write_bytes: _Count = 16 << 20
    max_append_bytes: _Count = 4 << 20
    max_hint_bytes: _Count = 512
    paths: _Paths = _Paths()
    session: _Session = _Session()
    mount: _Mount = _Mount()
    index: IndexConfig = IndexConfig()
    embedding: EmbeddingConfig = EmbeddingConfig()
    consolidation: ConsolidationConfig = ConsolidationConfig()
    git: _Git = _Git()
    audit: _Audit = _Audit()
    cgroup: _Cgroup = _Cgroup()
    snapshot_reclaim: _Reclaim = _Reclaim()


class _File(_Table):
    identity: _Global = Field(default=_Global(), alias="global")
    memory: MemoryConfig = MemoryConfig()


# Each follows `MEMORY_`.
_VARIABLES = {
    "PROFILE": "profile",
    "MAX_READ_BYTES": "max_read_bytes",
    "MAX_WRITE_BYTES": "max_write_bytes",
    "MAX_APPEND_BYTES": "max_append_bytes",
    "MAX_HINT_BYTES": "max_hint_bytes",
    "BASE_DIR": "paths.base_dir",
    "SESSION_DIR": "session.base_dir",
    "SESSION_END": "session.end_action",
    "MOUNT_STRATEGY": "mount.strategy",
    "INDEX_ENABLED": "index.enabled",
    "INDEX_TIME_DECAY_LAMBDA": "index.time_decay_lambda",
    "INDEX_TIME_DECAY_ALPHA": "index.time_decay_alpha",
    "INDEX_COLD_AFTER_DAYS": "index.cold_after_days",
    "INDEX_EXCLUDE_COLD": "index.exclude_cold_on_search",
    "CONSOLIDATION_ENABLED": "consolidation.enabled",
    "CONSOLIDATION_MAX_FACTS": "consolidation.max_facts",
    "CONSOLIDATION_MIN_CALLS": "consolidation.min_tool_calls",
    "EPISODIC_ENABLED": "consolidation.episodic_enabled",
    "MIN_EPISODE_STEPS": "consolidation.min_episode_steps",
    "MAX_EPISODES": "consolidation.max_episodes_per_session",
    "CONFLICT_DETECTION": "consolidation.conflict_detection",
    "CONFLICT_THRESHOLD": "consolidation.conflict_bm25_threshold",
    "GIT_ENABLED": "git.enabled",
    "GIT_AUTO_COMMIT": "git.auto_commit",
    "AUDIT_JOURNALD": "audit.journald",
    "CGROUP_ENABLED": "cgroup.enabled",
    "CGROUP_MEMORY_MAX": "cgroup.memory_max",
    "SNAPSHOT_RECLAIM_ENABLED": "snapshot_reclaim.enabled",
    "SNAPSHOT_RECLAIM_MIN_AGE": "snapshot_reclaim.min_artifact_age_secs",
}
_PROVIDER_VARIABLES = {
    "none": {},
    "openai": {"OPENAI_API_KEY": "api_key", "OPENAI_MODEL": "model", "OPENAI_BASE_URL": "base_url"},
    "ollama": {"OLLAMA_MODEL": "model", "OLLAMA_BASE_URL": "base_url"},
}


def load_config(env: Mapping[str, str], path: str, is_required: bool) -> tuple[str, MemoryConfig]:
    """The user's id and the settings. A bad file stops the server; a bad variable is only ignored."""
    file = _read(path, is_required)
    config = file.memory
    _override(file.identity, "user_id", env, "USER_ID")
    for name, key in _VARIABLES.items():
        _override(config, key, env, f"MEMORY_{name}")
    if unknown := config.embedding.model_extra:
        _log.warning("[memory.embedding] in %s has keys with no effect there: %s", path, ", ".join(unknown))
    config.embedding = _embedding(config.embedding, env)
    if config.embedding.backend == "openai" and not config.embedding.api_key:
        _override(config.embedding, "api_key", env, "OPENAI_API_KEY")
    login = env.get("USER", "")
    return file.identity.user_id or (login if is_id(login) else str(host_uid())), config


def _embedding(in_file: EmbeddingConfig, env: Mapping[str, str]) -> EmbeddingConfig:
    """The file's table under its variables. Those that were meant for an unknown backend do not count."""
    chosen = in_file
    if env.get("MEMORY_EMBEDDING_BACKEND", "").strip():
        chosen = EmbeddingConfig()
        if not _override(chosen, "backend", env, "MEMORY_EMBEDDING_BACKEND"):
            return in_file
    if "MEMORY_OPENAI_API_KEY" in env:
        chosen.api_key = ""  # Set and empty, it withdraws the file's key.
    for name, key in _PROVIDER_VARIABLES[chosen.backend].items():
        _override(chosen, key, env, f"MEMORY_{name}")
    return chosen


def _read(path: str, is_required: bool) -> _File:
    table: Json = {}
    try:
        if is_required or os.path.lexists(path):
            with open(path, "rb") as file:
                table = tomllib.loads(clean_text(file.read()))
        return _File.model_validate(table, strict=True)
    except OSError as error:
        raise BadSetting(f"Cannot read {path}: {error.strerror}", "Make it a readable file") from error
    except tomllib.TOMLDecodeError as error:
        raise BadSetting(f"{path} is not valid TOML: {error}", "Correct that line") from error
    except ValidationError as error:
        fault = error.errors()[0]
        reason = "it is an unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        key = ".".join(map(str, fault["loc"]))
        raise BadSetting(f"{key} in {path} cannot be used: {reason}", "Correct or remove it") from error


def _override(table: BaseModel, key: str, env: Mapping[str, str], variable: str) -> bool:
    if not (text := env.get(variable, "").strip()):
        return False
    *above, name = key.split(".")
    is_choice = name in ("profile", "end_action", "strategy", "backend")
    try:
        setattr(reduce(getattr, above, table), name, text.lower() if is_choice else text)
    except ValidationError as error:
        _log.warning("%s is ignored: %s", variable, error.errors()[0]["msg"])
        return False
    return True
