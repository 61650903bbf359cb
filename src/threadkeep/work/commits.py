"""From a commit to the edits in it, and to the call that made it."""

import re
from collections import Counter
from collections.abc import Iterator

from threadkeep.base.model import count_text
from threadkeep.formats.shell import COMMIT_LINE
from threadkeep.tuples import NamedTuple
from threadkeep.work.attribution import Finding
from threadkeep.work.changes import LineChange, essence, is_telling, line_changes, with_shared
from threadkeep.work.files import WorkTree
from threadkeep.work.git import FileDiff, GitCommit
from threadkeep.work.history import History, RecordedCall
from threadkeep.work.shares import EditShare, by_request

HASH = r"[0-9a-fA-F]{4,64}"
CLOCK_SKEW = 60_000  # Between the machines of a transcript and of a commit.

_MOST_FILES = 200
_LONGEST_COMMIT = 30 * 60_000  # Its hooks may run the tests, and a person may be slow to approve it.
_SQUASHED_WITHIN = 30 * 86_400_000
_SHORTEST_SUBJECT = 20  # Of a squashed commit, whose time is lost.
_SEVERAL_LINES = 5


class Committing(NamedTuple):
    call: RecordedCall
    evidence: str


def commit_findings(history: History, tree: WorkTree, commit: GitCommit) -> list[Finding]:
    """The requests that a commit's lines were written for, the largest share first, and who made it."""
    diffs = tree.repository.diff(commit) if tree.repository else []
    deadline = max(commit.authored, commit.committed) + CLOCK_SKEW
    shares = [share for diff in largest(diffs) for share in _shares(history, tree, diff, deadline)]
    total = sum(_telling(diff.added).total() + _telling(diff.removed).total() for diff in diffs)
    whole = f"the commit's {count_text(total, 'changed line')}, trivial ones aside"
    findings = [
        one._replace(evidence=f"{one.evidence} made {len(one.lines):,} of {whole}.", commit=commit.hash)
        for one in by_request(history, shares)
    ]
    made = committing_calls(history, tree, commit)
    return findings + [Finding(one.call, one.evidence, [], [], commit.hash, [commit.subject]) for one in made]


def largest(diffs: list[FileDiff]) -> list[FileDiff]:
    """As many as are looked into."""
    return sorted(diffs, key=lambda diff: -len(diff.added) - len(diff.removed))[:_MOST_FILES]


def recorded_commit_findings(history: History, name: str) -> list[Finding]:
    """The same for a commit that only the history knows, from what its session edited on the way to it."""
    findings = []
    for call, reported in _reporting(history, name):
        earlier = history.calls(
            "calls.session = ? AND failed = 0 AND time <= ?", call.row.session, call.row.time
        )
        start = max((one.order for one in earlier if one.kind == "commit" and one != call), default=(0, 0))
        query = "SELECT message, path FROM call_files WHERE session = ? AND is_edit"
        since = {one.row.id: one for one in earlier if one.order > start}
        edits = [
            EditShare(since[message], path, [])
            for message, path in history.db.execute(query, (call.row.session,))
            if message in since
        ]
        findings += [
            one._replace(
                evidence=f"{one.evidence} came between this commit and the session's last.", commit=reported
            )
            for one in by_request(history, edits)
        ]
        findings.append(Finding(call, f"Git reported {reported} to this command.", [], [], reported))
    return findings


def committing_calls(history: History, tree: WorkTree, commit: GitCommit) -> list[Committing]:
    """The calls that made a commit: under this hash, or under another before a rebase or a squash."""
    found = {
        call.row.id: Committing(call, f"Git reported {reported} to this command.")
        for call, reported in _reporting(history, commit.hash)
    }
    subject = re.sub(r" \(#\d+\)$", "", commit.subject)
    squashed = re.findall(rf"(?m)^(?:\* |    )(\S.{{{_SHORTEST_SUBJECT},}})", commit.message)
    since = commit.authored - (_SQUASHED_WITHIN if squashed or subject != commit.subject else _LONGEST_COMMIT)
    condition = "kind = 'commit' AND failed = 0 AND time BETWEEN ? AND ?"
    calls = [
        one
        for one in history.calls(condition, since, commit.authored + CLOCK_SKEW)
        if one.row.session in tree.sessions
    ]
    for call in history.originals(calls, lambda call: call.row):
        subjects = _subjects(history, call)
        if any(subject and _is_subject(subject, text) for text in subjects):
            found.setdefault(
                call.row.id, Committing(call, "This command made a commit with the same subject.")
            )
        elif any(_is_subject(one, text) for one in squashed for text in subjects):
            found.setdefault(
                call.row.id, Committing(call, "This command made a commit that was squashed into it.")
            )
    return list(found.values())


def _subjects(history: History, call: RecordedCall) -> list[str]:
    """The texts that hold the subject of a call's commit: git's report of it, or else the command."""
    output = history.output(call)
    reported = [subject for _, _, subject in re.findall(COMMIT_LINE, output.text)] if output else []
    return reported or [history.command(call)]


def _is_subject(subject: str, text: str) -> bool:
    return bool(re.search(rf"""(?m)(?:^|["']){re.escape(subject.strip())}(?:$|["'])""", text))


def _reporting(history: History, name: str) -> Iterator[tuple[RecordedCall, str]]:
    """Each command to which git reported a commit, with the hash as reported. Either may be the shorter."""
    query = "SELECT session, anchor, hash FROM commits WHERE hash LIKE ?1 || '%' OR ?1 LIKE hash || '%'"
    found = [
        (call, reported)
        for session, anchor, reported in history.db.execute(query, (name.lower(),)).fetchall()
        for call in history.calls(
            "calls.session = ? AND calls.anchor = ? AND kind = 'commit'", session, anchor
        )
    ]
    yield from history.originals(found, lambda one: one[0].row)


def _shares(history: History, tree: WorkTree, diff: FileDiff, deadline: int) -> Iterator[EditShare]:
    """Give each line that a commit changed in a file to the last edit that changed it so."""
    paths = [diff.path, diff.former_path]
    calls = [one for one in tree.file_calls(paths) if one.call.row.time <= deadline]
    added, removed = _telling(diff.added), _telling(diff.removed)
    for change in reversed(with_shared(history, line_changes(history, calls), tree, paths, deadline)):
        wrote, erased = _telling(change.added_lines), _erased(change, removed)
        lines = list(((wrote & added) + (erased & removed)).elements())
        # An older edit of the file has a line or two in common with any commit.
        if len(lines) >= min(_SEVERAL_LINES, (wrote.total() + erased.total()) / 3) and lines:
            added, removed = added - wrote, removed - erased
            yield EditShare(change.call, change.path, lines)


def _erased(change: LineChange, removed: Counter[str]) -> Counter[str]:
    return removed if change.kind == "delete" else _telling(change.removed)


def _telling(lines: list[str]) -> Counter[str]:
    return Counter(essence(line) for line in lines if is_telling(line))
