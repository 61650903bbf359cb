"""The edit that met a linter's rule, at the place that the linter named."""

import os
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile

from threadkeep.archive.messages import ref_text
from threadkeep.derive.violations import Violation, violations_in
from threadkeep.formats.work import Edit
from threadkeep.tuples import NamedTuple
from threadkeep.work import accounts, excerpts
from threadkeep.work.commands import invocation, is_same_action
from threadkeep.work.history import History, RecordedCall
from threadkeep.work.results import Mending

_MOST_LINES = 5  # On each side of an edit.
_MOST_COMPARED = 200
_LONGEST_WAIT = 3_600_000
_LINE_LENGTH = 200
# A text, or a comment that is no directive such as `//nolint:errcheck` or `# noqa: E501`.
_PROSE = r""""[^"]*"|'[^']*'|(?://|#) (?!noqa|nosec|type:|pylint:|shellcheck|eslint-|biome-|@ts-).*"""

_EDITS = """
calls.session = ?1 AND (time, id) > (?2, ?3) AND time <= ?4 AND kind = 'edit' AND failed = 0
AND id IN (SELECT message FROM call_files WHERE session = ?1 AND is_edit AND substr(path, -length(?5)) = ?5)
ORDER BY time, id LIMIT 6
"""
_COMMANDS = """
calls.session = ?1 AND (time, id) > (?2, ?3) AND time <= ?4 AND kind IN ('command', 'commit')
AND verdict_in IS NOT NULL AND (failed = 0 OR exit_code IS NOT NULL) ORDER BY time, id LIMIT 8
"""


class _Hunk(NamedTuple):
    """A run of lines that an edit removed, and those that it added there, without their indents."""

    call: RecordedCall
    path: str
    removed: list[str]
    added: list[str]


def rule_mending(
    history: History, failure: RecordedCall, violation: Violation, others: list[Violation]
) -> tuple[int, Mending] | None:
    """When the linter accepted a small edit, and that edit. Its ways are the words that it brought."""
    # Where the linter quotes no line, an edit of the file is for this rule only if no other was broken there.
    is_alone = all(one.rule == violation.rule for one in others if one.file_name == violation.file_name)
    hunks = _hunks(history, failure, violation.file_name)
    hunk = next(
        (one for one in hunks if (violation.source in one.removed if violation.source else is_alone)), None
    )
    if not hunk or max(len(hunk.removed), len(hunk.added)) > _MOST_LINES:
        return None
    if not (rerun := _accepted(history, failure, hunk.call, violation)):
        return None
    sooner = takewhile(lambda one: one.call.order < rerun.order, hunks)
    if any(set(one.removed) & set(hunk.added) - {"}"} for one in sooner):
        return None  # It was a first try, which the linter never saw.
    signed = (*(f"- {line}" for line in hunk.removed), *(f"+ {line}" for line in hunk.added))
    diff = "\n".join(excerpts.shortened(line, _LINE_LENGTH) for line in signed)
    return rerun.row.time, Mending(
        "rule",
        violation.text,
        sorted(_words(hunk.added) - _words(hunk.removed)),
        command=accounts.command(history, failure),
        context=[violation.source],
        steps=[("edit", ref_text(hunk.call.row.ref), diff, history.masked(hunk.path))],
        evidence="The linter then accepted it.",
        done=hunk.call.row.time,
    )


def _hunks(history: History, failure: RecordedCall, name: str) -> Iterator[_Hunk]:
    """Those of the next edits of a file."""
    row = failure.row
    for call in history.calls(_EDITS, row.session, row.time, row.id, row.time + _LONGEST_WAIT, f"/{name}"):
        for edit in history.work(call):
            if isinstance(edit, Edit) and edit.before and os.path.basename(edit.path) == name:
                old, new = (
                    _lines(history.masked(text or "", call.row)) for text in (edit.before, edit.after)
                )
                for kind, start, end, new_start, new_end in SequenceMatcher(
                    None, old, new, False
                ).get_opcodes():
                    if kind != "equal":
                        yield _Hunk(call, edit.path, old[start:end], new[new_start:new_end])


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines()[:_MOST_COMPARED] if line.strip()]


def _accepted(
    history: History, failure: RecordedCall, edit: RecordedCall, violation: Violation
) -> RecordedCall | None:
    """The linter's next run after an edit, if it had nothing more to say of this rule in the file."""
    linting, row = invocation(history.command(failure)).main, edit.row
    for call in history.calls(_COMMANDS, row.session, row.time, row.id, row.time + _LONGEST_WAIT):
        if any(
            is_same_action(one, part) for part in invocation(history.command(call)).main for one in linting
        ):
            output = history.output(call)
            left = {(one.rule, one.file_name) for one in violations_in(output.text if output else "")}
            return None if (violation.rule, violation.file_name) in left else call
    return None


def _words(lines: list[str]) -> set[str]:
    return {word for line in lines for word in re.findall(r"\w{3,}", re.sub(_PROSE, "", line))}
