"""The stores that the release damaged are what `make.py` says, and still open."""

import json

import pytest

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
