"""`fix`: where an error came up before, and what made it go away."""

from collections.abc import Hashable

from threadkeep.archive import messages
from threadkeep.archive.messages import ref_text
from threadkeep.base.model import Results, count_text, to_datetime
from threadkeep.tuples import NamedTuple
from threadkeep.work import accounts
from threadkeep.work.cases import Case, PastFailure, mended_cases, occurrences_like, occurrences_of
from threadkeep.work.coincidences import may_be_coincidence
from threadkeep.work.history import History
from threadkeep.work.objections import objection_to
from threadkeep.work.precedents import Precedent, best_precedent
from threadkeep.work.recoveries import Recovery
from threadkeep.work.results import STRENGTHS, Fix, FixStep, Strength
from threadkeep.work.symptoms import errors_of, is_noise


class _Judged(NamedTuple):
    """The clearest of the cases that were mended in one way."""

    case: Case
    sessions: int
    strength: Strength
    failures: set[int]  # The ids of all their calls.
    doubt: str = ""  # Why it is weak, where the outcome does not say.


def find_fixes(history: History, text: str, limit: int, *, exactly: bool = False) -> Results[Fix]:
    """The fixes for the errors in a text, the best first. Nothing after `history.until` is known.

    Unless it is asked for `exactly`, a part of an error's line is enough, which takes a scan of all errors.
    """
    errors = [error for error in errors_of(text) if not is_noise(history, error.signature)]
    found = [
        one
        for place, error in enumerate(errors)
        for one in occurrences_of(history, error.signature, place, True)
    ]
    if errors and not (found or exactly):
        found = occurrences_like(history, errors[0].signature)
    groups: dict[object, list[Case]] = {}
    for case in mended_cases(history, found):
        key = frozenset(remedy.key for remedy in case.recovery.remedies)
        groups.setdefault((case.occurrence.signature, key), []).append(case)
    ranked = sorted((_judged(history, cases) for cases in groups.values()), key=_rank)
    fixes = []
    if precedent := best_precedent(history, text):
        fixes.append(_strong_fix(history, precedent))
        ranked = [judged for judged in ranked if precedent.example.failure.id not in judged.failures]
    fixes += (_fix(history, judged) for judged in ranked[: limit - len(fixes)])
    fixes = _with_shared(history, fixes, [error.signature for error in errors])[:limit]
    return Results(fixes, [] if fixes or not found else [_unmended(history, found)])


def fix_of(history: History, case: Case) -> Fix:
    """One case, judged by itself."""
    return _fix(history, _judged(history, [case]))


def _with_shared(history: History, own: list[Fix], signatures: list[str]) -> list[Fix]:
    """Each way once. Of two that are as strong, this machine's comes first."""
    groups: dict[Hashable, list[tuple[int, Fix]]] = {}
    for row, signature, shared in history.shared.fixes():
        if shared.fix and history.keeps(row):
            fix = shared.fix._replace(**history.author(row)._asdict())
            if signature not in signatures:
                fix = fix._replace(evidence=f"The error matches in part. {fix.evidence}")
            groups.setdefault(_way(fix), []).append((row.session, fix))
    theirs = [
        min((fix for _, fix in group), key=_strength)._replace(times=len({session for session, _ in group}))
        for way, group in groups.items()
        if way not in map(_way, own)
    ]
    return sorted([*own, *sorted(theirs, key=lambda fix: -fix.times)], key=_strength)


def _way(fix: Fix) -> Hashable:
    return tuple(step.text for step in fix.steps) or fix.ref


def _strength(fix: Fix) -> int:
    return STRENGTHS.index(fix.strength)


def _case_rank(case: Case) -> tuple[bool, int, int]:
    recovery = case.recovery
    return not recovery.has_passed, len(recovery.remedies) + recovery.left_out, -recovery.failure.row.time


def _judged(history: History, cases: list[Case]) -> _Judged:
    passed = [case for case in cases if case.recovery.has_passed]
    sessions = len({history.top(case.occurrence.call.row.session) for case in passed or cases})
    best, failures = min(cases, key=_case_rank), {case.occurrence.call.row.id for case in cases}
    for case in cases:
        recovery, ways = case.recovery, [" ".join(remedy.key) for remedy in case.recovery.remedies]
        if objection := objection_to(history, recovery.failure.row, recovery.done, ways):
            return _Judged(case, sessions, "weak", failures, f"The person then objected: {objection}")
    if sessions == 1 and may_be_coincidence(history, best.recovery, best.error):
        return _Judged(best, sessions, "weak", failures, "It may be chance: nothing ties this to the error.")
    strength: Strength = "likely" if _has_mended(best.recovery, sessions > 1) else "weak"
    return _Judged(best, sessions, strength, failures)


def _rank(judged: _Judged) -> tuple[int, int, int, tuple[bool, int, int]]:
    best = judged.case
    return STRENGTHS.index(judged.strength), best.occurrence.place, -judged.sessions, _case_rank(best)


def _has_mended(recovery: Recovery, is_repeated: bool) -> bool:
    """Whether it was these steps that made the error go away."""
    if not recovery.has_passed:
        return recovery.is_tied and not recovery.variant
    return recovery.is_tied or recovery.is_isolated or is_repeated


def _fix(history: History, judged: _Judged) -> Fix:
    occurrence, error, recovery = judged.case
    row, output = recovery.failure.row, history.output(recovery.failure)
    steps = accounts.steps(history, recovery)
    said = accounts.explanation(history, recovery, error, steps)
    sentences = (
        not occurrence.is_exact and "The error matches in part.",
        accounts.outcome(history, recovery),
        judged.sessions > 1 and f"{judged.sessions} sessions did this.",
        judged.doubt,
    )
    return Fix(
        ref=output.ref if output else ref_text(row.ref),
        time=to_datetime(row.time),
        strength=judged.strength,
        evidence=" ".join(sentence for sentence in sentences if sentence),
        error=error.text,
        command=accounts.command(history, recovery.failure),
        steps=steps,
        explanation=said and said[1],
        times=judged.sessions,
        **history.author(row)._asdict(),
    )


def _strong_fix(history: History, precedent: Precedent) -> Fix:
    mending, row, _ = precedent.example
    said_id, excerpt = mending.explanation or (0, "")
    said = (said_row := messages.by_id(history.db, said_id)) and history.message(said_row)
    explanation = said._replace(text=excerpt) if said else None
    if shared := history.shared.fix(row):
        explanation = shared.fix.explanation if shared.fix else None
    return Fix(
        ref=mending.ref,
        time=to_datetime(row.time),
        strength="strong",
        evidence=precedent.evidence,
        error=mending.error,
        command=mending.command,
        steps=[FixStep(*step) for step in mending.steps],
        explanation=explanation,
        times=precedent.sessions,
        **history.author(row)._asdict(),
    )


def _unmended(history: History, found: list[PastFailure]) -> str:
    calls = history.originals({one.call.row.id: one.call for one in found}.values(), lambda call: call.row)
    latest = max(calls, key=lambda call: call.order, default=found[0].call)
    times = count_text(len(calls), "time")
    return f"It came up {times}, but no fix is on record. The latest is {ref_text(latest.row.ref)}."
