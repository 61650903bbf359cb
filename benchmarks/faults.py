"""Every write of each operation, failed in turn with an I/O error, a full disk and a kill. Needs strace.

python benchmarks/faults.py WORK [OPERATION ...] [--quick]
"""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

from harness import Table

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/support"))
from fault_rig import FAULTS, OPERATIONS, Rig


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work")
    parser.add_argument("operations", nargs="*", default=list(OPERATIONS))
    parser.add_argument("--quick", action="store_true", help="one fault at each point, in rotation")
    options, table = parser.parse_args(), Table()
    for name in options.operations:
        with tempfile.TemporaryDirectory(dir=options.work) as folder:
            rig = Rig(Path(folder), name)
            pairs = (
                zip(rig.points, itertools.cycle(FAULTS))
                if options.quick
                else itertools.product(rig.points, FAULTS)
            )
            trials = [(*point, fault) for point, fault in pairs]
            survived = 0
            for trial in trials:
                try:
                    rig.survives(*trial)
                    survived += 1
                except Exception as error:
                    print(trial, repr(error)[:900], flush=True)
            table.at_least(f"{name}, faults survived", survived, len(trials), f"{len(rig.points)} points")
    table.finish()


if __name__ == "__main__":
    main()
