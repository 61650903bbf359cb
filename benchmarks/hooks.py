"""Time each hook as a whole process, by the command that `setup` registers, on the 433 MB profile.

    python benchmarks/hooks.py WORK_FOLDER [--home READY_PROFILE]

The profile's files are only read.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import THREADKEEP, Table, milliseconds, profile

from threadkeep.doctor.hook_failures import recent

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


def measure(home: Path, scratch: Path) -> None:
    table, store, env = Table(), scratch / "store", {"HOME": str(home)}
    commands, session = registered(scratch, store), largest_session(home)
    size = f"{Path(session['transcript_path']).stat().st_size / 1e6:.0f} MB transcript"

    def time_hook(name: str, event: str, says: str = "", is_first: bool = False, **fields: str) -> None:
        def run() -> None:
            about = json.dumps(session | fields)
            said = subprocess.check_output(commands[event], shell=True, env=env, input=about, text=True)
            if says not in said or recent(str(store)):
                raise SystemExit(f"{name} did not do its work: {recent(str(store))}")

        times, used = [], cpu_milliseconds()
        for _ in range(RUNS):
            if is_first:
                shutil.rmtree(store / "checkpoints", ignore_errors=True)
            times.append(milliseconds(run))
        detail = f"slowest {max(times):.0f}, mean CPU {(cpu_milliseconds() - used) / RUNS:.0f}; {size}"
        table.at_most(f"{name}, ms", statistics.median(times), TARGET, detail)

    time_hook("Checkpoint, never synced", "PreCompact", is_first=True)
    time_hook("Brief, never synced", "SessionStart", "Handoff", source="compact")
    shutil.rmtree(store / "checkpoints")
    subprocess.run([THREADKEEP, "sync"], env=env | {"THREADKEEP_HOME": str(store)}, capture_output=True)
    time_hook("Checkpoint, synced", "PreCompact")
    time_hook("Brief, synced", "SessionStart", "Handoff", source="compact")
    time_hook("Reminder", "SessionStart", "Earlier in", source="startup", session_id="new")
    time_hook("Sub-agent", "SubagentStart", agent_id="child")
    table.finish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--home", type=Path, help="a profile made with --client claude-code")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.work.resolve()) as folder:
        measure((options.home or profile(options.work, "claude-code")[0]).resolve(), Path(folder))
