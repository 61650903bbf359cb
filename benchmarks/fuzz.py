"""Fuzz the readers: damage what an agent wrote, and use it through the public API.

python benchmarks/fuzz.py --seconds 120 [WRITER ...]      # for each of the tests' writers
python benchmarks/fuzz.py --seconds 120 --home FOLDER     # on copies of a home that real agents wrote

It prints each kind of failure once, with its seed, and exits with 1 if there was any.
"""

import argparse
import random
import shutil
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/support"))
from agents import WRITERS, Claude, Codex
from damage import ODD, assert_survives, converse, damage

from threadkeep import BadRequest, Memory
from threadkeep.api import maintenance

QUERY_PARTS = ('"', "-", "*", ":", "(", ")", " ", "OR", "role:", "since:", "pool", "數", *map(str, ODD))


def one_input(write, seed):
    chance = random.Random(seed)
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory.open(env={"HOME": f"{folder}/home", "THREADKEEP_HOME": f"{folder}/store"}) as memory,
    ):
        write(home := Path(folder, "home"))
        Bystander = Codex if (home / Claude.folder).exists() else Claude
        if seed % 3 == 0:  # The damage then befalls what is already kept.
            memory.sync()
        damage(home, chance)
        assert_survives(memory, Bystander(home).user("a bystander"))
        maintenance.diagnose(memory._store, False)
        with suppress(BadRequest):
            memory.search("".join(chance.choices(QUERY_PARTS, k=chance.randint(1, 8))))
        memory.forget(text="importer")
        assert memory.check() == []


def fuzz(name, write, seconds, first_seed):
    """The number of kinds of failure."""
    end, failures, seed = time.process_time() + seconds, set(), first_seed
    while time.process_time() < end:
        try:
            one_input(write, seed)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            if (place := (type(error), frames[-1].filename, frames[-1].lineno)) not in failures:
                failures.add(place)
                print(f"{name}, seed {seed}: {error!r:.300}", *traceback.format_list(frames[-4:]), sep="\n")
        seed += 1
    print(f"{name}: {seed - first_seed} inputs, {len(failures)} kinds of failure", flush=True)
    return len(failures)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("writers", nargs="*")
    parser.add_argument("--seconds", type=float, default=120, help="of processor time, for each")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--home", type=Path)
    options = parser.parse_args()
    chosen = {
        Agent.__name__: partial(converse, Agent)
        for Agent in WRITERS
        if not options.writers or {Agent.__name__, Agent.client} & set(options.writers)
    }
    if options.home:
        chosen = {options.home.name: partial(shutil.copytree, options.home, dirs_exist_ok=True)}
    return sum(fuzz(name, write, options.seconds, options.seed) for name, write in chosen.items()) > 0


if __name__ == "__main__":
    sys.exit(main())
