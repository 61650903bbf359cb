"""Warnings that need a closer look: agents' files that were damaged, and rules that protect nothing."""

import os
from collections.abc import Iterator
from contextlib import suppress
from glob import iglob
from shlex import quote

from threadkeep.access.scope import folders_of, places
from threadkeep.agents.discovery import Found
from threadkeep.archive import checkouts, sources
from threadkeep.archive.database import Connection
from threadkeep.base.errors import StoreError
from threadkeep.base.rules import matches
from threadkeep.base.settings import Settings
from threadkeep.continuity.export.damage import last_sound, state_of
from threadkeep.formats.sources import Collection
from threadkeep.sync.plan import SyncPlan


def damaged_files(db: Connection, found: Found, plan: SyncPlan, scratch: str) -> Iterator[str]:
    """A warning for each file that was garbled, emptied or cut, with the command that restores it."""
    doubtful = sources.doubtful(db) | {source.path for source in plan.changed}
    for source in found.sources:
        if isinstance(source.format, Collection) or (source.size and source.path not in doubtful):
            continue
        # A file that cannot be opened, and a damaged archive, have reports of their own.
        with suppress(OSError, StoreError):
            if versions := sources.kept_at(db, source.path):
                sound = last_sound(db, versions)
                if (state := state_of(db, sound, source.path, scratch)) not in ("present", "different"):
                    name = quote(sources.session_name(db, sound))
                    yield (
                        f"{source.path} was {state}. Its last sound version is kept:"
                        f" `threadkeep restore {name} --replace-damaged` puts it back."
                    )


def idle_rules(db: Connection, settings: Settings) -> Iterator[str]:
    """A warning for each rule that fits no known session, no note and no folder on disk."""
    known = places(db)
    folders = {folder for place in known for folder in folders_of(settings, place)}
    folders |= {*sources.excluded_folders(db).values(), *(place.path for place in known)}
    folders |= {one.folder for one in checkouts.load(db, with_worktrees=True)}
    for setting in ("sealed_projects", "exclude_projects", "exclude_paths"):
        for rule in getattr(settings, setting):
            if not (_is_on_disk(rule) or any(matches(folder, [rule]) for folder in folders)):
                yield f"The rule {rule!r} in {setting} matches nothing so far. Check its spelling."


def _is_on_disk(rule: str) -> bool:
    return os.path.isabs(rule) and (os.path.exists(rule) or any(iglob(rule)))
