"""What we replaced or deleted, as plain files in the store, outside the notes' git tree.

The versions of /a/b.md are `note-versions/a/b.md/<time replaced>-<version>.md`.
"""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from threadkeep.base.errors import NotFound
from threadkeep.base.settings import Settings
from threadkeep.fs.durable import opened_folder, write_file
from threadkeep.fs.folders import subfolder
from threadkeep.notes.bundle import is_guest, read_file
from threadkeep.notes.note import version_of
from threadkeep.notes.paths import bundle_name

FOLDER = "note-versions"

_NAME = re.compile(r"(\d{8}T\d{6}\.\d{6}Z)-([0-9a-f]+)\.md")


class Version(NamedTuple):
    """An earlier state of a note. `file` holds its exact bytes."""

    version: str
    replaced: datetime
    file: str


def keep(settings: Settings, path: str, data: bytes) -> None:
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{version_of(data)}.md"
    with subfolder(settings.store, _place(settings, path), create=True) as folder:
        write_file(folder, name, [data])


def exist(settings: Settings, path: str) -> bool:
    return os.path.lexists(_folder(settings, path))


def earlier(settings: Settings, path: str) -> list[Version]:
    """The kept versions of a note, the newest first."""
    folder, names = _folder(settings, path), []
    with suppress(FileNotFoundError, NotADirectoryError):
        names = sorted(os.listdir(folder), reverse=True)
    return [
        Version(
            version=match[2], replaced=datetime.fromisoformat(match[1]), file=os.path.join(folder, match[0])
        )
        for match in map(_NAME.fullmatch, names)
        if match
    ]


def deleted(settings: Settings) -> list[str]:
    """The paths that have kept versions and no note."""
    top = _folder(settings, "")
    paths = (folder.removeprefix(top) for folder, _, names in os.walk(top) if names)
    return [one for one in paths if one[:2] != "/@" and not os.path.lexists(settings.notes_dir + one)]


def fetch(settings: Settings, path: str, version: str | None) -> bytes:
    """The bytes of the newest version that starts with `version`."""
    for kept in earlier(settings, path):
        if kept.version.startswith(version or ""):
            with opened_folder(_folder(settings, path)) as folder:
                return read_file(folder, os.path.basename(kept.file), settings.note_limit_mb).data
    raise NotFound(
        f"{path} has no earlier version {version or ''}".rstrip(), "See `threadkeep notes versions` for it"
    )


def erase(settings: Settings, path: str) -> None:
    for kept in earlier(settings, path):
        os.unlink(kept.file)
    with suppress(OSError):
        os.rmdir(_folder(settings, path))


def _folder(settings: Settings, path: str) -> str:
    return os.path.join(settings.store, _place(settings, path))


def _place(settings: Settings, path: str) -> str:
    """The versions' folder within the store. A guest bundle may have the same paths as our own notes."""
    return FOLDER + (f"/@{bundle_name(settings.notes_dir)}" if is_guest(settings) else "") + path
