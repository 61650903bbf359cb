"""Notes: concurrent saves, and saving and catching up with 10,000 of them in one folder.

python benchmarks/notes.py WORK_FOLDER
"""

import random
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import THREADKEEP, Table, fresh, milliseconds, percentile, run

from threadkeep import Memory

NOTES = 10_000
WRITER = """
import sys
from threadkeep import Memory
with Memory.open() as memory:
    for number in range(50):
        memory.notes.add(f"writer {sys.argv[1]} note {number}", "Same title")
"""


def concurrent_saves(table: Table, env: dict[str, str]) -> None:
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(number)], env=env) for number in range(8)]
    failed = sum(writer.wait() != 0 for writer in writers)
    with Memory.open(env=env) as memory:
        kept = len({note.body for note in memory.notes.all()})
    table.at_least("notes left by 8 processes saving 50", kept, 400, f"{failed} processes failed")


def fill(folder: Path) -> None:
    """Notes as another tool would leave them, and a log with an entry for each."""
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnop", k=chance.randint(3, 9))) for _ in range(5000)]
    folder.mkdir(parents=True)
    log = ["# Log\n\n## 2026-01-01\n"]
    for number in range(NOTES):
        title, body = (" ".join(chance.choices(words, k=length)) for length in (5, 80))
        name = f"{title.replace(' ', '-')}-{number}.md"
        head = f"type: Note\ntitle: {title}\ngenerated: {{by: human:dev, at: 2026-01-01T00:00:00Z}}"
        (folder / name).write_text(f"---\n{head}\n---\n\n{body}\n")
        log.append(f"* **Creation**: [{title}](/{name})")
    (folder / "log.md").write_text("\n".join(log) + "\n")


def large_bundle(table: Table, env: dict[str, str]) -> None:
    fill(Path(env["THREADKEEP_HOME"], "notes"))
    with Memory.open(env=env) as memory:
        print(f"first sync of {NOTES:,} notes: {milliseconds(memory.sync) / 1000:.1f} s")
        memory.notes.write_indexes()
        # The index commit is left to the next search, so the two are timed together.
        saves, totals, found = [], [], []

        def find(word: str) -> None:
            found.append(any(word in hit.snippet for hit in memory.search(word)))

        for word in (f"zebra{number}x" for number in range(50)):
            saves.append(milliseconds(partial(memory.notes.add, f"A fact about {word}")))
            totals.append(saves[-1] + milliseconds(partial(find, word)))
        table.at_least("saves found by the next search, of 50", sum(found), 50)
        timed(table, "save, ms", saves)
        timed(table, "save and that search, ms", totals)
        timed(table, "unchanged catch-up, ms", [milliseconds(memory.sync) for _ in range(30)])
    searches = [run([THREADKEEP, "search", "zebra7x"], env).seconds * 1000 for _ in range(10)]
    print(f"a search from a new process, catch-up included: {statistics.median(searches):.0f} ms")


def timed(table: Table, name: str, times: list[float]) -> None:
    table.at_most(f"{name} (median)", statistics.median(times), 100, f"p95 {percentile(times, 95):.0f}")


if __name__ == "__main__":
    figures, work = Table(), Path(sys.argv[1]).resolve()
    concurrent_saves(figures, fresh(work / "notes-concurrent"))
    large_bundle(figures, fresh(work / "notes-large"))
    figures.finish()
