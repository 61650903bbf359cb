"""Changing several notes, all or none.

A journal in the store names each note's version before and after. While it exists the batch has not
happened, and whoever finds it next puts back what was replaced, from the kept versions.
"""

import json
import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress

from threadkeep.archive.patterns import current_masker
from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.base.settings import Settings
from threadkeep.fs.durable import flush, opened_folder, write_file
from threadkeep.fs.folders import subfolder
from threadkeep.notes import bundle, versions
from threadkeep.notes.errors import Conflict
from threadkeep.notes.note import version_of
from threadkeep.notes.paths import bundle_name
from threadkeep.notes.writer import BundleWriter
from threadkeep.tuples import NamedTuple


class NoteChange(NamedTuple):
    """One note's change, with a `reason` for the log. A new note has no `version`, a deletion no `data`."""

    path: str
    version: str | None
    data: bytes | None
    reason: str


def apply(settings: Settings, changes: Sequence[NoteChange]) -> None:
    """Make all the changes or none. Raises Conflict if a note is no longer at its version."""
    with bundle.writing(settings) as root, opened_folder(settings.store) as store:
        writer = BundleWriter(settings, current_masker(settings), root)
        _undo(settings, root, store)
        for change in changes:
            if _version(settings, change.path) != change.version:
                raise Conflict(f"{change.path} was changed by someone else meanwhile", "Try again")
        steps = [(path, old, None if data is None else version_of(data)) for path, old, data, _ in changes]
        try:
            write_file(store, _journal(settings), [json.dumps(steps).encode()])
            for change in changes:
                _put(writer, change.path, change.version, change.data)
            os.unlink(_journal(settings), dir_fd=store)
        except BaseException:
            with suppress(OSError, ThreadkeepError):  # The journal stays, for the next try.
                _undo(settings, root, store)
            raise
        flush(store)
        writer.explain({change.path: change.reason for change in changes})
        writer.finish()


def recover(settings: Settings) -> list[str]:
    """Undo a batch whose writer was killed. Returns the paths that it named."""
    if not os.path.exists(os.path.join(settings.store, _journal(settings))):
        return []
    with bundle.writing(settings) as root, opened_folder(settings.store) as store:
        return _undo(settings, root, store)


def _undo(settings: Settings, root: int, store: int) -> list[str]:
    try:
        steps = json.loads(bundle.read_file(store, _journal(settings), settings.note_limit_mb).data)
    except FileNotFoundError:
        return []
    writer = BundleWriter(settings, current_masker(settings), root)
    for path, old, new in reversed(steps):
        # A note that has been edited or forgotten since is left as it is.
        with suppress(NotFound):
            if _version(settings, path) == new:
                _put(writer, path, new, None if old is None else versions.fetch(settings, path, old))
        if old is None:
            _remove_empty_folders(root, posixpath.dirname(path))
    os.unlink(_journal(settings), dir_fd=store)
    flush(store)
    return [path for path, _, _ in steps]


def _put(writer: BundleWriter, path: str, version: str | None, data: bytes | None) -> None:
    if version is None:
        writer.create(path, data or b"")
    elif data is None:
        writer.remove(path, writer.current(path, version)[1])
    else:
        writer.replace(path, writer.current(path, version)[1], data)


def _remove_empty_folders(root: int, path: str) -> None:
    with suppress(OSError):
        while path != "/":
            path, name = posixpath.split(path)
            with subfolder(root, path) as folder:
                os.rmdir(name, dir_fd=folder)


def _version(settings: Settings, path: str) -> str | None:
    try:
        return version_of(bundle.load(settings, path).data)
    except NotFound:
        return None


def _journal(settings: Settings) -> str:
    return f"note-batch-{bundle_name(settings.notes_dir)}.json"
