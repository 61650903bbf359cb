"""Locks between processes and threads. The kernel frees them when their holder dies."""

import fcntl
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

QUIET_SECONDS = 1.0  # A longer wait is announced.

_POLL_SECONDS = 0.01
_HOLDER_BYTES = 80
_held: set[int] = set()


@contextmanager
def locked(path: str, timeout: float | None = None) -> Iterator[bool]:
    """Take the lock at `path`. Yields False if `timeout` seconds pass first; None waits for it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        with _kept_from_children(descriptor):
            is_held = _acquire(descriptor, QUIET_SECONDS if timeout is None else timeout)
            if not is_held and timeout is None:
                announce_wait(holder_of(path), path)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                is_held = True
            if is_held:
                with suppress(OSError):  # A full disk must not keep anyone from the lock.
                    os.pwrite(descriptor, _own_name().ljust(_HOLDER_BYTES)[:_HOLDER_BYTES], 0)
            yield is_held
    finally:
        os.close(descriptor)


@contextmanager
def holding(descriptor: int) -> Iterator[None]:
    """Lock an open file or folder, waiting for it."""
    with _kept_from_children(descriptor):
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def lock_at_once(folder: int, *, shared: bool) -> None:
    """Lock an open folder until it is closed. Raises BlockingIOError if another's lock is in the way."""
    try:
        fcntl.flock(folder, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:
        return  # A network mount may have no locks on folders, and is usable without.


def holder_of(path: str) -> str:
    """Name the process that last took the lock at `path`, if it still runs."""
    with suppress(OSError, ValueError), open(path, encoding="ascii") as file:
        pid, _, command = file.read(_HOLDER_BYTES).strip().partition(" ")
        os.kill(int(pid), 0)
        return f"process {pid} ({command})"
    return "another program"


def announce_wait(holder: str, path: str) -> None:
    """Log a warning, which reaches standard error unless the program has set logging up."""
    import logging

    logging.getLogger("threadkeep").warning("Waiting for %s, which has locked %s.", holder, path)


def _own_name() -> bytes:
    """The pid, the program and its subcommand. Later arguments may be secret."""
    program, *words = sys.argv or ["python"]
    program = os.path.basename(program)
    command = [word for word in words[:1] if program == "threadkeep" and word.isalpha()]
    return " ".join((str(os.getpid()), program, *command)).encode("ascii", "replace")


def _acquire(descriptor: int, timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        else:
            return True


@contextmanager
def _kept_from_children(descriptor: int) -> Iterator[None]:
    """Keep a lock from forked children, which would hold it for as long as they live."""
    _held.add(descriptor)
    try:
        yield
    finally:
        _held.discard(descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_UN)


def _disown() -> None:
    """Swap each descriptor for a harmless one, since its number may yet be closed."""
    while _held:
        harmless = os.open(os.devnull, os.O_RDONLY)
        os.dup2(harmless, _held.pop(), inheritable=False)
        os.close(harmless)


os.register_at_fork(after_in_child=_disown)
