"""Signals: stopping when asked to, and timers. All of it is for the main thread."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def on_stop(stop: Callable[[], None]) -> None:
    """Call `stop` when the process is asked to end. A signal that is ignored, as by nohup, stays so."""
    for number in _STOPS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: stop())


@contextmanager
def closed_at_exit() -> Iterator[ExitStack]:
    """A stack that is closed however the process ends. Most hosts stop a server with a signal."""
    stack = ExitStack()

    def close() -> None:
        # Hosts close stdin and signal at once, which must not cut the clean-up short.
        for number in _STOPS:
            signal.signal(number, signal.SIG_IGN)
        stack.close()

    def stop() -> None:
        # Unwinding would wait for the thread that is blocked on stdin. The store is safe at any instant.
        try:
            close()
        finally:
            os._exit(0)

    earlier = {number: signal.getsignal(number) for number in _STOPS}
    on_stop(stop)
    try:
        yield stack
    finally:
        close()
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def ticking(seconds: float, tick: Callable[[FrameType | None], None]) -> Iterator[None]:
    """Interrupt the block every `seconds` to call `tick` with the frame that runs. It may raise."""
    signal.signal(signal.SIGALRM, lambda _, frame: tick(frame))
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
