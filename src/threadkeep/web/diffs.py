"""Edits as lines that were added, removed or kept."""

import re

from threadkeep.notes.merging import changed_lines
from threadkeep.tuples import NamedTuple

_OLD = r"old_string|oldText|oldString|old_str|old_text"
_NEW = r"new_string|newText|newString|new_str|new_text"
_ARGUMENT = re.compile(
    rf"^(?:edits: )?(?:({_OLD})|({_NEW})): |^(?=(?:replace_all|replaceAll|allow_multiple): (?:True|False)$)",
    re.M,
)
_PATCH = re.compile(r"^(?:\w+: )?\*\*\* Begin Patch|^diff --git |^@@ -\d+(?:,\d+)? \+\d", re.M)
_HEADINGS = ("@@", "*** ", "diff --git ", "--- a/", "+++ b/", "--- /", "+++ /")
_KINDS = {"+": "added", "-": "removed"}
_CONTEXT = 3


class Line(NamedTuple):
    """A line of a diff. `kind` is "added", "removed", "kept" or "heading"."""

    kind: str
    text: str


def between(old: str, new: str) -> list[Line]:
    """The lines that changed, with a few around each."""
    before, shown = old.splitlines(), 0
    lines: list[Line] = []
    for start, end, added in changed_lines(before, new.splitlines()):
        kept = [_line(f" {text}") for text in before[shown:start]]
        if not lines:
            kept = kept[-_CONTEXT:]
        elif len(kept) > 2 * _CONTEXT:
            kept[_CONTEXT:-_CONTEXT] = [Line("heading", "⋯")]
        lines += (
            kept + [_line(f"-{text}") for text in before[start:end]] + [_line(f"+{text}") for text in added]
        )
        shown = end
    return lines and lines + [_line(f" {text}") for text in before[shown : shown + _CONTEXT]]


def of_patch(text: str) -> list[Line]:
    """The lines of the patch in a text, if it holds one."""
    if not _PATCH.search(text):
        return []
    return [Line("heading", line) if line.startswith(_HEADINGS) else _line(line) for line in text.split("\n")]


def of_call(text: str) -> list[Line]:
    """The lines of a tool call that is an edit. An argument that was empty is not in its text."""
    marks = list(_ARGUMENT.finditer(text))
    if not any(mark.lastindex for mark in marks):
        return of_patch(text)
    edits: list[dict[int, str]] = [{}]
    lines = [Line("heading", line) for line in text[: marks[0].start()].splitlines()]
    for mark, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(text)], strict=True):
        value = text[mark.end() : end]
        if mark.lastindex is None:
            lines += [Line("heading", line) for line in value.splitlines()]
        elif mark.lastindex in edits[-1]:
            edits.append({mark.lastindex: value})
        else:
            edits[-1][mark.lastindex] = value
    for number, edit in enumerate(edits):
        if number:
            lines.append(Line("heading", "⋯"))
        lines += between(edit.get(1, ""), edit.get(2, ""))
    return lines


def _line(text: str) -> Line:
    return Line(_KINDS.get(text[:1], "kept"), text)
