"""Matching folders against the rules of seals and exclusions."""

import os
from collections.abc import Iterable
from functools import cache

from threadkeep.base.model import FORGOTTEN
from threadkeep.fs.paths import is_within, native


def matches(path: str | None, rules: Iterable[str]) -> bool:
    """Whether `path`, or a folder above it, fits a rule: an absolute path, a glob or a name.

    Case and Unicode form never count. On macOS they name the same folder, and history travels.
    """
    if not path:
        return False
    path = _folded(native(path))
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
    forms = {rule, os.path.realpath(rule)} if rule.startswith("/") else {rule, rule.replace("\\", "/")}
    return frozenset(_folded(each) for form in forms for each in (form, form.replace("/**/", "/")))


def _folded(path: str) -> str:
    if path.isascii():
        return path.lower()
    from unicodedata import normalize

    return normalize("NFC", normalize("NFD", path).casefold())
