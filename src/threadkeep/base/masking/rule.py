"""What a rule is, and the usual way to make one."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import re2

from threadkeep.tuples import NamedTuple

# A secret's kind, start and end.
Found = tuple[str, int, int]


class Rule(NamedTuple):
    """`find` runs only on text that matches `trigger`, a short RE2 pattern, and compiles its own then."""

    trigger: str
    find: Callable[[bytes], Iterator[Found]]


def pattern_rule(kind: str, trigger: str, pattern: str, accepts: Callable[[str], bool] = bool) -> Rule:
    """A rule whose secret is the last group that took part in a match, if `accepts` agrees."""

    def find(data: bytes) -> Iterator[Found]:
        for match in compiled(pattern).finditer(data):
            start, end = match.span(match.lastindex)
            if accepts(data[start:end].decode(errors="replace")):
                yield kind, start, end

    return Rule(trigger, find)


@cache
def compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode(), options())


def options() -> Any:
    """Matching bytes rather than characters makes programs smaller, and quicker to compile."""
    chosen = re2.Options()
    chosen.encoding = re2.Options.Encoding.LATIN1
    chosen.log_errors = False
    chosen.max_mem = 32 << 20
    return chosen
