"""Ten times the profile (7,750 sessions, 4.3 GB), and one transcript of 2 GB with 60 MB lines.

python benchmarks/scale.py WORK [--only tenfold|giant]
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import median

import hooks
from harness import Table, percentile, profile, size_of
from sync_and_search import first_sync, fresh_store, in_process, planted_words, whole_process

from threadkeep import Memory

_LINE_BYTES, _LINES = 60_000_000, 34


def tenfold(table: Table, work: Path) -> None:
    small = first_sync(fresh_store(profile(work, "claude-code")[0], work / "store"))
    home, truth = profile(work, "claude-code", "--sessions", "7750", "--megabytes", "4330")
    env = fresh_store(home, work / "store-tenfold")
    large = first_sync(env)
    detail = f"{large.seconds:.0f} s against {small.seconds:.1f} s"
    table.at_most("sync, times as long", large.seconds / small.seconds, 12, detail)
    table.at_most("sync, peak MB", large.megabytes, 700)
    share = 100 * size_of(work / "store-tenfold") / size_of(home / ".claude")
    table.at_most("store, percent of the source", share, 80)
    table.at_least("planted words as first hit", planted_words(env, truth), len(truth["needles"]))
    times = in_process(env, truth)
    table.at_most("search in process, p95 ms", percentile(times, 95), 40, f"p50 {median(times):.1f}")
    commands = whole_process(env, truth)
    table.at_least(
        "threadkeep search, times faster than rg -l", commands.ripgrep / commands.search, 4, commands
    )
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        hooks.when_synced(hooks.Hooks(table, home, Path(scratch), Path(env["THREADKEEP_HOME"])))


def giant(table: Table, work: Path) -> None:
    """Each line is one tool result, made of the profile's own text, and ends in a word of its own."""
    home = work / "giant"
    path = home / ".claude/projects/-work/11111111-1111-4111-8111-111111111111.jsonl"
    if not path.exists():
        _write_giant(path, profile(work, "claude-code")[0])
    env = fresh_store(home, work / "store-giant")
    sync = first_sync(env)
    detail = f"{path.stat().st_size / 1e9:.1f} GB in {sync.seconds:.0f} s"
    table.at_most("one giant transcript, peak MB", sync.megabytes, 700, detail)
    with Memory.open(env=env) as memory:
        found = sum(len(memory.search(f"endofline{number}x")) == 1 for number in range(_LINES))
    table.at_least("last words of its lines, found", found, _LINES)


def _write_giant(path: Path, source: Path) -> None:
    records = (json.loads(line) for file in sorted(source.glob(".claude/**/*.jsonl")) for line in file.open())
    contents = (record.get("message", {}).get("content") for record in records)
    blocks = (block for content in contents if isinstance(content, list) for block in content)
    results = (block["content"] for block in blocks if isinstance(block.get("content"), str))
    text, size = [], 0
    while size < _LINE_BYTES:
        text.append(next(results))
        size += len(json.dumps(text[-1], ensure_ascii=False).encode())
    path.parent.mkdir(parents=True)
    with path.with_suffix(".part").open("w") as file:
        for number in range(_LINES):
            turned = "\n".join((*text[number:], *text[:number], f"endofline{number}x"))
            result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": turned}
            record = {"type": "user", "uuid": f"u{number}", "cwd": "/work", "message": {"content": [result]}}
            print(json.dumps(record, ensure_ascii=False), file=file)
    path.with_suffix(".part").rename(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a scratch folder with 12 GB free")
    parser.add_argument("--only", choices=("tenfold", "giant"))
    options, table = parser.parse_args(), Table()
    for part in (tenfold, giant):
        if options.only in (None, part.__name__):
            part(table, options.work.resolve())
    table.finish()
