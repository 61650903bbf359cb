"""What the agents that are not installed add to a search: looking for their signs, in a new process.

python benchmarks/absent_agents.py WORK
"""

import subprocess
import sys
from pathlib import Path
from statistics import median

from harness import Table, fresh

_RUNS, _DOT_FILES, _APPS, _VARIABLES = 31, 150, 80, 80
# It loads what a search would load anyway, and then times all that depends on how many agents there are.
_SCRIPT = """
import os, time, threadkeep.base.settings, threadkeep.formats.spec, threadkeep.fs.paths
began = time.perf_counter()
from threadkeep.agents import agents_in_sight
from threadkeep.fs.places import windows_home
assert agents_in_sight(os.environ["HOME"], os.environ) == ["claude-code"] and not windows_home(os.environ)
print((time.perf_counter() - began) * 1000)
"""


def main() -> None:
    env = fresh(home := Path(sys.argv[1]) / "absent-agents")
    env |= {f"SETTING_{number}": "x" for number in range(_VARIABLES)}
    names = [".claude", *(f".program-{number}" for number in range(_DOT_FILES))]
    names += [f"{top}/program-{number}" for top in (".config", ".local/share") for number in range(_APPS)]
    for name in names:
        (home / name).mkdir(parents=True)
    times = [float(subprocess.check_output([sys.executable, "-c", _SCRIPT], env=env)) for _ in range(_RUNS)]
    (table := Table()).at_most("27 absent agents, ms", median(times), 3)
    table.finish()


if __name__ == "__main__":
    main()
