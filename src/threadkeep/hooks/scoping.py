"""The scope of the session that a hook speaks to."""

from contextlib import closing

from threadkeep.access.scope import Scope, agent_scope
from threadkeep.archive.database import Archive, Connection
from threadkeep.base.settings import Settings
from threadkeep.hooks.event import Event, own_session

_TIMEOUT_SECONDS = 0.5


def scope_of(db: Connection, settings: Settings, event: Event) -> Scope:
    reach = None
    if settings.reach_only:
        from threadkeep.family.current import CurrentTree

        with closing(Archive(settings.store, _TIMEOUT_SECONDS)) as archive:
            tree = CurrentTree(archive, settings, discovers=True).get()
        reach = tree.reach(own_session(event, settings.env))
    return agent_scope(db, settings, event.cwd, event.conversation, reach)
