"""The lines that recorded edits added and removed."""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher

from threadkeep.formats.work import Edit
from threadkeep.tuples import NamedTuple
from threadkeep.work.files import FileCall, WorkTree
from threadkeep.work.history import END_OF_TIME, History, RecordedCall

_TELLING = 12  # Letters and digits. With fewer, a line such as `}` or `return nil` could be anyone's.


class LineChange(NamedTuple):
    """One edit as lines: the stretch of the file that it left, and the indexes of those that are new."""

    call: RecordedCall
    path: str
    kind: str
    lines: list[str]
    added: set[int]
    removed: list[str]
    is_opaque: bool  # The call does not show what it wrote, as with `sed -i`.

    @property
    def added_lines(self) -> list[str]:
        return [self.lines[index] for index in sorted(self.added)]


def line_changes(
    history: History, calls: Iterable[FileCall], mask: Callable[[str], str] = str
) -> list[LineChange]:
    """The changes that these calls made, in their order. `mask` is given each text before it is cut."""
    changes: list[LineChange] = []
    earlier: dict[str, list[LineChange]] = {}
    for one in calls:
        own = earlier.setdefault(one.path, [])
        for edit in _edits(history, one, mask):
            if edit.kind == "write" and edit.before is None and own:
                edit = edit._replace(before=_known_lines(own))
            own.append(_change(one, edit))
            changes.append(own[-1])
    return changes


def with_shared(
    history: History, changes: list[LineChange], tree: WorkTree, paths: list[str], deadline: int = END_OF_TIME
) -> list[LineChange]:
    """This machine's changes of a file and those that a hub has, in their order."""
    shared = [
        LineChange(
            call=RecordedCall(row, "edit", None, False if edit.has_outcome else None, None, None),
            path=f"{tree.top}/{path}",
            kind=edit.kind,
            lines=edit.lines,
            added=set(edit.added) & set(range(len(edit.lines))),
            removed=edit.removed,
            is_opaque=False,
        )
        for row, path, edit in history.shared.edits(paths)
        if row.time <= deadline
    ]
    return sorted([*changes, *shared], key=lambda change: change.call.row.time)


def split_lines(text: str) -> list[str]:
    """As git counts them: only a line feed ends a line."""
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def essence(line: str) -> str:
    """A line without what a formatter would change: blanks, the kind of quotes, a closing comma."""
    return "".join(line.split()).replace("'", '"').rstrip(",;")


def weight(line: str) -> int:
    """How much a line says: its letters and digits. One outside ASCII stands for a syllable or more."""
    letters = re.sub(r"[\W_]+", "", line)
    return len(letters.encode(errors="replace"))


def is_telling(line: str) -> bool:
    return weight(line) >= _TELLING


def matching_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """For each index of `new` whose line was in `old` already, its index there."""
    start, limit = 0, min(len(old), len(new))
    while start < limit and old[start] == new[start]:
        start += 1
    end = 0
    while end < limit - start and old[-1 - end] == new[-1 - end]:
        end += 1
    matches = {index: index for index in range(start)}
    matches |= {len(new) - back: len(old) - back for back in range(1, end + 1)}
    matcher = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end])
    for there, here, size in matcher.get_matching_blocks():
        matches |= {start + here + step: start + there + step for step in range(size)}
    return matches


def _edits(history: History, one: FileCall, mask: Callable[[str], str]) -> Iterator[Edit]:
    """A call's edits of one file, widened to whole lines where the file as it was is recorded."""
    edits = one.edits(history)
    snapshot = history.snapshot(one.call) if len(history.work(one.call)) == len(edits) == 1 else None
    for edit in edits:
        if snapshot and snapshot.applied:
            edit = snapshot.applied
        edit = edit._replace(before=edit.before and mask(edit.before), after=edit.after and mask(edit.after))
        if snapshot and snapshot.is_whole:
            yield from _in_context(edit, mask(snapshot.text))
        else:
            yield edit


def _in_context(edit: Edit, original: str) -> Iterator[Edit]:
    if edit.kind == "write":
        yield edit._replace(before=original)
    elif not (edit.kind == "replace" and edit.before and edit.after is not None and edit.before in original):
        yield edit
    elif edit.replaces_all:
        yield edit._replace(before=original, after=original.replace(edit.before, edit.after))
    else:
        head, _, tail = original.partition(edit.before)
        head, tail = "\n".join(head.rsplit("\n", 4)[-4:]), "\n".join(tail.split("\n", 4)[:4])
        yield edit._replace(before=head + edit.before + tail, after=head + edit.after + tail)


def _known_lines(earlier: list[LineChange]) -> str:
    """What a file held before it was written anew, as far as its last such write shows."""
    last = next((change for change in reversed(earlier) if change.kind in ("write", "delete")), None)
    return "\n".join(last.lines) if last else ""


def _change(one: FileCall, edit: Edit) -> LineChange:
    old, new = split_lines(edit.before or ""), split_lines(edit.after or "")
    kept = matching_lines(old, new)
    surviving = set(kept.values())
    return LineChange(
        call=one.call,
        path=one.path,
        kind=edit.kind,
        lines=new,
        added=set(range(len(new))) - kept.keys(),
        removed=[line for index, line in enumerate(old) if index not in surviving],
        is_opaque=edit.after is None and edit.kind != "delete",
    )
