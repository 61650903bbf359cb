"""Time each hook as a whole process, by the command that `setup` registers, on the 433 MB profile.

python benchmarks/hooks.py WORK
"""

import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import THREADKEEP, Table, milliseconds, profile, run

from threadkeep.upkeep.doctor.hook_failures import recent

TARGET, RUNS = 250, 15


def registered(scratch: Path, store: Path) -> dict[str, str]:
    env = {"HOME": str(scratch), "THREADKEEP_HOME": str(store)}
    subprocess.run([THREADKEEP, "setup", "claude-code", "--yes"], env=env, check=True, capture_output=True)
    hooks = json.loads((scratch / ".claude/settings.json").read_text())["hooks"]
    return {event: groups[0]["hooks"][0]["command"] for event, groups in hooks.items()}


def largest_session(home: Path) -> dict[str, str]:
    path = max(home.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.stat().st_size)
    with path.open("rb") as file:
        cwd = next(record["cwd"] for record in map(json.loads, file) if "cwd" in record)
    return {"session_id": path.stem, "transcript_path": str(path), "cwd": cwd}


def cpu_milliseconds() -> float:
    """What tells a slow hook from a busy machine."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


class Hooks:
    def __init__(self, table: Table, home: Path, scratch: Path, store: Path) -> None:
        self._table, self._home, self.store = table, home, store
        self._commands, self._session = registered(scratch, store), largest_session(home)

    def time(self, name: str, event: str, says: str = "", is_first: bool = False, **fields: str) -> None:
        def call() -> None:
            env, about = {"HOME": str(self._home)}, json.dumps(self._session | fields)
            said = subprocess.check_output(self._commands[event], shell=True, env=env, input=about, text=True)
            if says not in said or recent(str(self.store)):
                raise SystemExit(f"{name} did not do its work: {recent(str(self.store))}")

        times, used = [], cpu_milliseconds()
        for _ in range(RUNS):
            if is_first:
                shutil.rmtree(self.store / "checkpoints", ignore_errors=True)
            times.append(milliseconds(call))
        size = f"{Path(self._session['transcript_path']).stat().st_size / 1e6:.0f} MB transcript"
        detail = f"slowest {max(times):.0f}, mean CPU {(cpu_milliseconds() - used) / RUNS:.0f}; {size}"
        self._table.at_most(f"{name}, ms", statistics.median(times), TARGET, detail)


def when_never_synced(hooks: Hooks) -> None:
    hooks.time("Checkpoint, never synced", "PreCompact", is_first=True)
    hooks.time("Brief, never synced", "SessionStart", "Handoff", source="compact")
    shutil.rmtree(hooks.store / "checkpoints")


def when_synced(hooks: Hooks) -> None:
    hooks.time("Checkpoint, synced", "PreCompact")
    hooks.time("Brief, synced", "SessionStart", "Handoff", source="compact")
    hooks.time("Reminder", "SessionStart", "Earlier in", source="startup", session_id="new")
    hooks.time("Sub-agent", "SubagentStart", agent_id="child")


if __name__ == "__main__":
    work, table = Path(sys.argv[1]).resolve(), Table()
    home = profile(work, "claude-code")[0]
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        hooks = Hooks(table, home, Path(scratch), Path(scratch, "store"))
        when_never_synced(hooks)
        run([THREADKEEP, "sync"], {"HOME": str(home), "THREADKEEP_HOME": str(hooks.store)})
        when_synced(hooks)
    table.finish()
