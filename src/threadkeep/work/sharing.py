"""What other machines need of a session's edits and failures. Every text is masked."""

import json
import os
from collections.abc import Collection, Iterator

from threadkeep.access.projects import Projects
from threadkeep.archive.messages import Row
from threadkeep.fs.paths import part_below
from threadkeep.work.attribution import Finding, attribute
from threadkeep.work.cases import PastFailure, mended_cases
from threadkeep.work.changes import LineChange, line_changes
from threadkeep.work.files import with_calls
from threadkeep.work.fixes import fix_of
from threadkeep.work.history import History, RecordedCall
from threadkeep.work.lines import REACH
from threadkeep.work.objections import objection_to
from threadkeep.work.results import FixStep, Mending
from threadkeep.work.shared import SharedEdit, SharedFix
from threadkeep.work.symptoms import is_noise

_MOST_ERRORS = 4
_EACH = "IN (SELECT value FROM json_each(?))"
_FAILURES = f"""
calls.session {_EACH} AND kind IN ('command', 'commit') AND (failed OR verdict_in = 'output')
AND (calls.session, calls.anchor) IN (SELECT session, anchor FROM failures WHERE session {_EACH})
"""


def edits_to_share(
    history: History, projects: Projects, sessions: Collection[int], origins: Collection[int]
) -> Iterator[tuple[Row, str, SharedEdit]]:
    """Each edit within the project, with its path from the top. What was copied from `origins` is theirs."""
    query = f"SELECT session, message, number, path FROM call_files WHERE is_edit AND session {_EACH}"
    calls = with_calls(history, history.db.execute(query, (json.dumps([*sessions, *origins]),)))
    paths = {
        one: _within_project(history, projects, *one)
        for one in {(one.call.row.session, one.path) for one in calls if one.call.row.session in sessions}
    }
    own = (one for one in calls if paths.get((one.call.row.session, one.path)))
    for change in line_changes(history, own, history.masked):
        row, kept = change.call.row, _near_added(change)
        edit = SharedEdit(
            kind=change.kind,
            lines=[change.lines[index] for index in kept],
            added=[place for place, index in enumerate(kept) if index in change.added],
            removed=change.removed if change.kind == "replace" else [],  # No call shows what it overwrote.
            has_outcome=change.call.failed is not None,
            attribution=attribute(history, Finding(change.call, "", [change.path], change.added_lines)),
        )
        yield row, history.masked(paths[row.session, change.path]), edit


def fixes_to_share(
    history: History, projects: Projects, sessions: Collection[int], origins: Collection[int]
) -> Iterator[tuple[Row, str, SharedFix]]:
    """Each error that was mended, with its signature."""
    rows = [*sessions, *origins]
    for call in history.originals(history.calls(_FAILURES, rows, rows), lambda call: call.row):
        if call.row.session in sessions:
            for signature, fix in _fixes(history, call):
                yield call.row, signature, _with_project_paths(history, projects, call.row.session, fix)


def _fixes(history: History, call: RecordedCall) -> Iterator[tuple[str, SharedFix]]:
    row = call.row
    query = "SELECT signature, account FROM mendings WHERE session = ? AND message = ?"
    mendings = {
        signature: Mending(*history.masked_again(json.loads(account)))
        for signature, account in history.db.execute(query, (row.session, row.id))
    }
    query = "SELECT signature FROM failures WHERE session = ? AND anchor = ?"
    signatures = [one for (one,) in history.db.execute(query, (row.session, row.anchor))]
    for place, signature in enumerate(sorted(signatures, key=lambda one: one not in mendings)):
        mending = mendings.get(signature)
        if (mending or place < _MOST_ERRORS) and not is_noise(history, signature):
            case = next(mended_cases(history, [PastFailure(call, signature, 0, True)]), None)
            objection = None
            if mending and mending.ways:
                objection = objection_to(history, row, mending.done, mending.ways)
            if mending and mending.explanation:  # A message's id means nothing on another machine.
                mending = mending._replace(explanation=(0, mending.explanation[1]))
            if mending or case:
                fix = fix_of(history, case) if case else None
                yield history.masked(signature), SharedFix(mending, fix, objection)


def _with_project_paths(history: History, projects: Projects, session: int, shared: SharedFix) -> SharedFix:
    """This machine's folders mean nothing on another. A path outside the project stays whole."""

    def moved(step: FixStep) -> FixStep:
        path = step.path and _within_project(history, projects, session, step.path)
        return step._replace(path=path or step.path)

    mending, fix = shared.mending, shared.fix
    return shared._replace(
        mending=mending and mending._replace(steps=[(*moved(FixStep(*step)),) for step in mending.steps]),
        fix=fix and fix._replace(steps=[*map(moved, fix.steps)]),
    )


def _within_project(history: History, projects: Projects, session: int, path: str) -> str:
    """A path from the top of the clone or worktree that holds it, or "" if it is in no such."""
    if not (entry := history.entry(session)):
        return ""
    holder, top = projects.holder(os.path.dirname(path)), entry.place.project
    if holder and not entry.place.machine:
        top = holder.folder if projects.key_of_checkout(holder) == projects.key_of(entry.place) else None
    return ((top and part_below(path, top)) or "").lstrip("/")


def _near_added(change: LineChange) -> list[int]:
    """The indexes of the lines that are ever compared."""
    near = {index + step for index in change.added for step in range(-REACH, REACH + 1)}
    return [index for index in range(len(change.lines)) if index in near]
