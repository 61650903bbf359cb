"""Where programs keep their files in a home, on Linux, on macOS, and on Windows as WSL sees it."""

import os
from collections.abc import Mapping

from threadkeep.fs.paths import expand

# A home may be a copy of another system's, so all are tried everywhere.
_APP_FOLDERS = (".config", ".local/share", "Library/Application Support", "AppData/Roaming", "AppData/Local")
APP_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME")
# Windows puts this folder of the user's on the PATH, which WSL passes on.
_ON_WINDOWS_PATH = "/AppData/Local/Microsoft/WindowsApps"


def app_folders(home: str, env: Mapping[str, str]) -> list[str]:
    """The folders in which each program has one of its own. They need not exist."""
    chosen = (expand(value, home) for name in APP_VARIABLES if (value := env.get(name, "").strip()))
    return list(dict.fromkeys((*chosen, *(f"{home}/{name}" for name in _APP_FOLDERS if home))))


def windows_home(env: Mapping[str, str]) -> str | None:
    """Within WSL, the user's own profile on the Windows side."""
    for folder in env.get("PATH", "").split(os.pathsep):
        profile, found, rest = folder.rstrip("/").partition(_ON_WINDOWS_PATH)
        if found and not rest and os.path.isabs(profile):
            return profile
    return None
