"""The stores that the release damaged are what `make.py` says, and still open."""

import json
from datetime import UTC, datetime

import pytest
from agents import Claude
from helpers import snippets

from release import pinned


def ends_of(store, kind):
    rows = pinned.released_sql(store, "SELECT value FROM tombstones WHERE kind = ?", kind)
    return [json.loads(value)[1] for (value,) in rows]


@pytest.mark.parametrize(("damage", "left"), [("text", 7), ("period", 14), ("expiry", 1), ("all", 0)])
def test_a_damaged_store_opens_beside_its_sources(damage, left, home, store, open_memory):
    before = pinned.lay_out_damaged(home, store, damage)
    assert sum(len(session["messages"]) for session in before["sessions"].values()) == 15
    assert pinned.released_sql(store, "SELECT count(*) FROM messages") == [(left,)]
    for kind in {"period", "expiry"} & ({"period", "expiry"} if damage == "all" else {damage}):
        assert max(ends_of(store, kind)) > before["made_at"] + 300 * 86_400_000
    memory = open_memory()
    memory.sync()
    assert memory.check() == []


@pytest.mark.parametrize("damage", ["text", "period", "expiry", "all"])
def test_it_gets_back_what_the_agents_still_have(damage, home, store, open_memory):
    wanted = {
        name: [message[1:] for message in session["messages"]]
        for name, session in pinned.lay_out_damaged(home, store, damage)["sessions"].items()
    }
    if damage in ("text", "all"):
        wanted["claude-code:herbs"][0][-1] = "[forgotten] suits the soup"
    if damage in ("period", "all"):
        del wanted["hermes:future"]  # It was there to be named, and stays forgotten until that is lifted.
    Claude(home, at=datetime.now(UTC)).user("a message from today")
    memory = open_memory()
    memory.sync()
    found = {
        name: [message[1:] for message in session["messages"]]
        for name, session in pinned.described(memory).items()
    }
    assert {name: found.get(name) for name in wanted} == wanted
    assert snippets(memory, "today") == ["a message from today"]
