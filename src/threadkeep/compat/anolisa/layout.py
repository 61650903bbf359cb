"""Where one user's store is, and how it is made."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import tomlkit

from threadkeep.base.errors import BadSetting, StoreError
from threadkeep.base.settings import Settings
from threadkeep.compat.anolisa.config import MemoryConfig, load_config
from threadkeep.compat.anolisa.wire import now
from threadkeep.fs.durable import append_file, opened_folder, write_file
from threadkeep.fs.folders import subfolder
from threadkeep.fs.paths import expand
from threadkeep.tuples import NamedTuple

META = ".anolisa"
AUDIT_LOG = "audit.log"

_OURS = "threadkeep"
_README = b"""# Agent memory

An agent keeps its long-term memory here, as plain files that you may read and edit.
The folder `.anolisa` belongs to the server.
"""


class StoreLayout(NamedTuple):
    """A user's settings, and the paths that follow from them."""

    env: Mapping[str, str]
    user: str
    config: MemoryConfig

    @classmethod
    def load(cls, env: Mapping[str, str], config_path: str | None = None) -> "StoreLayout":
        path = expand(config_path or "~/.anolisa/memory.toml", env.get("HOME", ""))
        layout = cls(env, *load_config(env, path, is_required=bool(config_path)))
        if layout.config.paths.base_dir.startswith("~") and not layout.home:
            raise BadSetting("There is no HOME, so the store has no place", "Set HOME or MEMORY_BASE_DIR")
        return layout

    @property
    def home(self) -> str:
        return self.env.get("HOME", "")

    @property
    def agent(self) -> str | None:
        return self.env.get("MCP_CLIENT_NAME") or None

    @property
    def base(self) -> str:
        return expand(self.config.paths.base_dir, self.home)

    @property
    def namespace(self) -> str:
        return f"user-{self.user}"

    @property
    def root(self) -> str:
        return os.path.join(self.base, self.namespace)

    @property
    def meta(self) -> str:
        return os.path.join(self.root, META)

    @property
    def settings(self) -> Settings:
        """Settings for our own modules. Their store is a folder that agent-memory never looks at."""
        return Settings(
            env=self.env,
            home=self.home,
            store=os.path.join(self.meta, _OURS),
            config_path="",
            config_bytes=b"",
            guest_bundle="",
        )

    @contextmanager
    def meta_folder(self, path: str = "") -> Iterator[int]:
        """A folder within `.anolisa`, made if need be."""
        with subfolder(self.root, f"{META}/{path}", create=True) as folder:
            yield folder

    def create(self) -> None:
        """Add what is absent. What is there keeps its bytes and its mode."""
        manifest = {"schema_version": "v2.0", "created_at": now(), "ns_kind": "user", "ns_id": self.user}
        try:
            os.makedirs(self.root, 0o700, exist_ok=True)
            with opened_folder(self.root) as root, self.meta_folder() as meta, self.meta_folder(_OURS):
                _write_once(root, "README.md", _README)
                _write_once(meta, "manifest.toml", tomlkit.dumps(manifest).encode())
                append_file(meta, AUDIT_LOG, b"", synced=False)
        except OSError as error:
            raise StoreError(
                f"Cannot use the store {self.root}: {error.strerror}",
                f"Make it and its {META} real, writable folders, or set MEMORY_BASE_DIR",
            ) from error

    def notices(self) -> list[str]:
        """Settings that are accepted, and that a service manager has to enforce."""
        notices = []
        if self.config.mount.strategy == "userns":
            notices.append("no namespace is entered: mount isolation comes from the systemd unit")
        if self.config.cgroup.enabled:
            cap = self.config.cgroup.memory_max
            notices.append(
                f"no cgroup is joined: the memory cap comes from the systemd unit (MemoryMax={cap})"
            )
        return notices


def _write_once(folder: int, name: str, data: bytes) -> None:
    if not os.access(name, os.F_OK, dir_fd=folder):
        with suppress(FileExistsError):
            write_file(folder, name, [data], replace=False)
