"""Replay the failed commands of a home in time order, and print each hint beside what was then done.

python benchmarks/failure_hints.py HOME STORE [--silent] [--hidden]

A hint knows only what happened before its failure, and a session hears of one subject once, as with the hook.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import unified_diff
from functools import partial
from typing import NamedTuple

from harness import THREADKEEP

from threadkeep.access.scope import agent_scope
from threadkeep.api.store import Store
from threadkeep.archive import catalog
from threadkeep.archive.messages import ref_text
from threadkeep.base.settings import Settings
from threadkeep.derive.errors import errors_in
from threadkeep.derive.violations import violations_in
from threadkeep.formats.work import Edit
from threadkeep.hooks.event import parse_event
from threadkeep.hooks.failure import failure_hint
from threadkeep.hooks.hints import Asker, Hint
from threadkeep.work.history import History, RecordedCall

# A call that was refused or cancelled has no exit code, and agents run no hook for it.
BY_STATUS = "kind IN ('command', 'commit') AND failed AND exit_code IS NOT NULL"
HIDDEN = """kind IN ('command', 'commit') AND failed = 0 AND verdict_in = 'output'
AND (calls.session, calls.anchor) IN (SELECT session, anchor FROM failures)"""
NEXT = """calls.session = ? AND (time, id) > (?, ?) AND kind IN ('command', 'commit', 'edit')
ORDER BY time, id LIMIT ?"""
RUNS = 7


class Replayed(NamedTuple):
    call: RecordedCall
    command: str
    output: str
    folder: str
    hint: Hint | None


def replay(history: History, store: Store, condition: str) -> Iterator[Replayed]:
    db, masker, told = history.db, store.masker, set()
    for call in history.originals(history.calls(condition), lambda call: call.row):
        entry, result = history.ancestry(call.row.session)[0], history.output(call)
        folder = entry.session.cwd or store.settings.home
        command, output = history.masked(history.command(call)), result.text if result else ""
        event = parse_event(
            "claude-code", json.dumps({"session_id": entry.session.id, "cwd": folder}).encode()
        )
        scope = agent_scope(db, store.settings, folder, None)
        asker = Asker(db, masker, scope, catalog.family_of(db, entry.row), event)
        hint = failure_hint(asker, command, output, until=call.row.time)
        if hint and (entry.row, hint.subject) in told:
            hint = None
        told.add((entry.row, hint and hint.subject))
        yield Replayed(call, command, output, folder, hint)


def short(text: str, length: int = 150) -> str:
    return " ".join(text.split())[:length]


def afterwards(history: History, failure: RecordedCall, count: int) -> Iterator[str]:
    """The commands and edits that came next."""
    row = failure.row
    for call in history.calls(NEXT, row.session, row.time, row.id, count):
        if call.kind != "edit":
            yield f"$ {short(history.masked(history.command(call)))} [{'failed' if call.failed else 'ok'}]"
        for edit in history.work(call):
            if isinstance(edit, Edit) and not call.failed:
                old, new = (history.masked(text or "").splitlines() for text in (edit.before, edit.after))
                lines = [line for line in list(unified_diff(old, new, n=0))[2:] if line[0] in "+-"]
                added = [line for line in lines if line[0] == "+"] or lines
                yield f"{os.path.basename(edit.path)}: " + " ".join(short(line, 110) for line in added[:3])


def show(history: History, one: Replayed, steps: int) -> None:
    print(f"\n{ref_text(one.call.row.ref)} $ {short(one.command)}")
    subject = one.hint and one.hint.subject
    lines = [f"{v.text} | {v.source}" for v in violations_in(one.output) if v.signature == subject]
    for line in lines[:2] or [error.text for error in errors_in(one.output, True)[:2]]:
        print(f"  error {short(line, 220)}")
    for line in "\n".join(one.hint.quotes if one.hint else ()).splitlines():
        print(f"  hint  {line}")
    for line in afterwards(history, one.call, steps):
        print(f"  then  {line}")


def cpu_seconds(run: Callable[[], object]) -> float:
    """That of the processes which a call runs. Unlike the clock, it hardly depends on other work."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def hook_times(settings: Settings, one: Replayed) -> tuple[bool, float]:
    """Whether the hook speaks, and its CPU time as a multiple of a bare start's. The two are run in turn."""
    run = partial(subprocess.run, env=dict(settings.env), capture_output=True, text=True, check=True)
    replies, bare, whole = [], [], []

    def hook() -> None:
        event = {"session_id": os.urandom(8).hex(), "cwd": one.folder, "tool_name": "Bash"}
        event |= {"hook_event_name": "PostToolUseFailure", "error": one.output}
        given = json.dumps({**event, "tool_input": {"command": one.command}})
        replies.append(run([THREADKEEP, "hook", "claude-code", "failure"], input=given).stdout)

    for _ in range(RUNS):
        bare.append(cpu_seconds(partial(run, [sys.executable, "-c", "pass"])))
        whole.append(cpu_seconds(hook))
    return bool(replies[0].strip()), statistics.median(whole) / statistics.median(bare)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("home")
    parser.add_argument("store", help="where to keep the store, which is synced first")
    parser.add_argument("--silent", action="store_true", help="print the failures that got no hint instead")
    parser.add_argument("--hidden", action="store_true", help="replay the failures that a pipe hid instead")
    parser.add_argument("--steps", type=int, default=4, help="how many of the next steps to print")
    parser.add_argument(
        "--time", type=int, default=0, metavar="N", help="time the hook on N failures of each kind"
    )
    options = parser.parse_args()
    env = {"HOME": os.path.abspath(options.home), "THREADKEEP_HOME": os.path.abspath(options.store)}
    with Store.open(env=env) as store:
        store.sync()
        with store.archive.reading() as db:
            history = History(db, store.masker)
            replayed = list(replay(history, store, HIDDEN if options.hidden else BY_STATUS))
            for one in replayed:
                if bool(one.hint) != options.silent:
                    show(history, one, options.steps)
        subjects = Counter(one.hint.subject for one in replayed if one.hint)
        print(f"\nSpoke on {subjects.total()} of {len(replayed)} failures, about {len(subjects)} subjects:")
        for subject, count in subjects.most_common():
            print(f"{count:5} {short(subject, 80)}")
        if options.time:
            kinds = ([one for one in replayed if bool(one.hint) == spoke] for spoke in (True, False))
            chosen = (
                one for kind in kinds for one in kind[:: max(len(kind) // options.time, 1)][: options.time]
            )
            times = [hook_times(store.settings, one) for one in chosen]
            for name, spoke in (("Speaking", True), ("Silent", False)):
                if ratios := [ratio for said, ratio in times if said == spoke]:
                    median = statistics.median(ratios)
                    print(f"{name}: {median:.1f} bare starts, at most {max(ratios):.1f}, of {len(ratios)}")


if __name__ == "__main__":
    main()
