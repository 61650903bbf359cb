"""Seals and exclusions that match nothing, and so protect nothing."""

import os
from collections.abc import Iterator
from glob import iglob

from threadkeep.access.scope import folders_of, places
from threadkeep.archive import sources
from threadkeep.archive.database import Connection
from threadkeep.base.rules import matches
from threadkeep.base.settings import Settings


def idle_rules(db: Connection, settings: Settings) -> Iterator[str]:
    """A warning for each rule that fits no known session, no note and no folder on disk."""
    known = places(db)
    folders = {folder for place in known for folder in folders_of(settings, place)}
    folders |= {*sources.excluded_folders(db).values(), *(place.path for place in known)}
    for setting in ("sealed_projects", "exclude_projects", "exclude_paths"):
        for rule in getattr(settings, setting):
            if not (_is_on_disk(rule) or any(matches(folder, [rule]) for folder in folders)):
                yield f"The rule {rule!r} in {setting} matches nothing so far. Check its spelling."


def _is_on_disk(rule: str) -> bool:
    return os.path.isabs(rule) and (os.path.exists(rule) or any(iglob(rule)))
