"""Measuring a first sync and searches, on a profile of any size."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from harness import THREADKEEP, Run, milliseconds, run

from threadkeep import Memory

_DAY_SECONDS = 86_400
# What any search on these engines must load.
_LIBRARIES = "import argparse, json, sqlite3, tantivy, xxhash, zstandard"
_QUIET_PEER = {
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
}


class Commands(NamedTuple):
    """Median milliseconds of whole processes, taken in turns."""

    search: float
    ripgrep: float
    libraries: float

    def __str__(self) -> str:
        return f"{self.search:.0f} ms against {self.ripgrep:.0f}; Python and libraries {self.libraries:.0f}"


def fresh_store(home: Path, store: Path) -> dict[str, str]:
    shutil.rmtree(store, ignore_errors=True)
    return {"HOME": str(home), "THREADKEEP_HOME": str(store)}


def first_sync(env: dict[str, str]) -> Run:
    """With the files in the page cache, as they are for a peer that runs next."""
    run(_ripgrep("a word that is nowhere", env), env, status=1)
    return run([THREADKEEP, "sync"], env)


def peer_sync(agentsview: str, home: Path, work: Path) -> Run:
    with tempfile.TemporaryDirectory(dir=work) as data:
        return run([agentsview, "sync"], {"HOME": str(home), "AGENTSVIEW_DATA_DIR": data, **_QUIET_PEER})


def newest_day(synced: dict[str, str], store: Path) -> float:
    """Seconds from the start of a first sync until another process has the last day's sessions, whole."""
    with Memory.open(env=synced) as memory:
        sessions = {session: session.updated.timestamp() for session in memory.sessions() if session.path}
    since = max(sessions.values()) - _DAY_SECONDS
    wanted = {(session.path, session.messages) for session, time in sessions.items() if time > since}
    env = fresh_store(Path(synced["HOME"]), store)
    with Memory.open(env=env) as memory:
        began = time.perf_counter()
        with subprocess.Popen([THREADKEEP, "sync"], env=env, stderr=subprocess.DEVNULL) as sync:
            while wanted - {(session.path, session.messages) for session in memory.sessions()}:
                assert sync.poll() is None, "the sync ended without them"
                time.sleep(0.05)
            seconds = time.perf_counter() - began
            sync.kill()
    shutil.rmtree(store)
    return seconds


def whole_process(env: dict[str, str], truth: Any) -> Commands:
    rounds = [
        [
            run(command, env).seconds * 1000
            for command in (
                [THREADKEEP, "search", needle["token"]],
                _ripgrep(needle["token"], env),
                [sys.executable, "-c", _LIBRARIES],
            )
        ]
        for needle in truth["needles"]
    ]
    return Commands(*map(median, zip(*rounds, strict=True)))


def in_process(env: dict[str, str], truth: Any) -> list[float]:
    with Memory.open(env=env) as memory:
        queries = [query["query"] for query in truth["queries"]] * 3
        return [milliseconds(lambda query=query: memory.search(query)) for query in queries]


def planted_words(env: dict[str, str], truth: Any) -> int:
    """How many are the first hit."""
    with Memory.open(env=env) as memory:
        memory.sync()
        return sum(
            hit.session == needle["session_id"] and needle["token"] in hit.snippet
            for needle in truth["needles"]
            for hit in memory.search(needle["token"])[:1]
        )


def _ripgrep(word: str, env: dict[str, str]) -> list[str]:
    return [shutil.which("rg") or "rg", "-l", word, f"{env['HOME']}/.claude"]
