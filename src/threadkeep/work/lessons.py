"""Telling from a session's failures what could be done again, and what was particular to its moment."""

import os
from collections.abc import Iterator

from threadkeep.archive.database import Connection
from threadkeep.base.masking import Masker
from threadkeep.base.model import Message
from threadkeep.derive.errors import ErrorLine, errors_in, is_about_missing_file, unplaced
from threadkeep.derive.violations import violations_in
from threadkeep.work import accounts, mendings
from threadkeep.work.coincidences import is_about_the_code, may_be_coincidence
from threadkeep.work.commands import Variant, action, invocation
from threadkeep.work.history import History, RecordedCall
from threadkeep.work.recoveries import MOST_COMMANDS, Recovery, recovery_from
from threadkeep.work.results import Mending
from threadkeep.work.rule_edits import rule_mending

_MOST_ERRORS = 4
_MOST_EDITS, _MOST_LINES, _MOST_WORDS = 2, 8, 6
# These make a failure go away by running less, or by overriding a check.
_OVERRIDES = frozenset(
    ["--no-verify", "--no-gpg-sign", "--force", "--force-with-lease", "-f", "--hard", "--admin", "--insecure"]
)
_SELECTORS = frozenset("-run -skip -short -k -t --grep --ignore --deselect".split())  # noqa: SIM905

# What comes later may settle a failure among the last commands before it.
_UNSETTLED = """
SELECT coalesce(min(message), ?2) FROM (
    SELECT message FROM calls WHERE session = ?1 AND message < ?2 AND kind IN ('command', 'commit')
    ORDER BY message DESC LIMIT ?3
)
"""
_NEXT = """
id > ?2 AND id < ?2 + 200 AND calls.session = ?1 AND (kind = 'edit' OR verdict_in IS NOT NULL)
ORDER BY id LIMIT 1
"""
_FAILURES = """
calls.session = ?1 AND message >= ?2 AND kind IN ('command', 'commit') AND (failed OR verdict_in = 'output')
AND calls.anchor IN (SELECT anchor FROM failures WHERE session = ?1)
"""


def record_mendings(db: Connection, masker: Masker, session: int, first_new: int) -> None:
    """Bring a session's mendings up to date with its messages from the id `first_new` on."""
    history = History(db, masker)
    (start,) = db.execute(_UNSETTLED, (session, first_new, MOST_COMMANDS + 1)).fetchone()
    db.execute("DELETE FROM mendings WHERE session = ? AND message >= ?", (session, start))
    for call in history.calls(_FAILURES, session, start):
        if output := history.output(call):
            for signature, known, mending in _mendings(history, call, output):
                mendings.save(db, call.row, signature, known, mending._replace(ref=output.ref))


def _mendings(history: History, call: RecordedCall, output: Message) -> Iterator[tuple[str, int, Mending]]:
    errors = errors_in(output.text, bool(call.failed))
    violations = violations_in(output.text)
    edit = _edit_that_came_next(history, call)
    for error in errors[:_MOST_ERRORS]:
        if not call.verdict_in and is_about_missing_file(error.text):
            continue  # Looking for a file that is not there is no fault.
        if edit and is_about_the_code(error):
            # Most failures are of this kind, and following them would take most of the time.
            yield error.signature, edit.row.time, Mending("particular", error.text)
        elif recovery := recovery_from(history, call, error, output.text):
            yield error.signature, *_mending(history, recovery, error, errors)
    for violation in {one.signature: one for one in reversed(violations)}.values():
        if found := rule_mending(history, call, violation, violations):
            yield violation.signature, *found


def _edit_that_came_next(history: History, call: RecordedCall) -> RecordedCall | None:
    """The next call that did more than look, if it was an edit."""
    following = history.calls(_NEXT, call.row.session, call.row.id)
    return next((one for one in following if one.kind == "edit"), None)


def _mending(
    history: History, recovery: Recovery, error: ErrorLine, errors: list[ErrorLine]
) -> tuple[int, Mending]:
    """The time from which it is known, and the mending."""
    known = recovery.rerun.row.time
    mending = _lesson(history, recovery, error, errors)
    if not mending or not (part := invocation(history.command(recovery.failure)).failing_part(error.text)):
        return known, Mending("particular", error.text)
    secrets = _secret_words(history, recovery)
    if recovery.variant and secrets.intersection(recovery.variant.words):
        return known, Mending("particular", error.text)
    steps = accounts.steps(history, recovery)
    if any(step.path and step.text.count("\n") >= _MOST_LINES for step in steps):
        return known, Mending("particular", error.text)
    said = accounts.explanation(history, recovery, error, steps)
    return max(known, said[0].time if said else 0), mending._replace(
        has_passed=recovery.has_passed,
        is_tied=recovery.is_tied,
        changes=len(recovery.remedies) + recovery.left_out,
        command=accounts.command(history, recovery.failure),
        ways=[" ".join(word for word in way.split(" ") if word not in secrets) for way in mending.ways],
        action=[word for word in action(part) if word not in secrets],
        steps=list(steps),
        evidence=accounts.outcome(history, recovery),
        explanation=said and (said[0].id, said[1].text),
        done=recovery.done,
        may_be_coincidence=may_be_coincidence(history, recovery, error),
    )


def _secret_words(history: History, recovery: Recovery) -> set[str]:
    """The words of its commands that masking takes out. Alone, they may not look like secrets."""
    secrets: set[str] = set()
    for call in (recovery.failure, *(remedy.call for remedy in recovery.remedies)):
        if (masked := history.masked(text := history.command(call), call.row)) != text:
            words = {word for part in invocation(text).parts for word in part}
            secrets |= {word for word in (*words, *map(os.path.basename, words)) if word not in masked}
    return secrets


def _lesson(
    history: History, recovery: Recovery, error: ErrorLine, errors: list[ErrorLine]
) -> Mending | None:
    """What was done that could be done again, if anything was."""
    remedies = recovery.remedies
    ways = sorted({" ".join(remedy.key) for remedy in remedies})
    if any(remedy.path for remedy in remedies):
        context = [unplaced(one.text) for one in errors]
        is_lasting = _is_lasting_edit(recovery, error)
        return (
            Mending("edit", error.text, list(map(history.masked, ways)), context=context)
            if is_lasting
            else None
        )
    if recovery.variant:
        dropped, gained, _ = variant = _essential(recovery.variant, error)
        way = " ".join(("-", *dropped, "+", *gained))
        if len(remedies) > 1 or not _is_repeatable(variant, error):
            return None
        return Mending("variant", error.text, [way], context=list(dropped), gained=list(gained))
    parts = (part for remedy in remedies for part in invocation(history.command(remedy.call)).main)
    if any(part[0] == "git" and _OVERRIDES.intersection(part) for part in parts):
        return None
    is_clear = recovery.is_isolated and (recovery.is_tied or not recovery.left_out)
    return Mending("command", error.text, ways) if is_clear else None


def _is_lasting_edit(recovery: Recovery, error: ErrorLine) -> bool:
    """Whether a small edit mended an error that is not about the code, such as a missing setting."""
    if len(recovery.remedies) > _MOST_EDITS or recovery.variant or not recovery.has_passed:
        return False
    return not is_about_the_code(error)


def _essential(variant: Variant, error: ErrorLine) -> Variant:
    """If the error names an option that was then dropped, what else was changed is beside the point."""
    named = tuple(word for word in variant.dropped if len(word) > 1 and word[0] == "-" and word in error.text)
    return variant._replace(dropped=named, gained=()) if named else variant


def _is_repeatable(variant: Variant, error: ErrorLine) -> bool:
    """A message or a script that was reworded is not, and nor is running less."""
    if any(len(word.split()) > 1 for word in variant.words) or len(variant.words) > _MOST_WORDS:
        return False
    # Whether a path leads anywhere depends on the folder that the shell was left in.
    lost, found = ({os.path.basename(word) for word in words} for words in (variant.dropped, variant.gained))
    if lost & found or (is_about_missing_file(error.text) and any(word in error.text for word in lost)):
        return False
    return (_OVERRIDES | _SELECTORS).isdisjoint(variant.gained)
