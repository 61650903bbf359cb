"""A project's overview and its notes, for a view."""

from threadkeep.api.view import View
from threadkeep.base.model import RECALL_MARK, SessionKey
from threadkeep.continuity.overview.make import IN_FULL, make_overview
from threadkeep.continuity.overview.notes import own_notes
from threadkeep.notes.note import Note

# The notes are picked by when they were indexed and sorted by their own times, so pages agree only if
# each is cut from the same pick.
_FEWEST_READ = 500


def overview(view: View, advice: str, asker: str | None = None) -> str:
    """What a newcomer to an agent's project would need. `advice` says how to get more."""
    extent = IN_FULL._replace(size=min(IN_FULL.size, max(view.settings.reply_limit_kb, 2) * 900))
    key = SessionKey(*asker.split(":", 1)) if asker and ":" in asker else None
    masker = view.store.masker
    with view.store.archive.reading() as db:
        text = make_overview(db, view.scope, masker, key, extent, advice)
    return text or f"{RECALL_MARK} There are no notes or earlier sessions here yet."


def current_notes(view: View, all_projects: bool, limit: int) -> tuple[list[Note], int]:
    """At least the first `limit` of an agent's notes, masked, pinned ones first, and how many there are."""
    masker, scope = view.store.masker, view.scope
    with view.store.archive.reading() as db:
        return own_notes(db, scope, masker, max(limit, _FEWEST_READ), all_projects)
