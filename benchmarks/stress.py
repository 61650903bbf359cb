"""Sixteen processes that search, sync and write on one store; and kills in the middle of saving.

python benchmarks/stress.py WORK [--seconds 300] [--kills 200]
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import signal
import tempfile
import time
from pathlib import Path

from harness import Table

from threadkeep import Memory


def work(env: dict[str, str], number: int, seconds: float) -> list[str]:
    """Returns a word for each write that was acknowledged. Any error ends the run."""
    written, deadline, rng = [], time.monotonic() + seconds, random.Random(number)
    transcript = Path(env["HOME"], f".claude/projects/p/s{number}.jsonl")
    with Memory.open(env=env) as memory:
        own = memory.create_session(f"agent {number}")

        def say(word: str) -> None:
            with transcript.open("a") as file:
                print(json.dumps({"type": "user", "uuid": word, "message": {"content": word}}), file=file)
            memory.sync()

        writes = (
            say,
            memory.notes.add,
            lambda word: own.append("user", word),
            lambda word: own.save_checkpoint([word]),
        )
        while time.monotonic() < deadline:
            word = f"w{number}x{len(written)}"
            rng.choice(writes)(word)
            written.append(word)
            memory.search(rng.choice(written))
    return written


def crowd(table: Table, env: dict[str, str], seconds: float) -> None:
    Path(env["HOME"], ".claude/projects/p").mkdir(parents=True)
    with multiprocessing.get_context("spawn").Pool(16) as pool:
        results = pool.starmap(work, [(env, number, seconds) for number in range(16)])
    words = list(itertools.chain(*results))
    with Memory.open(env=env) as memory:
        memory.sync()
        found = sum(len(memory.search(f'"{word}"')) == 1 for word in words)
        table.at_least("writes found exactly once", found, len(words))
        table.at_most("problems in the store", len(memory.check()), 0)


def kills(table: Table, env: dict[str, str], count: int) -> None:
    rng, whole = random.Random(1), 0
    with Memory.open(env=env) as memory:
        memory.create_session("victim")
    for turn in range(count):
        reader, writer = os.pipe()
        if not (child := os.fork()):
            victim = Memory.open(env=env).open_session("victim")
            for step in itertools.count():
                os.write(writer, f"{victim.save_checkpoint([turn, step, 'x' * 50_000])}\n".encode())
        os.close(writer)
        with open(reader) as replies:
            first = replies.readline()
            time.sleep(rng.uniform(0, 0.01))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            paths = [first, *replies]
        saved = [json.loads(Path(path.strip()).read_text())["messages"][:2] for path in paths]
        whole += saved == [[turn, step] for step in range(len(paths))]
    table.at_least("kills that lost no acknowledged checkpoint", whole, count)
    with Memory.open(env=env) as memory:
        table.at_most("problems after the kills", len(memory.check()), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--kills", type=int, default=200)
    options, table = parser.parse_args(), Table()
    for run, size in ((kills, options.kills), (crowd, options.seconds)):
        with tempfile.TemporaryDirectory(dir=options.work) as home:
            run(table, {"HOME": home}, size)
    table.finish()


if __name__ == "__main__":
    main()
