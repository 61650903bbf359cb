"""Linking only what changed gives what linking everything would, whatever the order of arrival."""

import random
from contextlib import closing

import pytest
from agents import Claude, Codex, Pi

from threadkeep import Memory
from threadkeep.archive import catalog
from threadkeep.archive.database import Archive
from threadkeep.family.forest import Forest


def tangled_history(home, rng):
    """Forks with and without a mark, sub-agents, and titles that lie in other sessions' files."""
    sessions = []
    for number in range(18):
        other, kind = rng.choice(sessions or [None]), rng.choice(["root", "child", "fork", "copy", "title"])
        if other is None or kind == "root":
            one = rng.choice([Claude, Claude, Codex, Pi])(home, cwd=f"/work/p{number % 3}")
        elif kind == "child" and other.has_subagents:
            one = type(other)(home, parent=other)
        elif kind == "title" and isinstance(other, Claude):
            leaf = next(record["uuid"] for record in reversed(other.records) if "uuid" in record)
            one = Claude(home).write({"type": "summary", "summary": f"Title {number}", "leafUuid": leaf})
        else:
            one = type(other)(home, fork_of=other, unmarked=kind == "copy")
        sessions.append(one.user(f"task {number}").assistant("done"))
        rng.choice(sessions).user(f"more {number}")


def arrivals(source, rng):
    """Each file in up to two pieces, with the pieces of all files shuffled."""
    pieces = {}
    for path in sorted(source.rglob("*.json*"), key=lambda path: path.stat().st_mtime_ns):
        lines = path.read_bytes().splitlines(keepends=True)
        cut = rng.randint(1, len(lines)) if path.suffix == ".jsonl" else len(lines)
        pieces[path.relative_to(source)] = [b"".join(lines[:cut]), b"".join(lines[cut:])]
    order = [*pieces, *pieces]
    rng.shuffle(order)
    return [(path, pieces[path].pop(0)) for path in order]


def changed_by_linking_all(archive):
    with archive.writing() as db:
        stored = catalog.entries(db)
        everyone = catalog.summaries(db, [entry.row for entry in stored])
        catalog.save_placements(db, Forest(db, everyone).placements())
        return [(one, other) for one, other in zip(stored, catalog.entries(db), strict=True) if one != other]


def assert_one_family_is_as_in_the_whole_tree(env, memory, rng):
    if everyone := memory.family():
        name = rng.choice(everyone).id
        with Memory.open(env=env) as other:  # It has no whole tree to answer from.
            assert other.family(name) == memory.family(name)


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_arrival_links_as_a_rebuild_does(tmp_path, home, store, env, memory, seed):
    rng = random.Random(seed)
    tangled_history(tmp_path / "source", rng)
    with closing(Archive(str(store))) as archive:
        for path, data in arrivals(tmp_path / "source", rng):
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            with (home / path).open("ab") as file:
                file.write(data)
            if rng.random() < 0.4:
                assert_one_family_is_as_in_the_whole_tree(env, memory, rng)
                memory.sync()
                assert changed_by_linking_all(archive) == []
    memory.sync()
    linked = memory.sessions()
    assert {"fork", "subagent"} <= {session.relation for session in linked}
    memory.rebuild()
    assert memory.sessions() == linked
