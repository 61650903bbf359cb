"""Whole processes on a real history, each timed in turn with `python -c pass`.

The questions, the prompts and the failures are the history's own, as a new session would meet them again.
"""

import json
import random
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from statistics import median

from harness import THREADKEEP, Table, milliseconds, percentile

from threadkeep import Memory
from threadkeep.upkeep.doctor.hook_failures import recent

SAMPLE = 60
TARGETS = {"search": 4, "start": 4, "prompt": 5, "failure": 5}


def bare_start(env: dict[str, str]) -> float:
    return milliseconds(lambda: subprocess.run([sys.executable, "-c", "pass"], env=env, check=True))


def time_searches(table: Table, env: dict[str, str], questions: Sequence[str]) -> None:
    questions = random.Random(1).sample(questions, min(SAMPLE, len(questions)))
    words = [max(filter(str.isalpha, question.split()), key=len) for question in questions]
    for label, queries in (("one word", words), ("a question", questions)):
        ratios = [_ratio(env, ["search", "--", query])[0] for query in queries]
        _report(table, f"search, {label}", ratios, TARGETS["search"])


def time_hooks(table: Table, env: dict[str, str]) -> None:
    with Memory.open(env=env) as memory:
        found = list(_events(memory))
    for name in ("start", "prompt", "failure"):
        chosen = [event for kind, event in found if kind == name]
        runs = [
            _ratio(env, ["hook", "claude-code", name], event | {"session_id": str(uuid.uuid4())})
            for event in random.Random(1).sample(chosen, min(SAMPLE, len(chosen)))
        ]
        for label, has_spoken in (("silent", False), ("speaking", True)):
            if len(ratios := [value for value, spoke in runs if spoke == has_spoken]) > 1:
                _report(table, f"{name} hook, {label}", ratios, TARGETS[name])
    if failures := recent(env["THREADKEEP_HOME"]):
        raise SystemExit(failures[0])


def _events(memory: Memory) -> Iterator[tuple[str, dict]]:
    for session in memory.sessions():
        yield (
            "start",
            {"cwd": session.cwd, "source": "startup", "transcript_path": f"{session.cwd}/new.jsonl"},
        )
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


def _ratio(env: dict[str, str], words: list[str], event: dict | None = None) -> tuple[float, bool]:
    """A command's time over that of a bare start just before it, and whether it printed anything."""
    given, replies, bare = json.dumps(event).encode(), [], bare_start(env)
    taken = milliseconds(
        lambda: replies.append(subprocess.check_output([THREADKEEP, *words], env=env, input=given))
    )
    time.sleep(0.6 if words[-1] == "start" else 0)  # For the sync that it leaves running.
    return taken / bare, bool(replies[0])


def _report(table: Table, name: str, ratios: list[float], target: float) -> None:
    detail = f"p90 {percentile(ratios, 90):.1f}; {len(ratios)} runs"
    table.at_most(f"{name}, to a bare start", median(ratios), target, detail)
