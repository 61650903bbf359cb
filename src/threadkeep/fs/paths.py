"""Path arithmetic, and which repository a folder belongs to."""

import os
from functools import lru_cache

_WSL_HOSTS = ("//wsl$/", "//wsl.localhost/")


def expand(path: str, home: str) -> str:
    """Make `path` absolute, with `~` meaning `home` rather than this process's own."""
    if path == "~" or path.startswith("~/"):
        path = home + path[1:]
    return os.path.abspath(native(path))


def portable(path: str) -> str:
    """A recorded path with forward slashes. One from Windows then starts with its drive, as in `D:/`."""
    if path.startswith("\\\\?\\"):
        path = "\\" + path[7:] if path[4:8].upper() == "UNC\\" else path[4:]
    if path[1:3] in (":\\", ":/") and path[0].isalpha():
        return path[0].upper() + path[1:].replace("\\", "/")
    return path.replace("\\", "/") if path.startswith("\\\\") else path


def native(path: str) -> str:
    """A recorded path as WSL has it: `D:\\x` is `/mnt/d/x`, and `\\\\wsl$\\Ubuntu\\srv` is `/srv`."""
    if path[:1] == "/" and path[1:2] != "/":
        return path
    path = portable(path)
    if path[1:3] in (":/", ":") and path[0].isalpha():
        return f"/mnt/{path[0].lower()}{path[2:].rstrip('/')}"
    return "/" + "/".join(path.split("/")[4:]).rstrip("/") if path.lower().startswith(_WSL_HOSTS) else path


def is_from_windows(path: str) -> bool:
    """Whether a path is on a drive or a share of Windows, where case does not count."""
    path = native(path)
    return path.startswith("//") or (path.startswith("/mnt/") and path[6:7] in ("", "/"))


def comparable(path: str) -> str:
    """One spelling for all the ways to write a path."""
    return native(path).lower() if is_from_windows(path) else native(path)


def part_below(path: str, folder: str) -> str | None:
    """What follows `folder` in `path`, however each is spelled: "/api", or "" for itself. None if outside."""
    top = comparable(folder).rstrip("/")
    return native(path)[len(top) :] if path and is_within(comparable(path), top) else None


@lru_cache(1024)
def resolved(path: str, folder: str | None) -> str:
    """A recorded path made whole against the folder that it was recorded in, on whichever system."""
    path, folder = portable(path.strip()), portable(folder or "")
    if folder[1:3] == ":/" or folder.startswith("//"):
        path = path.replace("\\", "/")
    return os.path.normpath(path if path[1:3] == ":/" or path.startswith("~") else os.path.join(folder, path))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def repository_root(folder: str, home: str) -> str | None:
    """Find the main work tree of the repository that holds `folder`, which need not exist.

    The home folder never counts: a dotfiles repository there would swallow every project.
    """
    top = work_tree(folder, home)
    return _main_work_tree(top, f"{top}/.git") if top and os.path.isfile(f"{top}/.git") else top


def work_tree(folder: str, home: str) -> str | None:
    """The top of the work tree that holds `folder`, whether that is the main one or not."""
    if not os.path.isabs(folder := native(folder)) or "\0" in folder:
        return None
    folder = os.path.realpath(folder)
    limits = ("/", os.path.realpath(home or "/"))
    while folder not in limits:
        if os.path.exists(os.path.join(folder, ".git")):
            return folder
        folder = os.path.dirname(folder)
    return None


def _main_work_tree(folder: str, marker: str) -> str:
    try:
        with open(marker, "rb") as file:
            target = os.fsdecode(file.readline(4096)).removeprefix("gitdir:").strip()
    except OSError:
        return folder
    worktrees = os.path.dirname(os.path.normpath(os.path.join(folder, native(target))))
    if os.path.basename(worktrees) != "worktrees":
        return folder  # A submodule is a repository of its own.
    common = os.path.dirname(worktrees)
    return os.path.dirname(common) if os.path.basename(common) in (".git", ".bare") else common


def database_uri(path: str, mode: str, is_read_only: bool) -> str:
    """A URI that never creates the database. `is_read_only` is said of its folder."""
    escaped = path.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    if not is_read_only:
        return f"file:{escaped}?mode={mode}"
    # Reading in WAL mode needs side files, which cannot be created here. Without them, nobody is writing.
    return f"file:{escaped}?mode=ro" + ("" if os.path.exists(f"{path}-wal") else "&immutable=1")
