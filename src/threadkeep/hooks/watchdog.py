"""Giving up in time. Work may take a while on a slow machine, but waiting may not."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from threadkeep.base.errors import ThreadkeepError
from threadkeep.fs.signals import ticking

_TICK_SECONDS = 0.25
_IDLE_CPU_SECONDS = 0.001
# Below the 30 seconds after which `setup` has the agents kill a hook, so that the failure is recorded.
_LONGEST_SECONDS = 20


@contextmanager
def watched(timeout: float, stuck: ThreadkeepError) -> Iterator[None]:
    """Raise `stuck` in a block that has waited for `timeout` seconds on end. For the main thread."""
    deadline, used, waited = time.monotonic() + _LONGEST_SECONDS, time.process_time(), 0.0
    last: FrameType | None = None

    def tick(frame: FrameType | None) -> None:
        nonlocal used, waited, last
        # A run of slow disk flushes is as idle as a wait, but each is another call.
        is_waiting = frame is last and time.process_time() - used < _IDLE_CPU_SECONDS
        used, last, waited = time.process_time(), frame, _TICK_SECONDS + (waited if is_waiting else 0)
        if waited >= timeout:
            raise stuck
        if time.monotonic() > deadline:
            raise ThreadkeepError(
                f"It took more than {_LONGEST_SECONDS} seconds",
                "Run `threadkeep sync`, which leaves hooks less to do",
            )

    with ticking(_TICK_SECONDS, tick):
        yield
