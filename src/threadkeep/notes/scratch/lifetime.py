"""Ending a run properly, however its host stops it. Most hosts use a signal."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@contextmanager
def ending() -> Iterator[ExitStack]:
    """What is put on the stack is closed however the process ends. For its main thread."""
    stack = ExitStack()

    def end() -> None:
        # Hosts close stdin and signal at once, which must not cut the clean-up short.
        for number in _STOPS:
            signal.signal(number, signal.SIG_IGN)
        stack.close()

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
        yield stack
    finally:
        end()
        for number, handler in earlier.items():
            signal.signal(number, handler)
