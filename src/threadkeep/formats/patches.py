"""Reading patches as edits: the `*** Begin Patch` envelope, and the hunks of a unified diff."""

import re
from collections.abc import Iterator

from threadkeep.formats.work import Edit

_ENVELOPE = r"(?s)\*\*\* Begin Patch\r?\n(.*?)(?:\*\*\* End Patch|\Z)"
_SECTION = r"(?m)^\*\*\* (Add|Update|Delete) File: (.+?)\r?$\n?(?:\*\*\* Move to: (.+?)\r?$\n?)?"


def edits(text: str) -> Iterator[Edit]:
    """The edits of each enveloped patch in a text."""
    for patch in re.findall(_ENVELOPE, text) if "*** Begin Patch" in text else ():
        pieces = re.split(_SECTION, patch)[1:]
        for action, path, moved, body in zip(*(pieces[start::4] for start in range(4)), strict=True):
            if action == "Delete" or moved:
                yield Edit(path.strip(), "delete")
            if action == "Add":
                yield Edit(path.strip(), "write", after=_side(body, "+"))
            elif action == "Update":
                target = (moved or path).strip()
                yield from list(hunks(target, body)) or [Edit(target, "write")]


def hunks(path: str, diff: str) -> Iterator[Edit]:
    """An edit for each hunk of one file's diff, with its lines of context on both sides."""
    bodies = re.split(r"(?m)^@@.*\n?", diff)
    has_heading = re.search(r"(?m)^\+\+\+ ", bodies[0]) and len(bodies) > 1
    for body in bodies[1:] if has_heading else bodies:
        if (before := _side(body, "- ")) != (after := _side(body, "+ ")):
            yield Edit(path, "replace", before, after)


def _side(body: str, marks: str) -> str:
    lines = body.removesuffix("\n").split("\n")
    return "".join(f"{line[1:]}\n" for line in lines if (line[:1] or " ") in marks)
