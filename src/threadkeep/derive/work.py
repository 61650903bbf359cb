"""Reading back the work in a session: its exchanges, calls, commands, edits, commits, plans and usage."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from threadkeep.archive import catalog, messages
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row, ref_text
from threadkeep.base.errors import StoreError
from threadkeep.base.masking import Masker
from threadkeep.base.model import Json
from threadkeep.derive.loading import Loader
from threadkeep.formats.shell import COMMIT_LINE
from threadkeep.formats.work import Command, Edit, Plan, Task, Tasks, Work
from threadkeep.fs.encoding import well_formed
from threadkeep.tuples import NamedTuple

_SUBJECT_LENGTH = 200


class Exchange(NamedTuple):
    """A prompt and all that follows it until the next. `conclusion` is the last reply among those."""

    prompt: str
    conclusion: str | None
    messages: int


class PairedCall(NamedTuple):
    """A tool's call with its result. `failed` is None while it has no outcome."""

    ref: str
    tool: str
    result: str | None
    failed: bool | None
    subagent: str | None


class CommandRun(NamedTuple):
    ref: str
    text: str
    folder: str | None
    failed: bool | None
    exit_code: int | None


class EditMade(NamedTuple):
    """An `Edit`, with its path made whole."""

    ref: str
    path: str
    kind: str
    before: str | None
    after: str | None
    failed: bool | None


class CommitMade(NamedTuple):
    ref: str
    hash: str
    branch: str | None
    subject: str


class PlanMade(NamedTuple):
    ref: str
    text: str


class ModelUsage(NamedTuple):
    """One model's calls in a session. Those that a fork inherited count for its origin alone."""

    model: str | None
    calls: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    cost: float | None


class SessionWork(NamedTuple):
    """All of it is masked. `tasks` is the task list as it last stood."""

    exchanges: list[Exchange]
    calls: list[PairedCall]
    commands: list[CommandRun]
    edits: list[EditMade]
    files_read: list[str]
    files_changed: list[str]
    branches: list[str]
    commits: list[CommitMade]
    plans: list[PlanMade]
    tasks: list[Task]
    usage: list[ModelUsage]


class TaskList:
    """A session's tasks, as the calls so far have left them."""

    def __init__(self) -> None:
        self.by_name: dict[str, Task] = {}

    def apply(self, change: Tasks, answer: str) -> list[str]:
        """Take in a call, and give the names of its tasks. A new task's id is in the tool's `answer`."""
        if change.is_whole:
            self.by_name = {}
        given, names = re.search(r"#(\d+)", answer), []
        for task in change.tasks:
            names.append(name := task.id or (given[1] if given else f"new {len(self.by_name)}"))
            old = self.by_name.get(name, Task(None))
            self.by_name[name] = Task(
                task.text or old.text, task.status or old.status, task.id or (name if given else None)
            )
        return names


def exchanges(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Messages in reading order, cut before each prompt. The first run may have no prompt."""
    run: list[Row] = []
    for row in rows:
        if row.role == "user" and run:
            yield run
            run = []
        run.append(row)
    if run:
        yield run


def conclusion(exchange: list[Row]) -> Row | None:
    return next((row for row in reversed(exchange) if row.role == "assistant" and not row.is_reasoning), None)


def session_work(db: Connection, masker: Masker, session: int, visible: set[int] | None) -> SessionWork:
    """`visible` has the sessions that may be named as sub-agents."""
    return _WorkReader(db, masker, session, visible).read()


class _WorkReader:
    def __init__(self, db: Connection, masker: Masker, session: int, visible: set[int] | None) -> None:
        self._db, self._masker, self._session = db, masker, session
        self._loader = Loader(db, masker)
        self._rows = {row.id: row for row in messages.in_session(db, session)}
        self._subagents = dict(spawned(db, session, visible))
        files = self._select("SELECT message, number, path FROM call_files")
        self._paths = {(message, number): self._shown(path) for message, number, path in files}
        self._tasks = TaskList()
        self._work = SessionWork(*([] for _ in SessionWork._fields))

    def read(self) -> SessionWork:
        calls = self._select("SELECT message, anchor, kind, result, failed, exit_code FROM calls")
        by_message = {message: rest for message, *rest in calls}
        for row in self._rows.values():
            if row.id in by_message:
                with suppress(StoreError):  # Reading the session names the damage.
                    self._add_call(row, *by_message[row.id])
        work = self._work
        touched = (
            self._shown(path) for (path,) in self._select("SELECT path FROM touches", "AND is_changed")
        )
        branches = [
            self._shown(name) for (name,) in self._select("SELECT name FROM branches", "ORDER BY rowid")
        ]
        return work._replace(
            exchanges=[_exchange(run) for run in exchanges(self._rows.values()) if run[0].role == "user"],
            files_read=list(dict.fromkeys(work.files_read)),
            files_changed=list(
                dict.fromkeys([*(edit.path for edit in work.edits if not edit.failed), *touched])
            ),
            branches=list(dict.fromkeys([*branches, *filter(None, (one.branch for one in work.commits))])),
            tasks=[
                task._replace(text=self._shown(task.text))
                for task in self._tasks.by_name.values()
                if task.text
            ],
            usage=[ModelUsage(*row) for row in self._db.execute(_USAGE, (self._session,))],
        )

    def _add_call(self, row: Row, anchor: int, kind: str | None, answer: int | None, *outcome: Json) -> None:
        result = self._rows.get(answer or 0)
        failed, exit_code = None if outcome[0] is None else bool(outcome[0]), outcome[1]
        ref, tool = ref_text(row.ref), self._loader.load(row).label
        self._work.calls.append(
            PairedCall(ref, tool, result and ref_text(result.ref), failed, self._subagents.get(anchor))
        )
        for number, work in enumerate(self._loader.work(row)):
            path = self._paths.get((row.id, number), "")
            if isinstance(work, Command):
                folder = work.folder and self._shown(work.folder)
                self._work.commands.append(CommandRun(ref, self._shown(work.text), folder, failed, exit_code))
            elif isinstance(work, Edit):
                before, after = (text and self._shown(text) for text in (work.before, work.after))
                self._work.edits.append(EditMade(ref, path, work.kind, before, after, failed))
            else:
                self._add_other(work, ref, path, result, bool(failed))
        if kind == "commit" and result:
            for branch, name, subject in re.findall(COMMIT_LINE, self._loader.load(result).text):
                branch = None if " " in branch else branch
                self._work.commits.append(CommitMade(ref, name, branch, subject[:_SUBJECT_LENGTH]))

    def _add_other(self, work: Work, ref: str, path: str, result: Row | None, failed: bool) -> None:
        if isinstance(work, Plan):
            self._work.plans.append(PlanMade(ref, self._shown(work.text)))
        elif failed:
            return
        elif isinstance(work, Tasks):
            self._tasks.apply(work, self._loader.load(result).text if result and not work.is_whole else "")
        else:
            self._work.files_read.append(path)

    def _select(self, query: str, rest: str = "") -> list[Json]:
        return self._db.execute(f"{query} WHERE session = ? {rest}", (self._session,)).fetchall()

    def _shown(self, text: str) -> str:
        return self._masker.mask(well_formed(text))


_USAGE = """
WITH RECURSIVE origins (session) AS (
    SELECT origin FROM catalog WHERE session = ?1
    UNION SELECT origin FROM catalog JOIN origins USING (session)
)
SELECT model, count(*), sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cost)
FROM usage AS own
WHERE session = ?1 AND NOT EXISTS (SELECT 1 FROM origins JOIN usage USING (session) WHERE key = own.key)
GROUP BY model
"""


def _exchange(run: list[Row]) -> Exchange:
    last = conclusion(run)
    return Exchange(ref_text(run[0].ref), last and ref_text(last.ref), len(run))


def spawned(db: Connection, session: int, visible: set[int] | None) -> Iterator[tuple[int, str]]:
    """The anchor of each call that spawned a sub-agent, with its name. Either session may state the link."""
    own = catalog.load_summary(db, session)
    for child in catalog.entries(db, "parent = ? AND relation = 'subagent'", session):
        if (
            own
            and (visible is None or child.row in visible)
            and (theirs := catalog.load_summary(db, child.row))
        ):
            spawns = {**theirs.links.spawns, **own.links.spawns}
            for call in filter(None, map(spawns.get, (theirs.id, *theirs.links.aliases))):
                yield messages.anchor_digest(call), str(child.key)
