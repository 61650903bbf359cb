"""A program in a real terminal, whose screen a test can read and type into."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import contextmanager, suppress

import pyte


class Terminal:
    def __init__(self, descriptor, process, columns, rows):
        self._descriptor, self.process = descriptor, process
        self.screen = pyte.Screen(columns, rows)
        self.screen.write_process_input = self.type  # Its answers to a program that asks for the cursor.
        self._stream = pyte.ByteStream(self.screen)

    def type(self, text):
        os.write(self._descriptor, text.encode())

    def shows(self, *texts, without=None):
        """Wait until the screen has all of these, and return it."""
        end = time.monotonic() + 60
        while True:
            shown = "\n".join(self.screen.display)
            if all(text in shown for text in texts) and not (without and without in shown):
                return shown
            assert time.monotonic() < end, shown
            if select.select([self._descriptor], [], [], 0.1)[0]:
                self._stream.feed(os.read(self._descriptor, 65536))


@contextmanager
def in_terminal(command, env, cwd, columns=100, rows=24):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    with subprocess.Popen(
        command,
        env={"TERM": "xterm", "LANG": "C.UTF-8"} | env,
        cwd=cwd,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY),
    ) as process:
        try:
            yield Terminal(ours, process, columns, rows)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            os.close(ours)
            os.close(theirs)
