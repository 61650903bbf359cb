"""The part of a file that an edit changed, for agents that record only the whole file before and after."""

_CONTEXT_LINES = 2


def changed_stretch(before: str, after: str) -> dict[str, str]:
    """The arguments of a replacement: from the first line that differs to the last, and a few around."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    head, tail = max(head - _CONTEXT_LINES, 0), max(tail - _CONTEXT_LINES, 0)
    return {
        "old_string": "".join(old[head : len(old) - tail]),
        "new_string": "".join(new[head : len(new) - tail]),
    }


def _shared(old: list[str], new: list[str]) -> int:
    """How many lines both start with."""
    length = min(len(old), len(new))
    return next((position for position in range(length) if old[position] != new[position]), length)
