"""Sync and search on the 433 MB profile, beside agentsview and ripgrep in the same run.

python benchmarks/spine.py WORK --agentsview PATH
"""

import argparse
import json
import shutil
import uuid
from pathlib import Path
from statistics import median
from typing import Any

from harness import THREADKEEP, Table, milliseconds, percentile, profile, run, size_of

from threadkeep import Memory

QUIET_PEER = {
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
}


def fresh(folder: Path) -> str:
    shutil.rmtree(folder, ignore_errors=True)
    return str(folder)


def first_sync(table: Table, work: Path, env: dict[str, str], truth: Any, agentsview: str | None) -> None:
    ours = run([THREADKEEP, "sync"], env)
    if agentsview:
        peer_env = {"HOME": env["HOME"], "AGENTSVIEW_DATA_DIR": fresh(work / "peer"), **QUIET_PEER}
        peer = run([agentsview, "sync"], peer_env)
        detail = f"{ours.seconds:.1f} s against {peer.seconds:.1f} s"
        table.at_least("first sync, times faster than agentsview", peer.seconds / ours.seconds, 4, detail)
    table.at_most("first sync, peak MB", ours.megabytes, 500, f"{ours.seconds:.1f} s")
    share = size_of(Path(env["THREADKEEP_HOME"])) / truth["stats"]["bytes"]
    table.at_most("store, % of the source", 100 * share, 80)


def planted_words(table: Table, env: dict[str, str], truth: Any) -> None:
    with Memory.open(env=env) as memory:
        memory.sync()
        first = [(needle, memory.search(needle["token"])[:1]) for needle in truth["needles"]]
    found = sum(
        hit.session == needle["session_id"] and needle["token"] in hit.snippet
        for needle, hits in first
        for hit in hits
    )
    table.at_least(f"planted words as first hit, {truth['client']}", found, len(first))


def whole_process(table: Table, env: dict[str, str], truth: Any) -> None:
    ours, theirs = [], []
    for needle in truth["needles"]:
        ours.append(run([THREADKEEP, "search", needle["token"]], env).seconds * 1000)
        ripgrep = [shutil.which("rg") or "rg", "-l", needle["token"], f"{env['HOME']}/.claude"]
        theirs.append(run(ripgrep, env).seconds * 1000)
    detail = f"{median(ours):.0f} ms against {median(theirs):.0f} ms"
    table.at_most("threadkeep search, times rg -l", median(ours) / median(theirs), 1.5, detail)


def in_process(table: Table, env: dict[str, str], truth: Any) -> None:
    with Memory.open(env=env) as memory:
        queries = [query["query"] for query in truth["queries"]] * 3
        times = [milliseconds(lambda query=query: memory.search(query)) for query in queries]
    table.at_most("search in process, p50 ms", median(times), 5)
    table.at_most("search in process, p95 ms", percentile(times, 95), 15)


def appended(table: Table, env: dict[str, str]) -> None:
    largest = max(Path(env["HOME"]).rglob("*.jsonl"), key=lambda path: path.stat().st_size)
    size, times = largest.stat().st_size, []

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
            file.truncate(size)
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
    env = {"HOME": str(home), "THREADKEEP_HOME": fresh(work / "store")}
    first_sync(table, work, env, truth, options.agentsview)
    planted_words(table, env, truth)
    whole_process(table, env, truth)
    in_process(table, env, truth)
    appended(table, env)

    home, truth = profile(work, "prime-agent")
    planted_words(table, {"HOME": str(home), "THREADKEEP_HOME": fresh(work / "store-prime")}, truth)
    table.finish()


if __name__ == "__main__":
    main()
