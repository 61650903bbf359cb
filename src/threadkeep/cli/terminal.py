"""Writing to a person or a script. Text from history never reaches a terminal as control codes."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from threadkeep.base.model import RECALL_MARK, count_text, to_json
from threadkeep.cli.pager import HeldOutput
from threadkeep.fs.encoding import decode
from threadkeep.fs.paths import is_within

DONE, FAILED, USAGE, GAPS = 0, 1, 2, 3

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36", "match": "1;33"}
_UNSAFE = (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_VISIBLE = {code: repr(chr(code))[1:-1] for code in _UNSAFE if chr(code) not in "\n\t"}
_AGES = ((365 * 86400, "year"), (30 * 86400, "month"), (86400, "day"), (3600, "hour"), (60, "minute"))


def is_interactive() -> bool:
    return sys.stdout.isatty()


def safe(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_VISIBLE)


def one_line(text: str, width: int = 200) -> str:
    line = safe(" ".join(text.split()))
    return line if len(line) <= width else f"{line[: width - 1]}…"


def width_of(text: str) -> int:
    """In a terminal's columns. `text` must already be safe."""
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)


def padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def styled(text: str, style: str) -> str:
    """A text in a style, if the terminal has colour. `text` must already be safe."""
    has_colour = is_interactive() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if has_colour and text else text


def when(moment: datetime) -> str:
    """Local time. On a terminal, the date and how long ago that is."""
    local = moment.astimezone()
    if not is_interactive() or (moment - datetime.now(UTC)).total_seconds() > 60:
        return f"{local:%Y-%m-%d %H:%M}"
    return f"{local:%Y-%m-%d}, {age(moment)}"


def age(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    ages = (f"{count_text(int(seconds // size), unit)} ago" for size, unit in _AGES if seconds >= size)
    return next(ages, "just now")


def place(path: str | None, home: str) -> str:
    if not path:
        return "no project"
    return one_line(f"~{path[len(home) :]}" if len(home) > 1 and is_within(path, home) else path)


def mark_recall() -> None:
    """Keep output that an agent is about to store from being indexed as new evidence."""
    from threadkeep.access.identity import is_run_by_agent

    if is_run_by_agent(os.environ):
        print(RECALL_MARK)


def read_secret(prompt: str) -> str:
    """Ask for a secret without echo, or else read all of standard input."""
    from getpass import getpass

    return getpass(prompt) if sys.stdin.isatty() else decode(sys.stdin.buffer.read())


def print_json(value: object) -> None:
    print(json.dumps(to_json(value), indent=2))


def reply(as_json: bool, value: object, lines: Iterable[str], warnings: Iterable[str] = ()) -> int:
    """Print a command's answer: `value` for a script, or else `lines`, which must be safe, and warnings."""
    if as_json:
        print_json(value)
    else:
        for line in lines:
            print(line)
        warn(warnings)
    return DONE


def note(text: str) -> None:
    with suppress(OSError):  # There is nowhere left to say that this failed.
        print(safe(text), file=sys.stderr, flush=True)


def warn(warnings: Iterable[str]) -> None:
    sys.stdout.flush()
    for warning in warnings:
        (sys.stdout.warn if isinstance(sys.stdout, HeldOutput) else note)(safe(f"warning: {warning}"))
