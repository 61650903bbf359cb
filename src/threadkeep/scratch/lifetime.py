"""Ending a run properly, however its host stops it. Most hosts use a signal."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from threadkeep.config import Settings
from threadkeep.scratch.run import Run

_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@contextmanager
def running(settings: Settings, warn: Callable[[str], None]) -> Iterator[Run]:
    """For the main thread of a process that does nothing else."""
    run = Run(settings, warn)

    def end() -> None:
        # Hosts close stdin and signal at once, which must not cut the clean-up short.
        for number in _STOPS:
            signal.signal(number, signal.SIG_IGN)
        run.close()

    def stop(*_: object) -> None:
        # Unwinding would wait for the thread that is blocked on stdin. The store is safe at any instant.
        try:
            end()
        finally:
            os._exit(0)

    earlier = {number: signal.getsignal(number) for number in _STOPS}
    for number, handler in earlier.items():
        if handler is not signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        yield run
    finally:
        end()
        for number, handler in earlier.items():
            signal.signal(number, handler)
