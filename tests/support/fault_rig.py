"""Failing the first write of a command, then the second, and so on, by injection with strace."""

import json
import re
import shutil
import subprocess
from collections import Counter
from typing import NamedTuple

from agents import Claude, Hermes
from helpers import THREADKEEP

from threadkeep import Memory, NotFound

CALLS = "write,pwrite64,fsync,fdatasync,ftruncate,/^rename,/^link,/^unlink,/^mkdir"
FAULTS = ("error=EIO", "error=ENOSPC", "signal=KILL")


class Operation(NamedTuple):
    """`finish` does what a user would after a failure."""

    words: list[str]
    finish: object
    input: str = ""


def _forget_again(memory):
    memory.sync()
    try:
        memory.forget("doomed")
    except NotFound:
        assert not memory.search("doomed")


def _add_note_again(memory):
    if not any("second" in note.body for note in memory.notes.all()):
        memory.notes.add("second note", "Second")
    memory.notes.write_indexes()


OPERATIONS = {
    "migration": Operation(["sessions"], Memory.sync),
    "sync": Operation(["sync"], Memory.sync),
    "checkpoint": Operation(
        ["checkpoint", "save", "own"],
        lambda memory: memory.open_session("own").save_checkpoint(["second"]),
        '["second"]',
    ),
    "note write": Operation(["notes", "add", "second note", "--title", "Second"], _add_note_again),
    "forget": Operation(["forget", "doomed", "--yes"], _forget_again),
}


class Rig:
    """A store with acknowledged writes of every kind, put back before each run."""

    def __init__(self, folder, name):
        self.name, self.operation, self.folder = name, OPERATIONS[name], folder
        self.store, self.original = folder / "store", folder / "original"
        self.env = {
            "HOME": str(folder / "home"),
            "THREADKEEP_HOME": str(self.store),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self.store.mkdir(parents=True)
        if name != "migration":
            self._fill(folder / "home")
        self.store.rename(self.original)
        self.run("-e", f"trace={CALLS}")
        self.points = self._points((folder / "trace").read_text())
        self.undisturbed = self._finished()

    def survives(self, call, number, fault):
        done = self.run("-e", f"trace={call}", "-e", f"inject={call}:{fault}:when={number}")
        where = f"{self.name}, {call} {number}, {fault}: {done.stderr[-800:]}"
        assert "Traceback" not in done.stderr or "stdout" in done.stderr, where
        with Memory.open(env=self.env) as memory:
            assert memory.check() == [], where
            if self.name != "migration":
                assert (
                    memory.open_session("own").messages() and memory.open_session("own").load_checkpoint()
                ), where
                assert any("first" in note.body for note in memory.notes.all()), where
            if done.returncode == 0 and self.name != "sync":
                assert self._state(memory, synced=False) == self._state_after_success, where
        assert self._finished() == self.undisturbed, where

    def run(self, *options):
        shutil.rmtree(self.store, ignore_errors=True)
        shutil.copytree(self.original, self.store)
        command = [
            shutil.which("strace"),
            "-f",
            "-o",
            self.folder / "trace",
            *options,
            THREADKEEP,
            *self.operation.words,
        ]
        return subprocess.run(
            command,
            env=self.env,
            cwd=self.folder,
            input=self.operation.input,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def _fill(self, home):
        Claude(home, id="doomed").user("doomed words")
        growing = Claude(home, id="growing").user("early words")
        with Memory.open(env=self.env) as memory:
            memory.notes.add("first note", "First")
            memory.notes.add("doomed note", "Doomed", session="claude-code:doomed")
            subprocess.run(
                [THREADKEEP, "session", "spawn", "own", "--id", "own"],
                env=self.env,
                check=True,
                capture_output=True,
            )
            own = memory.open_session("own")
            own.append("user", "own words")
            own.save_checkpoint(["first"])
            memory.sync()
        if self.name == "sync":
            growing.user("later words").shell("cat", "much output " * 20_000)
            Hermes(home, id="row").user("database words")
            (self.store / "notes/by-hand.md").write_text("hand words")

    def _points(self, trace):
        """strace counts each call for each thread, so the busiest thread decides how many there are."""
        counts = Counter(re.findall(r"(?m)^(\d+) +(\w+)\(", trace))
        most = {
            call: max(count for (_, other), count in counts.items() if other == call) for _, call in counts
        }
        return [(call, number) for call, count in sorted(most.items()) for number in range(1, count + 1)]

    def _finished(self):
        with Memory.open(env=self.env) as memory:
            if not hasattr(self, "undisturbed"):
                self._state_after_success = self._state(memory, synced=False)
            self.operation.finish(memory)
            return self._state(memory, synced=True)

    def _state(self, memory, synced):
        notes = sorted(note.body for note in memory.notes.all())
        saved = self.name != "migration" and memory.open_session("own").load_checkpoint()
        if not synced:
            return notes, saved, bool(memory.search('"doomed"'))
        gaps = memory.sync().gaps
        said = {
            session.id: [message.text for message in memory.show(session.id).messages]
            for session in memory.sessions()
        }
        hits = sorted(hit.snippet for hit in memory.search("words note second", limit=50))
        litter = [path.name for path in self.store.rglob(".tmp*")] + sorted(self.store.glob("index/*"))[1:]
        return json.dumps(
            [notes, saved, said, hits, gaps, memory.check(), list(map(str, litter))], sort_keys=True
        )
