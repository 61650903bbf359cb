"""What a new session is told of its project, or its conversation."""

from threadkeep.archive.database import Connection
from threadkeep.base.masking import Masker
from threadkeep.base.settings import Settings
from threadkeep.continuity.overview.make import AT_START, make_overview
from threadkeep.hooks.event import Event
from threadkeep.hooks.scoping import scope_of

_ADVICE = (
    'memory_browse(what="overview") tells more, memory_read opens a [ref], memory_handoff resumes a session, '
    "and memory_recall searches everything."
)


def reminder(db: Connection, settings: Settings, masker: Masker, event: Event) -> str | None:
    """None where there is nothing but this session."""
    scope = scope_of(db, settings, event)
    return make_overview(db, scope, masker, event.session, AT_START, _ADVICE)
