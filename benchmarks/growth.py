"""What a command costs with many small sessions, in processor time.

python benchmarks/growth.py WORK [SESSIONS]
"""

import json
import resource
import subprocess
import sys
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from harness import THREADKEEP, Table

RUNS = 5
PROJECTS = 30


def add_session(home: Path, number: int) -> str:
    name, project = str(uuid.uuid4()), f"/home/dev/p{number % PROJECTS}"
    path = home / ".claude/projects" / project.replace("/", "-") / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    record = {"type": "user", "uuid": str(uuid.uuid4()), "sessionId": name, "cwd": project}
    record["timestamp"] = f"2026-03-{number % 28 + 1:02}T10:{number % 60:02}:00.000Z"
    record["message"] = {"role": "user", "content": f"why does importer{number} stall on large files"}
    path.write_text(json.dumps(record) + "\n")
    return name


def processor_ms(
    command: Sequence[str], env: dict[str, str], given: str = "", before: Callable[[], object] = int
) -> float:
    def once() -> float:
        before()
        earlier = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, env=env, input=given, text=True, capture_output=True, check=True)
        later = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (sum(later[:2]) - sum(earlier[:2])) * 1000

    return median(once() for _ in range(RUNS))


def laid_out(work: Path, sessions: int) -> tuple[Path, dict[str, str]]:
    """A synced home, made once for each work folder."""
    home = work / f"growth-{sessions}"
    env = {"HOME": str(home), "THREADKEEP_HOME": str(home / "store"), "THREADKEEP_BACKGROUND_SYNC": "off"}
    for number in range(0 if home.exists() else sessions):
        add_session(home, number)
    subprocess.run([THREADKEEP, "sync"], env=env, capture_output=True, check=True)
    return home, env


def main() -> None:
    work, table = Path(sys.argv[1]).resolve(), Table()
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 30_000
    home, env = laid_out(work, count)
    search = [THREADKEEP, "search", "importer7"]
    after_one = processor_ms(search, env, before=lambda: add_session(home, 1))
    after_none = processor_ms(search, env)
    detail = f"{after_one:.0f} ms against {after_none:.0f} ms, {count:,} sessions"
    table.at_most("search after a new session, times after none", after_one / after_none, 2, detail)

    # Each of these catches up as a search does, and should add little to that.
    name = next((home / ".claude/projects").glob("*/*.jsonl")).stem
    for words in (["sessions", "--limit", "20"], ["show", name[:13]], ["family", name]):
        taken = processor_ms([THREADKEEP, *words], env)
        table.at_most(f"{words[0]}, times a search", taken / after_none, 1.5, f"{taken:.0f} ms")

    _, small = laid_out(work, PROJECTS * 10)
    event = {"session_id": "new", "cwd": "/home/dev/p7", "prompt": "why does importer7 stall on large files"}
    for hook in ("start", "prompt"):
        command = [THREADKEEP, "hook", "claude-code", hook]
        many, few = (processor_ms(command, one, json.dumps(event)) for one in (env, small))
        detail = f"{many:.0f} ms against {few:.0f} ms"
        table.at_most(f"{hook} hook, times that of {PROJECTS * 10} sessions", many / few, 1.5, detail)
    table.finish()


if __name__ == "__main__":
    main()
