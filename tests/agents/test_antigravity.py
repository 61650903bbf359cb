import json
import shutil

import pytest
from agents import Claude
from agents.antigravity import Antigravity, AntigravityFullLog
from agents.files import save
from helpers import by_id, holders, sql, texts
from readings import fields, labelled, outcomes, said, spawned, spent, typed, work

from threadkeep.agents import AGENTS

both_logs = pytest.mark.parametrize("Agent", [Antigravity, AntigravityFullLog])


def test_who_spoke(home, memory):
    review = (
        'Comments on artifact URI: file:///plan.md\n\nSelection:\n>Use Redis\n\nComment: "no, "Postgres""\n\n'
    )
    session = Antigravity(home).user("what does </USER_REQUEST> mean?").user("", review=review)
    session.user("", review="The user has approved this document.\n\n")
    session.step("SYSTEM_SDK", "USER_INPUT", content="from a hook")
    session.step("USER_EXPLICIT", "VIEW_FILE", content="The USER performed the following action:\nShow a.py")
    session.step(
        "USER_EXPLICIT", "RUN_COMMAND", content="The USER performed the following action:\nCommand: ls"
    )
    session.tool("ask_question", {"questions": [{"question": "Where?"}]}, "A1: (Recommended) here\nA2: now")
    session.message("system", "[Notice] Restarted.").message("7e81f29d", "Five files.")
    assert typed(memory, session) == ["what does </USER_REQUEST> mean?", 'no, "Postgres"', "!ls", "here\nnow"]
    assert labelled(memory, session)[-2:] == [
        ("tool", "notice", "[Notice] Restarted."),
        ("tool", "mail", "Five files."),
    ]
    assert [hit.role for hit in memory.search("approved Redis hook")] == ["tool"] * 3


def test_first_checkpoint_is_a_title_and_no_compaction(home, memory):
    session = (
        Antigravity(home).user("hello").assistant("hi").compact("# USER Objective:\nA Greeting", number=0)
    )
    session.step("SYSTEM", "CHECKPOINT", content="# Resuming from a compaction\n\n# User Requests\n1. hello")
    assert said(memory, session) == [("user", "hello"), ("assistant", "hi")]
    assert memory.sessions()[0].title == "A Greeting"
    for title in ("Mine", "Other", "Mine"):
        session.rename(title)
        memory.sync()
        assert memory.sessions()[0].title == title


@both_logs
def test_results_find_their_calls_in_any_order_and_after_a_rewind(Agent, home, cli):
    session = Agent(home).user("go").user("build")
    session.call(*(("run_command", {"CommandLine": name}) for name in ("true", '"my make"', "slow", "bad")))
    first = session.record("MODEL", "RUN_COMMAND", content=session.ending("fine"))
    session.write(first | {"step_index": 4, "content": session.ending("no rule", 2)}, first)
    session.result(f"Tool is running as a background task with task id: {session.id}/task-5")
    session.step("SYSTEM", "ERROR_MESSAGE", error="invalid tool call")
    work(cli, session)
    task = f"{session.id}/task-5"
    session.message(task, f'Task id "{task}" finished with result:\n{session.ending("late", 3)}')
    del session.records[1:]
    session.user("again").shell("ls", "a", code=1)
    assert outcomes(cli, session) == [
        ("true", False, 0),
        ('"my make"', True, 2),
        ("slow", True, 3),
        ("bad", True, None),
        ("ls", True, 1),
    ]


@both_logs
def test_edits_tasks_plans_and_usage(Agent, home, cli, memory):
    session = Agent(home).user("go").assistant("On it.", model="m", input_tokens=9, cache_read_tokens=70)
    folder, chunk = session.path.parents[2], {"TargetContent": "a = 1\n", "ReplacementContent": "a = 2\n"}
    save(folder / "implementation_plan.md", "Migrate the ibex table")
    tasks = "- [x] Plan\n- `[/]` Build\n  - [ ] Test"
    session.tool("write_to_file", {"TargetFile": f"{folder}/task.md", "CodeContent": tasks}, "Created")
    edit = {"TargetFile": "/work/shop/a.py", "ReplacementChunks": [chunk]}
    session.tool("multi_replace_file_content", edit, "ok").tool(
        "view_file", {"AbsolutePath": "/work/b.py"}, "b"
    )
    found = work(cli, session)
    assert fields(found["tasks"], "text", "status") == [
        ("Plan", "completed"),
        ("Build", "in_progress"),
        ("Test", "pending"),
    ]
    assert "/work/shop/a.py" in found["files_changed"] and found["files_read"] == ["/work/b.py"]
    assert spent(cli, session)["m"][:3] == (9, 0, 70)
    assert [hit.project for hit in memory.search("ibex")] == ["/work/shop"]


def test_argument_that_was_cut_short_is_searched_but_is_no_files_content(home, cli, memory):
    cut = {
        "TargetFile": '"/work/shop/a.py"',
        "CodeContent": '"import os\\nheron = \\"b\n<truncated 900 bytes>',
    }
    session = Antigravity(home).user("go")
    session.step("MODEL", "PLANNER_RESPONSE", tool_calls=[{"name": "write_to_file", "args": cut}]).result(
        "ok"
    )
    assert work(cli, session)["files_changed"] == ["/work/shop/a.py"]
    assert 'import os\nheron = "b' in texts(memory, session.id)[1]
    assert fields(work(cli, session)["edits"], "after") == [(None,)]


def test_subagent_is_known_by_its_call_alone_and_its_task_is_a_prompt(home, cli, memory):
    root = Antigravity(home).user("delegate")
    unindexed = Antigravity(home, parent=root, is_indexed=False).user("count")
    messaged = Antigravity(home, parent=root).message(root.id, "audit the log")
    assert spawned(cli, root) == [unindexed.id, messaged.id]
    assert by_id(memory.sessions())[unindexed.id].project == "/work/shop"
    assert typed(memory, messaged) == ["audit the log"] and memory.show(messaged.id).resume.endswith(root.id)


def test_folder_of_a_conversation_that_the_index_lacks(home, open_memory):
    listed, prompted, latest, running, lost = (
        Antigravity(home, is_indexed=False).user("go") for _ in range(5)
    )
    summary = {"summary": {"WorkspaceURIs": ["file:///c%3A/my%20shop"]}}
    save(listed.root / "cache/conversation_metadata.json", {"conversations": {listed.id: summary}})
    save(listed.root / "history.jsonl", {"conversationId": prompted.id, "workspace": "/work/bank"})
    save(listed.root / "cache/last_conversations.json", {"/work/c": latest.id})
    for session, folder in ((running, "/work/d"), (lost, f"{listed.root}/scratch")):
        session.tool("run_command", {"CommandLine": "ls", "Cwd": folder}, "")
    memory = open_memory(THREADKEEP_EXCLUDE_PROJECTS="/work/bank")
    assert memory.sync().gaps == []
    assert {one.id: one.cwd for one in memory.sessions()} == {
        listed.id: "c:/my shop",
        latest.id: "/work/c",
        running.id: "/work/d",
        lost.id: None,
    }


def test_damaged_index_and_unlogged_conversations_are_gaps_that_cost_only_themselves(home, memory):
    session = Antigravity(home).user("still here")
    save(index := session.root / "conversation_summaries.db", "no database " * 100)
    save(session.root / "conversations/unused.db", "")
    assert [gap.path for gap in memory.sync().gaps] == [str(index)]
    save(session.root / "conversations/encrypted.pb", "x")
    assert {gap.path for gap in memory.sync().gaps} == {str(index), str(session.root / "conversations")}
    assert holders(memory, "still") == [session.id]


def test_index_is_kept_once_however_often_it_changes(home, store, memory):
    session = Antigravity(home)
    for number in range(4):
        session.user(f"prompt {number}")
        memory.sync()
    assert sql(store, "SELECT count(*) FROM chunks WHERE kind = 'title'") == [(1,)]


def test_editors_conversation_in_two_folders_is_one_and_has_no_command(home, memory):
    session = Antigravity(home, root=home / ".gemini/antigravity").user("one vole")
    shutil.copytree(session.root, home / ".gemini/antigravity-ide")
    session.path.rename(session.path.with_name("overview.txt"))
    assert typed(memory, session) == ["one vole"] and memory.show(session.id).resume is None


def test_restored_log_promises_no_resume(home, memory):
    session = Antigravity(home).user("go")
    memory.sync()
    written = session.path.read_bytes()
    shutil.rmtree(session.root)
    memory.restore(session.id)
    memory.sync()
    assert session.path.read_bytes() == written and memory.show(session.id).resume is None


def test_setup_and_its_undoing(home, cli):
    save(hooks := home / ".gemini/config/hooks.json", mine := '{"mine": {"Stop": []}}')
    cli("setup", "antigravity", "--yes")
    ours = json.loads(hooks.read_text())["threadkeep"]
    assert [one["command"].split()[-1] for one in ours["PreInvocation"]] == ["start", "prompt", "failure"]
    assert "threadkeep" in json.loads(hooks.with_name("mcp_config.json").read_text())["mcpServers"]
    cli("setup", "antigravity", "--remove", "--yes")
    assert hooks.read_text() == mine and not hooks.with_name("mcp_config.json").exists()


def invocation(session, number=0):
    place = {"workspacePaths": [session.cwd], "transcriptPath": str(session.path)}
    return {
        "conversationId": session.id,
        "invocationNum": number,
        "initialNumSteps": len(session.records),
    } | place


def test_hooks_speak_only_before_a_prompts_first_model_call(home, cli):
    def heard(event, number=0):
        output = cli("hook", "antigravity", event, input=json.dumps(invocation(session, number))).stdout
        return json.loads(output)["injectSteps"][0]["ephemeralMessage"] if output.strip() else None

    Claude(home).user("Add a dark theme.").assistant("The settings page has a dark theme.")
    cli("sync")
    session = Antigravity(home).user("Move the carts to Postgres.")
    assert heard("start", 1) is None and "Earlier in this" in heard("start")
    session.assistant("Moved.").compact("# USER Objective:\nCarts", number=0).user("ok")
    assert heard("start") is None and heard("prompt") is None
    session.compact("carts").user("go on")
    assert heard("prompt", 1) is None and "> Move the carts to Postgres." in heard("prompt")


@both_logs
def test_hooks_take_the_prompt_and_a_failure_from_the_log(Agent, home):
    host, session = AGENTS["antigravity"].host, Agent(home).user("old").user("build it")
    assert host.event(invocation(session))["prompt"] == "build it"
    session.shell("make", "no rule", code=2).boilerplate("be brief")
    assert host.failure(invocation(session, 1)) == ("make", "no rule")
    assert host.failure(invocation(session.shell("ls", "a"), 2)) is None
