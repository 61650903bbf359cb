"""Reading as much of a transcript's end as a hook has time for."""

import os
import re
from collections.abc import Callable

from threadkeep.archive.records import split_lines
from threadkeep.fs.private import open_regular

# Up to the first size, all is read. Of more, the end is, and before it only the lines that steer the work.
_WHOLE_BYTES, _END_BYTES = 6 << 20, 2 << 20
_BLOCK_BYTES = 1 << 20
_FIRST_LINES = 8
# A line's start tells what it is, in each dialect, without parsing it.
_START_BYTES = 1200
_TOOL_TRAFFIC = (b'"tool_use_id"', b'"toolResult"', b'"progress"')
_PLANS_OR_ASKS = rb'"name": ?"(?i:\w*(?:todo|plan|task_?(?:create|update)|question|user_input))'
_ANSWERS = (b"user said:", b"answered", b"Task #")


def lines_from(path: str, offset: int, admitted: Callable[[bytes], bytes]) -> bytes:
    """The lines from an offset on, as far as they are `admitted`. That sees every one of them, in order."""
    try:
        with open_regular(path) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(offset)
            kept: list[bytes] = []
            while size - offset > _WHOLE_BYTES and file.tell() < size - _END_BYTES:
                if not (block := file.read(_BLOCK_BYTES) + file.readline()):
                    break
                lines = split_lines(admitted(block))
                header = 0 if kept else _FIRST_LINES
                kept += [*lines[:header], *filter(_steers, lines[header:])]
            return b"".join((*kept, admitted(file.read())))
    except OSError:
        return b""


def _steers(line: bytes) -> bool:
    """Whether a line may hold a person's words, a plan or tasks."""
    start = line[:_START_BYTES]
    if b'"user"' not in start:
        return bool(re.search(_PLANS_OR_ASKS, start)) or b'"enqueue"' in start
    return not any(sign in start for sign in _TOOL_TRAFFIC) or any(sign in start for sign in _ANSWERS)
