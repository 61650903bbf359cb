"""The rows of one session's work while a batch is under way."""

import os
import re

from threadkeep.archive.database import Connection
from threadkeep.archive.messages import digest
from threadkeep.archive.records import Chunk
from threadkeep.derive.chunks import DerivedTurn
from threadkeep.derive.errors import errors_in
from threadkeep.derive.violations import violations_in
from threadkeep.formats.items import Aside, Branch, Nested, Touched, Usage
from threadkeep.formats.shell import COMMIT_LINE, Verdict, makes_commits, verdict_in
from threadkeep.formats.tools import OUTPUT
from threadkeep.formats.values import count, string
from threadkeep.formats.work import Command, Edit, FileRead, Plan, Tasks, Work
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.paths import resolved
from threadkeep.work.objections import objection_in

_KINDS = {Command: "command", Edit: "edit", FileRead: "read", Tasks: "tasks", Plan: "plan"}
_LONGEST_LINE = 400
_COUNTS = "input, output, cache_read, cache_write, cache_write_hour, reasoning"
_STATEMENTS = {
    "call": "INSERT INTO calls (session, anchor, message, kind, verdict_in, line, folder)"
    " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
    " ON CONFLICT DO UPDATE SET (message, kind, verdict_in, line, folder) = (?3, ?4, ?5, ?6, ?7)",
    # A result may come in pieces, or first without its failure.
    "result": "INSERT INTO calls (session, anchor, result, failed, exit_code) VALUES (?1, ?2, ?3, ?4, ?5)"
    " ON CONFLICT DO UPDATE SET result = coalesce(?3, result), failed = max(?4, coalesce(failed, 0)),"
    " exit_code = coalesce(?5, exit_code)",
    "file": "INSERT OR IGNORE INTO call_files VALUES (?, ?, ?, ?, ?)",
    "failure": "INSERT OR IGNORE INTO failures VALUES (?, ?, ?)",
    "objection": "INSERT OR REPLACE INTO objections VALUES (?, ?, ?)",
    "touch": "INSERT INTO touches VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET is_changed = 1 WHERE ?3",
    "commit": "INSERT OR IGNORE INTO commits VALUES (?, ?, ?, ?)",
    "branch": "INSERT OR IGNORE INTO branches VALUES (?, ?)",
    "nested": "INSERT OR IGNORE INTO nested VALUES (?, ?, ?)",
    "usage": "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)"
    " ON CONFLICT DO UPDATE SET"
    f" (model, {_COUNTS}, cost) = (coalesce(?3, model), ?5, ?6, ?7, ?8, ?9, ?10, ?11) WHERE ?6 >= output",
}

WorkRows = dict[str, list[tuple[object, ...]]]


def save_work(db: Connection, work: WorkRows) -> None:
    for name, rows in work.items():
        db.executemany(_STATEMENTS[name], rows)


class PendingWork:
    def __init__(self, session: int) -> None:
        self._session = session
        # Dicts, to keep the order and drop repeats.
        self._rows: dict[str, dict[tuple[object, ...], None]] = {name: {} for name in _STATEMENTS}
        self._verdicts: dict[int, Verdict | None] = {}  # By a command's anchor.
        self._other_calls: set[int] = set()

    def add_turn(self, found: DerivedTurn, message: int | None) -> None:
        """Note a call, a result or an objection. `message` is None if it has no text, or is a copy."""
        turn = found.turn
        if turn.label == OUTPUT:
            if turn.anchor or turn.time:
                self._add("result", found.anchor, message, turn.failed, turn.exit_code)
                if message is not None and self._may_be_failure(found):
                    self._add_failures(found)
            has_bracketed_line = turn.text.startswith("[") or "\n[" in turn.text
            for branch, name, _ in re.findall(COMMIT_LINE, turn.text) if has_bracketed_line else ():
                self._add("commit", name, found.anchor, None if " " in branch else branch)
        elif message is not None and turn.work is not None:
            self._add_call(found, message)
            self._add_files(found, message)
        elif message is not None and turn.role == "user" and (objection := objection_in(found.shown)):
            self._add("objection", message, well_formed(objection))

    def add_asides(self, chunk: Chunk, asides: list[Aside], time: int) -> None:
        """`time` is for usage that states none."""
        for aside in asides:
            match aside:
                case Usage():
                    counts = [count(number) for number in aside[3:9]]
                    cost = (
                        aside.cost if isinstance(aside.cost, int | float) and 0 < aside.cost < 1e9 else None
                    )
                    if any(counts):
                        key, model = digest(f"{chunk.client} {aside.key}"), _text(aside.model)
                        self._add("usage", key, model, aside.time or time, *counts, cost)
                case Touched(path, is_changed):
                    self._add("touch", well_formed(path), is_changed)
                case Branch(name) if string(name):
                    self._add("branch", well_formed(name))
                case Nested(child):
                    self._add("nested", well_formed(child), chunk.id)

    def take(self) -> WorkRows:
        """The rows noted since the last time."""
        taken = {name: list(rows) for name, rows in self._rows.items() if rows}
        self._rows = {name: {} for name in _STATEMENTS}
        return taken

    def _add_call(self, found: DerivedTurn, message: int) -> None:
        work = found.turn.work or ()
        first = work[0] if work else None
        verdict = line = folder = None
        if isinstance(first, Command):
            verdict = self._verdicts[found.anchor] = verdict_in(first.text)
            is_short = len(work) == 1 and len(first.text) <= _LONGEST_LINE and "\n" not in first.text
            if verdict and is_short and found.shown is found.turn.text and first.text.strip() in found.shown:
                line, folder = first.text, well_formed(os.path.join(found.folder or "", first.folder or ""))
        else:
            self._other_calls.add(found.anchor)
        self._add("call", found.anchor, message, first and _kind(first), verdict, line, folder)

    def _may_be_failure(self, result: DerivedTurn) -> bool:
        """This only saves work. A call may be in an earlier batch, so whoever reads `failures` asks again."""
        if result.anchor in self._other_calls:
            return False
        return result.turn.failed or self._verdicts.get(result.anchor, "status") is not None

    def _add_failures(self, result: DerivedTurn) -> None:
        for error in errors_in(result.shown, result.turn.failed):
            self._add("failure", result.anchor, error.signature)
        for violation in violations_in(result.shown):
            self._add("failure", result.anchor, violation.signature)

    def _add_files(self, found: DerivedTurn, message: int) -> None:
        folder = found.folder
        for number, work in enumerate(found.turn.work or ()):
            if isinstance(work, Command) and work.folder:
                folder = resolved(work.folder, folder)
            elif isinstance(work, Edit | FileRead):
                path = well_formed(resolved(work.path, folder))
                self._add("file", message, number, path, isinstance(work, Edit))
                self._add("touch", path, False)

    def _add(self, table: str, *values: object) -> None:
        self._rows[table][self._session, *values] = None


def _kind(work: Work) -> str:
    return "commit" if isinstance(work, Command) and makes_commits(work.text) else _KINDS[type(work)]


def _text(value: object) -> str | None:
    return well_formed(value) if isinstance(value, str) and value else None
