"""Sync and search on the 433 MB profile, beside agentsview and ripgrep in the same run.

python benchmarks/spine.py WORK --agentsview PATH
"""

import argparse
import json
import os
import uuid
from pathlib import Path
from statistics import median
from typing import Any

from harness import Table, milliseconds, percentile, profile, size_of
from sync_and_search import (
    first_sync,
    fresh_store,
    in_process,
    newest_day,
    peer_sync,
    planted_words,
    whole_process,
)

from threadkeep import Memory


def syncing(table: Table, work: Path, env: dict[str, str], truth: Any, agentsview: str | None) -> None:
    ours = first_sync(env)
    if agentsview:
        peer = peer_sync(agentsview, Path(env["HOME"]), work)
        detail = f"{ours.seconds:.1f} s against {peer.seconds:.1f} s"
        table.at_least("first sync, times faster than agentsview", peer.seconds / ours.seconds, 6, detail)
    table.at_most("first sync, peak MB", ours.megabytes, 500, f"{ours.seconds:.1f} s")
    table.at_most("newest day searchable, s", newest_day(env, work / "store-newest"), 2)
    share = size_of(Path(env["THREADKEEP_HOME"])) / truth["stats"]["bytes"]
    table.at_most("store, % of the source", 100 * share, 80)


def finding(table: Table, env: dict[str, str], truth: Any) -> None:
    name = f"planted words as first hit, {truth['client']}"
    table.at_least(name, planted_words(env, truth), len(truth["needles"]))


def searching(table: Table, env: dict[str, str], truth: Any) -> None:
    commands, times = whole_process(env, truth), in_process(env, truth)
    table.at_most("threadkeep search, times rg -l", commands.search / commands.ripgrep, 1.25, commands)
    table.at_most("search in process, p50 ms", median(times), 5)
    table.at_most("search in process, p95 ms", percentile(times, 95), 15)


def appended(table: Table, env: dict[str, str]) -> None:
    largest = max(Path(env["HOME"]).rglob("*.jsonl"), key=lambda path: path.stat().st_size)
    before, times = largest.stat(), []

    def append_and_find(memory: Memory) -> None:
        word = uuid.uuid4().hex
        with largest.open("a") as file:
            print(json.dumps({"type": "user", "uuid": word, "message": {"content": word}}), file=file)
        memory.sync()
        assert memory.search(word)

    try:
        with Memory.open(env=env) as memory:
            times = [milliseconds(lambda: append_and_find(memory)) for _ in range(20)]
    finally:
        with largest.open("r+b") as file:
            file.truncate(before.st_size)
        os.utime(largest, ns=(before.st_atime_ns, before.st_mtime_ns))
    table.at_most(
        "appended message searchable, median ms", median(times), 150, f"slowest {max(times):.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a scratch folder; profiles are kept there between runs")
    parser.add_argument("--agentsview", help="the peer's executable")
    options, table = parser.parse_args(), Table()
    work = options.work.resolve()

    home, truth = profile(work, "claude-code")
    env = fresh_store(home, work / "store")
    syncing(table, work, env, truth, options.agentsview)
    finding(table, env, truth)
    searching(table, env, truth)
    appended(table, env)

    home, truth = profile(work, "prime-agent")
    finding(table, fresh_store(home, work / "store-prime"), truth)
    table.finish()


if __name__ == "__main__":
    main()
