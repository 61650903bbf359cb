"""The bundle's files. Each is reached from the root's descriptor, so no symlink leads outside."""

import errno
import os
import posixpath
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import BinaryIO

from threadkeep.base.errors import BadRequest, NotFound, StoreError
from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.fs.durable import opened_folder
from threadkeep.fs.encoding import decode, wide_encoding
from threadkeep.fs.folders import ABSENT, TreeItem, ensure_folder, subfolder, walk
from threadkeep.fs.locks import holding
from threadkeep.fs.private import open_regular
from threadkeep.notes.errors import NoteTooLarge
from threadkeep.notes.listing import DEEPEST
from threadkeep.notes.note import Note, parse_note
from threadkeep.tuples import NamedTuple


class Stored(NamedTuple):
    data: bytes
    modified: float
    mode: int


def is_guest(settings: Settings) -> bool:
    """Whether the bundle is another server's, which other programs and people may read and write too."""
    return settings.notes_dir == settings.guest_bundle


def file_mode(settings: Settings) -> int:
    """The mode of a new file. Our own notes are private, and a guest bundle's follow the umask."""
    return 0o666 if is_guest(settings) else 0o600


def folder_mode(settings: Settings) -> int:
    return 0o777 if is_guest(settings) else 0o700


def read_file(folder: int, name: str, limit_mb: int) -> Stored:
    """Read a regular file, never following a symlink or waiting on a FIFO."""
    with open_regular(name, folder) as file:
        status = os.fstat(file.fileno())
        check_size(name, status.st_size, limit_mb)
        return Stored(data=file.read(), modified=status.st_mtime, mode=stat.S_IMODE(status.st_mode))


def read_text(stream: BinaryIO, limit_mb: int) -> str:
    """A note's text from a stream, which is read no further than the limit."""
    head = stream.read(4)
    # The limit is on UTF-8, which may be a quarter of the size of UTF-32.
    most = (limit_mb << 20) * (4 if wide_encoding(head) else 1)
    if len(data := head + stream.read(most)) > most:
        raise BadRequest(
            f"The text is over the limit of {limit_mb} MiB for a note", "Split it, or raise note_limit_mb"
        )
    return decode(data)


def check_size(name: str, size: int, limit_mb: int) -> None:
    if size > limit_mb << 20:
        error = NoteTooLarge(
            f"{name} is {size:,} bytes, over the limit of {limit_mb} MiB for a note",
            "Split it, or raise note_limit_mb",
        )
        error.size = size
        raise error


def load(settings: Settings, path: str) -> Stored:
    folder_path, name = posixpath.split(path)
    try:
        with subfolder(settings.notes_dir, folder_path) as folder:
            return read_file(folder, name, settings.note_limit_mb)
    except OSError as error:
        if error.errno in ABSENT:
            raise no_such_note(path) from error
        raise StoreError(
            f"Cannot read the note {path}: {error.strerror}", "Make it a readable file"
        ) from error


def load_note(settings: Settings, path: str, parsed: Mapping[str, dict[str, Json]] = {}) -> Note:
    stored = load(settings, path)
    return parse_note(path, stored.data, stored.modified, settings.home, parsed)


def contents(
    settings: Settings, admits: Callable[[str], bool], on_error: Callable[[str, OSError], object]
) -> Iterator[TreeItem]:
    """Every file, folder and symlink that `admits` lets in, as deep as notes may lie."""
    try:
        with opened_folder(settings.notes_dir) as root:
            yield from walk(root, "/", DEEPEST + 1, admits, on_error)
    except OSError as error:
        if os.path.lexists(settings.notes_dir):
            on_error("/", error)


def no_such_note(path: str) -> NotFound:
    return NotFound(f"There is no note {path}", "Search for it, and use the ref of the hit")


@contextmanager
def writing(settings: Settings) -> Iterator[int]:
    """The root's descriptor, for one writer at a time.

    The lock is on the folder itself: it leaves nothing in a git tree, and binds other stores too.
    """
    try:
        ensure_folder(settings.notes_dir, folder_mode(settings))
        with opened_folder(settings.notes_dir) as root, holding(root):
            yield root
    except OSError as error:
        if error.errno in (errno.ENOTDIR, errno.ELOOP):
            raise BadRequest(
                f"{error.filename!r} is a symlink or a file, not a folder of notes", "Choose another path"
            ) from error
        raise StoreError(
            f"Cannot save a note in {settings.notes_dir}: {error.strerror}",
            "Check that the folder and the store are writable, and that their disks have room",
        ) from error
