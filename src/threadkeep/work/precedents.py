"""Which way of mending an error in the past should mend it again.

The sessions that mended an error vote. A hook asks this whenever a command fails, so it reads no record.
"""

import re
from collections.abc import Container
from functools import partial

from threadkeep.derive.errors import ErrorLine, particulars, unplaced
from threadkeep.derive.violations import Violation, violations_in
from threadkeep.tuples import NamedTuple
from threadkeep.work.commands import Invocation, Variant, action, invocation, is_same_action
from threadkeep.work.history import History
from threadkeep.work.mendings import PastMending, mendings_of
from threadkeep.work.objections import names, objection_to
from threadkeep.work.symptoms import TELLING_WORDS, errors_of, is_noise, plain

_DIRECTIVES = frozenset(("nolint", "noqa", "nosec", "ignore", "disable"))
_MOST_RULES = 4
_HABIT = 3  # Sessions. Two are enough unless most did otherwise.


class Precedent(NamedTuple):
    """The best example of a way, and how many sessions took it. `signature` is of the error or the rule.

    If that way is to silence a linter, the `alternative` is an example in which the code was changed instead.
    """

    signature: str
    example: PastMending
    sessions: int
    alternative: PastMending | None = None

    @property
    def evidence(self) -> str:
        said = self.example.mending.evidence
        return f"{said} {self.sessions} sessions did the like." if self.sessions > 1 else said


class _Failure(NamedTuple):
    """One error of the failure in question. If it `is_first`, no other says more of what went wrong."""

    error: ErrorLine
    is_first: bool
    errors: list[ErrorLine]
    command: Invocation | None


def best_precedent(
    history: History, output: str, command: str | None = None, other_than: Container[int] = ()
) -> Precedent | None:
    """The way to mend what a command printed, if history bears one out. `other_than` are not asked."""
    errors = errors_of(output)
    telling = (error for error in errors if not is_noise(history, error.signature, other_than))
    for place, error in enumerate(telling):
        past = mendings_of(history, error.signature, other_than)
        if any(one.mending.ways for one in past):
            failure = _Failure(error, not place, errors, invocation(command) if command else None)
            if precedent := _for_error(history, failure, past):
                return precedent
    rules = list({one.signature: one for one in reversed(violations_in(plain(output)))}.values())
    found = (
        _for_rule(history, one, mendings_of(history, one.signature, other_than))
        for one in rules[-_MOST_RULES:]
    )
    return max(filter(None, found), key=lambda one: one.sessions, default=None)


def signatures_in(output: str) -> list[str]:
    """Those that `best_precedent` may look up, the most telling first."""
    rules = [one.signature for one in violations_in(plain(output))]
    return list(dict.fromkeys([*(error.signature for error in errors_of(output)), *rules]))


def _for_error(history: History, failure: _Failure, past: list[PastMending]) -> Precedent | None:
    wanted = particulars(failure.error.text)

    def distance(one: PastMending) -> tuple[bool, bool, int]:
        return particulars(one.mending.error) != wanted, not one.mending.has_passed, one.mending.changes

    done = {" ".join(action(part)) for part in failure.command.main} if failure.command else set()
    for way, examples in _by_way([one for one in sorted(past, key=distance) if _fits(one, failure)]):
        if way not in done and _is_borne_out(failure, examples, past):
            if any(_objection(history, one) for one in past if way in one.mending.ways):
                continue
            return Precedent(failure.error.signature, examples[0], _sessions(examples))
    return None


def _for_rule(history: History, violation: Violation, past: list[PastMending]) -> Precedent | None:
    """An edit mends one place only. But a word that several sessions wrote for a rule shows a habit."""
    objections = {one.failure.id: said for one in past if (said := _objection(history, one))}
    forbidden = " ".join(objections.values())
    past = [
        one
        for one in past
        if one.failure.id not in objections and not names(forbidden, " ".join(one.mending.ways))
    ]
    for _, examples in _by_way(past)[:1]:
        sessions = _sessions(examples)
        if sessions >= _HABIT or (sessions > 1 and 2 * sessions >= _sessions(past)):
            likeness = partial(_likeness, violation)
            nearest = max(examples, key=likeness)
            others = [one for one in past if _silences(nearest) and one.mending.ways and not _silences(one)]
            return Precedent(violation.signature, nearest, sessions, max(others, key=likeness, default=None))
    return None


def _objection(history: History, past: PastMending) -> str | None:
    if shared := history.shared.fix(past.failure):
        return shared.objection
    mending = past.mending
    return objection_to(history, past.failure, mending.done, mending.ways) if mending.ways else None


def _silences(past: PastMending) -> bool:
    return not _DIRECTIVES.isdisjoint(past.mending.ways)


def _by_way(past: list[PastMending]) -> list[tuple[str, list[PastMending]]]:
    """The examples of each way. The way that most sessions took is first."""
    ways: dict[str, list[PastMending]] = {}
    for one in past:
        for way in one.mending.ways:
            ways.setdefault(way, []).append(one)
    return sorted(ways.items(), key=lambda way: -_sessions(way[1]))


def _sessions(past: list[PastMending]) -> int:
    return len({one.session for one in past})


def _fits(past: PastMending, failure: _Failure) -> bool:
    """Whether what was done then can be done now."""
    mending = past.mending
    if mending.kind == "variant" and failure.command:
        variant = Variant(tuple(mending.context), tuple(mending.gained), "".join(mending.action[:1]))
        return variant.applies_to(failure.command)
    if mending.kind == "edit":
        # An edit is to one file, so all must be as it was then.
        is_same = set(mending.context) == {unplaced(error.text) for error in failure.errors}
        return is_same and _is_same_job(past, failure)
    return True


def _is_borne_out(failure: _Failure, examples: list[PastMending], past: list[PastMending]) -> bool:
    error, best, sessions = failure.error, examples[0].mending, _sessions(examples)
    seen = {particulars(one.mending.error) for one in examples}
    # A way that served several sessions for several ports or files does not depend on which.
    if particulars(error.text) not in seen and min(len(seen), sessions) == 1:
        return False
    rivals = _sessions(
        [one for one in past if one not in examples and particulars(one.mending.error) in seen]
    )
    is_same_job = any(_is_same_job(one, failure) for one in examples)
    if rivals > sessions or not (is_same_job or len(error.signature.split()) >= TELLING_WORDS):
        return False
    if sessions > 1:
        return any(one.mending.has_passed or one.mending.is_tied for one in examples)
    if best.may_be_coincidence or not failure.is_first:
        return False
    if rivals and (best.kind == "edit" or not best.is_tied):
        return False
    if best.kind == "variant":
        return (
            bool(failure.command)
            and best.has_passed
            and not error.names_test
            and (best.is_tied or is_same_job)
        )
    return (best.is_tied and best.kind == "command") or (best.has_passed and is_same_job)


def _is_same_job(past: PastMending, failure: _Failure) -> bool:
    part = failure.command.failing_part(failure.error.text) if failure.command else None
    return part is not None and is_same_action(tuple(past.mending.action), part)


def _likeness(violation: Violation, past: PastMending) -> float:
    """How many of their words two violations share, in the message and in the line of code."""
    texts = (violation.text, violation.source), (past.mending.error, *past.mending.context)
    ours, theirs = (set(re.findall(r"\w+|[:=]+", " ".join(text).partition(" ")[2])) for text in texts)
    return len(ours & theirs) / max(len(ours | theirs), 1)
