"""What forgetting costs beside an import, and what forgotten texts cost a later import.

python benchmarks/forgetting.py WORK HOME

HOME is a history laid out as a home, and is only read. Each figure is a whole process's processor time.
"""

import argparse
import os
import shutil
from datetime import timedelta
from pathlib import Path

from harness import THREADKEEP, Table, fresh, run

from threadkeep import Memory

SHARE_OF_IMPORT = 0.2
SLOWED_IMPORT = 1.5
SHORT_TEXTS = (
    "Sage",
    "Anna",
    "Stan",
    "Renée",
    "eagle42",
    "apple7",
    "emma99",
    "door123",
    "cat2019",
    "bob4711",
)


def seconds(env: dict[str, str], *arguments: str) -> float:
    before = os.times()
    run([THREADKEEP, *arguments], env)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def requests(env: dict[str, str]) -> dict[str, list[str]]:
    with Memory.open(env=env) as memory:
        roots = [one for one in memory.sessions() if one.relation != "subagent"]
        roots.sort(key=lambda session: session.messages)
        median, largest = roots[len(roots) // 2], roots[-1]
        messages = memory.show(f"{median.client}:{median.id}").messages
    prompt = max(
        (one for one in messages if one.role == "user"), key=lambda one: len(one.text.split("\n")[0])
    )
    day = median.started - timedelta(hours=12), median.started + timedelta(hours=12)
    return {
        f"the median session, {median.messages} messages": [f"{median.client}:{median.id}"],
        f"the largest session, {largest.messages} messages": [f"{largest.client}:{largest.id}"],
        "one message": ["--since", prompt.time.isoformat(), "--until", prompt.time.isoformat()],
        "one day": ["--since", day[0].isoformat(), "--until", day[1].isoformat()],
        "a text of one prompt": ["--text", " ".join(prompt.text.split("\n")[0].split()[-8:])],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("home", type=Path)
    options, table = parser.parse_args(), Table()

    def empty(name: str) -> dict[str, str]:
        return fresh(options.work / name) | {"HOME": str(options.home.absolute())}

    whole = seconds(synced := empty("synced"), "sync")
    for name, arguments in requests(synced).items():
        shutil.copytree(synced["THREADKEEP_HOME"], (env := empty("copy"))["THREADKEEP_HOME"])
        cost = seconds(env, "forget", *arguments, "--yes")
        table.at_most(f"forget {name}", cost / whole, SHARE_OF_IMPORT, f"{cost:.2f} s of {whole:.1f} s")

    env = fresh(options.work / "copy")
    for text in SHORT_TEXTS:
        run([THREADKEEP, "forget", "--text", text, "--yes"], env)
    slowed = seconds(env | {"HOME": synced["HOME"]}, "sync")
    table.at_most("an import after ten short texts", slowed / whole, SLOWED_IMPORT, f"{slowed:.1f} s")
    table.finish()


if __name__ == "__main__":
    main()
