"""Path arithmetic, and which repository a folder belongs to."""

import os
from collections.abc import Iterable
from functools import cache

from threadkeep.model import FORGOTTEN


def expand(path: str, home: str) -> str:
    """Make `path` absolute, with `~` meaning `home` rather than this process's own."""
    if path == "~" or path.startswith("~/"):
        path = home + path[1:]
    return os.path.abspath(path)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def matches(path: str | None, rules: Iterable[str]) -> bool:
    """Whether `path`, or a folder above it, fits a rule: an absolute path, a glob or a name.

    Case and Unicode form never count. On macOS they name the same folder, and history travels.
    """
    if not path:
        return False
    path = _folded(path)
    for rule in (form for each in rules for form in _forms(each)):
        if is_within(path, rule) or (rule[:1] != "/" and f"/{rule}/" in f"{path}/"):
            return True
        # What was forgotten of a path may have been anything.
        if FORGOTTEN in path and (rule[:1] != "/" or rule.startswith(path.partition(FORGOTTEN)[0])):
            return True
        if any(wildcard in rule for wildcard in "*?["):
            from fnmatch import fnmatchcase

            anchored = rule if rule.startswith("/") else f"*/{rule}"
            if fnmatchcase(path, anchored) or fnmatchcase(path, f"{anchored}/*"):
                return True
    return False


@cache
def _forms(rule: str) -> frozenset[str]:
    """A path also stands for what it links to, and `/**/` for no folder at all."""
    forms = {rule, os.path.realpath(rule)} if rule.startswith("/") else {rule}
    return frozenset(_folded(each) for form in forms for each in (form, form.replace("/**/", "/")))


def _folded(path: str) -> str:
    if path.isascii():
        return path.lower()
    from unicodedata import normalize

    return normalize("NFC", normalize("NFD", path).casefold())


def repository_root(folder: str, home: str) -> str | None:
    """Find the main work tree of the repository that holds `folder`, which need not exist.

    The home folder never counts: a dotfiles repository there would swallow every project.
    """
    if not os.path.isabs(folder) or "\0" in folder:
        return None
    folder = os.path.realpath(folder)
    limits = ("/", os.path.realpath(home or "/"))
    while folder not in limits:
        marker = os.path.join(folder, ".git")
        if os.path.isdir(marker):
            return folder
        if os.path.isfile(marker):
            return _main_work_tree(folder, marker)
        folder = os.path.dirname(folder)
    return None


def _main_work_tree(folder: str, marker: str) -> str:
    try:
        with open(marker, "rb") as file:
            target = os.fsdecode(file.readline(4096)).removeprefix("gitdir:").strip()
    except OSError:
        return folder
    worktrees = os.path.dirname(os.path.normpath(os.path.join(folder, target)))
    if os.path.basename(worktrees) != "worktrees":
        return folder  # A submodule is a repository of its own.
    common = os.path.dirname(worktrees)
    return os.path.dirname(common) if os.path.basename(common) in (".git", ".bare") else common
