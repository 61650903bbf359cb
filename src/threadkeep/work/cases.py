"""Where an error came up before, and the cases in which it was mended."""

from collections.abc import Iterator
from itertools import chain, islice

from threadkeep.derive.errors import ErrorLine, errors_in
from threadkeep.tuples import NamedTuple
from threadkeep.work.history import History, RecordedCall
from threadkeep.work.recoveries import Recovery, recovery_from
from threadkeep.work.symptoms import TELLING_WORDS, is_noise

_MOST_COUNTED = 200
_FOLLOWED = 40

# A command's failure: by its status, or where a pipe hides that, by its output.
_FAILURES = """
(calls.session, calls.anchor) IN (SELECT session, anchor FROM failures WHERE signature = ?)
AND kind IN ('command', 'commit') AND (failed OR verdict_in = 'output') AND time BETWEEN ? AND ?
"""
_LIKE = """
SELECT DISTINCT signature FROM failures
WHERE instr(' ' || signature || ' ', ?1) OR instr(?1, ' ' || signature || ' ')
"""


class PastFailure(NamedTuple):
    """A failure with one of the errors asked about. `place` is that error's among them."""

    call: RecordedCall
    signature: str
    place: int
    is_exact: bool


class Case(NamedTuple):
    occurrence: PastFailure
    error: ErrorLine
    recovery: Recovery


def occurrences_like(history: History, wanted: str) -> list[PastFailure]:
    """The failures whose error holds these words, or is most of them. A person may type only a part."""
    holders = (one for (one,) in history.db.execute(_LIKE, (f" {wanted} ",)))
    like = [one for one in holders if wanted in one or _is_most_of(one, wanted)][:_MOST_COUNTED]
    found = (occurrences_of(history, one, 0, False) for one in like if not is_noise(history, one))
    return sorted(chain.from_iterable(found), key=lambda one: one.call.order, reverse=True)


def _is_most_of(part: str, whole: str) -> bool:
    return len(part.split()) >= max(TELLING_WORDS, len(whole.split()) * 0.6)


def occurrences_of(history: History, spelled: str, place: int, is_exact: bool) -> list[PastFailure]:
    calls = history.calls(_FAILURES, spelled, history.since, history.until)
    kept = (call for call in reversed(calls) if history.keeps(call.row))
    return [PastFailure(call, spelled, place, is_exact) for call in islice(kept, _MOST_COUNTED)]


def mended_cases(history: History, found: list[PastFailure]) -> Iterator[Case]:
    """The occurrences that were mended. Each error gets its turn, and each failure counts once."""
    turns: dict[int, int] = {}
    queue: dict[int, tuple[int, PastFailure]] = {}
    for one in found:
        if one.call.row.id not in queue:
            turns[one.place] = turns.get(one.place, 0) + 1
            queue[one.call.row.id] = turns[one.place] * (one.place + 1), one
    ordered = [one for _, one in sorted(queue.values(), key=lambda queued: queued[0])]
    for one in history.originals(ordered[:_FOLLOWED], lambda one: one.call.row):
        output = history.output(one.call)
        text = output.text if output else ""
        error = next(
            (error for error in errors_in(text, bool(one.call.failed)) if error.signature == one.signature),
            None,
        )
        if error and (recovery := recovery_from(history, one.call, error, text)):
            yield Case(one, error, recovery)
