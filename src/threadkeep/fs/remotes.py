"""What tells repositories apart: a remote on every machine, and a stamp on this one."""

import os
import re
from contextlib import suppress

from threadkeep.fs.encoding import decode

_CONFIGS = (".git/config", ".bare/config", "config")
_URL = r"[a-z+]+://(?:[^/]*@)?(\[[^]]*\]|[^/:]*)(?::\d*)?(/.*)"
_SCP_LIKE = r"(?:[^/]*@)?([^/:]+):(.+)"


def remote_of(root: str | None) -> str | None:
    """For the top folder of a repository: the name of `origin`, or else of its first remote."""
    if not root or "\0" in root:
        return None
    is_bare = os.path.exists(f"{root}/HEAD")
    for name in _CONFIGS if is_bare else _CONFIGS[:-1]:
        if os.path.isfile(path := f"{root}/{name}"):
            urls = _urls(path)
            return remote_name(urls.get("origin") or next(iter(urls.values()), ""))
    return None


def stamp_of(root: str) -> str:
    """What a clone keeps through a rename and a change of remote, and shares with no other. It may be "".

    Git writes `description` when it makes a repository, and never again.
    """
    for folder in (".git", ".bare", "."):
        with suppress(OSError, ValueError):
            os.stat(f"{root}/{folder}/HEAD")
            status = os.stat(f"{root}/{folder}/description")
            return f"{status.st_ino}:{status.st_mtime_ns}"
    return ""


def branch_of(top: str) -> str | None:
    """The branch that a work tree is on. None if it is on none, or is no repository."""
    with suppress(OSError, ValueError):
        folder = f"{top}/.git"
        if os.path.isfile(folder):
            folder = os.path.join(top, _first_line(folder).removeprefix("gitdir: "))
        _, is_branch, name = _first_line(f"{folder}/HEAD").partition("ref: refs/heads/")
        # A repository in the reftable format keeps its HEAD elsewhere.
        return name if is_branch and name != ".invalid" else None
    return None


def remote_name(url: str) -> str | None:
    """One spelling for all the ways to reach it, such as "github.com/acme/shop". It has no credentials."""
    url = f"file://{url}" if url.startswith("/") else url
    if not (found := re.fullmatch(_URL if "://" in url else _SCP_LIKE, url.lower())):
        return None
    path = found[2].partition("?")[0].strip("/").removesuffix(".git").rstrip("/")
    return f"{found[1] or 'localhost'}/{path}" if path else None


def _first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return decode(file.readline(4096)).strip()


def _urls(path: str) -> dict[str, str]:
    """By remote. Every hook asks, and importing `configparser` would be a twentieth of its time."""
    urls, remote = {}, None
    with suppress(OSError), open(path, "rb") as file:
        for line in map(str.strip, decode(file.read()).splitlines()):
            key, _, value = line.partition("=")
            if line.startswith("["):
                remote = line.split('"')[1] if line.startswith('[remote "') else None
            elif remote and key.strip().lower() == "url":
                urls[remote] = value.partition(" #")[0].partition(" ;")[0].strip().strip('"')
    return urls
