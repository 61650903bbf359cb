"""Writes that survive a power cut once they return."""

import fcntl
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

TEMPORARY_PREFIX = ".tmp-"

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW
_APPEND = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK


def flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        # fsync there stops at the drive's cache. Some file systems offer nothing stronger.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


@contextmanager
def opened_folder(path: str, parent: int | None = None) -> Iterator[int]:
    """A folder's descriptor. Relative to `parent`, a symlink is refused."""
    flags = os.O_RDONLY | os.O_DIRECTORY | (0 if parent is None else os.O_NOFOLLOW)
    descriptor = os.open(path, flags, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def private_folder(parent: int, name: str) -> Iterator[int]:
    """Open a subfolder, creating it durably if need be, and make sure that its mode is 0700."""
    with suppress(FileExistsError):
        os.mkdir(name, 0o700, dir_fd=parent)
        flush(parent)
    with opened_folder(name, parent) as folder:
        if os.fstat(folder).st_mode & 0o777 != 0o700:
            os.fchmod(folder, 0o700)
        yield folder


def write_file(
    folder: int,
    name: str,
    pieces: Iterable[bytes],
    *,
    replace: bool = True,
    mode: int = 0o600,
    keeps_mode: bool = False,
) -> None:
    """Make `name` appear whole or not at all. Without `replace`, raises FileExistsError if it is taken.

    The umask narrows `mode`. With `keeps_mode`, a file that is replaced hands on its own instead.
    """
    with new_file(folder, name, replace=replace, mode=mode, keeps_mode=keeps_mode) as file:
        file.writelines(pieces)


@contextmanager
def new_file(
    folder: int, name: str, *, replace: bool = True, mode: int = 0o600, keeps_mode: bool = False
) -> Iterator[BinaryIO]:
    """`write_file` as a stream. The file takes its name when the block ends without an error."""
    temporary, descriptor = _locked_temporary(folder, mode)
    try:
        with open(descriptor, "wb") as file:
            if keeps_mode:
                with suppress(OSError):  # The file is new, or its file system has no modes.
                    os.fchmod(descriptor, os.stat(name, dir_fd=folder).st_mode & 0o777)
            yield file
            file.flush()
            flush(descriptor)
            if replace:
                os.rename(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
            else:
                os.link(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
                os.unlink(temporary, dir_fd=folder)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary, dir_fd=folder)
        raise
    flush(folder)


def append_file(folder: int, name: str, data: bytes, *, as_line: bool = False, synced: bool = True) -> None:
    """Add all of `data` or none of it. `as_line` first ends a line that a killed writer left open."""
    descriptor = os.open(name, _APPEND, 0o600, dir_fd=folder)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        size = os.fstat(descriptor).st_size
        if as_line and size and os.pread(descriptor, 1, size - 1) != b"\n":
            data = b"\n" + data
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        except OSError:
            os.ftruncate(descriptor, size)
            raise
        if synced:
            flush(descriptor)
            if not size:
                flush(folder)
    finally:
        os.close(descriptor)


def remove_litter(folder: int, names: Iterable[str]) -> None:
    """Of `names` in a folder, remove the temporary files of writers that were killed."""
    for name in names:
        if name.startswith(TEMPORARY_PREFIX):
            with suppress(OSError), open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder)) as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.unlink(name, dir_fd=folder)


def _locked_temporary(folder: int, mode: int) -> tuple[str, int]:
    """A new temporary file, whose lock tells it from litter. One removed before it took hold is remade."""
    while True:
        name = f"{TEMPORARY_PREFIX}{os.urandom(8).hex()}"
        descriptor = os.open(name, _NEW_FILE, mode, dir_fd=folder)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if os.fstat(descriptor).st_nlink:
                return name, descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)
