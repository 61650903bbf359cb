"""Sessions that their agent no longer has, and why a session has no resume command."""

import pytest
from agents import Claude, Hermes, OpenClaw, OpenClawDatabase, OpenCode, Pi
from helpers import by_id, holders

DELETIONS = {
    Hermes: {"messages": "session_id", "sessions": "id"},
    OpenCode: {"part": "session_id", "message": "session_id", "session": "id"},
    OpenClawDatabase: {"transcript_events": "session_id", "session_nodes": "current_session_id"},
}


@pytest.mark.parametrize("Agent", DELETIONS)
def test_a_session_deleted_from_a_database_is_only_ours(Agent, home, memory, cli):
    gone, kept = Agent(home).user("kiwi"), Agent(home).user("mango")
    memory.sync()
    for table, column in DELETIONS[Agent].items():
        gone.execute(f"DELETE FROM {table} WHERE {column} = ?", gone.id)
    for step in (memory.sync, memory.rebuild):
        step()
        assert {name: one.on_disk for name, one in by_id(memory.sessions()).items()} == {
            gone.id: False,
            kept.id: True,
        }
    assert holders(memory, "kiwi") == [gone.id]
    assert memory.show(gone.id).resume is None and memory.show(kept.id).no_resume is None
    assert "No resume command: " in cli("show", gone.id).stdout
    Agent(home, id=gone.id).user("it was imported again")
    memory.sync()
    assert memory.show(gone.id).session.on_disk


@pytest.mark.parametrize("old_index_remains", [False, True])
def test_a_key_resumes_only_the_session_that_it_names_now(home, memory, old_index_remains):
    before = OpenClaw(home, key="agent:main:main").user("kiwi")
    memory.sync()
    elsewhere = {"agent": "other"} if old_index_remains else {}
    after = OpenClaw(home, key="agent:main:main", **elsewhere).user("mango")
    memory.sync()
    shown = memory.show(before.id)
    assert shown.resume is None and "names another session" in shown.no_resume
    assert memory.show(after.id).resume.endswith("openclaw tui --session agent:main:main")


def test_a_deleted_transcript_is_restored_first(home, cli):
    by_name, by_path = Claude(home, id="one").user("kiwi"), Pi(home).user("mango")
    cli("sync")
    by_name.path.unlink()
    by_path.path.unlink()
    plain = "cd /work/shop && claude --resume one"
    assert cli.json("show", "one")["resume"] == f"threadkeep restore claude-code:one && {plain}"
    assert cli.json("restore", "claude-code:one")["resume"] == plain
    assert "threadkeep restore" in cli.json("show", by_path.id)["no_resume"]
    assert str(by_path.path) in cli.json("restore", by_path.id)["resume"]
