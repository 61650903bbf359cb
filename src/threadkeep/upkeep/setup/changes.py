"""From a plan to the disk: what differs, a backup, and one atomic write."""

import codecs
import os
import shutil
import stat
import time
from contextlib import suppress

from threadkeep.agents.setup.plan import NAME, Own, Shared, read, text_of
from threadkeep.base.errors import ThreadkeepError
from threadkeep.formats.config_files.base import Malformed
from threadkeep.fs.durable import opened_folder, write_file
from threadkeep.fs.private import make_folder
from threadkeep.tuples import NamedTuple

_BACKUP = ".threadkeep-backup-"


class Change(NamedTuple):
    """`before` and `after` are None for a file that does not exist."""

    file: Shared | Own
    is_removal: bool
    before: bytes | None
    after: bytes | None
    edits: list[str]


def prepare(file: Shared | Own, is_removal: bool) -> Change | None:
    """None if the file is already as it should be. Changes nothing."""
    edits: list[str] = []
    try:
        before = read(file.path)
        if isinstance(file, Own):
            after = None if is_removal or file.text is None else file.text.encode(errors="surrogateescape")
        elif is_removal:
            after, edits = _without_us(file, before)
        else:
            after, edits = _edited(file, before, is_removal=False)
    except Malformed as error:
        raise ThreadkeepError(f"{file.path} {error}", "Correct that, then run this again") from error
    return None if after == before else Change(file, is_removal, before, after, edits)


def apply(shown: Change) -> str | None:
    """Gives the backup's path, if one was needed."""
    # A running agent may have rewritten its settings while the user was reading.
    if (change := prepare(shown.file, shown.is_removal)) is None:
        return None
    path, backup = change.file.path, None
    try:
        if isinstance(change.file, Shared) and change.before is not None and change.after is not None:
            backup = _back_up(path, change.before)
        if change.after is None:
            _delete(path)
        else:
            _write(path, change.after)
    except OSError as error:
        raise ThreadkeepError(
            f"Cannot write {path}: {error.strerror}", "Check its permissions and its disk"
        ) from error
    return backup


def _edited(file: Shared, data: bytes | None, is_removal: bool) -> tuple[bytes | None, list[str]]:
    document = file.format(text_of(data))
    (file.remove if is_removal else file.add)(document)
    if not document.edits:
        return data, []
    mark = codecs.BOM_UTF8 if data and data.startswith(codecs.BOM_UTF8) else b""
    return mark + document.text.encode(errors="surrogateescape"), document.edits


def _without_us(file: Shared, data: bytes | None) -> tuple[bytes | None, list[str]]:
    """A file that only we have changed goes back to its very bytes, or to not existing."""
    if NAME.encode() not in (data or b""):
        return data, []  # Even if it is broken.
    after, edits = _edited(file, data, is_removal=True)
    if not edits:
        return data, []
    with suppress(Malformed, ThreadkeepError):
        backups = map(read, reversed(_backups(file.path)))
        original = next((old for old in backups if not _edited(file, old, is_removal=True)[1]), None)
        if _edited(file, original, is_removal=False)[0] == data:
            return original, edits
        if original is None and not (after or b"").strip(b"{} \r\n"):
            return None, edits
    return after, edits


def _backups(path: str) -> list[str]:
    folder, name = os.path.split(path)
    return sorted(f"{folder}/{other}" for other in os.listdir(folder) if other.startswith(name + _BACKUP))


def _back_up(path: str, data: bytes) -> str:
    """Beside the file, or beside its link: a repository of dotfiles should gain nothing."""
    earlier = _backups(path)
    if earlier and read(earlier[-1]) == data:
        return earlier[-1]
    backup = f"{path}{_BACKUP}{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
    while os.path.lexists(backup):
        backup += "+"
    with opened_folder(os.path.dirname(path)) as folder:
        write_file(folder, os.path.basename(backup), [data])
    return backup


def _write(path: str, data: bytes) -> None:
    """Through a link, and with the mode and the owner that the file had."""
    place, name = os.path.split(path := os.path.realpath(path))
    if not os.path.isdir(place):
        make_folder(place)
    old = os.stat(path) if os.path.exists(path) else None
    if old and not os.access(path, os.W_OK):
        raise PermissionError(0, "it is read-only")
    with opened_folder(place) as folder:
        write_file(folder, name, [data])
    if old:
        os.chmod(path, stat.S_IMODE(old.st_mode))
        with suppress(PermissionError):
            os.chown(path, old.st_uid, old.st_gid)


def _delete(path: str) -> None:
    os.unlink(os.path.realpath(path))
    folder = os.path.dirname(path)
    if folder.endswith(f"/{NAME}/hooks"):  # A plugin's, which would otherwise keep its folder from going.
        with suppress(OSError):
            os.rmdir(folder)
        folder = os.path.dirname(folder)
    if os.path.basename(folder) == NAME:
        shutil.rmtree(f"{folder}/__pycache__", ignore_errors=True)
        with suppress(OSError):
            os.rmdir(folder)
