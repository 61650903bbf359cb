"""`versions`: each state of a file that the history holds.

Each clone's copy of the file is followed by itself. A recorded state is always preferred to a rebuilt one,
and rebuilding stops as soon as anything shows that the file has changed unrecorded.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator
from difflib import unified_diff
from typing import Literal

from threadkeep.archive.messages import ref_text
from threadkeep.base.masking.masker import MASK
from threadkeep.base.model import FORGOTTEN, to_datetime
from threadkeep.formats.shell import prints_whole_file
from threadkeep.formats.work import Edit, FileRead, FileSnapshot
from threadkeep.tuples import NamedTuple
from threadkeep.work.changes import split_lines
from threadkeep.work.files import FileCall, ProjectFile
from threadkeep.work.history import History
from threadkeep.work.results import FileVersion

_GAP = "\n[…]\n"  # Between the stretches of a partial state.
_EXTENTS = {
    "rebuilt": "was rebuilt from edits or a command's output, and lacks any change that was not recorded.",
    "partial": "is only a part of the file: the history holds no more of it than one edit shows.",
    "none": "has no text in the history.",
}


class _State(NamedTuple):
    source: FileCall
    kind: Literal["found", "written", "edited", "deleted"]
    extent: Literal["whole", "rebuilt", "partial", "none"]
    text: str | None
    evidence: str
    before: str | None = None  # What to count its changes against.

    @property
    def is_complete(self) -> bool:
        return self.extent in ("whole", "rebuilt")


def versions_of(
    history: History, file: ProjectFile, with_text: Container[int] | None = None
) -> list[FileVersion]:
    """A file's versions, the earliest first. Filters change no number.

    If `with_text` is given, only the versions with those numbers have their text.
    """
    states = enumerate(_states(history, file), start=1)
    return [
        _version(history, number, state, with_text is None or number in with_text)
        for number, state in states
        if history.keeps(state.source.call.row)
    ]


def shortcomings(version: FileVersion) -> list[str]:
    """A warning for each way in which a version's text may differ from what the file held."""
    warnings = [f"Version {version.number} {_EXTENTS[version.extent]}"] if version.extent in _EXTENTS else []
    if MASK in (version.text or ""):
        warnings.append(f"Version {version.number} has {MASK} in place of each secret.")
    if FORGOTTEN in (version.text or ""):
        warnings.append(f"Version {version.number} has {FORGOTTEN} in place of what was forgotten.")
    return warnings


def difference(old: FileVersion, new: FileVersion) -> str:
    """A unified diff from one version to another. Both must have their text."""
    lines = (re.findall(r".*\n|.+", version.text or "") for version in (old, new))
    names = (f"{version.path} (version {version.number})" for version in (old, new))
    diff = unified_diff(next(lines), next(lines), next(names), next(names))
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in diff
    )


def last_text(history: History, file: ProjectFile) -> str | None:
    """The last complete state of a file, with its secrets."""
    return next((state.text for state in reversed(_states(history, file)) if state.is_complete), None)


def _states(history: History, file: ProjectFile) -> list[_State]:
    states: list[_State] = []
    latest: dict[str, int] = {}  # By recorded path: the index of the state that the file is in, if known.
    for one in file.tree.file_calls(file.paths(), with_reads=True):
        index, edits = latest.pop(one.path, None), one.edits(history)
        if one.call.failed is None:
            continue  # It may have changed the file, or not.
        known = states[index] if index is not None and states[index].is_complete else None
        snapshot = _snapshot(history, one, bool(edits))
        if found := _found(history, one, snapshot, bool(edits)):
            if known and index is not None and _is_same(known, found):
                known = states[index] = _confirmed(known, found)
            else:
                states.append(known := found._replace(before=known and known.text))
                index = len(states) - 1
        elif snapshot and known and not _agrees(known.text or "", snapshot):
            known = index = None
        if edits:
            applied = [snapshot.applied] if snapshot and snapshot.applied and len(edits) == 1 else edits
            states += _edited(one, applied, known and known.text, is_recorded=found is not None)
            index = len(states) - 1
        if index is not None:
            latest[one.path] = index
    return states


def _snapshot(history: History, one: FileCall, is_edit: bool) -> FileSnapshot | None:
    work = history.work(one.call)
    files = [item for item in work if isinstance(item, Edit | FileRead)]
    if len({item.path for item in files}) != 1:
        return None
    asks_for_all = any(isinstance(item, FileRead) and item.is_whole for item in files)
    if snapshot := history.snapshot(one.call):
        # Unless a result says which lines it has, it is whole only if the call asked for that.
        return snapshot if is_edit or asks_for_all or not snapshot.is_whole else None
    return None


def _printed(history: History, one: FileCall) -> str | None:
    """A file as a command printed it, without the blanks at its ends. A reader may lay JSON out anew."""
    command = history.command(one.call)
    if not command or one.path.endswith((".json", ".jsonl", ".ipynb")):
        return None
    output = history.unmasked_output(one.call)
    return output if output and prints_whole_file(command, output) else None


def _found(history: History, one: FileCall, snapshot: FileSnapshot | None, is_edit: bool) -> _State | None:
    """All of the file as a call found it, if the call shows that."""
    if snapshot and snapshot.is_whole:
        return _State(
            one, "found", "whole", snapshot.text, "recorded before an edit" if is_edit else "read in full"
        )
    if not (snapshot or is_edit) and (printed := _printed(history, one)):
        return _State(one, "found", "rebuilt", f"{printed}\n", "as a command printed it")
    return None


def _is_same(known: _State, found: _State) -> bool:
    if found.extent == "whole":
        return known.text == found.text
    return (known.text or "").strip() == (found.text or "").strip()


def _confirmed(known: _State, found: _State) -> _State:
    if (known.extent, found.extent) != ("rebuilt", "whole"):
        return known
    return known._replace(extent="whole", evidence=f"{known.evidence}, and confirmed by the next copy")


def _agrees(text: str, part: FileSnapshot) -> bool:
    """Whether some recorded lines are where a state has them. A record may have blanks for tabs."""
    seen = split_lines(part.text)
    ours = split_lines(text)[part.line - 1 :][: len(seen)]
    return [line.split() for line in ours] == [line.split() for line in seen]


def _edited(one: FileCall, edits: list[Edit], base: str | None, is_recorded: bool) -> Iterator[_State]:
    """The state after a call's edits, and first what they replaced, if nothing else shows that."""
    if edits[-1].kind == "delete":
        if base is None and edits[-1].before:
            yield _State(one, "found", "whole", base := edits[-1].before, "recorded as it was deleted")
        yield _State(one, "deleted", "none", None, "deleted", base)
    elif (text := _applied(base, edits)) is None:
        yield from _partly_edited(one, edits)
    elif any(edit.kind == "write" and edit.after is not None for edit in edits):
        yield _State(one, "written", "whole", text, "written in full", base)
    elif is_recorded:
        yield _State(one, "edited", "whole", text, "an edit of the recorded file", base)
    else:
        yield _State(one, "edited", "rebuilt", text, "an edit, applied to the state before it", base)


def _partly_edited(one: FileCall, edits: list[Edit]) -> Iterator[_State]:
    before = _GAP.join(edit.before for edit in edits if edit.before)
    if before:
        yield _State(one, "found", "partial", before, "only the text that an edit replaced")
    if shown := [edit.after for edit in edits if edit.after is not None]:
        yield _State(one, "edited", "partial", _GAP.join(shown), "only the text that an edit wrote", before)
    else:
        yield _State(one, "edited", "none", None, "changed by a command that does not show the result")


def _applied(text: str | None, edits: list[Edit]) -> str | None:
    """A text after some edits, or None if that cannot be known."""
    position = 0  # The hunks of a patch are in order.
    for edit in edits:
        if edit.kind == "write" and edit.after is not None:
            text = edit.after
        elif edit.kind == "replace" and edit.before == "" and not text and len(edits) == 1:
            text = edit.after if text == "" else None
        elif text is None or edit.after is None:
            text = None
        elif edit.kind == "append":
            text += edit.after
        elif edit.before and edit.replaces_all and edit.before in text:
            text = text.replace(edit.before, edit.after)
        elif edit.before and (start := _only_place(text, edit.before, position)) is not None:
            text, position = text[:start] + edit.after + text[start + len(edit.before) :], start
        else:
            text = None
    return text


def _only_place(text: str, part: str, position: int) -> int | None:
    """Where a part is, if it is there once: in all of the text, or else from `position` on."""
    return next((text.find(part, start) for start in (0, position) if text.count(part, start) == 1), None)


def _version(history: History, number: int, state: _State, has_text: bool) -> FileVersion:
    row, lines = state.source.call.row, Counter(split_lines(state.text or ""))
    before = None if state.before is None else Counter(split_lines(state.before))
    author = history.author(row)
    return FileVersion(
        number=number,
        session=author.session,
        client=author.client,
        ref=ref_text(row.ref),
        time=to_datetime(row.time),
        kind=state.kind,
        extent=state.extent,
        evidence=state.evidence,
        title=author.title,
        subagent=author.subagent,
        path=history.masked(state.source.path),
        lines=lines.total(),
        added=None if before is None else (lines - before).total(),
        removed=None if before is None else (before - lines).total(),
        text=history.masked(state.text) if has_text and state.text is not None else None,
    )
