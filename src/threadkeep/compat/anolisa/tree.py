"""The store's files. Each is reached from the root's descriptor, and what is replaced is kept first."""

import codecs
import errno
import os
import posixpath
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from typing import BinaryIO

from threadkeep.compat.anolisa.errors import Exists, Invalid, Missing, Outside, ToolFailure, left_out
from threadkeep.compat.anolisa.layout import StoreLayout
from threadkeep.compat.anolisa.paths import DEEPEST, is_reserved, is_staged
from threadkeep.compat.anolisa.wire import new_id, stamp
from threadkeep.fs.durable import append_file, flush, opened_folder, write_file
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.folders import ABSENT, TreeItem, subfolder, walk
from threadkeep.fs.locks import holding
from threadkeep.fs.private import open_regular
from threadkeep.notes import versions

UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

_LARGEST_VERSION = 64 << 20


def is_visible(path: str) -> bool:
    """Whether tools see it. A name that is not UTF-8 could not be sent."""
    name = path.rpartition("/")[2]
    return not (is_staged(name) or (name == path and is_reserved(name))) and well_formed(name) == name


def text_of(data: bytes) -> str:
    """UTF-8, or UTF-16 as Windows saves it."""
    with suppress(UnicodeDecodeError):
        if not data.startswith(UTF16_BOMS):
            return data.decode()
        # Almost any bytes decode as UTF-16, but only text has spaces or lines.
        if "\0" not in (text := data.decode("utf-16")) and (" " in text or "\n" in text):
            return text
    raise ToolFailure("io: stream did not contain valid UTF-8")


class FileTree:
    """The files at paths that have been `checked`. Only the holder of `locked` changes anything.

    `on_creating` is told of a file before it appears, and `on_change` of a file or folder afterwards.
    """

    def __init__(self, layout: StoreLayout) -> None:
        self._layout = layout
        self.on_creating: Callable[[str], None] = lambda path: None
        self.on_change: Callable[[str], None] = lambda path: None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer, among all threads and servers."""
        with opened_folder(self._layout.root) as root, holding(root):
            yield

    def find(self, path: str) -> TreeItem | None:
        with suppress(Missing, FileNotFoundError), self._above(path) as (folder, name):
            item = TreeItem(path, os.stat(name, dir_fd=folder, follow_symlinks=False))
            if item.is_symlink:
                raise Outside(path)
            return item
        return None

    def item(self, path: str) -> TreeItem:
        if not (item := self.find(path)):
            raise Missing(path)
        return item

    @contextmanager
    def opened(self, path: str) -> Iterator[BinaryIO]:
        with self._above(path) as (folder, name):
            try:
                file = open_regular(name, folder)
            except OSError as error:
                if error.errno == errno.EINVAL:
                    raise Invalid(f"'{path}' is not a file") from error
                raise
        with file:
            yield file

    def read(self, path: str, cap: int | None = None, limit_name: str = "read") -> bytes:
        with self.opened(path) as file:
            if cap is not None and (size := os.fstat(file.fileno()).st_size) > cap:
                raise Invalid(f"file '{path}' exceeds {limit_name} limit: {size} > {cap} bytes")
            return file.read()

    def text(self, path: str, cap: int | None = None, limit_name: str = "read") -> str:
        return text_of(self.read(path, cap, limit_name))

    def walk(
        self,
        path: str = "",
        depth: int = DEEPEST,
        admits: Callable[[str], bool] = is_visible,
        is_strict: bool = False,
    ) -> Iterator[TreeItem]:
        """All below a folder, in order. Unless it `is_strict`, an unreadable subfolder is only reported."""

        def unreadable(inner: str, error: OSError) -> None:
            if is_strict:
                raise error
            left_out(inner, error)

        with self._folder(path, path) as start:
            yield from walk(start, f"{path}/" if path else "", depth, admits, unreadable)

    def files(self, path: str = "", ending: str = ".md", is_strict: bool = False) -> Iterator[TreeItem]:
        with suppress(Missing):
            found = self.walk(path, is_strict=is_strict)
            yield from (item for item in found if item.is_file and item.path.endswith(ending))

    def write(self, path: str, data: bytes, overwrite: bool = False, keeps_version: bool = True) -> None:
        old = self.replaceable(path)
        if old and not overwrite:
            raise Exists(path)
        if old and old.status.st_size == len(data) and self.read(path) == data:
            return
        if not old:
            self.on_creating(path)
        elif keeps_version:
            self._keep(old)
        with self._above(path, create=True) as (folder, name):
            mode = stat.S_IMODE(old.status.st_mode) if old else 0o600
            try:
                write_file(folder, name, [data], replace=bool(old), mode=mode)
            except FileExistsError as error:
                raise Exists(path) from error
        self.on_change(path)

    def append(self, path: str, data: bytes, as_line: bool = False) -> None:
        if not self.replaceable(path):
            self.write(path, data)
            return
        with self.opened(path) as file:
            bom = file.read(2)
        if bom in UTF16_BOMS:
            data = data.decode().encode("utf-16-le" if bom == codecs.BOM_UTF16_LE else "utf-16-be")
        with self._above(path) as (folder, name):
            append_file(folder, name, data, as_line=as_line)
        self.on_change(path)

    def make_folder(self, path: str) -> None:
        if (item := self.find(path)) and not item.is_folder:
            raise Invalid(f"'{path}' is a regular file")
        with self._folder(path, path, create=True):
            pass

    def remove(self, path: str, recursive: bool = False, keeps_version: bool = True) -> None:
        item = self.item(path)
        with self._above(path) as (folder, name):
            if not item.is_folder:
                if keeps_version and item.is_file:
                    self._keep(item)
                os.unlink(name, dir_fd=folder)
            elif not (inside := list(self.walk(path, admits=lambda _: True, is_strict=True))):
                os.rmdir(name, dir_fd=folder)
            elif not recursive:
                raise Invalid(f"'{path}' is a directory; pass recursive=true to remove")
            elif link := next((one for one in inside if one.is_symlink), None):
                raise Outside(well_formed(link.path))
            else:
                with self._trash(path) as trash:
                    os.rename(name, name, src_dir_fd=folder, dst_dir_fd=trash)
            flush(folder)
        self.on_change(path)

    def erase_versions(self, path: str) -> None:
        versions.erase(self._layout.settings, f"/{path}")

    def replaceable(self, path: str) -> TreeItem | None:
        if (item := self.find(path)) and not item.is_file:
            raise Invalid(f"'{path}' is a directory" if item.is_folder else f"'{path}' is not a file")
        return item

    def _keep(self, item: TreeItem) -> None:
        if item.status.st_size <= _LARGEST_VERSION:
            versions.keep(self._layout.settings, f"/{item.path}", self.read(item.path))
            return
        with self._above(item.path) as (folder, name), self._trash(item.path) as trash:
            os.link(name, name, src_dir_fd=folder, dst_dir_fd=trash, follow_symlinks=False)

    @contextmanager
    def _trash(self, path: str) -> Iterator[int]:
        with self._layout.meta_folder(f"trash/{stamp()}-{new_id()}/{posixpath.dirname(path)}") as trash:
            yield trash
            flush(trash)

    @contextmanager
    def _above(self, path: str, create: bool = False) -> Iterator[tuple[int, str]]:
        place, name = posixpath.split(path)
        with self._folder(place, path, create) as folder:
            yield folder, name

    @contextmanager
    def _folder(self, place: str, path: str, create: bool = False) -> Iterator[int]:
        """Open `place`. What goes wrong there is reported as being about `path`."""
        try:
            with subfolder(self._layout.root, place, create) as folder:
                yield folder
        except OSError as error:
            if error.errno not in ABSENT:
                raise
            # Only for the message: the kernel has already refused, and calls a symlink "not a directory".
            _, *steps = accumulate([self._layout.root, *path.split("/")], os.path.join)
            if any(map(os.path.islink, steps)):
                raise Outside(path) from error
            if create:
                raise
            raise Missing(path) from error
