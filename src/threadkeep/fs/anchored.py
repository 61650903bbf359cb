"""Reading below a folder's descriptor, so that no symlink or swapped name can lead elsewhere."""

import errno
import os
import stat

_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_FIRST_READ = 512


class TooLong(Exception):
    """The file, or its first line, is over the budget."""


def signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def open_listed(folder: int, name: str, listed: os.stat_result) -> int:
    """Open the very file or folder that was `listed` under this name."""
    descriptor = os.open(name, _READ | (os.O_DIRECTORY if stat.S_ISDIR(listed.st_mode) else 0), dir_fd=folder)
    try:
        _require_same(os.fstat(descriptor), listed)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def read_listed(
    folder: int, name: str, listed: os.stat_result, budget: int, first_line: bool = False
) -> bytes:
    """Read a file, or up to its first line feed, and check that its name still leads to it."""
    if not first_line and listed.st_size > budget:
        raise TooLong
    descriptor = open_listed(folder, name, listed)
    try:
        data, size = b"", _FIRST_READ if first_line else listed.st_size + 1
        while piece := os.read(descriptor, min(size, budget + 1 - len(data))):
            data, size = data + piece, size * 4
            if first_line and b"\n" in data.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n"):
                break
            if len(data) > budget:
                raise TooLong
    finally:
        os.close(descriptor)
    _require_same(os.stat(name, dir_fd=folder, follow_symlinks=False), listed)
    return data


def _require_same(found: os.stat_result, listed: os.stat_result) -> None:
    if found.st_ino != listed.st_ino or found.st_dev != listed.st_dev:
        raise OSError(errno.ESTALE, "it was swapped for another file while being read")
