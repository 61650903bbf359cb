"""The queries to `memory_recall` that `why`, `fix` and `versions` answer, and those answers as text."""

import re
from collections.abc import Iterable
from contextlib import suppress

from threadkeep.api.past_work import PastWork
from threadkeep.base.errors import AmbiguousName, BadRequest
from threadkeep.base.model import count_text, whence
from threadkeep.derive.errors import errors_in
from threadkeep.search.request import Query
from threadkeep.tuples import NamedTuple
from threadkeep.work.results import Attribution, FileVersion, Fix

_FILE = r"[^\s\"]+"
_WHY = rf"(?:why +)?({_FILE}:\d+(?:[:-]\d+)?|[0-9a-f]{{7,64}})|why +([^\s\"]*[./][^\s\"?]+)"
_VERSIONS = r"(?i:versions) +(?:of +)?(\S.*?)(?: +(\d{1,9}))?"
_MOST_ANSWERS = 3


class WorkAnswer(NamedTuple):
    """`parts` are paged by `offset`, and `heading` comes before any page of them."""

    parts: list[str]
    closing: str
    warnings: list[str]
    heading: str = ""
    are_lines: bool = False  # The parts are the lines of one text.


def answer_instead(work: PastWork, query: Query) -> WorkAnswer | None:
    """The answer to a query that names a line, a commit or a file's versions, if there is one."""
    text = query.text.strip()
    if asked := re.fullmatch(_VERSIONS, text):
        return _versions(work, query._replace(text=asked[1]), asked[2])
    if asked := re.fullmatch(_WHY, text):
        # `localhost:8080` and `main.py:9000` are words to search for.
        with suppress(BadRequest, AmbiguousName):
            if edits := work.why(query._replace(text=asked[1] or asked[2])):
                closing = (
                    "Pass a ref to memory_read for its context. Put the query in quotes to search for it."
                )
                return WorkAnswer(list(map(_attribution_text, edits)), closing, edits.warnings)
    return None


def fixes_before(work: PastWork, query: Query) -> list[str]:
    """What mended the error in a query before, to show above its hits. A question holds no error."""
    if not errors_in(query.text, has_failed=True):
        return []
    fixes = work.fixes(query._replace(limit=_MOST_ANSWERS), exactly=True)
    return [_fix_text(fix) for fix in fixes if fix.strength != "weak"]


def _versions(work: PastWork, query: Query, number: str | None) -> WorkAnswer | None:
    try:
        versions = work.versions(query, with_text=())
    except BadRequest:
        return None
    if not versions:
        return None
    if number is None:
        count = count_text(len(versions), "version")
        closing = f"{count}, the latest first. Add a number to the query for its text."
        return WorkAnswer(
            list(map(_version_text, reversed(versions))), closing, versions.warnings, are_lines=True
        )
    (version,) = found = work.some_versions(query, [int(number)])
    lines = [f"> {line}" for line in (version.text or "").splitlines()]
    return WorkAnswer(
        lines, f"It has {count_text(len(lines), 'line')}.", found.warnings, _version_text(version), True
    )


def _attribution_text(edit: Attribution) -> str:
    quotes = (f"{label} (ref {message.ref}):\n{_quoted(message.text)}" for label, message in edit.quotes())
    edited = [f"Edited:\n{_quoted(', '.join(edit.paths[:_MOST_ANSWERS]))}"] if edit.paths else []
    return "\n".join((_heading(edit), *quotes, *edited, f"Evidence:\n{_quoted(edit.evidence)}"))


def _fix_text(fix: Fix) -> str:
    parts = [
        f"A {fix.strength} fix for this error | {_heading(fix)}",
        "Failed:\n" + _quoted(f"$ {fix.command}\n{fix.error}"),
        *(
            f"Then (ref {step.ref}):\n"
            + _quoted(f"{step.path}\n{step.text}" if step.path else f"$ {step.text}")
            for step in fix.steps
        ),
        *([f"Explained (ref {said.ref}):\n{_quoted(said.text)}"] if (said := fix.explanation) else []),
        f"Evidence:\n{_quoted(fix.evidence)}",
    ]
    return "\n".join(parts)


def _version_text(version: FileVersion) -> str:
    size = count_text(version.lines, "line")
    return f"version {version.number} | {version.kind}, {version.extent}, {size} | {_heading(version)}"


def _heading(found: Attribution | Fix | FileVersion) -> str:
    parts: Iterable[str | None] = (
        f"ref {found.ref}",
        f"{found.time:%Y-%m-%d %H:%M} UTC",
        f"{found.client}:{found.session}",
        found.subagent and f"by its sub-agent {found.subagent}",
        None if isinstance(found, FileVersion) else whence(found.author, found.machine),
    )
    return " ".join(" | ".join(part for part in parts if part).split())[:400]


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines() if line.strip())
