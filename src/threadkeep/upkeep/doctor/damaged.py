"""Agents' files that were garbled, emptied or cut short after a sound version was kept."""

from collections.abc import Iterator
from contextlib import suppress
from shlex import quote

from threadkeep.agents.discovery import Found
from threadkeep.archive import sources
from threadkeep.archive.database import Connection
from threadkeep.base.errors import StoreError
from threadkeep.continuity.export.damage import last_sound, state_of
from threadkeep.formats.sources import Collection
from threadkeep.sync.plan import SyncPlan


def damaged_files(db: Connection, found: Found, plan: SyncPlan, scratch: str) -> Iterator[str]:
    """A warning for each, with the command that restores it."""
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
