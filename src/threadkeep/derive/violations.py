"""Finding the rules that a linter says are broken. One rule has many messages."""

import os
import re
from collections.abc import Iterator

from threadkeep.tuples import NamedTuple

_MOST = 40
_LENGTH = 20_000  # From each end of an output.
_LINE_LENGTH = 600

# A task runner may put the task's name before each line.
_PLACED = r"(?m)^(\[[\w:-]+\] )?([^\s:]+\.\w+):\d+(?::\d+)?:? (.+)"
# golangci-lint and pylint end a line with the rule, as mypy and gcc do. ruff, flake8 and biome begin with it.
_NAMED = r"^([A-Z]{1,4}\d{3,4}|lint/[\w/]+) |(?:^([\w-]+): )?.* [(\[]([a-z][a-z-]{2,}|-W[\w-]+|SC\d+)[)\]]$"
# eslint lists a file's problems below its name.
_LISTED = r" +\d+:\d+ +error +(.+?) {2,}([@\w/-]+)$"
# A compiler's errors, as a linter passes them on.
_NO_RULES = ("typecheck", "syntax", "E999")


class Violation(NamedTuple):
    """`source` is the line of code in question, without its indent, if the linter prints it."""

    rule: str
    file_name: str
    text: str
    source: str

    @property
    def signature(self) -> str:
        """It has a colon, as no error's has."""
        return f"rule:{self.rule}"


def violations_in(output: str) -> list[Violation]:
    if len(output) > 2 * _LENGTH:
        output = f"{output[:_LENGTH]}\n{output[-_LENGTH:]}"
    found = [*_placed(output), *(_listed(output) if "  error  " in output else ())]
    return [one for one in found if one.rule.partition("/")[0] not in _NO_RULES][:_MOST]


def _placed(output: str) -> Iterator[Violation]:
    for line in re.finditer(_PLACED, output):
        if len(line[0]) <= _LINE_LENGTH and (named := re.match(_NAMED, line[3].rstrip())):
            code, check, linter = named.groups()
            # One linter may have many checks: "G304: Potential file inclusion (gosec)".
            rule = code or (f"{linter}/{check}" if check and check not in ("error", "warning") else linter)
            lines = output[line.start() : line.end() + 2 * _LINE_LENGTH].split("\n", 3)[:3]
            text, *below = (one.removeprefix((line[1] or "").strip()).strip() for one in lines)
            source = below[0] if len(below) > 1 and below[1].startswith("^") else ""
            yield Violation(rule, os.path.basename(line[2]), text, source)


def _listed(output: str) -> Iterator[Violation]:
    path = ""
    for line in output.splitlines():
        if not line.startswith(" "):
            path = line.strip()
        elif path and len(line) <= _LINE_LENGTH and (found := re.match(_LISTED, line)):
            yield Violation(found[2], os.path.basename(path), f"{path}: {found[1]} ({found[2]})", "")
