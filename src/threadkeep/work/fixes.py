"""`fix`: where an error came up before, and what made it go away.

A hook may ask this whenever a command fails, so it only reads, and loads neither the index nor git.
"""

from collections import Counter
from collections.abc import Container, Iterator
from itertools import chain, islice
from typing import NamedTuple

from threadkeep.archive import messages
from threadkeep.archive.messages import ref_text
from threadkeep.base.model import Message, Results, count_text, to_datetime
from threadkeep.derive.errors import ErrorLine, errors_in, signature, without_escapes
from threadkeep.formats.work import Edit
from threadkeep.work import excerpts
from threadkeep.work.commands import Invocation, invocation
from threadkeep.work.history import History, RecordedCall
from threadkeep.work.recoveries import Recovery, Remedy, recovery_from
from threadkeep.work.results import STRENGTHS, Fix, FixStep, Strength

_FOLLOWED = 40
_MOST_COUNTED = 200
_MOST_STEPS = 6
_FEW_STEPS = 3
_FEW_WORDS = 4
_TELLING_WORDS = 3
_LAST_LINES = 3
_DIFF_LINES = 8
_LENGTH = 400

# A command's failure: by its status, or where a pipe hides that, by its output.
_FAILURES = """
(calls.session, calls.anchor) IN (SELECT session, anchor FROM failures WHERE signature = ?)
AND kind IN ('command', 'commit') AND (failed OR verdict_in = 'output') AND time BETWEEN ? AND ?
"""
_LIKE = """
SELECT DISTINCT signature FROM failures
WHERE instr(' ' || signature || ' ', ?1) OR instr(?1, ' ' || signature || ' ')
"""
_OUTCOMES = """
SELECT session, failed FROM failures JOIN calls USING (session, anchor) JOIN messages ON id = message
WHERE signature = ? AND (failed OR verdict_in = 'status') AND time <= ?
"""


class _Occurrence(NamedTuple):
    """A failure with one of the errors asked about. `place` is that error's among them."""

    call: RecordedCall
    signature: str
    place: int
    is_exact: bool


class _Case(NamedTuple):
    occurrence: _Occurrence
    error: ErrorLine
    recovery: Recovery


class _Judged(NamedTuple):
    """The clearest of the cases that were mended in one way."""

    case: _Case
    sessions: int
    strength: Strength


def find_fixes(
    history: History,
    text: str,
    limit: int,
    *,
    exactly: bool = False,
    command: str | None = None,
    other_than: Container[int] = (),
    followed: int = _FOLLOWED,
) -> Results[Fix]:
    """The fixes for the errors in a text, the best first. Nothing after `history.until` is known.

    Unless it is asked for `exactly`, a part of an error's line is enough, which takes a scan of all errors.
    The `command` that printed the text tells whether a change to another command would fit it. Sessions in
    `other_than` are left out. The time taken depends on how many failures are `followed`, the latest first.
    """
    errors = [error for error in _errors(text) if not _is_noise(history, error.signature)]
    found = [
        one for place, error in enumerate(errors) for one in _failures(history, error.signature, place, True)
    ]
    if errors and not (found or exactly):
        found = _like(history, errors[0].signature)
    found = [one for one in found if one.call.row.session not in other_than]
    groups: dict[object, list[_Case]] = {}
    for case in _cases(history, found, followed):
        key = frozenset(remedy.key for remedy in case.recovery.remedies)
        groups.setdefault((case.occurrence.signature, key), []).append(case)
    present = invocation(command) if command else None
    ranked = sorted((_judged(history, cases, present) for cases in groups.values()), key=_rank)
    fixes = [_fix(history, judged) for judged in ranked[:limit]]
    return Results(fixes, [] if fixes or not found else [_unmended(history, found)])


def _errors(text: str) -> list[ErrorLine]:
    """The errors of a text. Where no line looks like one, its last lines may be, or all of it as typed."""
    text = without_escapes(text).replace("\r\n", "\n").replace("\r", "\n").strip()
    ending = "\n".join(text.rsplit("\n", _LAST_LINES)[-_LAST_LINES:])
    errors = errors_in(text, has_failed=True) or errors_in(ending, has_failed=True)
    spelled = signature(text) if not errors and len(text) <= _LENGTH else ""
    return [ErrorLine(text, spelled)] if spelled else errors


def _like(history: History, wanted: str) -> list[_Occurrence]:
    """The failures whose error holds these words, or is most of them. A person may type only a part."""
    holders = (one for (one,) in history.db.execute(_LIKE, (f" {wanted} ",)))
    like = [one for one in holders if wanted in one or _is_most_of(one, wanted)][:_MOST_COUNTED]
    found = (_failures(history, one, 0, False) for one in like if not _is_noise(history, one))
    return sorted(chain.from_iterable(found), key=lambda one: one.call.order, reverse=True)


def _is_most_of(part: str, whole: str) -> bool:
    return len(part.split()) >= max(_TELLING_WORDS, len(whole.split()) * 0.6)


def _is_noise(history: History, spelled: str) -> bool:
    """Whether commands print a line so often when they pass that it is not why they fail."""
    outcomes = history.db.execute(_OUTCOMES, (spelled, history.until))
    counts = Counter(failed for session, failed in outcomes if history.sees(session))
    return counts[False] > counts[True] / 2


def _failures(history: History, spelled: str, place: int, is_exact: bool) -> list[_Occurrence]:
    calls = history.calls(_FAILURES, spelled, history.since, history.until)
    kept = (call for call in reversed(calls) if history.keeps(call.row))
    return [_Occurrence(call, spelled, place, is_exact) for call in islice(kept, _MOST_COUNTED)]


def _cases(history: History, found: list[_Occurrence], followed: int) -> Iterator[_Case]:
    """The occurrences that were mended. Each error gets its turn, and each failure counts once."""
    turns: dict[int, int] = {}
    queue: dict[int, tuple[int, _Occurrence]] = {}
    for one in found:
        if one.call.row.id not in queue:
            turns[one.place] = turns.get(one.place, 0) + 1
            queue[one.call.row.id] = turns[one.place] * (one.place + 1), one
    ordered = [one for _, one in sorted(queue.values(), key=lambda queued: queued[0])]
    for one in history.originals(ordered[:followed], lambda one: one.call.row):
        output = history.output(one.call)
        text = output.text if output else ""
        error = next(
            (error for error in errors_in(text, bool(one.call.failed)) if error.signature == one.signature),
            None,
        )
        if error and (recovery := recovery_from(history, one.call, error, text)):
            yield _Case(one, error, recovery)


def _case_rank(case: _Case) -> tuple[bool, int, int]:
    recovery = case.recovery
    return not recovery.has_passed, len(recovery.remedies) + recovery.left_out, -recovery.failure.row.time


def _judged(history: History, cases: list[_Case], command: Invocation | None) -> _Judged:
    passed = [case for case in cases if case.recovery.has_passed]
    sessions = {history.ancestry(case.occurrence.call.row.session)[-1].row for case in passed or cases}
    best = min(cases, key=_case_rank)
    return _Judged(best, len(sessions), _strength(best, len(sessions) > 1, command))


def _rank(judged: _Judged) -> tuple[int, int, int, tuple[bool, int, int]]:
    best = judged.case
    return STRENGTHS.index(judged.strength), best.occurrence.place, -judged.sessions, _case_rank(best)


def _strength(case: _Case, is_repeated: bool, command: Invocation | None) -> Strength:
    """`likely` if the steps mended that failure, and `strong` if they should mend the one in question too."""
    occurrence, error, recovery = case
    variant, steps = recovery.variant, len(recovery.remedies)
    # With little else changed, nothing else can have done it.
    is_isolated = steps == 1 and len(variant.words) <= _FEW_WORDS if variant else steps <= _FEW_STEPS
    if not (recovery.is_tied and (recovery.has_passed or not variant)) and not (
        recovery.has_passed and (is_isolated or is_repeated)
    ):
        return "weak"
    # An edit mends one file, and the same error in another needs another edit.
    is_portable = is_isolated and not any(remedy.path for remedy in recovery.remedies)
    is_same = occurrence.is_exact and occurrence.place == 0 and not error.names_test
    if not (is_portable and recovery.has_passed and is_same):
        return "likely"
    is_telling = len(error.signature.split()) >= _TELLING_WORDS
    if variant and command:
        is_proven = variant.applies_to(command) and (is_repeated or (is_telling and recovery.is_tied))
    else:
        is_proven = is_telling and (is_repeated or (recovery.is_tied and not variant))
    return "strong" if is_proven else "likely"


def _fix(history: History, judged: _Judged) -> Fix:
    occurrence, error, recovery = judged.case
    row, output = recovery.failure.row, history.output(recovery.failure)
    steps = [_step(history, remedy) for remedy in recovery.remedies[-_MOST_STEPS:]]
    changed = recovery.variant.words if recovery.variant else [step.text for step in steps]
    return Fix(
        ref=output.ref if output else ref_text(row.ref),
        time=to_datetime(row.time),
        strength=judged.strength,
        evidence=_evidence(history, recovery, occurrence.is_exact, judged.sessions),
        error=error.text,
        command=_command(history, recovery.failure),
        steps=steps,
        explanation=_explanation(history, recovery, [error.text, *changed]),
        times=judged.sessions,
        **history.author(row)._asdict(),
    )


def _evidence(history: History, recovery: Recovery, is_exact: bool, sessions: int) -> str:
    rerun = f"The command, {_change(history, recovery)}," if recovery.variant else "The same command"
    others = recovery.left_out + max(len(recovery.remedies) - _MOST_STEPS, 0)
    sentences = (
        not is_exact and "The error matches in part.",
        f"{rerun} then " + ("passed." if recovery.has_passed else "got past this error, to another."),
        sessions > 1 and f"{sessions} sessions did this.",
        others and f"Not shown: {count_text(others, 'other change')} in between.",
    )
    return " ".join(sentence for sentence in sentences if sentence)


def _change(history: History, recovery: Recovery) -> str:
    """How a command was varied, such as "with `python3` for `python`"."""
    assert recovery.variant is not None
    # A word that masking would touch is left out: alone, it may not look like a secret.
    shown = "\n".join(
        history.masked(history.command(call), call.row) for call in (recovery.failure, recovery.rerun)
    )
    dropped, gained = (
        excerpts.shortened(" ".join(word for word in words if word in shown and "\n" not in word), 80)
        for words in (recovery.variant.dropped, recovery.variant.gained)
    )
    if gained:
        return f"with `{gained}`" + (f" for `{dropped}`" if dropped else "")
    return f"without `{dropped}`" if dropped else "in this form"


def _step(history: History, remedy: Remedy) -> FixStep:
    call, ref = remedy.call, ref_text(remedy.call.row.ref)
    if not remedy.path:
        return FixStep("command", ref, _command(history, call))
    query = "SELECT number FROM call_files WHERE session = ? AND message = ? AND path = ?"
    numbers = {
        number for (number,) in history.db.execute(query, (call.row.session, call.row.id, remedy.path))
    }
    edits = [
        work for number, work in enumerate(history.work(call)) if number in numbers and isinstance(work, Edit)
    ]
    lines = [line for edit in edits for line in _diff(history, call, edit)]
    more = [f"… and {count_text(len(lines) - _DIFF_LINES, 'more line')}"] if len(lines) > _DIFF_LINES else []
    text = "\n".join([*lines[:_DIFF_LINES], *more]) or (
        _command(history, call) if call.kind != "edit" else ""
    )
    return FixStep("edit", ref, text, history.masked(remedy.path))


def _diff(history: History, call: RecordedCall, edit: Edit) -> list[str]:
    """The lines that an edit removed and added. If there are many, a few of each come first."""
    old, new = (history.masked(text or "", call.row).splitlines() for text in (edit.before, edit.after))
    removed, added = (
        [
            f"{sign} {excerpts.shortened(line.strip(), 160)}"
            for line in ours
            if line.strip() and line not in theirs
        ]
        for sign, ours, theirs in (("-", old, set(new)), ("+", new, set(old)))
    )
    room = max(_DIFF_LINES - len(added), _DIFF_LINES // 2)
    return [*removed[:room], *added, *removed[room:]]


def _command(history: History, call: RecordedCall) -> str:
    return excerpts.shortened(history.masked(history.command(call), call.row).strip(), _LENGTH)


def _explanation(history: History, recovery: Recovery, texts: list[str]) -> Message | None:
    """What the agent said of the cause, from the failure until just after the error went away."""
    failure, rerun = recovery.failure.row, recovery.rerun.row
    later = messages.said_after(history.db, failure, "assistant", history.until, _FOLLOWED)
    said = [row for row in later if (row.time, row.id) < (rerun.time, rerun.id)]
    names, best, best_score = excerpts.names_in(texts), None, 0.5
    for row in [*said[-_MOST_STEPS:], *later[len(said) :][:1]]:
        if message := history.message(row):
            excerpt = excerpts.about(message, names, _LENGTH)
            overlap, is_after = min(excerpts.overlap(excerpt.text, names), 2), row not in said
            if (
                is_after
                and overlap < 0.5
                and not (excerpts.gives_reason(excerpt.text) and not said and not recovery.variant)
            ):
                continue
            score = (
                overlap
                + excerpts.gives_reason(excerpt.text)
                + (-0.25 if is_after else 0.5)
                - row.is_reasoning / 4
            )
            if score > best_score:
                best, best_score = excerpt, score
    return best


def _unmended(history: History, found: list[_Occurrence]) -> str:
    calls = history.originals({one.call.row.id: one.call for one in found}.values(), lambda call: call.row)
    latest = max(calls, key=lambda call: call.order, default=found[0].call)
    times = count_text(len(calls), "time")
    return f"It came up {times}, but no fix is on record. The latest is {ref_text(latest.row.ref)}."
