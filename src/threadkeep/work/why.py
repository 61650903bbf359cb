"""`why`: from a file, a line or a commit to the requests behind it."""

import re
from collections import Counter

from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Results, count_text
from threadkeep.work.attribution import Finding, attribute
from threadkeep.work.changes import essence, is_telling, line_changes, split_lines, with_shared
from threadkeep.work.commits import HASH, commit_findings, largest, recorded_commit_findings
from threadkeep.work.files import ProjectFile, WorkTree
from threadkeep.work.history import History
from threadkeep.work.lines import line_findings
from threadkeep.work.results import Attribution
from threadkeep.work.shares import EditShare, by_request

_MOST_LINES = 60  # Git is asked about each.


def why_file(history: History, file: ProjectFile, line: int | None, limit: int) -> Results[Attribution]:
    """The edits that wrote a line, or without one, the requests that shaped a file."""
    if line is None:
        return _attributed(history, _file_findings(history, file), limit)
    if line < 1:
        raise BadRequest(f"There is no line {line}", "Lines count from 1")
    findings = line_findings(history, file, line)
    return Results(_attributed(history, findings, limit), findings.warnings)


def why_lines(history: History, file: ProjectFile, first: int, last: int, limit: int) -> Results[Attribution]:
    """The edits that last wrote the lines from `first` to `last`, the one with most of them first."""
    if not 1 <= first <= last:
        raise BadRequest(
            f"There are no lines {first}-{last}", "Lines count from 1, and the lower comes first"
        )
    if last - first >= _MOST_LINES:
        raise BadRequest(
            f"A range has at most {_MOST_LINES} lines", "Give fewer, or ask about the whole file"
        )
    by_call: dict[int, dict[int, Finding]] = {}
    warnings: list[str] = []
    for number in range(first, last + 1):
        found = line_findings(history, file, number)
        warnings += found.warnings
        if found:
            by_call.setdefault(found[0].call.row.id, {})[number] = found[0]
    findings = [_joined(lines) for lines in sorted(by_call.values(), key=len, reverse=True)]
    edits = _attributed(history, findings, limit)
    return Results(edits, edits.warnings if edits else list(dict.fromkeys(warnings)))


def _joined(by_line: dict[int, Finding]) -> Finding:
    """One call's findings as one, with the evidence for the first line that is not inferred."""
    number, finding = min(by_line.items(), key=lambda one: one[1].is_inferred)
    others = ", ".join(str(other) for other in by_line if other != number)
    return finding._replace(
        evidence=f"Line {number}: {finding.evidence}" + (f" Its other lines: {others}." if others else ""),
        lines=[line for one in by_line.values() for line in one.lines],
    )


def why_commit(history: History, tree: WorkTree | None, name: str, limit: int) -> Results[Attribution] | None:
    """The requests behind a commit. None if neither the repository nor the history knows that name."""
    if tree and tree.repository and (commit := tree.repository.commit(name)):
        return _attributed(history, commit_findings(history, tree, commit), limit)
    findings = recorded_commit_findings(history, name) if re.fullmatch(HASH, name) else []
    return _attributed(history, findings, limit) if findings else None


def paths_in_commit(tree: WorkTree, name: str) -> list[str]:
    """Those of the files that `why_commit` looks into."""
    commit = tree.repository.commit(name) if tree.repository else None
    diffs = tree.repository.diff(commit) if tree.repository and commit else []
    return [path for diff in largest(diffs) for path in (diff.path, diff.former_path)]


def _file_findings(history: History, file: ProjectFile) -> list[Finding]:
    paths = file.paths()
    changes = with_shared(history, line_changes(history, file.tree.file_calls(paths)), file.tree, paths)
    present = file.read()
    unclaimed = Counter(essence(line) for line in split_lines(present or "") if is_telling(line))
    total, shares = unclaimed.total(), []
    for change in reversed(changes):
        lines = []
        for line in change.added_lines:
            if unclaimed[essence(line)] > 0:
                unclaimed[essence(line)] -= 1
                lines.append(line)
        if lines or change.call.failed is not None:
            shares.append(EditShare(change.call, change.path, lines))
    deleting = {change.call.row.id for change in changes if change.kind == "delete"}

    def ended(finding: Finding) -> str:
        if finding.lines:
            whole = count_text(total, "line")
            return f" wrote {len(finding.lines):,} of the file's {whole}, trivial ones aside."
        if finding.call.row.id in deleting:
            return " deleted the file."
        return (
            " changed the file, which is gone."
            if present is None
            else " changed the file, but left no line that is known."
        )

    return [one._replace(evidence=one.evidence + ended(one)) for one in by_request(history, shares)]


def _attributed(history: History, findings: list[Finding], limit: int) -> Results[Attribution]:
    """The filters come last: leaving a writer out must not credit its lines to another."""
    kept = [finding for finding in findings if history.keeps(finding.call.row)]
    more = (
        [f"There are {len(kept) - limit:,} more; raise the limit to see them."] if len(kept) > limit else []
    )
    return Results([attribute(history, finding) for finding in kept[:limit]], more)
