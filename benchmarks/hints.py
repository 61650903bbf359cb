"""Time the hooks that run at every prompt and failure, in turn with a bare start, on a real history.

    python benchmarks/hints.py HOME

The prompts and the failures are the history's own, as a new session would meet them again.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from harness import THREADKEEP, Table, milliseconds, percentile

from threadkeep import Memory
from threadkeep.upkeep.doctor.hook_failures import recent

TARGET, SAMPLE = 6, 100


def events(memory: Memory) -> Iterator[tuple[str, dict]]:
    for session in memory.sessions():
        said = memory.show(f"{session.client}:{session.id}").messages if session.depth == 0 else []
        for call, message in zip([None, *said], said, strict=False):
            if message.role == "user":
                yield "prompt", {"cwd": session.cwd, "prompt": message.text}
            elif call and call.label == "Bash" and message.text.startswith("Exit code"):
                command = {"command": call.text.partition("\ndescription:")[0]}
                yield (
                    "failure",
                    {"cwd": session.cwd, "tool_name": "Bash", "tool_input": command, "error": message.text},
                )


def ratio(env: dict[str, str], name: str, event: dict) -> tuple[float, bool]:
    """A hook's time over that of `python -c pass` just before it, and whether it spoke."""
    given, replies = json.dumps(event | {"session_id": str(uuid.uuid4())}).encode(), []
    bare = milliseconds(lambda: subprocess.run([sys.executable, "-c", "pass"], env=env, check=True))
    command = [THREADKEEP, "hook", "claude-code", name]
    taken = milliseconds(lambda: replies.append(subprocess.check_output(command, env=env, input=given)))
    return taken / bare, bool(replies[0])


def main() -> None:
    table = Table()
    with tempfile.TemporaryDirectory() as store:
        env = {"HOME": str(Path(sys.argv[1]).resolve()), "THREADKEEP_HOME": store}
        with Memory.open(env=env) as memory:
            memory.sync()
            found = list(events(memory))
        for name in ("prompt", "failure"):
            chosen = [event for kind, event in found if kind == name]
            runs = [
                ratio(env, name, event) for event in random.Random(1).sample(chosen, min(SAMPLE, len(chosen)))
            ]
            for label, has_spoken in (("silent", False), ("speaking", True)):
                if len(ratios := [value for value, spoke in runs if spoke == has_spoken]) > 1:
                    detail = f"p90 {percentile(ratios, 90):.1f}; {len(ratios)} runs"
                    table.at_most(
                        f"{name} hook, {label}, to a bare start", statistics.median(ratios), TARGET, detail
                    )
        if failures := recent(store):
            raise SystemExit(failures[0])
    table.finish()


if __name__ == "__main__":
    main()
