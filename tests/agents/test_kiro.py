"""Kiro's prompts, work, database, description files and hooks."""

import json
import random
import shutil
import subprocess

import pytest
from agents import Claude
from agents.kiro import WRITERS, Kiro, KiroDatabase, KiroFolder
from helpers import by_id, holders, read_files, repository, sql, texts, write_files
from readings import fields, labelled, outcomes, spawned, spent, typed, work


@pytest.mark.parametrize("Agent", WRITERS)
def test_commands_have_their_exit_codes(Agent, home, cli):
    session = Agent(home).user("build it").shell("make", "no rule", 2).shell("true", "")
    assert outcomes(cli, session) == [("make", True, 2), ("true", False, 0)]


@pytest.mark.parametrize("Agent", WRITERS)
def test_a_repeated_yes_is_kept_and_the_harness_speaks_for_nobody(Agent, home, memory):
    session = Agent(home).user("yes").user("yes\n\n<HOOK_INSTRUCTION>\nMind the tests.\n</HOOK_INSTRUCTION>")
    session.user("The user interrupted the tool execution.")
    session.assistant("Tool uses were interrupted, waiting for the next user prompt")
    assert [message[:2] for message in labelled(memory, session)] == [("user", "")] * 2 + [
        ("tool", "notice")
    ] * 2
    assert typed(memory, session) == ["yes", "yes"]


def test_refusals_and_answers_are_the_users(home, memory):
    log = Kiro(home).tool(
        "shell", {"command": "rm a"}, "Tool use was denied by the user. Reason: keep it", "error"
    )
    row = KiroDatabase(home).send("CancelledToolUses", prompt="use git rm", tool_use_results=[])
    folder = KiroFolder(home).event(
        "pending_interaction", interactionType="user_input", question="Which one?"
    )
    folder.event("interaction_resolved", outcome="answered", selectedOption="Postgres")
    folder.event("interaction_resolved", outcome="selected", selectedOption="accept")
    assert [typed(memory, one) for one in (log, row, folder)] == [["keep it"], ["use git rm"], ["Postgres"]]


def test_each_engines_edits_reads_and_tasks(home, cli):
    session = Kiro(home).tool("write", {"command": "create", "path": "a.py", "content": "x = 1"}, "ok")
    session.tool("write", {"command": "strReplace", "path": "a.py", "oldStr": "1", "newStr": "2"}, "ok")
    session.tool("fs_write", {"command": "create", "path": "b.py", "file_text": "y"}, "ok")
    session.tool("fs_write", {"command": "append", "path": "b.py", "new_str": "z"}, "ok")
    session.tool("fs_write", {"path": "c.py", "text": "w"}, "ok").tool(
        "delete_file", {"targetFile": "c.py"}, "{}"
    )
    session.tool(
        "read", {"operations": [{"mode": "Line", "path": "d.py"}, {"mode": "Directory", "path": "."}]}, ""
    )
    tasks = [{"task_description": "read"}, {"task_description": "sum up"}]
    session.tool("todo_list", {"command": "create", "tasks": tasks}, "ok")
    session.tool("todo_list", {"command": "complete", "completed_task_ids": ["1"]}, "ok")
    found = work(cli, session)
    assert fields(found["edits"], "kind", "before", "after") == [
        ("write", None, "x = 1"),
        ("replace", "1", "2"),
        ("write", None, "y"),
        ("append", None, "z"),
        ("write", None, "w"),
        ("delete", None, None),
    ]
    assert found["files_read"] == ["/work/shop/d.py"] and found["commands"] == []
    assert fields(found["tasks"], "text", "status") == [("read", "completed"), ("sum up", "pending")]


def test_a_subagent_is_linked_to_its_call_and_restored_with_its_parent(home, cli):
    root = KiroFolder(home).user("delegate it")
    child = KiroFolder(home, parent=root).assistant("Nine carts.")
    root.event("sub_agent_complete", subSessionId=child.id, status="success", response="There are nine.")
    assert spawned(cli, root) == [child.id]
    written = read_files(root.root)
    shutil.rmtree(root.root)
    cli("restore", root.id)
    assert read_files(root.root) == written


def test_description_grows_the_archive_by_its_new_turn_and_is_restored_whole(home, store, memory):
    session, noise = Kiro(home), random.Random(1)
    for _ in range(12):
        session.user("go on").assistant(noise.randbytes(4000).hex(" ", 4))
        memory.sync()
    assert sql(store, "SELECT sum(size) FROM chunks")[0][0] < 3 * 12 * 9000
    written = read_files(session.root)
    assert {one.outcome for one in memory.restore(session.id)} == {"present"}
    shutil.rmtree(session.root)
    memory.restore(session.id)
    assert read_files(session.root) == written


def test_conversation_in_two_rows_and_a_log_is_one_session(home, memory):
    row = KiroDatabase(home).user("the gecko plan").assistant("A gecko it is.")
    row.cwd = "/work/moved"
    row.user("and then?")
    memory.sync()
    reply = row.records[0]["assistant"]["Response"]
    log = Kiro(home, id=row.id, cwd=row.cwd)
    asked = int(memory.show(row.id).messages[0].time.timestamp())
    log.message("Prompt", "text", "the gecko plan", meta={"timestamp": asked})
    log.message("AssistantMessage", "text", reply["content"], message_id=reply["message_id"]).user("onwards")
    memory.sync()
    assert [(one.id, one.cwd) for one in memory.sessions()] == [(row.id, "/work/moved")]
    assert texts(memory, row.id) == ["the gecko plan", "A gecko it is.", "and then?", "onwards"]


def test_damaged_row_costs_only_itself_and_the_older_table_is_read(home, memory):
    session = KiroDatabase(home).user("sound heron")
    session.insert("conversations_v2", key="/a", conversation_id="cut", value='{"history": [', updated_at=1)
    session.insert("conversations", key="/old", value=json.dumps(session.state | {"conversation_id": "old"}))
    (gap,) = memory.sync().gaps
    assert "row 2 of conversations_v2" in gap.cause
    assert {name: one.cwd for name, one in by_id(memory.sessions()).items()} == {
        session.id: "/work/shop",
        "old": "/old",
    }


def test_deleted_conversation_stays_and_tokens_count_where_they_are_given(home, cli, memory):
    usage = {
        "model_id": "auto",
        "uncached_input_tokens": 10,
        "output_tokens": 3,
        "cache_read_input_tokens": None,
    }
    session = KiroDatabase(home, usage=usage).user("fading crane").assistant("Yes.")
    assert spent(cli, session)["auto"][:3] == (10, 3, 0)
    session.execute("DELETE FROM conversations_v2")
    memory.sync()
    assert holders(memory, "crane") == [session.id] and not memory.sessions()[0].on_disk


def test_each_store_resumes_in_its_own_engine(home, memory):
    log, folder = Kiro(home).user("one"), KiroFolder(home).user("two")
    amazon = KiroDatabase(home, root=home / "Library/Application Support/amazon-q").user("three")
    memory.sync()
    assert memory.show(log.id).resume.endswith(f"kiro-cli chat --resume-id {log.id}")
    assert memory.show(folder.id).resume.endswith(f"kiro-cli chat --v3 --resume-id {folder.id}")
    assert memory.show(amazon.id).no_resume


def test_early_editors_sessions_are_a_gap_until_they_are_migrated(home, memory):
    workspace = home / ".config/Kiro/User/globalStorage/kiro.kiroagent/workspace-sessions/L3dvcms_"
    write_files(workspace, {"sessions.json": "[]", "36d88e89.json": '{"history": []}'})
    assert [gap.path for gap in memory.sync().gaps] == [str(workspace)]
    KiroFolder(home, id="36d88e89").user("migrated")
    assert memory.sync().gaps == []


def test_hooks_as_setup_writes_them_remind_and_brief_in_plain_text(home, tmp_path, cli):
    shop, own = repository(tmp_path / "shop"), {".kiro/settings/mcp.json": '{"mcpServers": {"mine": {}}}\n'}
    write_files(home, own)
    Claude(home, cwd=shop).user("Move the carts to Postgres.").assistant("Moved.")
    session = KiroFolder(home, cwd=shop).user("Tidy the wombat docs.")
    cli("sync")
    cli("setup", "kiro", "--yes")
    assert json.loads((home / ".kiro/settings/mcp.json").read_text())["mcpServers"].keys() == {
        "mine",
        "threadkeep",
    }
    hooks = json.loads((home / ".kiro/hooks/threadkeep.json").read_text())["hooks"]

    def fire(trigger, **given):
        (command,) = (hook["action"]["command"] for hook in hooks if hook["trigger"] == trigger)
        event = json.dumps({"session_id": session.id, "hook_event_name": trigger, "cwd": str(shop)} | given)
        run = subprocess.run(
            command, shell=True, input=event, env={"HOME": str(home)}, capture_output=True, text=True
        )
        assert (run.returncode, run.stderr) == (0, "")
        return run.stdout

    assert fire("SessionStart").startswith("[threadkeep recall] Earlier in this")
    assert fire("UserPromptSubmit", prompt="Go on.") == fire("Stop") == ""
    session.compact("The docs are half done.")
    assert "> Tidy the wombat docs." in fire("UserPromptSubmit", prompt="Go on.")
    assert fire("UserPromptSubmit", prompt="Go on.") == ""
    cli("setup", "--remove", "--yes")
    assert not (home / ".kiro/hooks/threadkeep.json").exists()
    assert read_files(home).items() >= {name: text.encode() for name, text in own.items()}.items()
