"""Finding the errors in a command's output, and spelling each the same way every time that it comes up."""

import re
from collections.abc import Iterator

from threadkeep.tuples import NamedTuple

_MOST_ERRORS = 8
_LINE_LENGTH = 300
_MOST_LINES = 120  # Of those that hold a cue, from each end of an output.
_MOST_WORDS = 24
_SHORT_OUTPUT = 12  # Lines.

# A line without one of these is not looked at. Finding them takes a hundredth of the time of a pattern.
_CUES = (
    "err", "fail", "fatal", "panic", "exception", "not found", "no such", "cannot", "can't", "could not",
    "couldn't", "unable to", "denied", "refused", "no module", "timed out", "undefined", "conflict",
    "unknown", "invalid", "unrecogni", "not allowed", "×", "✗",
    "✘", "✕", "●", "\ne  ", ".go:", ": e", ": f", ": w",
)  # fmt: skip
_ESCAPE = r"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\x1b]*(?:\x07|\x1b\\))"
# What runners and loggers put before a message: a task's name, a time, pytest's margin.
_MARGIN = (
    r"(?:\s+|E {2,}|\[[\w:./@ -]{1,40}\]\s|[\w./@-]+ ?\|\s|\S*\d\d:\d\d:\d\d\S*\s|\d{4}[-/]\d\d[-/]\d\d\s)*"
)
_LOCATION = r"\S+\.\w+(?::\d+(?::\d+)?|\(\d+,\d+\)):? (?:- )?"
# A program says that this is an error.
_DECLARED = (
    r"(?:[\w.]*(?:Error|Exception)(?: \[\w+\])?(?::|$)"
    r"|(?:\S+:? ){0,3}?(?i:error|fatal|panic)(?: ?\[?[A-Z]+\d+\]?)?:"
    r"|(?:npm (?:ERR!|error)|(?:\w+ )?ERROR|FATAL|ERR_\w+|CONFLICT) )"
)
_FAILED_TEST = r"--- FAIL: |FAIL(?:ED)?:? +\S|\(fail\) |[×✗✘✕●] "
_DIAGNOSTIC = r"\S+\.\w+:\d+:\d+: \S"
_COMPLAINT = (
    r"not found|no such |cannot |can't |could(?: not|n't) |unable to |denied|refused|no module named"
    r"|timed out|failed|undefined|unknown |invalid |unrecogni[sz]ed|not allowed"
)
# A complaint counts without a failing status only in the form "program: …".
_FROM_PROGRAM = r"[\w./()-]+:(?:\w+:)* "
# These say that something failed, and not what.
_TALLY = (
    r"(?i)FAIL(?:ED)?(?: \(.*\))?$|FAIL\t|[= ]*\d+ (?:fail(?:ed|ing|ures?)?|errors?|issues?)\b"
    r"|found \d+ errors?|(?:tests?|test (?:suites|files)):? +\d+ failed|g?make(?:\[\d+\])?: \*\*\* \["
    r"|npm (?:err!|error) (?:a complete log|code|path|command|workspace)"
    r"|.*(?:\b(?:task|script) failed|\b(?:exit(?:ed)?(?: with)?|with exit) (?:code|status):? \d+\W*$"
    r"|too many errors|some \w+s were|subprocess-exited-with-error|did not run successfully"
    r"|could not compile|aborting due to)"
)
# The same, from runners that count something else first.
_OTHER_TALLY = (
    r"(?i)(?:\W*|tests?:? +|test (?:suites|files):? +)\d+ \w+(?:(?:, | \| | \()\d+ \w+)*?(?:, | \| | \()"
    r"[1-9]\d* (?:fail|error)|tests(?: run)?: \d.*\b(?:failures|errors): [1-9]|[#ℹ] fail [1-9]"
    r"|test result: failed|failed! +- |build fail(?:ed|ure)\b|ELIFECYCLE\b"
)
_NOTHING_FAILED = (
    r"(?i)[= ]*0 (?!passed)|found 0 |[\w ]+:? +0 failed|.*(?:(?:code|status):? 0|\b0 remaining)\W*$"
)
_MENTION = (
    r"(?i)(?<!\b0 )(?<!no )(?<![/_.-])\b(?:fail(?:ed|ures?|ing)?|errors?|fatal|panic|traceback)\b"
    r"(?![:=]? ?0|[/_-]|\.\w)|not found|no such|no module|no tests ran|timed out|permission denied"
    r"|\b(?:exit|status|code|rc)[:= ]+[1-9]\d{0,2}$"
)
_CLEAN_TALLY = r"(?i)\b0 fail|\b\d+ pass(?:ed|ing)\b"
_PASSED_TEST = r"ok\s|--- PASS|PASS|[✓✔]|.*(?:\bPASSED\b|\.\.\. ok$)"
_SOURCE_OR_FRAME = (
    r"""(?:>|\d+ +[|│]|at |File "|raise |except\b|return |if |//|# |\$ |[+-] |ok\s|--- PASS|PASS|✓)"""
)
_VARYING = (
    r"\[masked[^\]]*\]|\w+://\S+"
    r"|(?<![\w@./\\~-])(?:[A-Za-z]:)?[\w.~-]*(?:[/\\]+[\w.~@+-]+)+[/\\]?"  # A path, but not `@scope/package`.
    r"|(?<![\w.-])[\w.-]+\.\w+(?=:\d|\(\d+,\d)"  # A file's name before a line number.
    r"|\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-f]*\d)[0-9a-f]{7,})\b"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|[AP]M)\b|\btmp\w+"
)
_PORT_OR_STATUS = r"(?:(?:\.\d+|localhost|:1|\]):|(?i:port|http|status) )(\d{2,5})\b"
_MISSING = (
    "no such file",
    "file not found",
    "directory not found",
    "not exist",
    "did not match",
    "can't open",
)
_WORD = r"(?<!\w)[^\W\d]\w*"
_LABELS = frozenset(
    ("error", "err", "fatal", "fail", "failed", "at", "line", "e", "eval", "sh", "bash", "zsh")
)


class ErrorLine(NamedTuple):
    """A line that reports an error. One that `names_test` only says which test failed."""

    text: str
    signature: str
    names_test: bool = False


def errors_in(output: str, has_failed: bool) -> list[ErrorLine]:
    """The distinct errors of an output, the most telling first.

    If its command `has_failed`, less proof is needed, and its ends stand in where no line says why.
    """
    ranked = [(rank, line) for line in _lines_with_cues(output) if (rank := _rank(line, has_failed))]
    if has_failed and not ranked:
        ranked = [(1, line) for line in _ends(output)]
    errors: dict[str, ErrorLine] = {}
    for rank, line in sorted(ranked, key=lambda one: -one[0]):
        if spelled := signature(line):
            errors.setdefault(spelled, ErrorLine(line, spelled, names_test=rank == 2))
        if len(errors) == _MOST_ERRORS:
            break
    return list(errors.values())


def signature(line: str) -> str:
    """A line's words in lower case, without its paths, numbers, times and hashes and labels."""
    words = re.findall(_WORD, re.sub(_VARYING, " ", _without_margin(line)).lower())
    while words and words[0] in _LABELS:
        del words[0]
    while words and words[-1] in ("at", "line", "in"):
        del words[-1]
    return " ".join(words[:_MOST_WORDS])


def particulars(line: str) -> frozenset[str]:
    """What a signature leaves out and yet makes another error of it: a port, a status, a missing file."""
    numbers = re.findall(_PORT_OR_STATUS, line)
    if not is_about_missing_file(line):
        return frozenset(numbers)
    words = (word.strip("'\"`:,.()").rstrip("/") for word in line.split() if not re.search(r":\d", word))
    return frozenset([*numbers, *(word.rpartition("/")[2] for word in words if "/" in word)])


def unplaced(line: str) -> str:
    """A line without its numbers, and with only the last name of each path."""
    return re.sub(r"\d+", "", " ".join(word.rpartition("/")[2] for word in line.split()))


def is_about_missing_file(line: str) -> bool:
    return any(cue in line.lower() for cue in _MISSING)


def is_diagnostic(line: str) -> bool:
    """Whether a line is a compiler's or a linter's, about one place in the code."""
    return bool(re.match(_LOCATION, line))


def counts_failures(output: str) -> bool:
    """Whether an output sums up that something failed, as in "2 failed"."""
    return bool(failure_tallies(output))


def failure_tallies(output: str) -> list[str]:
    """The lines at an output's end that say that something failed, and not what."""
    return [
        line
        for line in _last_lines(output)
        if (re.match(_TALLY, line) or re.match(_OTHER_TALLY, line)) and not re.match(_NOTHING_FAILED, line)
    ]


def mentions_failure(output: str) -> bool:
    """Whether an output's end speaks of a failure at all. That proves none, but leaves a pass in doubt."""
    for line in reversed(list(_last_lines(output))):
        is_clean = re.match(_PASSED_TEST, line) or re.match(_NOTHING_FAILED, line)
        if re.search(_MENTION, line) and not is_clean:
            return True
        if re.search(_CLEAN_TALLY, line):
            break  # Tests that pass log errors too.
    return False


def without_escapes(text: str) -> str:
    return re.sub(_ESCAPE, "", text) if "\x1b" in text else text


def _rank(line: str, has_failed: bool) -> int:
    """How much a line says of what went wrong, from 0 for nothing to 4."""
    rank = 0 if re.match(_SOURCE_OR_FRAME, line) else _rank_by_form(line, has_failed)
    return 0 if rank and re.match(_TALLY, line) else rank  # The slowest pattern comes last.


def _rank_by_form(line: str, has_failed: bool) -> int:
    if re.match(_FAILED_TEST, line):
        return 2
    if re.match(_DIAGNOSTIC, line) or re.match(rf"(?:{_LOCATION})?{_DECLARED}", line):
        return 4
    is_from_program = re.match(_FROM_PROGRAM, line)
    if (is_from_program or has_failed) and re.search(_COMPLAINT, line.lower()):
        return 3 if is_from_program else 1
    return int(has_failed and bool(re.match(_LOCATION, line)))


def _lines_with_cues(output: str) -> Iterator[str]:
    lowered = output.lower()
    if len(lowered) != len(output):  # A few letters grow in lower case.
        lowered = output.encode("ascii", "replace").decode().lower()
    starts = set()
    for cue in _CUES:
        position = lowered.find(cue)
        while position >= 0:
            starts.add(lowered.rfind("\n", 0, position + 1) + 1)
            end = lowered.find("\n", position + 1)
            position = lowered.find(cue, end) if end >= 0 else -1
    ordered = sorted(starts)
    del ordered[_MOST_LINES:-_MOST_LINES]
    for start in ordered:
        yield _without_margin(output[start : start + _LINE_LENGTH].partition("\n")[0])


def _last_lines(output: str) -> Iterator[str]:
    return (_without_margin(line) for line in without_escapes(output[-2000:]).splitlines())


def _ends(output: str) -> list[str]:
    lines = (_without_margin(line[:_LINE_LENGTH]) for line in output[-2000:].splitlines())
    said = [
        line for line in lines if line and not re.match(_TALLY, line) and not re.match(_SOURCE_OR_FRAME, line)
    ]
    # A long output that names no error is mostly whatever the command was printing.
    return [*said[:1], *said[-1:]] if len(said) <= _SHORT_OUTPUT else []


def _without_margin(line: str) -> str:
    margin = re.match(_MARGIN, line)
    return line[margin.end() if margin else 0 :].rstrip()
