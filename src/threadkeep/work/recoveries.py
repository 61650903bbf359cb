"""What happened after one failure: whether its error went away, and after which steps."""

import os
import re

from threadkeep.derive.errors import ErrorLine, counts_failures
from threadkeep.tuples import NamedTuple
from threadkeep.work import excerpts
from threadkeep.work.commands import (
    Invocation,
    Variant,
    Words,
    action,
    changes_something,
    invocation,
    may_mend,
    variant_of,
)
from threadkeep.work.history import History, RecordedCall

MOST_COMMANDS = 25  # That are looked at for the next run of the failed one.
_VARIANT_WITHIN = 4  # Commands. Later, a like command has a purpose of its own.
_FEW_STEPS, _FEW_WORDS = 3, 4
_LONGEST_WAIT = 3 * 3_600_000
_UNTIED, _NAMED_IN_OUTPUT, _NAMED_IN_ERROR = range(3)

_LATER = """
calls.session = ?1 AND (time, id) > (?2, ?3) AND time <= ?4 AND kind IN ('command', 'commit', 'edit')
AND failed IS NOT NULL ORDER BY time, id LIMIT 150
"""


class Remedy(NamedTuple):
    """A call that may have mended an error. `key` is the same wherever the same thing was done."""

    call: RecordedCall
    path: str | None
    key: Words
    tie: int  # How closely the failure names what it changes, from `_UNTIED` up.
    may_mend: bool = False  # It is a command of a kind that mends things.


class Recovery(NamedTuple):
    """A failure, the run that no longer had its error, and what was done between the two.

    If that run was a `variant` of the command, it is itself the last remedy.
    """

    failure: RecordedCall
    rerun: RecordedCall
    has_passed: bool  # Otherwise it got as far as another error.
    remedies: list[Remedy]
    variant: Variant | None
    left_out: int  # Changes between the two that seem to be about something else.

    @property
    def is_tied(self) -> bool:
        return any(remedy.tie for remedy in self.remedies)

    @property
    def done(self) -> int:
        """The time of the last remedy."""
        return self.remedies[-1].call.row.time

    @property
    def is_isolated(self) -> bool:
        """Whether so little was changed that nothing else can have done it."""
        if self.variant:
            return len(self.remedies) == 1 and len(self.variant.words) <= _FEW_WORDS
        return len(self.remedies) <= _FEW_STEPS


class _Failure(NamedTuple):
    call: RecordedCall
    command: Invocation
    part: Words  # The simple command that failed.
    error: ErrorLine
    output: str


def recovery_from(history: History, call: RecordedCall, error: ErrorLine, output: str) -> Recovery | None:
    """None if the error came again, if the command was not run again, or if nothing was changed for it."""
    command = invocation(history.command(call))
    if not (part := command.failing_part(error.text)):
        return None
    failure, row, commands = _Failure(call, command, part, error, output), call.row, 0
    between: list[RecordedCall] = []
    for later in history.calls(
        _LATER, row.session, row.time, row.id, min(history.until, row.time + _LONGEST_WAIT)
    ):
        if later.kind != "edit":
            if (commands := commands + 1) > MOST_COMMANDS:
                return None
            if call.verdict_in and not later.verdict_in:
                between += (
                    [] if later.failed else [later]
                )  # It is no run of the command, which did more than look.
                continue
            ran = invocation(history.command(later))
            again = part if ran.runs(part) else commands <= _VARIANT_WITHIN and ran.part_like(part)
            if again and _has_run(later, call) and not ran.sets_work_aside():
                if error.signature in _signatures(history, later):
                    return None  # That failure has its own turn, with the steps that came after it.
                # In `git pull && git push`, the remedy comes with the next run.
                ahead = [one for one in ran.changes_before(again) if not command.runs(one)]
                variant = variant_of(command, part, ran.without(ahead), again)
                remedies = [remedy for one in between for remedy in _remedies(history, one, failure)]
                return _recovery(
                    history, failure, remedies + _commands(later, ahead, failure), later, variant
                )
        if not later.failed:
            between.append(later)
    return None


def _has_run(call: RecordedCall, failure: RecordedCall) -> bool:
    """A call that was refused or cancelled fails too, but it has no exit code."""
    records_no_codes = bool(failure.failed) and failure.exit_code is None
    return not call.failed or call.exit_code is not None or records_no_codes


def _signatures(history: History, call: RecordedCall) -> set[str]:
    query = "SELECT signature FROM failures WHERE session = ? AND anchor = ?"
    return {signature for (signature,) in history.db.execute(query, (call.row.session, call.row.anchor))}


def _recovery(
    history: History,
    failure: _Failure,
    remedies: list[Remedy],
    rerun: RecordedCall,
    variant: Variant | None,
) -> Recovery | None:
    closest = max((remedy.tie for remedy in remedies), default=_UNTIED)
    kept = [remedy for remedy in remedies if remedy.tie == closest]
    left_out = len(remedies) - len(kept)
    if variant:
        named = set(re.split(r"""[\s/:'"`=]+""", failure.error.text))
        is_found = variant.program in named and "not found" in failure.error.text  # By `npx`, or a `PATH`.
        tie = _NAMED_IN_ERROR if is_found or named.intersection(variant.words) else _UNTIED
        if closest > tie or (kept and not tie and variant.dropped[:1] == ("cd",) and not variant.gained):
            variant = None  # The error was mended, and the command varied for some other reason.
        else:
            kept.append(Remedy(rerun, None, ("-", *variant.dropped[:3], "+", *variant.gained[:3]), tie))
    if not kept:
        return None
    return Recovery(failure.call, rerun, _has_passed(history, failure.call, rerun), kept, variant, left_out)


def _has_passed(history: History, failure: RecordedCall, rerun: RecordedCall) -> bool:
    if rerun.failed or rerun.verdict_in != "output":
        return not rerun.failed
    output = history.output(rerun)
    has_new_errors = _signatures(history, rerun) - _signatures(history, failure)
    return not (has_new_errors or (output and counts_failures(output.text)))


def _remedies(history: History, call: RecordedCall, failure: _Failure) -> list[Remedy]:
    """What a call did that may have mended an error."""
    query = "SELECT DISTINCT path FROM call_files WHERE session = ? AND message = ? AND is_edit"
    paths = [path for (path,) in history.db.execute(query, (call.row.session, call.row.id))]
    if call.kind != "edit" and not paths:
        if not call.verdict_in:
            return []
        parts = [part for part in invocation(history.command(call)).main if changes_something(part)]
        return _commands(call, parts, failure)
    message, names = history.message(call.row), excerpts.names_in([_without_paths(failure.error.text)])
    shares_a_name = bool(message and excerpts.overlap(_without_paths(message.text), names) >= 1)

    def tie(name: str) -> int:
        if shares_a_name or name in failure.error.text:
            return _NAMED_IN_ERROR
        return _NAMED_IN_OUTPUT if name in failure.output else _UNTIED

    return [
        Remedy(call, path, ("edit", name), tie(name)) for path in paths for name in [os.path.basename(path)]
    ]


def _commands(call: RecordedCall, parts: list[Words], failure: _Failure) -> list[Remedy]:
    """The remedy in those parts of a call that change something, if it has any."""
    names = excerpts.names_in([_without_paths(failure.error.text)])
    named = [
        part
        for part in parts
        if (len(action(part)) > 1 and " ".join(action(part)) in failure.output)
        # A commit's message may speak of anything.
        or excerpts.overlap(_without_paths(" ".join(part[:2] if "commit" in part[:4] else part)), names)
    ]
    mending = [part for part in parts if may_mend(part, failure.error.text)]
    tie = _NAMED_IN_ERROR if named else _UNTIED
    return [Remedy(call, None, action((named or mending or parts)[0]), tie, bool(mending))] if parts else []


def _without_paths(text: str) -> str:
    words = text.replace("=", " ").split()  # The name in `DATABASE_URL=sqlite://` is no path.
    return " ".join(word for word in words if "/" not in word or word.lstrip("'\"").startswith("@"))
