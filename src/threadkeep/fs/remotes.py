"""A repository's remote, which is its name on every machine."""

import os
import re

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
            return remote_name(urls.get('remote "origin"') or next(iter(urls.values()), ""))
    return None


def remote_name(url: str) -> str | None:
    """One spelling for all the ways to reach it, such as "github.com/acme/shop". It has no credentials."""
    url = f"file://{url}" if url.startswith("/") else url
    if not (found := re.fullmatch(_URL if "://" in url else _SCP_LIKE, url.lower())):
        return None
    path = found[2].partition("?")[0].strip("/").removesuffix(".git").rstrip("/")
    return f"{found[1] or 'localhost'}/{path}" if path else None


def _urls(path: str) -> dict[str, str]:
    from configparser import Error, RawConfigParser

    config = RawConfigParser(allow_no_value=True, strict=False, inline_comment_prefixes=("#", ";"))
    try:
        with open(path, "rb") as file:
            config.read_file(line.strip() for line in decode(file.read()).splitlines())
    except (OSError, Error):
        return {}
    remotes = (name for name in config.sections() if name.startswith("remote "))
    return {name: url.strip('"') for name in remotes if (url := config[name].get("url"))}
