"""One run's folder: claiming it, and removing it and nothing else."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from threadkeep.fs.durable import opened_folder
from threadkeep.fs.locks import lock_at_once
from threadkeep.notes.scratch.bases import own_folder

_ATTEMPTS = 200
_PAUSE_SECONDS = 0.025


@contextmanager
def claimed(base: int, name: str, is_kept: bool = False) -> Iterator[int]:
    """A run's folder, new or left by a run of that name.

    A respawned server may overlap its predecessor, so each holds a shared lock and the last one removes it.
    """
    for _ in range(_ATTEMPTS):
        with ExitStack() as stack:
            try:
                folder = stack.enter_context(own_folder(base, name))
                lock_at_once(folder, shared=True)
                if not _is_named(base, name, folder):
                    continue
            except (BlockingIOError, FileNotFoundError):
                time.sleep(_PAUSE_SECONDS)  # The predecessor is removing it.
                continue
            if not is_kept:
                stack.callback(_release, base, name, folder)
            yield folder
            return
    raise OSError(errno.EBUSY, f"another process keeps {name} locked")


def _release(base: int, name: str, folder: int) -> None:
    with suppress(OSError, RecursionError):
        lock_at_once(folder, shared=False)
        _empty(folder)
        if _is_named(base, name, folder):
            os.rmdir(name, dir_fd=base)


def _is_named(base: int, name: str, folder: int) -> bool:
    return os.path.samestat(os.stat(name, dir_fd=base, follow_symlinks=False), os.fstat(folder))


def _empty(folder: int) -> None:
    device = os.fstat(folder).st_dev
    for name in os.listdir(folder):
        with suppress(OSError):
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if not stat.S_ISDIR(status.st_mode):
                os.unlink(name, dir_fd=folder)
            elif status.st_dev == device:  # What is mounted here is not ours.
                with opened_folder(name, folder) as inner:
                    os.fchmod(inner, 0o700)  # Build tools leave read-only trees.
                    _empty(inner)
                os.rmdir(name, dir_fd=folder)
