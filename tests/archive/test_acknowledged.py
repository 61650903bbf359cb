"""An acknowledged write is kept, and a store that cannot be written still answers."""

import fcntl
import os
import shutil
import sys

from agents import Claude
from helpers import Command, snippets, texts, without_privilege

APPEND_IN_A_CHILD = """
import os
from threadkeep import Memory
memory = Memory.open()
agent, (ready, go) = memory.create_session("agent"), os.pipe()
if not os.fork():
    os.read(ready, 1)
    for number in range(5):
        agent.append("user", f"turn {number}")
    os._exit(0)
memory.close()
os.write(go, b"!")
assert os.wait()[1] == 0
"""


def test_a_forked_child_writes_after_its_parent_has_closed(env, home, open_memory):
    Command(env, home, sys.executable)("-c", APPEND_IN_A_CHILD)
    assert texts(open_memory(), "agent") == [f"turn {number}" for number in range(5)]


def test_writes_go_to_the_store_that_replaced_an_open_one(tmp_path, store, memory, open_memory):
    agent = memory.create_session("agent")
    agent.append("user", "before")
    memory.backup(tmp_path / "backup")
    shutil.rmtree(store)
    shutil.copytree(tmp_path / "backup", store)
    agent.append("user", "after")
    assert texts(open_memory(), "agent") == ["before", "after"] and snippets(memory, "after") == ["after"]


def test_a_read_only_store_answers_with_a_warning(tmp_path, home, store, cli):
    session = Claude(home).user("zebra")
    cli("sync")
    session.user("a later zebra")
    modes = {path: path.stat().st_mode for path in (store, *store.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & 0o555)
    try:
        answer = cli.json("search", "zebra", prefix=without_privilege())
        assert [hit["snippet"] for hit in answer["hits"]] == ["zebra"]
        assert "read-only" in answer["warnings"][0]
        cli("backup", tmp_path / "copy", prefix=without_privilege())
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def test_a_command_that_waits_for_a_lock_says_for_whom(home, store, cli, memory):
    Claude(home).user("zebra")
    memory.sync()
    with (store / "sync.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with cli.start("sync") as waiting:
            said = waiting.stderr.readline()
            fcntl.flock(lock, fcntl.LOCK_UN)
            assert f"Waiting for process {os.getpid()}" in said and waiting.wait() == 0
