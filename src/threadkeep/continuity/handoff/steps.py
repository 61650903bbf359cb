"""A session's steps on this machine: from the archive, and from its transcript where no sync has read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from threadkeep.access.exclusion import FolderFilter
from threadkeep.access.identity import Conversation
from threadkeep.access.scope import Scope, agent_scope
from threadkeep.archive import catalog, sources
from threadkeep.archive.database import Connection
from threadkeep.archive.images import extract
from threadkeep.archive.messages import Row, ref_text
from threadkeep.archive.records import Chunk
from threadkeep.archive.tombstones import table
from threadkeep.base.masking import Masker
from threadkeep.base.model import SessionKey
from threadkeep.base.settings import Settings
from threadkeep.continuity.handoff.outline import LOOK, OTHER_CALL, RESULT, Content, Step
from threadkeep.continuity.handoff.transcript import lines_from
from threadkeep.derive.chunks import DerivedTurn, derive
from threadkeep.derive.filtering import TombstoneFilter
from threadkeep.formats import tail
from threadkeep.formats.items import Branch
from threadkeep.formats.shell import makes_commits, verdict_in
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import OUTPUT
from threadkeep.formats.values import string
from threadkeep.formats.work import Command, Edit, Plan, Tasks, Work
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.paths import resolved
from threadkeep.tuples import NamedTuple
from threadkeep.work.history import History, RecordedCall

BRANCH_SOUGHT = 4  # In so many of the last messages.


class Unsynced(NamedTuple):
    """The part of a transcript that no sync has read, and what its agent may see of other sessions."""

    steps: list[Step]
    summary: Summary
    branch: str | None
    scope: Scope


class _NoMasking(Masker):
    """Leaves masking to `Step.content`, which few of a transcript's turns are asked for."""

    def mask(self, text: str, mark: Callable[[bytes], bytes] = bytes) -> str:
        return text


def stored_steps(history: History, session: int) -> list[Step]:
    calls = {call.row.id: call for call in history.calls("calls.session = ?", session)}
    changed: dict[int, list[str]] = {}
    query = "SELECT message, path FROM call_files WHERE session = ? AND is_edit"
    for message, path in history.db.execute(query, (session,)):
        changed.setdefault(message, []).append(path)
    steps: list[Step] = []
    for row in history.rows(session):
        if call := calls.get(row.id):
            steps += _call_steps(history, call, changed.get(row.id, ()))
        elif row.role != "tool" and not row.is_reasoning:
            steps.append(stored_step(history, row))
    return steps


def stored_step(history: History, row: Row) -> Step:
    """For a prompt, a reply or a summary."""

    def read() -> Content:
        return Content(said.label, said.text) if (said := history.message(row)) else Content()

    return Step(ref_text(row.ref), row.role, row.time, row.anchor, read, fingerprint=row.fingerprint)


def _call_steps(history: History, call: RecordedCall, changed: Sequence[str]) -> Iterator[Step]:
    """A call, and its result if it has one."""
    row, ref = call.row, ref_text(call.row.ref)

    def read_call() -> Content:
        if not (said := history.message(row)):
            return Content()
        work = _masked_work(history.work(call), partial(history.masked, source=row))
        return Content(said.label, said.text, work)

    def read_result() -> Content:
        return Content(OUTPUT, said.text) if (said := history.output(call)) else Content()

    kind = LOOK if call.kind == "command" and not call.verdict_in else call.kind or OTHER_CALL
    yield Step(ref, kind, row.time, row.anchor, read_call, changed=changed)
    if call.failed is not None:
        yield Step(
            ref, RESULT, row.time, row.anchor, read_result, failed=call.failed, exit_code=call.exit_code
        )


def unsynced_steps(
    db: Connection, settings: Settings, masker: Masker, key: SessionKey, path: str
) -> Unsynced:
    """From a transcript's lines that no sync has read. Their refs are the ones that a sync will give."""
    cursor = tail.stored_cursor(stored := sources.cursor_of(db, path))
    gate = FolderFilter(settings, key.client, stored)
    clean_up = TombstoneFilter(table.load(db), key, "transcript", "lines", 0)
    data = clean_up(lines_from(path, cursor.offset if cursor else 0, gate))
    chunk = Chunk(0, 0, key.client, key.id, kind="transcript", shape="lines", time=0, data=extract(data)[0])
    row = catalog.row_of(db, key) or 0
    summary = catalog.load_summary(db, row) or Summary(key.id, {})
    derived = derive(chunk, summary, _NoMasking())
    confirmed = {found.fingerprint for found in derived.turns if not found.turn.is_provisional}
    steps = [
        step
        for found in derived.turns
        if not (found.turn.is_provisional and found.fingerprint in confirmed)
        and (step := _unsynced_step(found, masker))
    ]
    details = derived.summary.details
    talking = entry.session if (entry := catalog.entry(db, row)) else details
    conversation = Conversation(key.client, talking.channel, talking.peer) if talking.peer else None
    scope = agent_scope(db, settings, details.cwd or "/", conversation)
    branches = (branch_in(chunk, found.record) for found in reversed(derived.turns[-BRANCH_SOUGHT:]))
    return Unsynced(steps, derived.summary, next(filter(None, branches), None), scope)


def branch_in(chunk: Chunk, record: int) -> str | None:
    """The branch that one record states. Some agents state it with each message, and others never again."""
    alone = derive(chunk._replace(data=chunk.record(record)), Summary(chunk.session_name, {}), _NoMasking())
    return next((string(aside.name) for aside in alone.asides if isinstance(aside, Branch)), None)


def kind_of_call(work: Sequence[Work]) -> str:
    match work:
        case [Command(text), *_]:
            return "commit" if makes_commits(text) else "command" if verdict_in(text) else LOOK
        case [Edit() | Plan() | Tasks() as first, *_]:
            return type(first).__name__.lower()
    return OTHER_CALL


def _unsynced_step(found: DerivedTurn, masker: Masker) -> Step | None:
    turn, work = found.turn, found.turn.work or ()
    if turn.label == "reasoning" or (turn.role == "tool" and turn.work is None and turn.label != OUTPUT):
        return None

    def mask(text: str) -> str:
        return masker.mask(well_formed(text))

    def read() -> Content:
        return Content(well_formed(str(turn.label)), mask(turn.text), _masked_work(work, mask))

    kind = turn.role if turn.role != "tool" else RESULT if turn.work is None else kind_of_call(work)
    folder = next((one.folder for one in work if isinstance(one, Command) and one.folder), ".")
    return Step(
        ref_text(found.ref),
        kind,
        turn.time or 0,
        found.anchor,
        read,
        fingerprint=found.fingerprint,
        failed=turn.failed,
        exit_code=turn.exit_code,
        changed=[resolved(one.path, resolved(folder, found.folder)) for one in work if isinstance(one, Edit)],
    )


def _masked_work(work: Iterable[Work], mask: Callable[[str], str]) -> list[Work]:
    masked: list[Work] = []
    for one in work:
        if isinstance(one, Command):
            masked.append(Command(mask(one.text), one.folder and mask(one.folder)))
        elif isinstance(one, Plan):
            masked.append(Plan(mask(one.text)))
        elif isinstance(one, Tasks):
            tasks = [task._replace(text=task.text and mask(task.text)) for task in one.tasks]
            masked.append(one._replace(tasks=tasks))
    return masked
