"""Laying out what `why` and `fix` quote from a session."""

import textwrap
from collections.abc import Iterator

from threadkeep.base.model import whence
from threadkeep.cli.terminal import one_line, place, safe, styled, when
from threadkeep.work.results import Attribution, Fix

_LABEL_WIDTH = 11
_TEXT_WIDTH = 96


def heading(found: Attribution | Fix, home: str) -> Iterator[str]:
    parts = (
        when(found.time),
        f"{found.client}:{found.session}",
        found.subagent and f"sub-agent {found.subagent}",
        whence(found.author, found.machine),
        place(found.project, home),
        found.ref,
    )
    yield styled(one_line(found.title or found.session, 80), "bold")
    yield styled(one_line(" · ".join(part for part in parts if part), 600), "dim")


def labelled(label: str, text: str) -> Iterator[str]:
    """A text beside its label. Prose is wrapped, but not a command, which may be copied."""
    for line in safe(text).splitlines():
        is_code = line.startswith(("$ ", "+ "))
        pieces = (
            [line]
            if is_code
            else textwrap.wrap(line, _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
        )
        for piece in pieces:
            yield f"  {styled(label.ljust(_LABEL_WIDTH), 'cyan')}{piece}"
            label = ""
