"""What the agent did, by its calls: commands and their outcomes, changed files, commits and the branch."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from threadkeep.continuity.handoff.budget import BriefLine, Section, whole
from threadkeep.continuity.handoff.condensing import clipped
from threadkeep.continuity.handoff.outline import COMMANDS, PROMPT, Outline, Step
from threadkeep.derive.errors import errors_in, failure_tallies, mentions_failure
from threadkeep.formats.shell import COMMIT_LINE, verdict_in
from threadkeep.formats.work import Command
from threadkeep.fs.paths import part_below
from threadkeep.tuples import NamedTuple
from threadkeep.work.commands import Invocation, Words, changes_something, invocation

_COMMANDS_READ = 150
_LISTED = 6
_LONGEST_COMMAND = 240
_CHECK = (
    r"(?i)(?:tests?|lint|build|check|\b(?:vet|tsc|mypy|ruff|clippy|make|spec|verify|validate|ci"
    r"|tox))(?![a-z])"
)
# Nobody should paste these a second time, or they only look at things.
_NOT_TO_REPEAT = (
    r"\b(?:rm|rmdir|mv|cp|mkdir|touch|p?kill|killall|sleep|sed)\b|--force\b"
    r"|\bgit (?:-C \S+ )?(?:add|reset|clean|stash|restore|checkout|status|log|diff|show|branch|rev-parse)\b"
)
_IN_BACKGROUND = r"(?i).{0,40}(?:running in|moved to) (?:the )?background"
_NONE_FAILED = r"(?i)\b0 (?:fail|errors|issues)"
# A line's status is that of its last command, whatever that is.
_GOES_ON = r"[|;\n]"
_OUTPUT_PUT_AWAY = r"(?<![2=-])> ?[\w/.$~].*(?:\|\||;|\n)"
_PUBLISHES = r"\bgit push\b|\bgh (?:pr|issue|release) (?:create|merge|close)|\bpublish\b|\bdeploy\b"
# The person or the harness stopped it, which says nothing about the command.
_STOPPED = (
    r"(?i)the user (?:refused|doesn't want)|permission (?:for this|to use)|(?:rejected|aborted"
    r"|denied) by (?:the )?user|\[request interrupted|sibling tool call errored|cancelled: parallel"
    r"|user (?:rejected|denied|cancelled)"
)
_SUBJECT = r"""\bgit commit\b[^\n;&|]*? -[a-z]*m ["'](?:\$\(cat <<\S+\n)?([^"'\n]+)"""
_SWITCH = r"Switched to (?:a new |and reset )?branch '([^'\n]+)'"


class _Run(NamedTuple):
    """A command's run. `age` counts the requests since, and `cause` is None if it passed."""

    step: Step
    line: str
    parts: Invocation
    cause: str | None
    age: int
    edits_since: int


def command_sections(steps: list[Step], folder: str | None) -> tuple[list[Section], list[BriefLine]]:
    """The commands whose last run failed and passed, and as dead ends, those that another form replaced."""
    failed: list[_Run] = []
    passed: list[_Run] = []
    replaced: list[BriefLine] = []
    seen: set[Words] = set()
    for run in _runs(steps, folder):
        main = run.parts.failing_part(run.cause or "")
        if not main or main in seen or run.parts.sets_work_aside():
            continue
        seen.update(run.parts.main if run.cause is None else [main])
        if run.cause is None:
            passed.append(run)
        elif better := next((one for one in passed if one.parts.part_like(main)), None):
            is_proven = run.edits_since == better.edits_since and not _is_in_doubt(better)
            if is_proven and _can_be_pasted(run) and _can_be_pasted(better):
                text = f"{_failure(run._replace(edits_since=0), 200)}; this worked instead: {better.line}"
                replaced.append(whole(run.step.ref, text, 52 - 4 * len(replaced) - min(run.age, 20)))
        elif not any(_settles(one, main) for one in passed) and not any(
            _repeats(one, run, main) for one in failed
        ):
            failed.append(run)
    failures = []
    for number, run in enumerate(failed[:_LISTED]):
        worth = (
            (86 if _is_check(run) else 76) - 9 * number - min(12 * run.age, 36) - min(3 * run.edits_since, 15)
        )
        failures.append(BriefLine(run.step.ref, partial(_failure, run), [(worth, 260), (worth - 30, 600)]))
    sections = [Section("Commands that failed", failures), Section("Commands that worked", _worked(passed))]
    return sections, replaced[:_LISTED]


def changed_files(outline: Outline, steps: list[Step], mask: Callable[[str], str]) -> Section:
    """One line, the latest first. Scratch files outside the folder come last."""
    edits = [step for step in reversed(steps) if step.changed and not step.has_failed]
    paths = dict.fromkeys([*(path for step in edits for path in step.changed), *outline.other_changes])
    folder = outline.folder
    base = _base_of(list(paths), folder)
    names = [((base and part_below(path, base)) or "").lstrip("/\\") or path for path in paths]
    names.sort(key=lambda name: name in paths)

    def fit(size: int) -> str:
        shown: list[str] = []
        for name in names:
            if (size := size - len(name.encode()) - 2) < 0 and shown:
                return f"{', '.join(shown)} and {len(names) - len(shown)} more"
            shown.append(" ".join(mask(name).split()))
        return ", ".join(shown)

    bids = [(81, 220), (59, 450), (32, 900), (6, 4000)]
    heading = f"Files changed, in {clipped(mask(base), 200)}" if base and base != folder else "Files changed"
    return Section(heading, [BriefLine(edits[0].ref if edits else None, fit, bids)])


def commits(steps: list[Step]) -> Section:
    made = list(dict.fromkeys(text for step in steps if step.kind == "commit" for text in commits_by(step)))
    lines = [whole(None, text, max(78 - 8 * age, 38 - age / 2)) for age, text in enumerate(reversed(made))]
    return Section("Commits", lines[::-1], counts=True)


def place(outline: Outline, steps: list[Step], mask: Callable[[str], str]) -> Section:
    branch = (
        outline.branch
        if outline.is_branch_current
        else _branch_entered(steps, outline.folder) or outline.branch
    )
    named = (("folder", outline.folder), ("branch", branch))
    text = ", ".join(f"{kind} {clipped(mask(name), 200)}" for kind, name in named if name)
    return Section("Place", [whole(None, text, 90)])


def _base_of(paths: list[str], folder: str | None) -> str | None:
    """The folder to name files from: the session's, unless the work was elsewhere, as in a worktree."""
    inside = sum(part_below(path, folder) is not None for path in paths) if folder else 0
    if len(paths) < 3 or inside * 2 >= len(paths):
        return folder
    holders = Counter(path[: found.start()] for path in paths for found in re.finditer("(?<=.)/", path))
    # A folder near the root, such as that of scratch files, says nothing about the work.
    most = (one for one, count in holders.items() if count * 3 >= len(paths) * 2 and one.count("/") > 2)
    return max(most, key=len, default=folder)


def _runs(steps: list[Step], folder: str | None) -> Iterator[_Run]:
    """The last run of each command that does more than look at things, the latest first."""
    age = edits = 0
    seen: set[str] = set()
    records_status = any(result.exit_code == 0 for step in steps for result in step.results)
    for step in reversed(steps):
        if len(seen) == _COMMANDS_READ:
            return
        age += step.kind == PROMPT
        if step.kind in COMMANDS and step.commands and _has_ended(step, records_status):
            line = _line(command := step.commands[-1], folder)
            if line not in seen:
                seen.add(line)
                yield _Run(step, line, invocation(command.text), _cause(step, line), age, edits)
        edits += bool(step.changed and not step.has_failed)


def _has_ended(step: Step, records_status: bool) -> bool:
    """Whether a command ran to its end. Where passing runs have a status, one without is still running."""
    if step.has_failed:
        return not re.search(_STOPPED, step.output[:200])
    if records_status:
        return any(result.exit_code is not None for result in step.results)
    return bool(step.results) and not re.match(_IN_BACKGROUND, step.output)


def _line(command: Command, folder: str | None) -> str:
    """A command as it would be typed in the session's folder."""
    line = re.sub(r"\A(?:\s*#.*\n)+", "", command.text).strip()
    if command.folder and command.folder not in (folder, "."):
        return f"cd {shlex.quote(command.folder)} && {line}"
    return line.removeprefix(f"cd {folder} && ")


def _settles(later: _Run, failed: Words) -> bool:
    """Whether a run that passed covers a failed one: it is a wider check, or goes on where that stopped."""
    for part in later.parts.main:
        operands = [word for word in part if not word.startswith("-") and word not in (".", "./...")]
        if operands and operands[0] == failed[0] and set(operands) <= set(failed):
            return True
    return False


def _cause(step: Step, command: str) -> str | None:
    """The lines of an output that say why it failed. A pipe may hide the status, or an agent keep none."""
    output = step.output
    errors = errors_in(output, step.has_failed)
    if not step.has_failed:
        is_check = re.search(_CHECK, command)
        is_hidden = is_check and verdict_in(command) == "output"
        is_plain = (
            is_check and any(error.names_test for error in errors)
        ) or "Traceback (most recent" in output
        tallies = failure_tallies(output)
        if tallies and not errors and (is_check or _may_hide_status(command)):
            return " | ".join(tallies[-2:])
        is_told = tallies or ((is_hidden or is_plain) and not re.search(_NONE_FAILED, output[-400:]))
        if not (errors and is_told):
            return None
    errors.sort(key=lambda error: error.text.startswith(("__", "==")))  # A banner is no cause.
    tests = [error for error in errors if error.names_test]
    telling = dict.fromkeys(error.text for error in (*errors[:1], *tests[:1], *errors[1:3]))
    return " | ".join(telling) or output[-200:].rpartition("\n")[2]


def _may_hide_status(command: str) -> bool:
    return bool(re.search(_GOES_ON, _unquoted(command)))


def _is_in_doubt(run: _Run) -> bool:
    """Whether a run that shows no failure may yet have failed, by its output or for want of any."""
    if not _may_hide_status(run.line):
        return False
    return mentions_failure(run.step.output) or bool(re.search(_OUTPUT_PUT_AWAY, _unquoted(run.line)))


def _unquoted(command: str) -> str:
    return re.sub(r"""'[^']*'|"[^"]*"|\\\n""", "_", command)


def _repeats(later: _Run, run: _Run, main: Words) -> bool:
    """Whether a later failure says all that this one would: it is of the same program, or has its cause."""
    causes = [(one.cause or "").partition(" | ")[0] for one in (later, run)]
    is_same_program = any(part[0] == main[0] for part in later.parts.main)
    return bool(later.parts.part_like(main)) or (is_same_program and causes[0] == causes[1])


def _failure(run: _Run, size: int) -> str:
    command = run.line if _can_be_pasted(run) else clipped(run.line, 100)
    cause = clipped(run.cause or "no output", max(size - len(command), size // 2))
    return f"{command} → {cause}{' (not run again after later edits)' * bool(run.edits_since)}"


def _worked(passed: list[_Run]) -> list[BriefLine]:
    """Those that check or publish the work, then those that change something, then the rest."""
    useful = [
        run
        for run in passed
        if _can_be_pasted(run)
        and run.step.kind != "commit"
        and not re.search(_NOT_TO_REPEAT, run.line)
        and verdict_in(" ".join(run.parts.main[0]))
        and not _is_in_doubt(run)
    ]
    useful.sort(
        key=lambda run: (
            not (_is_check(run) or re.search(_PUBLISHES, run.line)),
            not any(map(changes_something, run.parts.main)),
        )
    )
    return [
        whole(
            run.step.ref,
            run.line,
            (77 if _is_check(run) or re.search(_PUBLISHES, run.line) else 52)
            - 10 * number
            - min(run.age, 10),
        )
        for number, run in enumerate(useful[:_LISTED])
    ]


def _can_be_pasted(run: _Run) -> bool:
    return len(run.line) <= _LONGEST_COMMAND and "<<" not in run.line and run.line.count("\n") < 3


def _is_check(run: _Run) -> bool:
    return any(
        part[0] not in ("git", "gh") and re.search(_CHECK, " ".join(part[:4])) for part in run.parts.main
    )


def commits_by(step: Step) -> list[str]:
    """The hash and subject of each. Of one that git made quietly, the subject that the command gave."""
    if found := re.findall(COMMIT_LINE, step.output):
        return [f"{name[:10]} {clipped(subject, 90)}" for _, name, subject in found]
    if (
        not step.results
        or step.has_failed
        or re.search(f"{_STOPPED}|nothing (?:added )?to commit", step.output)
    ):
        return []
    # A pipe hides the status of a commit that a hook turned down.
    told = (command for command in step.commands if verdict_in(command.text) == "status")
    subjects = (subject for command in told for subject in re.findall(_SUBJECT, command.text))
    return [clipped(subject, 90) for subject in subjects]


def _branch_entered(steps: list[Step], folder: str | None) -> str | None:
    """The branch that git last said it was on, in the session's own folder."""
    commands = (step for step in reversed(steps) if step.kind in COMMANDS and step.results)
    for step in islice(commands, _COMMANDS_READ):
        here = (one.text for one in step.commands if one.folder in (None, ".", folder))
        if any(text.startswith("git ") and " -C " not in text for text in here):
            named: list[str] = re.findall(_SWITCH, step.output)
            named += [branch for branch, _, _ in re.findall(COMMIT_LINE, step.output) if " " not in branch]
            if named:
                return named[-1]
    return None
