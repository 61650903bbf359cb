"""What a session left undone: its open tasks, or a request that it never answered."""

from collections.abc import Iterator
from contextlib import suppress

from threadkeep.archive import messages
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row
from threadkeep.base.errors import StoreError
from threadkeep.derive.loading import Loader
from threadkeep.formats.work import Tasks
from threadkeep.tuples import NamedTuple

_TASK_CALLS = """
SELECT result, messages.* FROM calls JOIN messages ON id = message
WHERE session = ? AND kind = 'tasks' AND NOT coalesce(failed, 0) ORDER BY time DESC, id DESC LIMIT 200
"""
_LAST_SAID = """
SELECT * FROM messages WHERE id BETWEEN ? AND ? AND role IN (?, ?) AND successor IS NULL AND NOT is_reasoning
ORDER BY time DESC, id DESC LIMIT 1
"""


class Ending(NamedTuple):
    """How a session ended, masked. Its `reply` is None if it stopped before it had answered."""

    request: str
    reply: str | None


def open_tool_tasks(db: Connection, loader: Loader, session: int) -> list[str]:
    """The task tools' open tasks, masked, and those under way first.

    A brief's `open_tasks` also takes checklists in replies, for which the start hook has no time.
    """
    if not db.execute(_TASK_CALLS, (session,)).fetchone():
        return []
    from threadkeep.derive.work import TaskList  # Most sessions keep no tasks.

    tasks = TaskList()
    with suppress(StoreError):
        for row, result, work in reversed(list(_since_whole_list(db, loader, session))):
            masked = [task._replace(text=task.text and loader.shown(row, task.text)) for task in work.tasks]
            answer = messages.by_id(db, result) if result and not work.is_whole else None
            tasks.apply(work._replace(tasks=masked), loader.unmasked(answer) if answer else "")
    return [
        task.text
        for status in ("in_progress", "pending")
        for task in tasks.by_name.values()
        if task.text and task.status == status
    ]


def ending(db: Connection, loader: Loader, session: int) -> Ending | None:
    def last(*roles: str) -> Row | None:
        found = db.execute(_LAST_SAID, (*messages.id_range(session), roles[0], roles[-1])).fetchone()
        return found and Row._make(found)

    with suppress(StoreError):
        if prompt := last("user"):
            said = last("assistant", "tool")
            is_answer = said and said.role == "assistant" and (said.time, said.id) > (prompt.time, prompt.id)
            return Ending(loader.load(prompt).text, loader.load(said).text if said and is_answer else None)
    return None


def _since_whole_list(
    db: Connection, loader: Loader, session: int
) -> Iterator[tuple[Row, int | None, Tasks]]:
    """The changes to a session's tasks with their results' ids, the latest first."""
    for result, *columns in db.execute(_TASK_CALLS, (session,)).fetchall():
        for work in reversed(loader.work(row := Row._make(columns))):
            if isinstance(work, Tasks):
                yield row, result, work
                if work.is_whole:
                    return
