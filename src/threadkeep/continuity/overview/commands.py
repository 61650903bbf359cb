"""The commands that have built, tested and linted a project, as they can be pasted at its top."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from threadkeep.archive import messages
from threadkeep.archive.database import Connection
from threadkeep.base.errors import StoreError
from threadkeep.continuity.overview.checks import KINDS, Check, checks_in
from threadkeep.derive.loading import Loader
from threadkeep.fs.paths import part_below
from threadkeep.tuples import NamedTuple

# Each different line that ended well, with its last run. Only some can be read, so first come those that
# took a second, as a build does and `git add` does not, and among them those that many sessions ran.
_LINES = """
SELECT count(DISTINCT session), count(*), max(call.time), result, session, line, folder
FROM calls JOIN messages AS call ON call.id = message LEFT JOIN messages AS answer ON answer.id = result
WHERE session IN (SELECT value FROM json_each(?)) AND kind = 'command' AND line NOT NULL AND NOT failed
    AND (verdict_in = 'status' OR NOT EXISTS (
        SELECT 1 FROM failures WHERE (session, anchor) = (calls.session, calls.anchor)
    ))
GROUP BY call.fingerprint
ORDER BY avg(answer.time - call.time >= 1000) >= 0.5 DESC, 1 DESC, 2 DESC, 3 DESC LIMIT ?
"""
# Not `mentions_failure`, whose patterns would take the start hook five times as long to compile.
_FAILURE = (
    r"(?<!\b0 )(?<!no )\b(?:fail(?:ed|ures?|ing)?|errors?|panic|traceback)\b(?![:=] ?0)"
    r"|not found|no such|no module|no tests ran"
)
_UNFINISHED = ("running in background", "process running with session", "timed out")
_PATIENCE = 4  # While no test has turned up, this many times more lines are read. For a build or a lint, two.


class KnownCommand(NamedTuple):
    """One that `is_narrow` ran on only some files or tests, and serves as an example."""

    kind: str
    text: str
    is_narrow: bool


class _Run(NamedTuple):
    check: Check
    weight: float
    result: int | None


def known_commands(
    db: Connection, loader: Loader, sessions: Sequence[int], top: str, lines: int, per_kind: int
) -> list[KnownCommand]:
    """The most used of each kind, from reading about `lines` of what these sessions ran. `top` is on disk."""
    runs: dict[str, list[_Run]] = {}
    found = db.execute(_LINES, (json.dumps(sessions), lines * _PATIENCE)).fetchall()
    for number, (in_sessions, count, _, result, session, line, folder) in enumerate(found):
        kinds = {same[0].check.kind for same in runs.values()}
        if "test" in kinds and number >= lines * (1 if kinds >= {"build", "lint"} else 2):
            break
        for check in _pasteable(db, session, line, folder, top):
            runs.setdefault(check.text, []).append(_Run(check, in_sessions + count / 10, result))
    # A shell stays where an earlier command left it. What passes at the top needs no such `cd`.
    for text in [text for text in runs if text.startswith("cd ")]:
        if (at_top := runs.get(text.partition(" && ")[2])) and _has_passed(db, loader, at_top):
            at_top += runs.pop(text)
    ranked = sorted(runs.values(), key=lambda same: (same[0].check.is_narrow, -sum(r.weight for r in same)))
    known: list[KnownCommand] = []
    for kind in KINDS:
        chosen: list[KnownCommand] = []
        for same in (same for same in ranked if same[0].check.kind == kind):
            check, is_habit = same[0].check, sum(run.weight for run in same) >= 2
            # A command for one file teaches something only about tests, and only for want of better.
            if check.is_narrow and (chosen or kind != "test"):
                break
            if len(chosen) < per_kind and (is_habit or not chosen) and _has_passed(db, loader, same):
                chosen.append(KnownCommand(kind, check.text, check.is_narrow))
        known += chosen
    return known


def _pasteable(db: Connection, session: int, line: str, ran_in: str, top: str) -> Iterator[Check]:
    """A call's checks, each with the `cd` that it needs. Those for a folder that is not here are left out."""
    if not (checks := list(checks_in(line))):
        return
    found = db.execute("SELECT project, cwd FROM catalog WHERE session = ?", (session,)).fetchone()
    project, start = (folder or top for folder in found)
    for check in checks:
        folder = os.path.join(start, ran_in, check.folder)
        inner = _within(os.path.normpath(folder), project, start)
        if inner and " --filter " in check.text and check.text.startswith("pnpm "):
            inner = ""  # It finds the package from any folder of the workspace.
        text = check.text if inner else check.text.replace(f" {project}/", " ")
        has_outside_path = any(word.startswith(("/", "~", "../")) for word in text.split()[1:])
        if inner is not None and os.path.isdir(os.path.join(top, inner)) and not has_outside_path:
            yield check._replace(text=f"cd {shlex.quote(inner)} && {text}" if inner else text)


def _within(folder: str, project: str, start: str) -> str | None:
    """A folder as seen from the top of its work tree. A session that began elsewhere had its own."""
    # Agents make work trees in `.worktrees/NAME`, `shop.worktrees/NAME` and the like, and remove them.
    before, is_work_tree, after = folder.removeprefix(project).partition("worktrees/")
    if is_work_tree and folder.startswith(project) and before[:1] in "/._-" and before.count("/") <= 2:
        return after.partition("/")[2]
    is_own_tree = part_below(start, project) is None or os.path.isfile(f"{start}/.git")
    part = part_below(folder, start) if is_own_tree else None
    part = part_below(folder, project) if part is None else part
    return part and part.lstrip("/")


def _has_passed(db: Connection, loader: Loader, runs: Sequence[_Run]) -> bool:
    for run in sorted(runs, key=lambda run: run.check.evidence != "status")[:3]:
        row = messages.by_id(db, run.result) if run.result else None
        with suppress(StoreError):
            output = loader.unmasked(row).lower() if row else ""
            if not run.check.evidence or any(sign in output[:300] for sign in _UNFINISHED):
                continue
            # The status of `make | tail` is `tail`'s.
            if run.check.evidence == "status" or not re.search(_FAILURE, output[-2000:]):
                return True
    return False
