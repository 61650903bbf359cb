"""Fuzz every reader and the query parser. Needs `pip install atheris`.

python benchmarks/fuzz.py -max_total_time=120

Records written by the tests' agents get values swapped for others, and go through the public API.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/support"))
with atheris.instrument_imports(include=["threadkeep"]):
    from agents import WRITERS

    from threadkeep import BadRequest, Memory

ODD = (
    None,
    True,
    0,
    -1,
    1e300,
    10**30,
    "",
    "\ud83d",
    "\0",
    "a b c",
    "../x",
    [],
    {},
    [[]],
    ["a"],
    [{}],
    {"type": "text"},
)


def mutated(value, source):
    if source.ConsumeIntInRange(0, 23) == 23:
        return source.ConsumeUnicode(12) if source.ConsumeBool() else source.PickValueInList(list(ODD))
    if isinstance(value, dict):
        return {name: mutated(item, source) for name, item in value.items()}
    return [mutated(item, source) for item in value] if isinstance(value, list) else value


def damage(session, source):
    """Rewrites the JSON of a session's files, or the values of its rows."""
    if session.path.suffix == ".jsonl":
        for path in sorted(session.root.rglob("*.json*")):
            records = [mutated(json.loads(line), source) for line in path.read_text().split("\n") if line]
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return
    for (table,) in session.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    ):
        columns = [
            column for _, column, *_, is_key in session.execute(f"PRAGMA table_info({table})") if not is_key
        ]
        for row, *values in session.execute(f"SELECT rowid, {', '.join(columns)} FROM {table}"):
            for column, value in zip(columns, values, strict=True):
                is_json = isinstance(value, str) and value.startswith(("{", "[{"))
                new = mutated(json.loads(value) if is_json else value, source)
                if (stored := json.dumps(new) if is_json or new != value else value) != value:
                    session.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", stored, row)


def one_input(data):
    source = atheris.FuzzedDataProvider(data)
    agent, query = source.PickValueInList(WRITERS), source.ConsumeUnicode(24)
    with tempfile.TemporaryDirectory() as home, Memory.open(env={"HOME": home}) as memory:
        session = (
            agent(Path(home)).user("why so?").reason("hm").shell("ls", "a").rename("Title").compact("so far")
        )
        agent(Path(home), **{"parent" if agent.has_subagents else "fork_of": session}).user("task")
        damage(session, source)
        memory.family()
        memory.sync()
        for found in memory.family():
            assert isinstance(found.id, str) and isinstance(found.title or "", str)
        for hit in memory.search("why task ls"):
            memory.export(hit.ref)
            memory.handoff(hit.ref)
        try:
            memory.search(query)
        except BadRequest:
            return
        assert memory.check() == []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as seeds:
        for number in range(300):
            Path(seeds, str(number)).write_bytes(random.Random(number).randbytes(1024))
        atheris.Setup([*sys.argv, seeds], one_input)
        atheris.Fuzz()
