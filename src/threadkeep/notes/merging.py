"""What changed between two lists of lines, and joining two people's changes to one."""

from collections.abc import Iterator, Sequence

from threadkeep.tuples import NamedTuple

# The search takes time in the square of this. Beyond it, all between the first and last change is one.
_MOST_EDITS = 800


class Hunk(NamedTuple):
    """The old lines from `start` up to `end` have become `lines`."""

    start: int
    end: int
    lines: Sequence[str]


def changed_lines(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """The fewest changes that turn one into the other, in order."""
    # A line that only one side has cannot be kept, so a rewrite costs nothing.
    shared = set(old) & set(new)
    ours, theirs = ([at for at, line in enumerate(side) if line in shared] for side in (old, new))
    kept = _kept([old[at] for at in ours], [new[at] for at in theirs])
    changes, start, other = [], 0, 0
    for end, other_end in (*((ours[x], theirs[y]) for x, y in kept), (len(old), len(new))):
        if start < end or other < other_end:
            changes.append(Hunk(start, end, new[other:other_end]))
        start, other = end + 1, other_end + 1
    return changes


def merged(base: str, ours: str, theirs: str) -> tuple[str, bool]:
    """A text with both sides' changes, and whether they clash. Where they do, it has ours."""
    lines = base.split("\n")
    own, other = (changed_lines(lines, side.split("\n")) for side in (ours, theirs))
    other = [change for change in other if change not in own]
    apart = [change for change in other if not any(_overlap(change, one) for one in own)]
    for start, end, replacement in sorted((*own, *apart), reverse=True):
        lines[start:end] = replacement
    return "\n".join(lines), len(apart) < len(other)


def _overlap(one: Hunk, other: Hunk) -> bool:
    """Whether they change the same line, or add lines at the same place."""
    return (one.start < other.end and other.start < one.end) or one[:2] == other[:2]


def _kept(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The positions, in each, of a longest common subsequence. This is Myers' O(ND) algorithm."""
    # After each number of edits: how far along `old` a path gets, by its diagonal x - y.
    fronts: list[dict[int, int]] = [{1: 0}]
    for edits in range(_MOST_EDITS):
        fronts.append(front := {})
        for diagonal in range(-edits, edits + 1, 2):
            x = _step(fronts[-2], diagonal)[1]
            while x < len(old) and 0 <= x - diagonal < len(new) and old[x] == new[x - diagonal]:
                x += 1
            front[diagonal] = x
            if x >= len(old) and x - diagonal >= len(new):
                return sorted(_retraced(fronts, diagonal))
    return _common_ends(old, new)


def _step(front: dict[int, int], diagonal: int) -> tuple[int, int]:
    """The diagonal from which one more edit gets furthest on this one, and where it arrives."""
    added, removed = front.get(diagonal + 1, -1), front.get(diagonal - 1, -2) + 1
    return (diagonal + 1, added) if added >= removed else (diagonal - 1, removed)


def _retraced(fronts: list[dict[int, int]], diagonal: int) -> Iterator[tuple[int, int]]:
    for edits in reversed(range(1, len(fronts))):
        earlier, start = _step(fronts[edits - 1], diagonal)
        yield from ((x, x - diagonal) for x in range(start, fronts[edits][diagonal]))
        diagonal = earlier


def _common_ends(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    shorter = min(len(old), len(new))
    head = next((at for at in range(shorter) if old[at] != new[at]), shorter)
    tail = next((at for at in range(shorter - head) if old[~at] != new[~at]), shorter - head)
    return [(at, at) for at in range(head)] + [(len(old) + at, len(new) + at) for at in range(-tail, 0)]
