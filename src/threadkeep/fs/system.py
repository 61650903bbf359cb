"""What differs between operating systems: who we are, on which machine, the allocator and processes."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from subprocess import Popen

IS_MACOS = sys.platform == "darwin"

_PIPE_BYTES = 1 << 20  # The most that Linux gives by default.


def machine_name() -> str:
    """The host's name, without its domain."""
    return os.uname().nodename.partition(".")[0]


def is_ours(status: os.stat_result) -> bool:
    """Whether this process's user owns a file."""
    return status.st_uid == os.geteuid()


def host_uid() -> int:
    """Our uid outside any user namespace. Inside one, every user may be 0 and would share a name."""
    uid = os.geteuid()
    with suppress(OSError, ValueError), open("/proc/self/uid_map") as ranges:
        for inside, outside, length in (map(int, line.split()) for line in ranges):
            if inside <= uid < inside + length:
                return outside + uid - inside
    return uid


def start_detached(command: list[str], env: Mapping[str, str]) -> None:
    """Start a program that outlives this one and its terminal, and holds none of its streams open."""
    from subprocess import DEVNULL, Popen  # In many builds, `posix_spawn` cannot start a session.

    Popen(command, env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def start_piped(command: list[str]) -> "Popen[bytes]":
    """Start a program that we talk to through its input and output. Ctrl-C does not reach it."""
    from subprocess import PIPE, Popen

    return Popen(command, stdin=PIPE, stdout=PIPE, pipesize=_PIPE_BYTES, process_group=0)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def replace_process(program: str, words: Sequence[str], folder: str | None) -> NoReturn:
    """Become another program, in a folder, as if a shell had started it there."""
    import signal

    sys.stdout.flush()
    if folder:
        os.chdir(folder)
        os.environ["PWD"] = folder
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, list(words))


def run_in_foreground(command: str, text: str, env: Mapping[str, str]) -> None:
    """Give a text to a shell command, and leave it the terminal, Ctrl-C included, until it ends."""
    import signal
    import subprocess

    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        subprocess.run(command, shell=True, input=text.encode(errors="replace"), env=env, check=False)
    finally:
        signal.signal(signal.SIGINT, before)


def release_memory() -> None:
    """Return freed memory to the system. glibc keeps it unless it is asked."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
