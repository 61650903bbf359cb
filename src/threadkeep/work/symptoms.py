"""The errors of an output that may be why its command failed."""

from collections import Counter
from collections.abc import Container

from threadkeep.derive.errors import ErrorLine, errors_in, signature, without_escapes
from threadkeep.work.history import History

TELLING_WORDS = 3  # A shorter error could have any cause.

_LAST_LINES = 3
_LONGEST_TYPED = 400

_OUTCOMES = """
SELECT session, failed FROM failures JOIN calls USING (session, anchor) JOIN messages ON id = message
WHERE signature = ? AND (failed OR verdict_in = 'status') AND time <= ?
"""


def errors_of(text: str) -> list[ErrorLine]:
    """The errors of a text. Where no line looks like one, its last lines may be, or all of it as typed."""
    text = plain(text)
    ending = "\n".join(text.rsplit("\n", _LAST_LINES)[-_LAST_LINES:])
    errors = errors_in(text, has_failed=True) or errors_in(ending, has_failed=True)
    spelled = signature(text) if not errors and len(text) <= _LONGEST_TYPED else ""
    return [ErrorLine(text, spelled)] if spelled else errors


def plain(text: str) -> str:
    """An output as the archive shows it: without colours, and with one kind of line break."""
    return without_escapes(text).replace("\r\n", "\n").replace("\r", "\n").strip()


def is_noise(history: History, spelled: str, other_than: Container[int] = ()) -> bool:
    """Whether commands print a line so often when they pass that it is not why they fail.

    The asker is left out with `other_than`: a sync may have taken its running command for one that passed.
    """
    outcomes = history.db.execute(_OUTCOMES, (spelled, history.until))
    counts = Counter(
        failed for session, failed in outcomes if history.sees(session) and session not in other_than
    )
    return counts[False] > counts[True] / 2
