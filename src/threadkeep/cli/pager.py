"""Showing long output a screen at a time."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


class HeldOutput(io.StringIO):
    """Output that is held back for a terminal. Its warnings follow it, so that none scrolls away."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings: list[str] = []

    def isatty(self) -> bool:
        return True

    def warn(self, line: str) -> None:
        self.warnings.append(line)


@contextmanager
def paged() -> Iterator[None]:
    """Give what is printed to the user's pager, if a person is at the terminal and it fills the screen."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        yield
        return
    try:
        with redirect_stdout(page := HeldOutput()):
            yield
    finally:
        if not _shown_in_pager(page.getvalue()):
            print(page.getvalue(), end="", flush=True)
        for line in page.warnings:
            print(line, file=sys.stderr)


def _shown_in_pager(text: str) -> bool:
    import shutil

    from threadkeep.fs.system import run_in_foreground

    columns, rows = shutil.get_terminal_size()
    if sum(len(line) // columns + 1 for line in text.splitlines()) < rows:
        return False
    pager = os.environ.get("THREADKEEP_PAGER", os.environ.get("PAGER", "less")).strip()
    if not (pager and shutil.which(pager.split()[0])):
        return False
    # With these, less keeps colours, and leaves the text on the screen.
    run_in_foreground(pager, text, {"LESS": "FRX", **os.environ})
    return True
