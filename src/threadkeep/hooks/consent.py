"""Whether a hook may touch a session at all. An agent may go on with one that the user has forgotten."""

from threadkeep.access.scope import is_excluded
from threadkeep.archive.tombstones import table
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import repository_root
from threadkeep.hooks.event import Event


def is_kept_out(settings: Settings, event: Event) -> bool:
    project = repository_root(event.cwd, settings.home)
    if is_excluded(settings, event.session.client, project, event.cwd, event.transcript):
        return True
    return not table.peek(settings.store).sessions.isdisjoint((event.session, event.parent))
