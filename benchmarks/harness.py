"""What the benchmarks share: profiles, clean processes, and a table of figures against targets."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

THREADKEEP = str(Path(sys.executable).with_name("threadkeep"))


class Run(NamedTuple):
    seconds: float
    megabytes: float


def profile(work: Path, client: str, *options: str) -> tuple[Path, Any]:
    """A synthetic home and its ground truth, made once for each work folder."""
    home = work / "-".join((client, *(option.strip("-") for option in options)))
    if not (home / "needles.json").exists():
        script = Path(__file__).with_name("make_profile.py")
        subprocess.run([sys.executable, script, home, "--client", client, *options], check=True)
    return home, json.loads((home / "needles.json").read_text())


def run(command: Sequence[str | Path], env: dict[str, str], status: int = 0) -> Run:
    """Time a whole process that sees only `env`, and take its peak memory."""
    began = time.perf_counter()
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, ending, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
        raise SystemExit(f"{command} exited with {process.returncode}")
    return Run(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def percentile(values: Sequence[float], share: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[share - 1]


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class Table:
    """Prints each figure as it comes. `finish` exits with 1 if any target was missed."""

    def __init__(self) -> None:
        self._missed = 0

    def at_most(self, name: str, value: float, target: float, detail: object = "") -> None:
        self._row(name, value, f"<= {target}", value <= target, detail)

    def at_least(self, name: str, value: float, target: float, detail: object = "") -> None:
        self._row(name, value, f">= {target}", value >= target, detail)

    def finish(self) -> None:
        raise SystemExit(int(self._missed > 0))

    def _row(self, name: str, value: float, target: str, is_met: bool, detail: object) -> None:
        self._missed += not is_met
        print(f"{'met   ' if is_met else 'MISSED'} {name:<46} {value:8.2f} {target:<8} {detail}", flush=True)
