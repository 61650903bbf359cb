"""The headline figures, on a real history, beside agentsview and `python -c pass` in the same run. For Linux.

python benchmarks/real_history.py WORK HOME QUESTIONS --agentsview PATH

HOME is only read. QUESTIONS has a JSON object with a `question` on each line.
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

from harness import THREADKEEP, Table, milliseconds, percentile, run, size_of
from starts import bare_start, time_hooks, time_searches
from sync_and_search import first_sync, fresh_store, newest_day, peer_sync

from threadkeep import Memory

ROUNDS = 3


def first_import(table: Table, work: Path, home: Path, agentsview: str) -> float:
    """Gives the median seconds, and leaves the store synced."""
    rounds = [
        (peer_sync(agentsview, home, work).seconds, first_sync(fresh_store(home, work / "store")).seconds)
        for _ in range(ROUNDS)
    ]
    peer, ours = map(median, zip(*rounds, strict=True))
    detail = f"{ours:.1f} s against {peer:.1f} s; the store has {size_of(work / 'store') / 1e6:.0f} MB"
    table.at_least("first sync, times faster than agentsview", peer / ours, 2, detail)
    return ours


def resources(table: Table, env: dict[str, str]) -> None:
    """Memory is the sum of every process's own peak. The serial share is the main thread's."""
    peaks, serial, before = {}, 0.0, os.times()
    with subprocess.Popen(
        [THREADKEEP, "sync"], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as sync:
        thread = Path(f"/proc/{sync.pid}/task/{sync.pid}")
        while sync.poll() is None:
            with suppress(OSError, IndexError):
                serial = int((thread / "schedstat").read_text().split()[0]) / 1e9
                for process in (str(sync.pid), *(thread / "children").read_text().split()):
                    peaks[process] = int(
                        Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]
                    )
            time.sleep(0.05)
    total = sum(os.times()[2:4]) - sum(before[2:4])
    table.at_most("first sync, MB in all", sum(peaks.values()) / 1e3, 500, f"{len(peaks)} processes")
    eight = serial + (total - serial) / 8
    print(f"       serial share {serial / total:.0%} of {total:.1f} s; so {eight:.1f} s on eight cores")


def in_process(table: Table, env: dict[str, str], questions: list[str]) -> None:
    times, starts = [], []
    with Memory.open(env=env) as memory:
        memory.search("warming up")
        for number, question in enumerate(questions):
            times.append(milliseconds(partial(memory.search, question)))
            starts += [] if number % 8 else [bare_start(env)]
    bare = median(starts)
    detail = f"p50 {median(times):.0f} ms, p95 {percentile(times, 95):.0f} ms, bare {bare:.0f} ms"
    table.at_most("questions in process, p95 to a bare start", percentile(times, 95) / bare, 1.5, detail)


def forgetting(table: Table, env: dict[str, str], whole: float) -> None:
    with Memory.open(env=env) as memory:
        roots = sorted((one for one in memory.sessions() if not one.depth), key=lambda one: one.messages)
    for label, session in (("median", roots[len(roots) // 2]), ("longest", roots[-1])):
        seconds = run([THREADKEEP, "forget", f"{session.client}:{session.id}", "--yes"], env).seconds
        table.at_most(f"forget the {label} session, to an import", seconds / whole, 0.2, f"{seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("work", "home", "questions"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--agentsview", required=True, help="the peer's executable")
    options, table = parser.parse_args(), Table()
    work, home = options.work, options.home
    work.mkdir(parents=True, exist_ok=True)
    questions = [json.loads(line)["question"] for line in options.questions.read_text().splitlines()]

    whole = first_import(table, work, home, options.agentsview)
    env = {"HOME": str(home), "THREADKEEP_HOME": str(work / "store")}
    resources(table, fresh_store(home, work / "other"))
    table.at_most(
        "newest day searchable, s", median(newest_day(env, work / "other") for _ in range(ROUNDS)), 1
    )
    time_searches(table, env, questions)
    time_hooks(table, env)
    in_process(table, env, questions)
    forgetting(table, env, whole)
    shutil.rmtree(work / "store")
    table.finish()


if __name__ == "__main__":
    main()
