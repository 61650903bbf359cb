"""A newer reader derives its own agent's sessions again, and no others, while searches go on."""

from datetime import UTC, datetime

import pytest
from agents import Claude, Pi
from helpers import snippets, texts

from threadkeep import Memory
from threadkeep.agents import claude_code, pi
from threadkeep.formats.items import Turn


def upgrade(monkeypatch, package, on_turn, step=1):
    """Stand in for a release whose reader passes each turn through `on_turn`."""
    spec = package.SPEC

    def read(kind, record, session):
        for item in spec.read(kind, record, session):
            yield from on_turn(item) if isinstance(item, Turn) else [item]

    monkeypatch.setattr(package, "SPEC", spec._replace(version=spec.version + step, read=read))


def test_only_that_agents_sessions_are_read_again_the_newest_first(home, env, memory, monkeypatch):
    for year in (2024, 2026, 2025):
        Pi(home, at=datetime(year, 1, 1, tzinfo=UTC)).user(f"kiwi {year}").assistant("noise")
    Claude(home).user("kiwi elsewhere")
    memory.sync()
    for path in home.rglob("*.jsonl"):
        path.unlink()
    (ref,), read, found = [hit.ref for hit in memory.search("2025")], [], []

    def better(turn):
        if turn.role == "user" and turn.text not in read:
            read.append(turn.text)
            with Memory.open(env=env) as other:
                found.append([*snippets(other, "elsewhere"), len(other.sessions())])
        return [] if turn.text == "noise" else [turn]

    upgrade(monkeypatch, pi, better)
    upgrade(monkeypatch, claude_code, lambda turn: [turn._replace(role="tool")], step=0)
    memory.sync()
    assert read == ["kiwi 2026", "kiwi 2025", "kiwi 2024"] and found == [["kiwi elsewhere", 4]] * 3
    assert memory.search("noise") == [] and texts(memory, ref) == ["kiwi 2025"]
    assert [hit.role for hit in memory.search("kiwi")] == ["user"] * 4 and memory.check() == []


def test_an_interrupted_upgrade_keeps_answering_and_is_finished_later(home, memory, monkeypatch):
    def interrupt(turn):
        raise KeyboardInterrupt

    session = Pi(home).user("kiwi").assistant("noise")
    memory.sync()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        upgrade(patch, pi, interrupt)
        memory.sync()
    upgrade(monkeypatch, pi, lambda turn: [turn, turn._replace(part=9, text="recovered")])
    assert snippets(memory, "kiwi") == ["kiwi"]
    session.user("later")
    memory.sync()
    assert texts(memory, session.id) == ["kiwi", "recovered", "noise", "recovered", "later", "recovered"]
