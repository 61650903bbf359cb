"""Every write of each operation, failed in turn with an I/O error, a full disk and a kill. Needs strace.

python benchmarks/faults.py WORK [OPERATION ...]
"""

import sys
import tempfile
from pathlib import Path

from harness import Table

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from fault_rig import FAULTS, OPERATIONS, Rig


def main() -> None:
    table = Table()
    for name in sys.argv[2:] or OPERATIONS:
        with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
            rig = Rig(Path(folder), name)
            trials = [(*point, fault) for point in rig.points for fault in FAULTS]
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
