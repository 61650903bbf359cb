"""A large import is shared among worker processes, and ends as it would have without them."""

import os
import resource
import signal
from pathlib import Path

import pytest
from agents import WRITERS, Claude
from helpers import eventually, snippets, sql

from threadkeep import Memory

TABLES = ("messages", "facts", "catalog", "calls", "call_files", "failures", "mendings", "usage", "flaws")


@pytest.fixture
def long_history(home):
    for number in range(4):
        session = Claude(home).user(f"build number{number} with password=hunter2hunter2 and ACME-4711")
        for step in range(12):
            session.shell(
                "make", f'{step}→ error: no maxRetries in "C:\\café"\n' + "compiling a file\n" * 6000
            )
        session.assistant("Résumé: it builds ✅")


def workers_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    pids = eventually(lambda: children.read_text().split())
    return [int(pid) for pid in pids]


def test_workers_derive_what_one_process_does(long_history, home, env, store, cli, tmp_path):
    for Agent in WRITERS:
        session = Agent(home).user("why does the importer stall?")
        if Agent.has_tools:
            session.shell("pg_isready", "error: socket refused")
        session.assistant("The pool is exhausted.")
    own, alone = {"THREADKEEP_SECRET_PATTERNS": r"ACME-\d+"}, tmp_path / "alone"
    cli("sync", **own)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with Memory.open(alone, env=env | own) as one, Memory.open(env=env | own) as many:
        one.sync()
        assert resource.getrusage(resource.RUSAGE_CHILDREN) == before  # The library starts no process.
        for query in ("importer", "max retries", "cafe", "resume", "✅", "socket"):
            assert many.search(query, limit=50) == one.search(query, limit=50) != []
        assert many.search("hunter2hunter2") == many.search("4711") == many.check() == []
    for table in TABLES:
        assert set(sql(store, f"SELECT * FROM {table}")) == set(sql(alone, f"SELECT * FROM {table}")), table


def test_a_worker_that_is_killed_costs_nothing_but_time(long_history, cli, open_memory):
    with cli.start("sync") as sync:
        os.kill(workers_of(sync)[0], signal.SIGKILL)
        assert "A worker process ended" in sync.communicate()[1] and sync.returncode == 1
    cli("sync", THREADKEEP_PARALLEL_SYNC="off")
    assert [len(snippets(open_memory(), f"number{number}")) for number in range(4)] == [1] * 4


def test_no_worker_outlives_its_sync(long_history, cli):
    with cli.start("sync") as sync:
        workers_of(sync)
        sync.kill()
        assert "Traceback" not in sync.communicate(timeout=60)[1]  # It ends when they too have closed it.
    cli("sync")
    assert len(cli.json("sessions")["sessions"]) == 4
