"""Periods end now, retention is a rule for what is old now, and neither lets anything return."""

import sys
from datetime import UTC, datetime, timedelta

import pytest
from agents import Claude
from helpers import Command, holders, snippets, texts
from residue import traces

from threadkeep import BadRequest

SYNC_A_YEAR_AHEAD = """
import time
now, now_ns = time.time, time.time_ns
time.time = lambda: now() + 365 * 86400
time.time_ns = lambda: now_ns() + 365 * 86400 * 10**9
from threadkeep import Memory
with Memory.open() as memory:
    print(memory.sync().warnings)
"""


def ago(**length):
    return datetime.now(UTC) - timedelta(**length)


@pytest.mark.parametrize("until", [None, "2999-01-01"])
def test_a_period_never_covers_the_future(home, memory, until):
    session = Claude(home, at=ago(minutes=5)).user("quagga")
    memory.forget(since="1h", until=until)
    session.at = ago(seconds=0)
    session.user("a later plan")
    Claude(home, at=ago(seconds=0)).user("a new plan")
    memory.sync()
    assert sorted(snippets(memory, "quagga plan")) == ["a later plan", "a new plan"]


def test_a_period_that_has_not_begun_is_refused(memory):
    with pytest.raises(BadRequest, match="not begun"):
        memory.forget(since="2999-01-01")


def test_metadata_and_checkpoints_do_not_bring_a_period_back(home, store, cli, memory):
    prompt = "a quagga that I would rather not have mentioned to anyone"
    session = Claude(home, at=ago(days=3)).user(prompt)
    session.at = ago(hours=1)
    session.assistant("a later answer").write({"type": "last-prompt", "lastPrompt": prompt})
    memory.forget(until="2d")
    session.write({"type": "last-prompt", "lastPrompt": prompt[:45] + "…"})
    with cli.mcp(CLAUDE_CODE_SESSION_ID=session.id) as server:
        messages = [{"role": "user", "content": text} for text in (prompt, "and a tapir")]
        server.call("memory_checkpoint_save", session_id=session.id, messages=messages)
    memory.sync()
    assert traces(store, "quagga") == [] and holders(memory, "tapir") == [session.id]


def test_retention_says_what_it_expired_and_stops_when_switched_off(home, cli, memory):
    session = Claude(home, at=ago(days=40)).user("quagga").assistant("noted")
    assert "2 messages" in cli("sync", THREADKEEP_RETENTION_DAYS="30").stdout
    assert memory.search("quagga") == []
    Claude(home, at=ago(days=50)).user("an older okapi")
    memory.sync()
    assert texts(memory, session.id) == ["quagga", "noted"] and memory.search("okapi")


def test_retention_spares_a_recent_checkpoint_of_an_old_session(home, open_memory):
    session = Claude(home, at=ago(days=40)).user("quagga")
    open_memory().sync()
    open_memory().open_session(session.id).save_checkpoint([{"role": "user", "content": "tapir"}])
    memory = open_memory(THREADKEEP_RETENTION_DAYS="30")
    assert memory.sync().expired_messages == 1
    assert snippets(memory, "quagga tapir") == ["tapir"]


def test_retention_survives_a_wrong_clock(home, env, open_memory):
    memory = open_memory(THREADKEEP_RETENTION_DAYS="90")
    session = Claude(home, at=ago(days=3)).user("walrus")
    memory.sync()
    session.path.unlink()
    ahead = Command(env, home, sys.executable)("-c", SYNC_A_YEAR_AHEAD, THREADKEEP_RETENTION_DAYS="90")
    Claude(home, at=ago(seconds=5)).user("zebra")
    memory.sync()
    assert "clock" in ahead.stdout and sorted(snippets(memory, "walrus zebra")) == ["walrus", "zebra"]
