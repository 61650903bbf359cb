"""Running threadkeep on another machine, and saying why that failed. Prompts are left to `ssh`."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO

from threadkeep.base.errors import BadRequest, BadSetting, ThreadkeepError, Unreachable
from threadkeep.base.settings import Settings
from threadkeep.remote.pull import frames
from threadkeep.tuples import NamedTuple

# ssh may put the host into a ProxyCommand, which a shell then reads.
_HOST = r"[\w\[][\w.@:/%+\[\]-]*"
# A shell that is not interactive often lacks the folder that pipx and uv install into.
_USUAL_PATH = 'env PATH="$PATH:$HOME/.local/bin"'
_SSH_FAILED, _NO_PROGRAM = 255, (126, 127)
_BANNER_LINES = 1000


class Channel(NamedTuple):
    requests: IO[bytes]
    replies: IO[bytes]
    host: str

    def send(self, frame: frames.Frame) -> None:
        frames.write(self.requests, frame)
        self.requests.flush()

    def receive(self) -> frames.Frame:
        try:
            frame = frames.read(self.replies)
        except ValueError as error:
            raise Unreachable(
                f"The reply from {self.host} is garbled", "Check that nothing else prints in its shell"
            ) from error
        if isinstance(frame, frames.Failed):
            raise ThreadkeepError(f"On {self.host}: {frame.cause}", frame.remedy)
        return frame


@contextmanager
def connect(settings: Settings, host: str, program: str) -> Iterator[Channel]:
    """Start `program` on a host. Nothing else is on its command line: what is asked for travels as data."""
    if not re.fullmatch(_HOST, host):
        raise BadRequest(f"{host!r} is not a host", "Write it as for ssh, such as devbox or ada@10.0.0.7")
    there = '"$HOME"/' + shlex.quote(program[2:]) if program.startswith("~/") else shlex.quote(program)
    with TemporaryFile(dir=settings.store) as said:
        process = _start(settings, [host, f"{_USUAL_PATH} {there} pull --offer"], said)
        assert process.stdin and process.stdout
        try:
            _await_greeting(process.stdout, host)
            yield Channel(process.stdin, process.stdout, host)
        except (EOFError, BrokenPipeError) as error:
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            said.seek(0)
            raise _failure(host, program, process.returncode, said.read().decode(errors="replace")) from error
        finally:
            with suppress(BrokenPipeError):
                process.stdin.close()
            process.stdout.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)
            process.kill()
            process.wait()


def _start(settings: Settings, words: list[str], errors: IO[bytes]) -> "subprocess.Popen[bytes]":
    pipe = subprocess.PIPE
    try:
        command = [*(shlex.split(settings.ssh_command) or ["ssh"]), *words]
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, env=dict(settings.env))
    except ValueError as error:
        raise BadSetting(f"ssh_command cannot be used: {error}", "Write it as for a shell") from error
    except OSError as error:
        raise Unreachable(
            f"Cannot run {command[0]}: {error.strerror}", "Install OpenSSH's client, or set `ssh_command`"
        ) from error


def _await_greeting(replies: IO[bytes], host: str) -> None:
    """A shell's start-up files may print first."""
    for _ in range(_BANNER_LINES):
        if found := re.search(frames.GREETING + rb" (\d+) (\S+)\n", replies.readline(1 << 16)):
            if int(found[1]) != frames.VERSION:
                release = found[2].decode(errors="replace")
                raise Unreachable(
                    f"{host} has threadkeep {release}, which cannot talk to the one here",
                    "Upgrade the older one",
                )
            return
    raise EOFError


def _failure(host: str, program: str, status: int | None, said: str) -> Unreachable:
    last = "; ".join(line.strip().rstrip(".") for line in said.strip().splitlines()[-2:])[:500]
    reason = f" ({last})" if last else ""
    if status == _SSH_FAILED:
        return Unreachable(
            f"ssh cannot reach {host}{reason}", f"Check that `ssh {host}` works, and pull again"
        )
    if status in _NO_PROGRAM:
        return Unreachable(
            f"{program} cannot be run on {host}{reason}",
            "Install threadkeep there, or give its path with --threadkeep",
        )
    if "invalid choice" in said or "unrecognized arguments" in said:
        return Unreachable(f"The threadkeep on {host} is too old to be pulled from", "Upgrade it")
    return Unreachable(f"{host} stopped answering{reason}", "Pull again: what has arrived is kept")
