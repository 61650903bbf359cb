"""The stand-in for agent-memory over stdio, with 10,000 notes, and its OpenClaw plugin's time limits.

python benchmarks/anolisa.py WORK_FOLDER
"""

import os
import random
import statistics
import sys
from functools import partial
from pathlib import Path

from harness import THREADKEEP, McpServer, Table, fresh, milliseconds, percentile
from notes import NOTES, fill

CALLS = 300


def durable_write(folder: Path, name: str) -> None:
    """The floor: what any write that survives a power cut must do."""
    with open(folder / "staged", "wb") as file:
        file.write(b"x" * 600)
        file.flush()
        os.fsync(file.fileno())
    os.rename(folder / "staged", folder / name)
    descriptor = os.open(folder, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def plugin_calls(table: Table, env: dict[str, str], state: str) -> None:
    server = McpServer([f"{THREADKEEP}-anolisa", "serve"], env)
    table.at_most(f"handshake, {state}, s", milliseconds(server.greet) / 1000, 10)
    for tool, arguments, limit in (
        ("memory_search", {"query": "what did we decide about the database?", "mode": "bm25"}, 120),
        ("memory_capture", {"content": "We chose PostgreSQL", "hint": "auto-capture-0123456789abcdef"}, 30),
        ("memory_search", {"query": "PostgreSQL", "mode": "hybrid"}, 120),
        ("mem_read", {"path": "README.md"}, 30),
        ("memory_get_context", {}, 120),
    ):
        table.at_most(f"  {tool}, s", milliseconds(partial(server.call, tool, **arguments)) / 1000, limit)
    table.at_most("  stopping on SIGTERM, s", milliseconds(server.stop) / 1000, 2)


def steady_calls(table: Table, env: dict[str, str], folder: Path) -> None:
    """Each search follows a write, and so has to index it first."""
    chance = random.Random(2)
    words = [word for path in sorted(folder.iterdir())[:300] for word in path.read_text().split()[-80:]]
    server = McpServer([f"{THREADKEEP}-anolisa", "serve"], env)
    server.greet()
    server.call("memory_search", query="ready")
    floors, writes, searches, found = [], [], [], 0
    for number in range(CALLS):
        path, text = f"notes/new-{number}.md", " ".join(chance.choices(words, k=80)) + f" zebra{number}x"
        floors.append(milliseconds(partial(durable_write, Path(env["HOME"]), str(number))))
        writes.append(milliseconds(partial(server.call, "mem_write", path=path, content=text)))
        query = " ".join(chance.choices(words, k=chance.randint(1, 6)))
        searches.append(milliseconds(partial(server.call, "memory_search", query=query)))
        found += path in server.call("memory_search", query=f"zebra{number}x")
    server.stop()
    table.at_least(f"writes found at once, of {CALLS}", found, CALLS)
    floor = statistics.median(floors)
    for name, times in (("mem_write", writes), ("memory_search", searches)):
        median = statistics.median(times)
        detail = f"median {median:.1f}, {median / floor:.1f}x a bare durable write ({floor:.1f})"
        table.at_most(f"{name} p95 with {NOTES:,} notes, ms", percentile(times, 95), 25, detail)


if __name__ == "__main__":
    figures, clean = Table(), fresh(Path(sys.argv[1]).resolve() / "anolisa")
    clean |= {"USER_ID": "1000", "MEMORY_SESSION_DIR": f"{clean['HOME']}/sessions"}
    fill(notes := Path(clean["HOME"], ".anolisa/memory/user-1000/notes"))
    plugin_calls(figures, clean, "first start")
    plugin_calls(figures, clean, "second start")
    steady_calls(figures, clean, notes)
    figures.finish()
