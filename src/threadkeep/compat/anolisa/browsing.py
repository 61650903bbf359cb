"""Listing, searching by pattern, comparing and editing."""

import codecs
import difflib
import io
import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from threadkeep.base.model import Json
from threadkeep.compat.anolisa import paths
from threadkeep.compat.anolisa.errors import Invalid, ToolFailure, left_out
from threadkeep.compat.anolisa.tree import UTF16_BOMS, FileTree
from threadkeep.compat.anolisa.wire import clipped
from threadkeep.fs.folders import TreeItem

_DEPTH = 16
_MOST_ENTRIES = 5000
_LONGEST_LINE = 4096

_log = logging.getLogger(__name__)


def listing(tree: FileTree, folder: str, recursive: bool, pattern: str | None) -> list[Json]:
    fits = paths.glob(pattern)
    below = tree.walk(_folder(tree, folder), _DEPTH if recursive else 1)
    found = list(islice((item for item in below if fits(item.path)), _MOST_ENTRIES + 1))
    if len(found) > _MOST_ENTRIES:
        _log.warning("the listing was cut at %d entries; narrow it with dir or glob", _MOST_ENTRIES)
    return [
        {"path": item.path, "kind": _kind(item), "size": item.status.st_size if item.is_file else 0}
        for item in found[:_MOST_ENTRIES]
    ]


def grep(tree: FileTree, pattern: str, folder: str, files: str | None, ignores_case: bool) -> Iterator[Json]:
    if not pattern:
        raise Invalid("empty pattern")
    search, fits = paths.regex(f"(?i){pattern}" if ignores_case else pattern), paths.glob(files)
    for item in tree.walk(_folder(tree, folder), _DEPTH):
        if item.is_file and fits(item.path):
            try:
                for number, line in enumerate(_lines(tree, item.path), 1):
                    if line is not None and search(line.encode()):
                        yield {"path": item.path, "line": number, "text": line}
            except (ToolFailure, OSError) as error:
                left_out(item.path, error)


def diff(tree: FileTree, first: str, second: str, cap: int) -> str:
    old, new = (io.StringIO(tree.text(paths.checked(path), cap)).readlines() for path in (first, second))
    changes = islice(difflib.unified_diff(old, new), 2, None)
    ended = (line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in changes)
    return f"--- {first}\n+++ {second}\n{''.join(ended)}"


def edited(text: str, old: str, new: str, path: str) -> str:
    if not old:
        raise Invalid("old_str must not be empty")
    if old not in text and "\r" not in old + new:  # A model does not see Windows's line ends.
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if (start := text.find(old)) < 0:
        raise Invalid(f"old_str not found in '{path}'")
    if text.find(old, start + 1) >= 0:
        raise Invalid(
            f"old_str matches multiple occurrences in '{path}' — provide more context to disambiguate"
        )
    return text[:start] + new + text[start + len(old) :]


def _folder(tree: FileTree, name: str) -> str:
    if name in ("", "."):
        return ""
    if not tree.item(path := paths.checked(name)).is_folder:
        raise Invalid(f"'{name}' is not a directory")
    return path


def _kind(item: TreeItem) -> str:
    return "dir" if item.is_folder else "symlink" if item.is_symlink else "file"


def _lines(tree: FileTree, path: str) -> Iterator[str | None]:
    """Clipped, and None for one that is not UTF-8."""
    with tree.opened(path) as file:
        source: BinaryIO = file
        is_wide = file.read(2) in UTF16_BOMS
        file.seek(0)
        if is_wide:
            with suppress(ToolFailure):
                source = io.BytesIO(tree.text(path).encode())
        while line := source.readline(_LONGEST_LINE + 8):
            rest = line
            while rest and not rest.endswith(b"\n"):
                rest = source.readline(1 << 20)
            try:
                # Not final, since the cut may fall within a character.
                text = codecs.utf_8_decode(line, "strict", len(line) < _LONGEST_LINE + 8)[0]
                yield clipped(
                    text.removeprefix("\ufeff").removesuffix("\n").removesuffix("\r"), _LONGEST_LINE
                )
            except UnicodeDecodeError:
                yield None
