"""What the benchmarks share: profiles, clean processes, and a table of figures against targets."""

import json
import os
import shutil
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


def fresh(folder: Path) -> dict[str, str]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return {"HOME": str(folder), "THREADKEEP_HOME": str(folder / "store")}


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


class McpServer:
    """A process on stdio."""

    def __init__(self, command: Sequence[str], env: dict[str, str]) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env=env, cwd=env["HOME"], text=True, **pipes)

    def greet(self) -> None:
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=self.process.stdin)

    def ask(self, method: str, **params: Any) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, tool: str, **arguments: Any) -> str:
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def stop(self) -> None:
        self.process.terminate()
        self.process.communicate()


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
