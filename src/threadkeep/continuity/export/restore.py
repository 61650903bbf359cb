"""Putting an agent's files back as they were when last sound. Nothing is ever destroyed."""

import os
from contextlib import suppress
from itertools import count
from typing import Literal, NamedTuple

from threadkeep.archive import catalog, sources
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.sources import Kept
from threadkeep.base.errors import NotFound, StoreError
from threadkeep.base.model import SessionKey
from threadkeep.base.settings import Settings
from threadkeep.continuity.export.damage import as_file, last_sound, state_of
from threadkeep.continuity.export.places import Places
from threadkeep.formats.tail import packed
from threadkeep.fs.durable import flush, opened_folder, write_file


class Restored(NamedTuple):
    """A file is `present` if it is there and starts with what was kept, and `different` if it does not.

    `moved` gives the new path of a damaged file that made way.
    """

    path: str
    outcome: Literal["restored", "present", "different", "moved"]


def restore(
    db: Connection, settings: Settings, entry: Entry, folder: str | None, replace_damaged: bool
) -> list[Restored]:
    """With `folder`, files go under it, by their whole paths, instead of to where their agent looks."""
    sessions = [[last_sound(db, file) for file in sources.files_of(db, row)] for row in _needed(db, entry)]
    if not any(kept.is_transcript for kept in sessions[0]):
        fate = (
            f"was pulled from {entry.session.machine}"
            if entry.session.machine
            else "is not kept as a file of its own"
        )
        cause = f"{entry.session.client}:{entry.session.id} {fate}"
        raise NotFound(cause, "Use `threadkeep export` or `threadkeep handoff` instead")
    places = _places(settings, entry.session.client, [kept for files in sessions for kept in files], folder)
    return [
        outcome
        for files in sessions
        for kept in _distinct(files, places)
        for outcome in _put_back(
            db,
            kept,
            os.path.abspath(folder) + kept.path if folder else places[kept],
            settings.store,
            replace_damaged,
        )
    ]


def _needed(db: Connection, entry: Entry) -> list[int]:
    """The session, its sub-agents at any depth, and whatever any of them builds on."""
    rows = [entry.row]
    for row in rows:
        rows += [child.row for child in catalog.entries(db, "parent = ? AND relation = 'subagent'", row)]
    for row in rows:
        summary = catalog.load_summary(db, row)
        bases = (
            catalog.row_of(db, SessionKey(entry.session.client, name))
            for name in (summary.links.needs if summary else ())
        )
        rows += [base for base in bases if base and base not in rows]
    return rows


def _places(settings: Settings, client: str, files: list[Kept], folder: str | None) -> dict[Kept, str]:
    """Where the agent looks for each file now. With `folder`, an unknown place does no harm."""
    places, found = Places(settings, client), {}
    is_in_place = any(os.path.lexists(kept.path) for kept in files)
    for kept in files:
        if not ((place := places.of(kept.path, is_in_place)) or folder):
            raise NotFound(
                f"{kept.path} was in a folder that is gone, and {client} has no place for it here",
                "Make that folder, or restore elsewhere with --to",
            )
        found[kept] = place or kept.path
    return found


def _distinct(files: list[Kept], places: dict[Kept, str]) -> list[Kept]:
    """A file that was renamed, or copied, is wanted in one place: where it still is, or was last."""
    by_place = {places[kept]: kept for kept in files}
    latest = {}
    for kept in sorted(by_place.values(), key=lambda kept: (os.path.lexists(places[kept]), kept.source)):
        latest[kept.opening if kept.is_transcript else kept.path] = kept
    return list(latest.values())


def _put_back(db: Connection, kept: Kept, path: str, scratch: str, replace_damaged: bool) -> list[Restored]:
    pieces, (above, name) = as_file(db, kept), os.path.split(path)
    try:
        if is_taken := os.path.lexists(path):
            is_file = os.path.isfile(path) and not os.path.islink(path)
            state = state_of(db, kept, path, scratch) if is_file else "different"
            if state in ("present", "different") or not replace_damaged:
                return [Restored(path, "present" if state == "present" else "different")]
        os.makedirs(above, 0o700, exist_ok=True)
        with opened_folder(above) as folder:
            moved = [Restored(f"{above}/{_link_aside(folder, name)}", "moved")] if is_taken else []
            write_file(folder, name, packed(name, pieces), replace=is_taken)
    except FileExistsError:
        return [Restored(path, "different")]
    except OSError as error:
        raise StoreError(
            f"Cannot restore {path}: {error.strerror}", "Fix that, or restore elsewhere with --to"
        ) from error
    return [*moved, Restored(path, "restored")]


def _link_aside(folder: int, name: str) -> str:
    """Give a file a second name, which no agent takes for a transcript, and return it."""
    for number in count(1):
        with suppress(FileExistsError):
            os.link(name, aside := f"{name}.damaged.bak.{number}", src_dir_fd=folder, dst_dir_fd=folder)
            break
    flush(folder)
    return aside
