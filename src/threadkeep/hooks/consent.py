"""Whether a hook may touch a session at all. An agent may go on with one that the user has forgotten."""

import os
from contextlib import closing, suppress

from threadkeep.archive.database import Archive
from threadkeep.archive.tombstones import Tombstones
from threadkeep.config import Settings
from threadkeep.errors import StoreError
from threadkeep.fs.paths import repository_root
from threadkeep.hooks.event import Event
from threadkeep.scope import is_excluded

_PATIENCE_SECONDS = 0.05


def is_kept_out(settings: Settings, event: Event) -> bool:
    project = repository_root(event.cwd, settings.home)
    if is_excluded(settings, event.session.client, project, event.cwd, event.transcript):
        return True
    # A checkpoint must not depend on the database. If that cannot answer, sync still keeps the session out.
    with suppress(StoreError):
        if os.path.exists(f"{settings.store}/archive.sqlite"):
            with closing(Archive(settings.store, _PATIENCE_SECONDS)) as archive, archive.reading() as db:
                return not Tombstones.load(db).sessions.isdisjoint((event.session, event.parent))
    return False
