"""After an upgrade a search answers at once with the newest history, and all else goes on answering."""

from datetime import UTC, datetime

import pytest
from agents import Claude
from helpers import eventually, holders, sql, texts

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture
def sessions(home, store, memory):
    """A store as an earlier release left it, with one session that is too large for a search to wait for."""
    large = Claude(home, at=datetime(2024, 1, 1, tzinfo=UTC)).user(f"kiwi of old {SECRET}")
    large.boilerplate("padding " * 110_000)
    child = Claude(home, parent=large).user("kiwi task")
    memory.sync()
    sql(store, "UPDATE meta SET value = 1 WHERE name = 'derivation'")
    sql(store, "UPDATE messages SET masked = 0")
    return large, child


def test_a_program_is_answered_meanwhile_and_told_what_is_missing(sessions, memory):
    large, child = sessions
    hits = memory.search("kiwi")
    assert [hit.session for hit in hits] == [child.id] and "yet to index 1 session" in hits.warnings[0]
    assert [(one.id, one.parent) for one in memory.sessions()] == [(child.id, large.id), (large.id, None)]
    assert texts(memory, large.id)[0].startswith("kiwi of old") and SECRET not in texts(memory, large.id)[0]
    memory.sync()
    assert set(holders(memory, "kiwi")) == {large.id, child.id} and memory.search("kiwi").warnings == []


def test_a_command_leaves_the_rest_to_the_background(sessions, store, cli, memory):
    found = cli.json("search", "kiwi", THREADKEEP_BACKGROUND_SYNC="on")
    assert found["hits"] and "in the background" in found["warnings"][0]
    eventually(lambda: sql(store, "SELECT value FROM meta WHERE name = 'unindexed'") == [(0,)])
    assert len(holders(memory, "kiwi")) == 2


def test_a_server_sees_it_through_by_itself(sessions, cli):
    with cli.mcp() as agent:
        eventually(lambda: "kiwi of old" in agent.call("memory_recall", query="kiwi", all_projects=True))
