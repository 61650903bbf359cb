"""Reaching and listing what lies below a folder, a descriptor at a time, so that no symlink leads outside."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from threadkeep.fs.durable import flush, opened_folder
from threadkeep.tuples import NamedTuple

# How the kernel says that a path leads nowhere, or leads through a file or a symlink.
ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)

_FOLDER = os.O_RDONLY | os.O_DIRECTORY


class TreeItem(NamedTuple):
    path: str
    status: os.stat_result

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    @property
    def is_symlink(self) -> bool:
        return stat.S_ISLNK(self.status.st_mode)


def item_in(folder: int, name: str, prefix: str = "") -> TreeItem:
    """What has this name in an open folder. A symlink is not followed."""
    return TreeItem(prefix + name, os.stat(name, dir_fd=folder, follow_symlinks=False))


@contextmanager
def subfolder(top: int | str, path: str, create: bool = False, mode: int = 0o700) -> Iterator[int]:
    """Open a folder below `top`, which is a descriptor or a path. One that is created has `mode`."""
    # A sync comes here twice for each note, and a stack of context managers would slow it.
    folder = os.dup(top) if isinstance(top, int) else os.open(top, _FOLDER)
    try:
        for name in filter(None, path.split("/")):
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, mode, dir_fd=folder)
                    flush(folder)
            parent, folder = folder, os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=folder)
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def ensure_folder(path: str, mode: int = 0o700) -> None:
    """Create a folder and its missing parents, by default private. What exists keeps its mode."""
    if not os.path.lexists(path):
        ensure_folder(parent := os.path.dirname(path), mode)
        with suppress(FileExistsError):
            os.mkdir(path, mode)
        # A parent that many users share may let us write to it and not read it.
        with suppress(PermissionError), opened_folder(parent) as above:
            flush(above)


def walk(
    folder: int,
    prefix: str,
    depth: int,
    admits: Callable[[str], bool],
    on_error: Callable[[str, OSError], object],
) -> Iterator[TreeItem]:
    """All that `admits` lets in, by name and down to `depth` levels. Each path starts with `prefix`."""
    for name in sorted(os.listdir(folder)):
        if not admits(path := prefix + name):
            continue
        try:
            yield (item := item_in(folder, name, prefix))
            if depth > 1 and item.is_folder:
                with opened_folder(name, folder) as child:
                    yield from walk(child, f"{path}/", depth - 1, admits, on_error)
        except FileNotFoundError:
            continue  # Removed since it was listed.
        except OSError as error:
            on_error(path, error)
