"""The scope of the session that a hook speaks to."""

from threadkeep.access.scope import Scope, agent_scope
from threadkeep.archive.database import Connection
from threadkeep.base.settings import Settings
from threadkeep.hooks.event import Event, own_session
from threadkeep.hooks.reading import archive_of


def scope_of(db: Connection, settings: Settings, event: Event) -> Scope:
    reach = None
    if settings.reach_only:
        from threadkeep.family.current import CurrentTree

        tree = CurrentTree(archive_of(settings.store), settings, discovers=True).get()
        reach = tree.reach(own_session(event, settings.env))
    return agent_scope(db, settings, event.cwd, event.conversation, reach)
