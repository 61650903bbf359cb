"""Making a new store that appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from threadkeep.archive.database import Archive
from threadkeep.base.errors import BadRequest, StoreError
from threadkeep.base.settings import HUB_LOGIN, Settings
from threadkeep.fs.durable import TEMPORARY_PREFIX, flush, opened_folder, write_file
from threadkeep.fs.paths import is_within

_PIECE_BYTES = 1 << 20


def backup(settings: Settings, archive: Archive, target: str) -> None:
    """Searches and saves go on meanwhile. Only syncs wait, so that the index matches the archive."""
    with new_store(settings, target) as folder, archive.quiescent():
        archive.copy_to(f"{folder}/archive.sqlite")
        copy_files(settings, folder, with_index=True)


@contextmanager
def new_store(settings: Settings, target: str) -> Iterator[str]:
    """Yields a folder to fill, which then takes the name `target`."""
    target = os.path.realpath(target)
    if os.path.lexists(target) and (not os.path.isdir(target) or os.listdir(target)):
        raise BadRequest(f"{target} already exists", "Name a new or empty folder")
    if any(is_within(target, os.path.realpath(own)) for own in (settings.store, settings.notes_dir)):
        raise BadRequest(f"{target} is inside the store", "Name a folder elsewhere")
    parent, name = os.path.split(target)
    folder = f"{parent}/.{name}.threadkeep-partial"
    try:
        shutil.rmtree(folder, ignore_errors=True)  # Left by a run that was killed.
        os.makedirs(folder, 0o700)
        yield folder
        os.rename(folder, target)
        with opened_folder(parent) as descriptor:
            flush(descriptor)
    except OSError as error:
        raise StoreError(
            f"Cannot write {target}: {error.strerror}", "Check its disk; the store is unchanged"
        ) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def copy_files(settings: Settings, folder: str, with_index: bool) -> None:
    """All but the database and the hub's token. Notes that are kept elsewhere come too, as `notes`."""
    names = [
        name
        for name in os.listdir(settings.store)
        if not name.startswith("archive.sqlite") and name not in ("notes", HUB_LOGIN)
    ]
    wanted = {name: f"{settings.store}/{name}" for name in names if with_index or name != "index"}
    with opened_folder(folder) as descriptor:
        for name, path in {**wanted, "notes": os.path.realpath(settings.notes_dir)}.items():
            _copy(path, descriptor, name)


def _copy(path: str, folder: int, name: str) -> None:
    if name.startswith(TEMPORARY_PREFIX):
        return
    with suppress(FileNotFoundError):  # Pruned or deleted since it was listed.
        if os.path.islink(path):
            os.symlink(os.readlink(path), name, dir_fd=folder)
        elif os.path.isdir(path):
            os.mkdir(name, 0o700, dir_fd=folder)
            with opened_folder(name, folder) as inner:
                for entry in os.listdir(path):
                    _copy(f"{path}/{entry}", inner, entry)
            flush(folder)
        elif os.path.isfile(path):
            with open(path, "rb") as file:
                write_file(folder, name, iter(lambda: file.read(_PIECE_BYTES), b""))
