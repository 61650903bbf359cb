"""Discovery, a large database, the family tree and saving a checkpoint.

python benchmarks/stores.py WORK
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median

from harness import Table, milliseconds, profile

from threadkeep import Memory
from threadkeep.api.store import Store
from threadkeep.api.view import View
from threadkeep.search.request import Query

_FIRST_FAMILY = """
import time
began = time.perf_counter()
from threadkeep import Memory
Memory.open().family()
print((time.perf_counter() - began) * 1000)
"""


def many_agents(table: Table, home: Path) -> None:
    for number in range(1000):
        folder = home / f".openclaw/agents/agent{number}/sessions"
        folder.mkdir(parents=True)
        (folder / "sessions.json").write_text(
            json.dumps({f"agent:agent{number}:main": {"sessionId": f"s{number}"}})
        )
        (folder / f"s{number}.jsonl").write_text(json.dumps({"type": "session", "id": f"s{number}"}) + "\n")
    with Store.open(env={"HOME": str(home)}) as store:
        store.sync()
        assert len(View(store).sessions(Query())) == 1000
        table.at_most(
            "1,000 agent folders, catch-up ms", median(milliseconds(store.catch_up) for _ in range(15)), 100
        )


def large_database(table: Table, home: Path) -> None:
    (home / ".hermes").mkdir()
    with closing(sqlite3.connect(home / ".hermes/state.db", isolation_level=None)) as db:
        db.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE sessions (id TEXT PRIMARY KEY, source, system_prompt, started_at, cwd, title);
            CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content, timestamp);
            CREATE INDEX idx_messages_session ON messages (session_id, timestamp);
            CREATE TEMP VIEW n AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 120000) SELECT i FROM n;
            INSERT INTO sessions SELECT 's' || i, 'cli', hex(zeroblob(8000)), 1.7e9 + i, '/w', NULL FROM n LIMIT 1000;
            INSERT INTO messages SELECT NULL, 's' || (i / 120), 'tool',
                i || replace(hex(zeroblob(19)), '0', ' ' || hex(zeroblob(50))), 1.7e9 + i FROM n;
            PRAGMA wal_checkpoint(TRUNCATE);
        """)  # noqa: E501
        with Memory.open(env={"HOME": str(home)}) as memory:
            memory.sync()

            def add_and_find(word: str) -> None:
                db.execute("INSERT INTO messages VALUES (NULL, 's7', 'user', ?, 1.8e9)", (word,))
                memory.sync()
                assert memory.search(word)

            times = [milliseconds(lambda: add_and_find(os.urandom(8).hex())) for _ in range(11)]
    size = (home / ".hermes/state.db").stat().st_size
    table.at_most("new Hermes row searchable, median ms", median(times), 300, f"{size / 1e6:.0f} MB")


def family(table: Table, work: Path, *options: str) -> float:
    home, truth = profile(work, "prime-agent", *options)
    env, cold = {"HOME": str(home), "THREADKEEP_HOME": str(work / "store-family")}, []
    for _ in range(5):
        shutil.rmtree(env["THREADKEEP_HOME"], ignore_errors=True)
        with Memory.open(env=env) as memory:
            cold.append(milliseconds(memory.family))
            warm = median(milliseconds(memory.family) for _ in range(9))
            found = {(one.id, one.parent, one.depth) for one in memory.family()}
    right = found & {
        (one["id"], one["parent_id"] or one["fork_of"], one["depth"]) for one in truth["sessions"]
    }
    table.at_least("sessions with the right parent and depth", len(right), len(truth["sessions"]))
    started = [sys.executable, "-c", _FIRST_FAMILY]
    first = median(float(subprocess.check_output(started, env=env)) for _ in range(5))
    table.at_most("first family with imports, ms", first, 100, f"{len(found):,} sessions")
    if not options:
        table.at_most("family on an empty store, ms", median(cold), 100)
        table.at_most("family warm, ms", warm, 15)
    return median(cold)


def checkpoint(table: Table, home: Path) -> None:
    ours, floor = [], []
    with Memory.open(env={"HOME": str(home)}) as memory:
        handle = memory.create_session("saver")

        def bare(text: str) -> None:
            json.loads(text)
            with open(home / "bare.tmp", "w") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            os.rename(home / "bare.tmp", home / "bare.json")

        for _ in range(40):
            text = json.dumps([{"role": "user", "content": os.urandom(500).hex()} for _ in range(1000)])
            ours.append(milliseconds(lambda text=text: handle.save_checkpoint(json.loads(text))))
            floor.append(milliseconds(lambda text=text: bare(text)))
    detail = f"{median(ours):.1f} ms against {median(floor):.1f} ms"
    table.at_most("1 MB checkpoint, times a bare save", median(ours) / median(floor), 2, detail)


def main() -> None:
    work, table = Path(sys.argv[1]).resolve(), Table()
    for run in (checkpoint, many_agents, large_database):
        with tempfile.TemporaryDirectory(dir=work) as home:
            run(table, Path(home))
    small = family(table, work)
    large = family(table, work, "--sessions", "7750", "--megabytes", "40")
    table.at_most("family at ten times the sessions, times as long", large / small, 12)
    table.finish()


if __name__ == "__main__":
    main()
