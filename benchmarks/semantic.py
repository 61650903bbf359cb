"""The speed of hybrid search on the 433 MB profile: python benchmarks/semantic.py WORK"""

import argparse
import shutil
import time
from pathlib import Path
from typing import Any

from harness import THREADKEEP, Table, milliseconds, percentile, profile, run, size_of

from threadkeep import Memory


def measure(table: Table, env: dict[str, str], truth: Any) -> None:
    """`env` names a store that is indexed, and has no vectors yet."""
    env = env | {"THREADKEEP_SEARCH_MODE": "hybrid"}
    with Memory.open(env=env) as memory:
        began = time.process_time()
        seconds = milliseconds(memory.sync) / 1000
        size = sum(map(size_of, Path(env["THREADKEEP_HOME"]).glob("index/*/vectors")))
        detail = f"{time.process_time() - began:.0f} s of CPU, {size / 1e6:.0f} MB"
        table.at_most("Embedding, s", seconds, 300, detail)
        if warnings := memory.search("load the vectors").warnings:
            raise SystemExit(warnings[0])
        queries, began = [query["query"] for query in truth["queries"]], time.process_time()
        times = [milliseconds(lambda query=query: memory.search(query)) for query in queries]
        busy = 1000 * (time.process_time() - began) / len(times)
        detail = f"p50 {percentile(times, 50):.1f}, mean CPU {busy:.1f}"
        table.at_most("Served hybrid query, p95 ms", percentile(times, 95), 50, detail)
        needles = [needle["token"] for needle in truth["needles"]]
        found = sum(needle in memory.search(needle)[0].snippet for needle in needles)
        table.at_least("Planted words in the first hit", found, len(needles))
    whole = run([THREADKEEP, "search", queries[0]], env)
    print(f"One search from the command line: {whole.seconds:.2f} s, {whole.megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a scratch folder; profiles are kept there between runs")
    work = parser.parse_args().work.resolve()
    home, truth = profile(work, "claude-code")
    shutil.rmtree(work / "store-semantic", ignore_errors=True)
    env, table = {"HOME": str(home), "THREADKEEP_HOME": str(work / "store-semantic")}, Table()
    run([THREADKEEP, "sync"], env)
    measure(table, env, truth)
    table.finish()


if __name__ == "__main__":
    main()
