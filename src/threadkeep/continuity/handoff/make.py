"""A brief from the store, and from whatever of the transcript is not in it yet."""

from collections.abc import Iterable

from threadkeep.archive import catalog
from threadkeep.archive.database import Connection
from threadkeep.base.masking import Masker
from threadkeep.base.model import SessionKey
from threadkeep.continuity.handoff import brief, steps
from threadkeep.continuity.handoff.brief import Item

_REPORTS = 6


def make_brief(
    db: Connection,
    masker: Masker,
    key: SessionKey,
    visible: set[int] | None,
    tokens: int,
    unsynced: Iterable[steps.Step] = (),
) -> str | None:
    """None if the session has said nothing."""
    found = [*steps.stored_steps(db, masker, key), *unsynced]
    children = catalog.entries(db, "parent = ? AND relation = 'subagent'", catalog.row_of(db, key) or 0)
    titles = {child.row: child.session.title for child in children if visible is None or child.row in visible}
    reports = steps.reports(db, masker, list(titles)[:_REPORTS])
    items = [Item(step.ref, f"{(titles[child] or '')[:50]}: {step.text}") for child, step in reports]
    return brief.render(str(key), brief.sections(found, items), tokens) if found else None
