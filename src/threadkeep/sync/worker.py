"""A worker process. It derives the chunks that arrive on its input, until that is closed."""

import gc
import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress

from threadkeep.archive.records import Chunk
from threadkeep.base.masking import Masker
from threadkeep.formats.summary import Summary
from threadkeep.sync.pending import PendingSession
from threadkeep.tuples import NamedTuple

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Deriving makes many objects, and next to no cycles.


class Assignment(NamedTuple):
    """A session's next chunks, with its `summary` if they are its first. Those `finished` get no more."""

    chunks: list[Chunk]
    summary: Summary | None
    finished: Sequence[int]


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sessions: dict[int, PendingSession] = {}
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):  # The sync has ended, or was killed.
        masker = Masker(pickle.load(sys.stdin.buffer))
        while True:
            chunks, summary, finished = pickle.load(sys.stdin.buffer)
            for session in finished:
                del sessions[session]
            session = chunks[0].session
            if summary:
                sessions[session] = PendingSession(session, summary, masker, is_bulk=True)
            pickle.dump(sessions[session].read(chunks), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    os._exit(0)
