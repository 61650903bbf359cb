"""A brief from the store, and from whatever of the transcript is not in it yet."""

from collections.abc import Iterator
from contextlib import suppress

from threadkeep.archive import catalog, messages
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.records import load_chunk
from threadkeep.base.errors import StoreError
from threadkeep.base.masking import Masker
from threadkeep.base.model import DEPTH_LIMIT, SessionKey
from threadkeep.continuity.handoff import steps
from threadkeep.continuity.handoff.brief import REPORTS, write_brief
from threadkeep.continuity.handoff.outline import Outline, SubagentReport, with_ancestors
from threadkeep.continuity.handoff.steps import Unsynced
from threadkeep.formats.summary import Summary
from threadkeep.work.history import History


def make_brief(
    db: Connection,
    masker: Masker,
    key: SessionKey,
    visible: set[int] | None,
    tokens: int,
    unsynced: Unsynced | tuple[()] = (),
) -> str | None:
    """None if the session has said nothing. `visible` has the other sessions that may be quoted."""
    row, history = catalog.row_of(db, key) or 0, History(db, masker)
    own, summary = steps.stored_steps(history, row), catalog.load_summary(db, row)
    branch = _current_branch(history, row)
    if unsynced:
        known = {(step.fingerprint, step.anchor) for step in own}
        own += [step for step in unsynced.steps if (step.fingerprint, step.anchor) not in known]
        summary, branch = unsynced.summary, unsynced.branch or branch
    if not (summary and (own or history.rows(row))):
        return None
    children = [
        child
        for child in catalog.entries(db, "parent = ? AND relation = 'subagent'", row)
        if visible is None or child.row in visible
    ]
    ancestors = (
        steps.stored_steps(history, entry.row) for entry in _ancestors(db, key, summary, visible, unsynced)
    )
    outline = Outline(
        name=str(key),
        steps=with_ancestors(own, ancestors),
        reports=list(_reports(history, children[:REPORTS])),
        folder=summary.tally.folder or summary.details.cwd,
        branch=branch or summary.tally.branch,
        is_branch_current=branch is not None,
        other_changes=_other_changes(db, row, children),
    )
    return write_brief(outline, tokens, history.masked)


def _ancestors(
    db: Connection,
    key: SessionKey,
    summary: Summary,
    visible: set[int] | None,
    unsynced: Unsynced | tuple[()],
) -> Iterator[Entry]:
    """The sessions that this one was forked or continued from, the nearest first, as far as they may be seen.

    Anyone can paste a brief that names a session, so the line also ends at another project or conversation.
    """
    own = catalog.entry(db, catalog.row_of(db, key) or 0)
    if (own.session if own else summary.lineage).relation == "subagent":
        return
    seen = {own.row} if own else set()
    entry = catalog.entry(db, (own.origin if own else _claimed_origin(db, key, summary)) or 0)
    while entry and entry.row not in seen and len(seen) < DEPTH_LIMIT:
        theirs = entry.session
        is_admitted = unsynced.scope.admits(entry.place) if unsynced else True
        is_alike = not own or (theirs.project, theirs.peer) == (own.session.project, own.session.peer)
        if not (is_admitted and is_alike and (visible is None or entry.row in visible)):
            return
        seen.add(entry.row)
        yield entry
        entry = None if theirs.relation == "subagent" else catalog.entry(db, entry.origin or 0)


def _claimed_origin(db: Connection, key: SessionKey, summary: Summary) -> int | None:
    """For a session that no sync has placed yet."""
    claimed = [SessionKey(key.client, name) for name in summary.lineage.parents]
    if summary.lineage.continues:
        client, _, name = summary.lineage.continues.partition(":")
        claimed.append(SessionKey(client, name))
    return next(filter(None, (catalog.row_of(db, one) for one in claimed)), None)


def _current_branch(history: History, session: int) -> str | None:
    """From the latest records: the table of branches does not tell of a return to an earlier one."""
    with suppress(StoreError):
        for row in reversed(history.rows(session)[-steps.BRANCH_SOUGHT :]):
            if branch := steps.branch_in(load_chunk(history.db, row.chunk), row.record):
                return branch
    return None


def _other_changes(db: Connection, session: int, children: list[Entry]) -> list[str]:
    """The files that sub-agents changed, and those that the agent lists as changed without showing a call."""
    query = """
        SELECT path FROM call_files JOIN calls USING (session, message)
        WHERE session IN (SELECT value FROM json_each(?)) AND is_edit AND failed IS NOT 1
        UNION SELECT path FROM touches WHERE session = ? AND is_changed
    """
    return [path for (path,) in db.execute(query, (str([child.row for child in children]), session))]


def _reports(history: History, children: list[Entry]) -> Iterator[SubagentReport]:
    for child in children:
        row = messages.last_with_role(history.db, child.row, "assistant")
        if row and not row.is_reasoning:
            yield SubagentReport(history.masked(child.session.title or ""), steps.stored_step(history, row))
