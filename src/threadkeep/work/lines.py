"""From one line of a file to the edits that wrote it.

An edit counts only if it added the line, among the same neighbours, before the commit that git blames for it.
Nothing depends on a hash, so a rebase or a squash changes no answer.
"""

import os
import re
from collections.abc import Iterator
from itertools import islice

from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Results, count_text
from threadkeep.tuples import NamedTuple
from threadkeep.work.attribution import Finding
from threadkeep.work.changes import (
    LineChange,
    essence,
    is_telling,
    line_changes,
    matching_lines,
    split_lines,
    weight,
    with_shared,
)
from threadkeep.work.commits import CLOCK_SKEW, committing_calls
from threadkeep.work.files import ProjectFile
from threadkeep.work.git import GitCommit
from threadkeep.work.history import END_OF_TIME, History
from threadkeep.work.inference import inferred_writer
from threadkeep.work.versions import last_text

REACH = 12  # Neighbours that are compared, on each side.
# The weight of matching text that tells a line from its like: in the same file, and in any other.
_ENOUGH_HERE, _ENOUGH_ELSEWHERE = 24, 80
_ENOUGH_OF_A_PART = 16
_LATEST_CALLS = 600  # Of those that may have written the line in another way.
_REWRITES = r"""\.write|writeFile|["']w["']|sed -i|perl -\w*i|perl -\w+ -i|git apply|patch -|printf.*>"""
_MONTH = 30 * 86_400_000


class _Line(NamedTuple):
    """A line within its file: as its commit left that, or if it has none, as that is now."""

    lines: list[str]
    essences: list[str]
    position: int
    path: str
    commit: GitCommit | None = None
    is_uncommitted: bool = False

    @property
    def text(self) -> str:
        return self.lines[self.position]

    @property
    def deadline(self) -> int:
        return max(self.commit.authored, self.commit.committed) + CLOCK_SKEW if self.commit else END_OF_TIME


class _Match(NamedTuple):
    """`support` is the weight of the line and of the neighbours that match."""

    change: LineChange
    support: int
    neighbours: int
    how: str  # Such as "added this line".


def line_findings(history: History, file: ProjectFile, number: int) -> Results[Finding]:
    """The calls that wrote a line, the one that wrote it last first. `number` counts from 1."""
    if not (line := _locate(history, file, number)):
        return Results()
    calls = file.tree.file_calls([file.path, line.path])
    own = line_changes(history, [one for one in calls if one.call.row.time <= line.deadline])
    changes = with_shared(history, own, file.tree, [file.path, line.path], line.deadline)
    matches = _ordered(
        line, [match for change in changes if (match := _whole_line(line, change, _ENOUGH_HERE))]
    )
    matches = (
        matches or _ordered(line, [match for change in changes if (match := _reshaped(line, change))])[:1]
    )
    findings = [_finding(line, match) for match in matches]
    findings = findings or list(islice(_by_script(history, file, line), 1))
    findings = findings or [_finding(line, match) for match in _elsewhere(history, file, line)[:1]]
    return Results(findings) if findings else _unrecorded(history, file, line, own)


def _locate(history: History, file: ProjectFile, number: int) -> _Line | None:
    repository, revision = file.tree.repository, "HEAD"
    present, committed = file.read(), repository.text(revision, file.path) if repository else None
    if repository and present is None and committed is None and (holder := repository.last_holder(file.path)):
        revision, committed = holder, repository.text(holder, file.path)
    if (text := next((one for one in (present, committed) if one is not None), None)) is None:
        text = last_text(history, file)
    if text is None:
        return None
    lines = split_lines(text)
    if number > len(lines):
        raise BadRequest(f"{file.path} has only {count_text(len(lines), 'line')}", "Give one of those")
    line = _line(lines, number - 1, file.path)
    if not repository:
        return line
    if (index := matching_lines(split_lines(committed or ""), lines).get(number - 1)) is None:
        return line._replace(is_uncommitted=repository.commit("HEAD") is not None)
    if not (blame := repository.blame(revision, file.path, index)):
        return line
    then = split_lines(repository.text(blame.commit.hash, blame.path) or "")
    line = _line(then, blame.position, blame.path) if blame.position < len(then) else line
    return line._replace(commit=blame.commit)


def _line(lines: list[str], position: int, path: str) -> _Line:
    return _Line(lines, list(map(essence, lines)), position, path)


def _whole_line(line: _Line, change: LineChange, enough: int) -> _Match | None:
    """The match, if a change added this very line, and not its like at another place in the file."""
    wanted = line.essences[line.position]
    if not (indexes := [index for index in change.added if essence(change.lines[index]) == wanted]):
        return None
    written = list(map(essence, change.lines))
    twins = [at for at, other in enumerate(line.essences) if other == wanted and at != line.position]
    fits = sorted(
        ((_fit(line.essences, line.position, written, index), index) for index in indexes), reverse=True
    )
    for (support, neighbours), index in fits:
        rival = max((_fit(line.essences, twin, written, index)[0] for twin in twins), default=-1)
        is_unique = not twins and is_telling(wanted) and enough == _ENOUGH_HERE
        # Where a whole block is repeated, its writer wrote this copy as far as anyone can tell.
        is_placed = support >= enough and (support > rival or (support == rival and neighbours >= REACH))
        # All of a short file is as much proof as there can be.
        is_whole_file = enough == _ENOUGH_HERE and (written, index) == (line.essences, line.position)
        if is_unique or is_placed or is_whole_file:
            was_there = wanted in map(essence, change.removed) and is_telling(wanted)
            return _Match(
                change,
                support,
                neighbours,
                "moved or re-indented this line" if was_there else "added this line",
            )
    return None


def _fit(file: list[str], position: int, written: list[str], index: int) -> tuple[int, int]:
    """The weight of the run of equal lines around two places, and the number of neighbours in it."""
    support, neighbours = weight(file[position]), 0
    for step in (-1, 1):
        for ours, theirs in zip(_onward(file, position, step), _onward(written, index, step), strict=False):
            if ours != theirs:
                break
            support, neighbours = support + weight(ours), neighbours + 1
    return support, neighbours


def _onward(lines: list[str], start: int, step: int) -> Iterator[str]:
    beyond = lines[start + 1 : start + 1 + REACH] if step > 0 else lines[max(start - REACH, 0) : start][::-1]
    return filter(None, beyond)


def _reshaped(line: _Line, change: LineChange) -> _Match | None:
    """The match, if a change wrote a part of the line, or wrote it with its breaks in other places."""
    wanted = line.essences[line.position]
    if not is_telling(wanted) or line.essences.count(wanted) > 1:
        return None
    letters, old = _letters(wanted), _letters("".join(change.removed))
    if (
        len(letters) >= _ENOUGH_OF_A_PART
        and letters in _letters("".join(change.added_lines))
        and letters not in old
    ):
        return _Match(change, weight(wanted), 0, "added this line's text, which was reformatted since")
    # Only the first and the last line of a replacement can be part of a longer one.
    last = len(change.lines) - 1
    for index in change.added & {0, last} if change.kind == "replace" else ():
        part = essence(change.lines[index])
        fits = part in wanted if not last else wanted.startswith(part) if index else wanted.endswith(part)
        is_new = not any(part in essence(removed) for removed in change.removed)
        if fits and is_new and weight(part) >= _ENOUGH_OF_A_PART:
            return _Match(change, weight(part), 0, "wrote a part of this line")
    return None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _ordered(line: _Line, matches: list[_Match]) -> list[_Match]:
    """The likeliest last writer first. Amending keeps a commit's author's time, so later edits come next."""
    authored = line.commit.authored + 1000 if line.commit else END_OF_TIME
    best = max((match.support for match in matches), default=0)

    def rank(match: _Match) -> tuple[bool, bool, int, int]:
        time, number = match.change.call.order
        stands_alone = not match.neighbours and match.support < best
        return stands_alone, time > authored, time if time > authored else -time, -number

    return list({match.change.call.row.id: match for match in sorted(matches, key=rank)}.values())


def _by_script(history: History, file: ProjectFile, line: _Line) -> Iterator[Finding]:
    """The commands that hold the line and name its file, as a script that rewrites it does. Latest first."""
    text, name = line.text.strip(), os.path.basename(line.path)
    if weight(text) < _ENOUGH_HERE or line.essences.count(essence(text)) > 1:
        return
    since = line.commit.authored - _MONTH if line.commit else 0
    condition = (
        "kind IN ('command', 'commit') AND verdict_in IS NOT NULL AND failed = 0 AND time BETWEEN ? AND ?"
    )
    calls = [
        call
        for call in history.calls(condition, since, line.deadline)
        if call.row.session in file.tree.sessions
    ]
    for call in reversed(history.originals(calls[-_LATEST_CALLS:], lambda call: call.row)):
        command = history.command(call)
        # A line that is there twice is the context of a replacement.
        if name in command and command.count(text) == 1 and re.search(_REWRITES, command):
            evidence = f"A command that rewrites {name} holds this line. {_timing(line, call.row.time)}"
            yield Finding(call, evidence, [file.whole_path], [text], line.commit and line.commit.hash)


def _elsewhere(history: History, file: ProjectFile, line: _Line) -> list[_Match]:
    """The edits that wrote the line and its neighbours to another file, from which they were moved."""
    since = line.commit.authored - _MONTH if line.commit else 0
    calls = [one for one in file.tree.all_edits(since, line.deadline) if _same_type(one.path, line.path)]
    found = (
        _whole_line(line, change, _ENOUGH_ELSEWHERE)
        for change in line_changes(history, calls[-_LATEST_CALLS:])
    )
    matches = [match._replace(how=f"wrote this line to {match.change.path}") for match in found if match]
    return _ordered(line, [match for match in matches if match.neighbours > 1])


def _same_type(path: str, other: str) -> bool:
    return os.path.splitext(path)[1] == os.path.splitext(other)[1]


def _unrecorded(
    history: History, file: ProjectFile, line: _Line, changes: list[LineChange]
) -> Results[Finding]:
    """What can be said of a line that no recorded edit has. Committing it is not writing it."""
    if not (commit := line.commit):
        return Results()
    made = committing_calls(history, file.tree, commit)
    if is_telling(line.text) and (
        writer := inferred_writer(history, file.tree, commit, line.text, line.path, changes, made)
    ):
        call, reason = writer
        evidence = (
            f"Inferred, as no recorded edit has this line here: {reason}. {_timing(line, call.row.time)}"
        )
        return Results(
            [Finding(call, evidence, [file.whole_path], [line.text], commit.hash, is_inferred=True)]
        )
    if any(history.keeps(one.call.row) for one in made):
        return Results(
            [], [f"No recorded edit has this line, but an agent made its commit, {commit.hash[:10]}."]
        )
    return Results()


def _finding(line: _Line, match: _Match) -> Finding:
    change = match.change
    around = (
        f", with {count_text(match.neighbours, 'line')} around it that match" if match.neighbours > 1 else ""
    )
    evidence = f"The edit {match.how}{around}. {_timing(line, change.call.row.time)}"
    commit = line.commit and line.commit.hash
    return Finding(change.call, evidence, [change.path], [line.text], commit, change.added_lines)


def _timing(line: _Line, time: int) -> str:
    if not line.commit:
        return (
            "The line is not committed."
            if line.is_uncommitted
            else "There is no commit to check that against."
        )
    name = f"{line.commit.hash[:10]} ({line.commit.subject})"
    if (wait := line.commit.authored - time) < -CLOCK_SKEW:
        return f"Git blames {name}, which was amended or rebased after it."
    return f"Git blames {name}, made {_duration(wait)} later."


def _duration(milliseconds: int) -> str:
    minutes = max(milliseconds // 60_000, 1)
    if minutes < 120:
        return count_text(minutes, "minute")
    return count_text(minutes // 60, "hour") if minutes < 48 * 60 else count_text(minutes // 1440, "day")
