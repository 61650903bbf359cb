"""The tools that list files, search them by pattern and compare them."""

import codecs
import difflib
import io
import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from pydantic import Field

from threadkeep.base.model import Json
from threadkeep.compat.anolisa import paths
from threadkeep.compat.anolisa.errors import Invalid, ToolFailure, left_out
from threadkeep.compat.anolisa.mount import Mount
from threadkeep.compat.anolisa.tools.base import Count, MountReply, MountTool
from threadkeep.compat.anolisa.tree import UTF16_BOMS, FileTree
from threadkeep.compat.anolisa.wire import as_json
from threadkeep.fs.encoding import clipped
from threadkeep.fs.folders import TreeItem

_DEPTH = 16
_MOST_ENTRIES = 5000
_LONGEST_LINE = 4096

_log = logging.getLogger(__name__)


class MemList(MountTool):
    """List a folder, by default the root, as JSON [{path, kind, size}]."""

    dir: str = ""
    recursive: bool = False
    glob: str | None = Field(None, description="Matched against the whole path, such as **/*.md.")

    def run(self, mount: Mount) -> MountReply:
        fits = paths.glob(self.glob)
        below = mount.tree.walk(_folder(mount.tree, self.dir), _DEPTH if self.recursive else 1)
        found = list(islice((item for item in below if fits(item.path)), _MOST_ENTRIES + 1))
        if len(found) > _MOST_ENTRIES:
            _log.warning("the listing was cut at %d entries; narrow it with dir or glob", _MOST_ENTRIES)
        rows = [
            {"path": item.path, "kind": _kind(item), "size": item.status.st_size if item.is_file else 0}
            for item in found[:_MOST_ENTRIES]
        ]
        return MountReply(as_json(rows), len(rows))


class MemGrep(MountTool):
    """Find lines that match a regular expression, in the files below dir, as JSON [{path, line, text}]."""

    pattern: str
    dir: str = ""
    type: str | None = Field(None, description="A glob that chooses files, such as *.md.")
    max: Count = 200
    case_insensitive: bool = False

    def run(self, mount: Mount) -> MountReply:
        found = list(islice(self._matches(mount.tree), self.max))
        return MountReply(as_json(found), len(found))

    def _matches(self, tree: FileTree) -> Iterator[Json]:
        if not self.pattern:
            raise Invalid("empty pattern")
        search = paths.regex(f"(?i){self.pattern}" if self.case_insensitive else self.pattern)
        fits = paths.glob(self.type)
        for item in tree.walk(_folder(tree, self.dir), _DEPTH):
            if item.is_file and fits(item.path):
                try:
                    for number, line in enumerate(_lines(tree, item.path), 1):
                        if line is not None and search(line.encode()):
                            yield {"path": item.path, "line": number, "text": line}
                except (ToolFailure, OSError) as error:
                    left_out(item.path, error)


class MemDiff(MountTool):
    """Compare two files, as a unified diff."""

    path1: str
    path2: str

    @property
    def subject(self) -> str:
        return f"{self.path1} <-> {self.path2}"

    def run(self, mount: Mount) -> MountReply:
        cap = mount.config.max_read_bytes
        texts = (mount.tree.text(paths.checked(path), cap) for path in (self.path1, self.path2))
        old, new = (io.StringIO(text).readlines() for text in texts)
        text = f"--- {self.path1}\n+++ {self.path2}\n" + "".join(
            line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n"
            for line in islice(difflib.unified_diff(old, new), 2, None)
        )
        return MountReply(text, len(text.encode()))


def _folder(tree: FileTree, name: str) -> str:
    if name in ("", "."):
        return ""
    if not tree.item(path := paths.checked(name)).is_folder:
        raise Invalid(f"'{name}' is not a directory")
    return path


def _kind(item: TreeItem) -> str:
    return "dir" if item.is_folder else "symlink" if item.is_symlink else "file"


def _lines(tree: FileTree, path: str) -> Iterator[str | None]:
    """A file's lines, clipped, with None for one that is not UTF-8."""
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
