"""A store as a .tar.gz of plain files and folders."""

import gzip
import os
import posixpath
import shutil
import stat
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from threadkeep.compat.anolisa.errors import Invalid, Outside, ToolFailure
from threadkeep.compat.anolisa.layout import META
from threadkeep.compat.anolisa.paths import is_staged
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.fs.durable import flush
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.folders import subfolder

_PIECE = 1 << 20
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW


class Damaged(ToolFailure):
    def __init__(self, reason: object) -> None:
        super().__init__(f"io: the snapshot's archive is damaged ({reason})")


def pack(tree: FileTree, file: BinaryIO) -> None:
    """Write everything but `.anolisa` to `file`."""
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6, format=tarfile.GNU_FORMAT) as archive:
        for item in tree.walk(admits=_is_packed, is_strict=True):
            if item.is_symlink:
                raise Outside(well_formed(item.path))
            member = tarfile.TarInfo(item.path)
            member.mode, member.mtime = stat.S_IMODE(item.status.st_mode), int(item.status.st_mtime)
            if item.is_folder:
                member.type = tarfile.DIRTYPE
                archive.addfile(member)
            elif item.is_file:
                _add_file(archive, member, tree)


def verify(file: BinaryIO) -> None:
    """Read to gzip's checksum, which tar stops short of. Raises `Damaged`."""
    with _damage_reported(), gzip.open(file) as stream:
        if not stream.read(_PIECE):
            raise EOFError("it is empty")
        while stream.read(_PIECE):
            pass
    file.seek(0)


def unpack(file: BinaryIO, folder: int) -> None:
    """Unpack into an empty folder, durably."""
    verify(file)
    with _damage_reported(), tarfile.open(fileobj=file, mode="r|gz") as archive:
        for member in archive:
            path = posixpath.normpath(member.name)
            if path.startswith("/") or ".." in member.name.split("/"):
                raise Outside(well_formed(member.name))
            if not (member.isfile() or member.isdir()):
                raise Invalid(f"snapshot member '{well_formed(path)}' is not a file or a directory")
            if path != "." and path.partition("/")[0].lower() != META:
                _extract(archive, member, path, folder)
    # Syncing afterwards lets the disk take many files at once.
    for _, _, names, inner in os.fwalk(dir_fd=folder):
        for name in names:
            with open(os.open(name, os.O_RDONLY, dir_fd=inner), "rb") as unpacked:
                flush(unpacked.fileno())
        flush(inner)


def _is_packed(path: str) -> bool:
    return path != META and not is_staged(posixpath.basename(path))


def _add_file(archive: tarfile.TarFile, member: tarfile.TarInfo, tree: FileTree) -> None:
    with tree.opened(member.name) as source:
        member.size = os.fstat(source.fileno()).st_size
        try:
            archive.addfile(member, source)
        except OSError as error:
            if error.errno:
                raise
            name = well_formed(member.name)
            raise ToolFailure(f"io: '{name}' shrank while it was read; try again") from error


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, path: str, root: int) -> None:
    place, name = (path, "") if member.isdir() else posixpath.split(path)
    with subfolder(root, place, create=True) as folder:
        if source := archive.extractfile(member):
            with open(os.open(name, _NEW_FILE, member.mode & 0o777 | 0o400, dir_fd=folder), "wb") as file:
                shutil.copyfileobj(source, file)
            os.utime(name, (member.mtime, member.mtime), dir_fd=folder)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise Damaged(error) from error
