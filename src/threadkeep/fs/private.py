"""Creating what only the owner may read, and opening what others wrote."""

import errno
import os
import stat
from typing import BinaryIO


def make_folder(path: str) -> None:
    """Ensure that `path` is a folder with mode 0700. Missing parents are private too."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        if os.path.islink(path):
            raise
        if not os.path.exists(parent := os.path.dirname(path)):
            make_folder(parent)
        os.makedirs(path, 0o700, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        mode = os.fstat(descriptor).st_mode
        if mode & stat.S_ISVTX:
            raise PermissionError(errno.EPERM, "it is a folder shared by all users", path)
        if mode & 0o077:
            os.fchmod(descriptor, 0o700)
    finally:
        os.close(descriptor)


def close_to_others(folder: str) -> None:
    """Set mode 0600 on files that a library created by the process's umask."""
    for entry in os.scandir(folder):
        try:
            if entry.stat().st_mode & 0o077:
                os.chmod(entry.path, 0o600)
        except FileNotFoundError:
            continue


def open_regular(path: str, folder: int | None = None) -> BinaryIO:
    """Open a file for reading, refusing a symlink and never waiting on a FIFO."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file", path)
    return os.fdopen(descriptor, "rb")


def free_bytes(folder: str) -> int:
    usage = os.statvfs(folder)
    return usage.f_bavail * usage.f_frsize
