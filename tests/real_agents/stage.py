"""Where a real agent runs: a scratch home, a bare environment, and a network with only the model on it."""

import fcntl
import json
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from helpers import THREADKEEP, repository
from screen import in_terminal

from real_agents.model import PORT, strings
from threadkeep.upkeep.doctor import hook_failures

URL = f"http://127.0.0.1:{PORT}"
PATIENCE = 240
GOAL, LATEST = "Move the carts to Postgres.", "Now tidy the docs."
# A brief has no room for the middle of a long paste, so only a search can bring back the code.
_LOG = "The staging log has one more line. " * 200
DETAIL = f"{_LOG}The staging quokka code is zx81q. {_LOG}".strip()
BRIEF, REMINDER = "[threadkeep recall] Handoff from", "[threadkeep recall] Earlier in this"


def call(tool, **arguments):
    return f"CALL {tool} {json.dumps(arguments)}"


def quotes_of_detail(heard):
    """How often we quote the code. An agent that keeps the user's prompts does not set them off with >."""
    return len(re.findall(r"> [^>\n]{0,400}zx81q", heard))


def installed(variable):
    if not (program := os.environ.get(variable)):
        pytest.skip(f"{variable} is not set: source .ci/install-agents")
    return program


class Stage:
    def __init__(self, model, log, env, cli):
        self._model, self._log, self._seen = model, log, 0
        self.home, self.store, self.cli = Path(env["HOME"]), Path(env["THREADKEEP_HOME"]), cli
        self.project = repository(self.home / "shop")
        # The store's place must reach the agent through `setup` alone.
        tools = [os.path.dirname(shutil.which("node") or "/bin/node"), "/usr/bin", "/bin"]
        self.env = {
            "HOME": env["HOME"],
            "PATH": ":".join(tools),
            "LANG": "C.UTF-8",
            "TMPDIR": str(log.parent),
        }

    def write(self, name, content):
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    @contextmanager
    def started(self, *command):
        """An agent's children end with it."""
        with (
            tempfile.TemporaryFile("w+") as errors,
            subprocess.Popen(
                self._within_network(command),
                env=self.env | {"PWD": str(self.project)},
                cwd=self.project,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                start_new_session=True,
            ) as process,
        ):
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                errors.seek(0)
                print(errors.read()[-3000:])  # Shown if the test fails.

    def resuming(self, programs, *words):
        """`threadkeep resume` in a terminal, from the home, with the agents in the folder `programs`."""
        env = self.cli.env | self.env | {"PATH": f"{programs}:{self.env['PATH']}"}
        return in_terminal(self._within_network([THREADKEEP, "resume", *words]), env, self.home, 140, 50)

    def _within_network(self, command):
        user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        return ["nsenter", "--target", str(self._model.pid), *user, "--net", *map(str, command)]

    def run(self, *command, input=""):
        with self.started(*command) as process:
            output = process.communicate(input, timeout=PATIENCE)[0]
            assert process.returncode == 0, output
            return output

    @contextmanager
    def talking(self, *command):
        with self.started(*command) as process:
            yield (lines := JsonLines(process))
            process.stdin.close()
            process.wait(PATIENCE)
            lines.reader.join(10)

    def requests(self):
        """What the model was sent since the last call."""
        lines = self._log.read_text().split("\n")[self._seen : -1]
        self._seen += len(lines)
        return [json.loads(line) for line in lines]

    def heard(self):
        """The text of the latest request that offered tools: a turn, not a title or a summary."""
        return "\n".join(strings([request for request in self.requests() if request.get("tools")][-1]))

    @contextmanager
    def store_busy(self):
        """Else the agent's server archives each turn at once, and leaves a checkpoint nothing to save."""
        self.cli("sync")
        with open(f"{self.cli.env['THREADKEEP_HOME']}/sync.lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def checkpointed(self, session):
        assert hook_failures.recent(self.cli.env["THREADKEEP_HOME"]) == []
        saved = self.cli.json("checkpoint", "list", session)["checkpoints"]
        return "".join(self.cli("checkpoint", "read", one["path"]).stdout for one in saved)


class JsonLines:
    """An agent that is driven by lines of JSON."""

    def __init__(self, process):
        self._process, self._lines = process, queue.Queue()
        self.reader = threading.Thread(target=self._relay, daemon=True)
        self.reader.start()

    def send(self, **message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def until(self, **wanted):
        while line := self._lines.get(timeout=PATIENCE):
            print(line[:400].rstrip())
            if line.startswith("{") and wanted.items() <= (message := json.loads(line)).items():
                return message
        raise AssertionError(f"the agent ended before {wanted}")

    def _relay(self):
        with suppress(ValueError):
            for line in self._process.stdout:
                self._lines.put(line)
        self._lines.put("")


@contextmanager
def staged(folder, env, cli):
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("real agents run only in a Linux network namespace")
    (log := folder / "requests.jsonl").touch()
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    command = ["unshare", *user, "--net", sys.executable, Path(__file__).with_name("model.py"), log]
    with subprocess.Popen(command, env={}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as model:
        assert model.stdout.readline() == "ready\n"
        yield Stage(model, log, env, cli)
