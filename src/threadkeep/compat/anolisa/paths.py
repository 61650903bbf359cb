"""The paths that tools may name, and globs over them."""

import re
from collections.abc import Callable

import re2

from threadkeep.compat.anolisa.errors import Invalid, Outside, Reserved, ToolFailure
from threadkeep.compat.anolisa.layout import META
from threadkeep.fs.durable import TEMPORARY_PREFIX

DEEPEST = 128

_STAGED = re.compile(rf"{re.escape(TEMPORARY_PREFIX)}[0-9a-f]{{16}}|\.memory-write-.*\.tmp")
_GLOB_PART = re.compile(r"(?:^|(?<=/))\*\*/|\\.|\[[!^]?\]?[^\]]*\]|.", re.S)
_WILDCARDS = {"**/": "(?:.*/)?", "*": ".*", "?": "."}


def checked(path: str) -> str:
    """The plain form of a path, such as `notes/a.md`."""
    if not path:
        raise Invalid("empty path")
    if "\0" in path:
        raise Invalid("path contains a NUL byte")
    parts = path.split("/")
    if not parts[0] or ".." in parts:
        raise Outside(path)
    if parts[0] == ".":
        raise Invalid(f"path '{path}' must not start with './'")
    if is_reserved(parts[0]):
        raise Reserved(path)
    parts = [part for part in parts if part not in ("", ".")]
    if len(parts) > DEEPEST:
        raise Invalid(f"path has more than {DEEPEST} segments")
    if any(map(is_staged, parts)):
        raise Invalid(f"'{path}' is named like an unfinished write")
    return "/".join(parts)


def is_reserved(first_segment: str) -> bool:
    name = first_segment.lower()  # On macOS any case leads to the same folder.
    return name == META or (name.startswith(".git") and name != ".github")


def is_staged(name: str) -> bool:
    """Whether it names a write that is under way or was cut short, ours or agent-memory's."""
    return name[0] == "." and bool(_STAGED.fullmatch(name))


def category_of(path: str) -> str | None:
    return next(iter(path.split("/")[1:]), None)


def regex(pattern: str, kind: str = "regex") -> Callable[[bytes], object]:
    """A search that takes linear time, whatever the pattern."""
    options = re2.Options()
    options.log_errors = False
    try:
        search: Callable[[bytes], object] = re2.compile(pattern.encode(), options).search
    except re2.error as error:
        raise ToolFailure(f"{kind}: {error.args[0].decode(errors='replace')}") from error
    return search


def glob(pattern: str | None) -> Callable[[str], bool]:
    """A test of paths. `*` spans folders, `**/` is any number of them, and `{a,b}` is either."""
    if not pattern:
        return lambda path: True
    parts, depth = [], 0
    for part in _GLOB_PART.findall(pattern):
        depth += (part == "{") - (part == "}")
        if part in ("[", "\\") or depth < 0:
            raise ToolFailure(f"glob: error parsing glob '{pattern}': unmatched '{part}'")
        if part in "{}" or (part == "," and depth):
            parts.append({"{": "(?:", "}": ")", ",": "|"}[part])
        elif part[0] == "[":
            opening = "[^" if part[1] in "!^" else "["
            members = "-".join(map(re2.escape, part[len(opening) : -1].split("-")))
            parts.append(f"{opening}{members}]")
        else:
            parts.append(_WILDCARDS.get(part) or re2.escape(part[-1]))
    if depth:
        raise ToolFailure(f"glob: error parsing glob '{pattern}': unmatched '{{'")
    search = regex(rf"(?s)\A{''.join(parts)}\z", "glob")
    return lambda path: bool(search(path.encode()))
