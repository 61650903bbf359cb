"""What was done in a period, by project and by the day on which it happened."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain

from threadkeep.activity.outcomes import outcome
from threadkeep.activity.results import SessionDay, WorkDone
from threadkeep.archive import catalog
from threadkeep.archive.catalog import Entry
from threadkeep.archive.messages import session_of
from threadkeep.base.model import Session
from threadkeep.continuity.handoff import condensing
from threadkeep.continuity.handoff.actions import commits_by
from threadkeep.continuity.handoff.condensing import GAP, clipped
from threadkeep.continuity.handoff.exchanges import has_work
from threadkeep.continuity.handoff.outline import Step, paired
from threadkeep.continuity.handoff.progress import open_tasks
from threadkeep.continuity.handoff.requests import RequestMade, conclusion, goal_of, is_finished, requests_in
from threadkeep.continuity.handoff.steps import stored_steps
from threadkeep.derive import titles
from threadkeep.fs.paths import part_below
from threadkeep.search.dates import midnight
from threadkeep.work.history import History

_GOAL_BYTES = 130
_PROMPTS_BEFORE = "SELECT id, time FROM messages WHERE role = 'user' AND time < ? ORDER BY time DESC"


def last_working_day(history: History, today: date) -> date:
    """The latest day before `today` on which a chosen session had a prompt, or else today."""
    found = history.db.execute(_PROMPTS_BEFORE, (midnight(today),))
    return next((_day(time) for id, time in found if history.chooses(session_of(id))), today)


def recap(history: History, shared: Iterable[tuple[int, SessionDay]] = ()) -> list[SessionDay]:
    """In the order of project, day and start. A sub-agent's work counts as its parent's.

    `shared` is what a hub has from `requests_by_day`, in order, each with the time at which it ended.
    """
    condition = "relation != 'subagent' AND updated >= ? AND started <= ?"
    entries = catalog.entries(history.db, condition, history.since, history.until)
    own = (
        day for one in entries[::-1] if history.chooses(one.row) for *_, day in requests_by_day(history, one)
    )
    theirs = (day._replace(day=_day(min(ended, history.until))) for ended, day in shared)
    return sorted(
        _whole_days(chain(own, theirs)), key=lambda one: (one.project is None, one.project or "", one.day)
    )


def _whole_days(parts: Iterable[SessionDay]) -> Iterable[SessionDay]:
    days: dict[tuple[str | None, str, str, date], SessionDay] = {}
    for part in parts:
        key = part.author, part.client, part.session, part.day
        day = days.setdefault(key, part._replace(work=[], open_work=[]))
        day.open_work.extend(part.open_work)
        for done in part.work:
            is_split = day.work and day.work[-1].ref == done.ref  # By midnight in another time zone.
            day.work.append(_joined(day.work.pop(), done) if is_split else done)
    return days.values()


def _joined(first: WorkDone, rest: WorkDone) -> WorkDone:
    return first._replace(
        outcome=rest.outcome or first.outcome,
        commits=list(dict.fromkeys(first.commits + rest.commits)),
        files_changed=list(dict.fromkeys(first.files_changed + rest.files_changed)),
        is_finished=rest.is_finished,
    )


def requests_by_day(history: History, entry: Entry) -> list[tuple[int, int, SessionDay]]:
    """A session's days in parts of one request, each with the times at which it began and ended."""
    steps = [step for step in paired(stored_steps(history, entry.row)) if step.time <= history.until]
    inherited = {(row.time, row.anchor) for row in history.rows(entry.origin)} if entry.origin else set()
    delegated = list(_delegated(history, entry.row))
    tasks, session = _tasks(requests_in(steps)), entry.session
    parts: list[tuple[int, int, SessionDay]] = []
    for task, following in zip(tasks, [*tasks[1:], None], strict=False):
        start, end = task[0].prompt.time, following[0].prompt.time if following else history.until + 1
        by_day: dict[date, list[Step]] = defaultdict(list)
        for step in (step for request in task for step in (request.prompt, *request.steps)):
            if step.time >= history.since and (step.time, step.anchor) not in inherited:
                by_day[_day(step.time)].append(step)
        for day, own in by_day.items():
            theirs = [step for step in delegated if start <= step.time < end and _day(step.time) == day]
            steps_of_day = sorted([*own, *theirs], key=lambda step: step.time)
            done = WorkDone(
                goal=_goal(task[0], session.title if task is tasks[0] else None),
                outcome=outcome("\n".join(reply.text for reply in conclusion(own))),
                commits=_commits(steps_of_day),
                files_changed=[history.masked(path) for path in _changed(steps_of_day, session)],
                is_continued=task[0].prompt not in own,
                is_finished=is_finished(own),
                ref=task[0].prompt.ref,
            )
            part = SessionDay(session.project, day, session.id, session.client, session.title, [done], [])
            parts.append((steps_of_day[0].time, steps_of_day[-1].time, part))
    if parts:
        *_, last = max(parts, key=lambda part: part[1])
        last.open_work.extend(clipped(text, _GOAL_BYTES) for text in open_tasks(steps))
    return parts


def _delegated(history: History, session: int) -> Iterator[Step]:
    for child in catalog.entries(history.db, "parent = ? AND relation = 'subagent'", session):
        if history.sees(child.row):
            yield from paired(stored_steps(history, child.row))
            yield from _delegated(history, child.row)


def _tasks(requests: list[RequestMade]) -> list[list[RequestMade]]:
    """Each request that says what is wanted, with those after it that only answer or urge on."""
    tasks: list[list[RequestMade]] = []
    goal = goal_of(requests) if requests else 0
    for position, request in enumerate(requests):
        is_new = request.is_plan or (request.is_telling and not request.is_answer)
        if tasks and not (is_new or position == goal):
            tasks[-1].append(request)
        elif position >= goal or is_new or has_work(request.steps):
            tasks.append([request])
    return tasks


def _commits(steps: list[Step]) -> list[str]:
    return list(dict.fromkeys(text for step in steps if step.kind == "commit" for text in commits_by(step)))


def _changed(steps: list[Step], session: Session) -> list[str]:
    """Within the project, or if it changed nothing there, elsewhere."""
    paths = dict.fromkeys(path for step in steps if not step.has_failed for path in step.changed)
    within = (
        part_below(path, session.cwd or "/") or part_below(path, session.project or "/") for path in paths
    )
    return [part.lstrip("/") for part in within if part] or list(paths)


def _goal(request: RequestMade, title: str | None) -> str:
    """`title` is the session's, if this is its first request. The agent's own is often the best summary."""
    if title and GAP not in title:
        return title
    if request.is_plan:
        return titles.from_prompt(request.prompt.text)[0]
    gist = condensing.condensed(request.prompt.text, condensing.in_request, _GOAL_BYTES)
    return re.sub(rf"^{GAP} | {GAP}$", "", gist)


def _day(time: int) -> date:
    return date.fromtimestamp(time / 1000)
