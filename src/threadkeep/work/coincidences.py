"""Telling a step that mended an error from one that merely came before it went away."""

import re

from threadkeep.archive import messages
from threadkeep.derive.errors import ErrorLine, is_diagnostic
from threadkeep.work.history import History
from threadkeep.work.recoveries import Recovery

# These read the same whatever is wrong with the code.
_GENERIC = r"(?i)assert|expect|not equal|should be|^panic: runtime error|^(?:Syntax|Name)Error|^CONFLICT"
_TRANSIENT_ERROR = (
    r"(?i)service unavailable|bad gateway|gateway time|too many requests|rate.limit|hang up|ECONNRESET"
    r"|connection reset|temporar|try again|by another"
)
_SAID_TRANSIENT = r"(?i)(?<!not )(?<!n't )(?<!not a )(?<!n't a )\b(?:transient|flak[ey]|intermittent|outage)"
_VERBOSITY = frozenset(("-v", "-vv", "-q", "--verbose", "--quiet", "--silent", "--debug"))
_PROSE_FILES = (".md", ".rst", ".adoc")
_LONGEST_WAIT = 600_000


def is_about_the_code(error: ErrorLine) -> bool:
    return error.names_test or is_diagnostic(error.text) or bool(re.search(_GENERIC, error.text))


def may_be_coincidence(history: History, recovery: Recovery, error: ErrorLine) -> bool:
    """Whether nothing but their order says that the steps mended the error."""
    if recovery.is_tied:
        return False
    return not _could_mend(recovery, error) or _was_called_transient(history, recovery)


def _could_mend(recovery: Recovery, error: ErrorLine) -> bool:
    if any(remedy.may_mend for remedy in recovery.remedies):
        return True
    if recovery.variant and not _VERBOSITY.issuperset(recovery.variant.words):
        return not re.search(_TRANSIENT_ERROR, error.text)
    paths = (remedy.path for remedy in recovery.remedies if remedy.path)
    return is_about_the_code(error) and any(not path.endswith(_PROSE_FILES) for path in paths)


def _was_called_transient(history: History, recovery: Recovery) -> bool:
    """Whether the agent's next reply says that the error passed by itself."""
    rerun = recovery.rerun.row
    until = min(history.until, rerun.time + _LONGEST_WAIT)
    replies = map(history.message, messages.said_after(history.db, rerun, "assistant", until, 1))
    return any(reply and re.search(_SAID_TRANSIENT, reply.text) for reply in replies)
