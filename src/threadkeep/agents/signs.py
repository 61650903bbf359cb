"""Telling that an agent is installed without loading its package, since most are absent."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property

from threadkeep.fs.places import app_folders

EDITORS = ("Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor", "Windsurf", "Kiro", "Antigravity")
EDITOR_SERVERS = (".vscode-server", ".vscode-server-insiders", ".cursor-server", ".windsurf-server")


class Signs:
    """The signs that a home and an environment show. Each folder is listed at most once.

    A sign is the start of a variable's name or of a name in the home, a path in the home, or a path in one of
    these: `APP/`, any folder where a system keeps programs' files, or `EDITOR/`, any editor's `User` folder.
    """

    def __init__(self, home: str | None, env: Mapping[str, str]) -> None:
        """Raises OSError if the home cannot be listed."""
        self._home, self._env = home, env
        self._names = "\0".join(("", *(() if home is None else os.listdir(home)), *env))

    def show(self, sign: str) -> bool:
        return any(self.places(sign)) if "/" in sign else f"\0{sign}" in self._names

    def places(self, sign: str) -> Iterator[str]:
        """Where a sign that is a path exists."""
        top, _, rest = sign.partition("/")
        if self._home is None:
            return
        if top == "APP":
            folders = [folder for folder, names in self._apps.items() if rest.partition("/")[0] in names]
        elif top == "EDITOR":
            folders = self._editors
        else:
            folders = [f"{self._home}/{top}"] if f"\0{top}" in self._names else []
        yield from filter(os.path.lexists, (f"{folder}/{rest}" for folder in folders))

    @cached_property
    def _apps(self) -> dict[str, list[str]]:
        return {folder: _listed(folder) for folder in app_folders(self._home or "", self._env)}

    @cached_property
    def _editors(self) -> list[str]:
        local = (
            f"{top}/{name}/User" for top, names in self._apps.items() for name in EDITORS if name in names
        )
        servers = (f"{self._home}/{name}/data/User" for name in EDITOR_SERVERS if f"\0{name}" in self._names)
        return [*local, *servers]


def _listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
