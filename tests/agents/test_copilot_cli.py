import json

import pytest
from agents import Claude
from agents.copilot_cli import CopilotCli
from agents.files import save
from helpers import by_id, holders, texts
from readings import fields, labelled, outcomes, spawned, spent, typed, work

from threadkeep.agents import AGENTS

GUIDANCE = '\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nask the walrus'
REMINDER = "[threadkeep recall] Earlier in this"


def test_only_what_was_typed_is_the_users(home, memory):
    session = CopilotCli(home).user("move the carts").user("and the orders", delivery="steering")
    session.user("", isAutopilotContinuation=True).user("Keep going.", isAutopilotContinuation=True)
    session.user("check the build", source="schedule-1").user("I am done", source="agent-7")
    session.event("system.notification", content="<system_notification>\nShell ended\n</system_notification>")
    session.event("session.error", errorType="query", message="Could not connect")
    session.event("session.compaction_complete", success=False, error="too long", customInstructions="no")
    assert labelled(memory, session) == [
        ("user", "", "move the carts"),
        ("user", "", "and the orders"),
        ("tool", "notice", "Keep going."),
        ("tool", "notice", "check the build"),
        ("tool", "mail", "I am done"),
        ("tool", "notice", "Shell ended"),
        ("tool", "notice", "Could not connect"),
    ]


def test_answers_refusals_and_own_commands_are_the_users(home, cli, memory):
    session = CopilotCli(home).tool("ask_user", {"question": "Which?"}, f"User responded: Postgres{GUIDANCE}")
    session.tool("view", {"path": "survey.txt"}, "User responded: never")
    refusal = "The user rejected this tool call. User feedback: keep it"
    session.tool("bash", {"command": "rm -r old"}, refusal, success=False)
    session.tool("exit_plan_mode", {"summary": "Go"}, "Plan not approved. User feedback:\n\nadd tests")
    session.event(
        "tool.user_requested", toolCallId="u", toolName="local_shell", arguments={"command": "make"}
    )
    ended = {"shellExecution": {"exitCode": 2}, "error": {"message": "no rule"}}
    session.event("tool.execution_complete", toolCallId="u", success=False, **ended)
    assert typed(memory, session) == ["Postgres", "keep it", "add tests", "!make"]
    assert outcomes(cli, session) == [("rm -r old", True, None), ("make", True, 2)]
    assert holders(memory, "walrus") == []


def test_commands_end_as_their_output_says_even_when_polled_later(home, cli, memory):
    session = CopilotCli(home).shell("false", "", code=1)
    session.tool("bash", {"command": "old"}, f"oops\n<exited with exit code 3>{GUIDANCE}")
    session.tool("bash", {"command": "serve"}, "<command started in background with shellId: 0>")
    session.tool("bash", {"command": "slow"}, "<command with shellId: 1 is still running after 30 seconds.>")
    memory.sync()
    session.shell("ls", "a").tool(
        "read_bash", {"shellId": "1"}, "late\n<shellId: 1 completed with exit code 4>"
    )
    assert outcomes(cli, session) == [
        ("false", True, 1),
        ("old", True, 3),
        ("serve", False, None),
        ("slow", True, 4),
        ("ls", False, 0),
    ]


def test_edits_plans_and_tasks(home, cli, memory):
    session = CopilotCli(home).user("plan it")
    save(plan := session.path.with_name("plan.md"), "# Migrate the ibex table")
    session.tool("create", {"path": str(plan), "file_text": "# Migrate"}, "Created")
    session.tool("edit", {"path": "/work/shop/a.py", "old_str": "1", "new_str": "2"}, "updated")
    session.tool("github-create_or_update_file", {"path": "remote.py", "content": "x"}, "ok")
    rows = "('a', 'Fix Ann''s cart; (soon)', 'why'),\n ('b', 'Ship', NULL)"
    session.tool("sql", {"query": f"INSERT INTO todos (id, title, description) VALUES {rows};"}, "2 rows")
    session.tool("sql", {"query": "UPDATE todos SET status = 'done' WHERE id = 'a'"}, "1 row")
    session.tool("task_complete", {"summary": "All moved."}, "ok")
    found = work(cli, session)
    assert fields(found["tasks"], "text", "status") == [
        ("Fix Ann's cart; (soon)", "completed"),
        ("Ship", "pending"),
    ]
    assert set(found["files_changed"]) == {str(plan), "/work/shop/a.py"}
    assert ("assistant", "", "All moved.") in labelled(memory, session)
    assert [(hit.title, hit.project) for hit in memory.search("ibex")] == [
        ("Plan file plan.md", "/work/shop")
    ]


def test_subagents_belong_to_the_call_that_started_them_and_not_to_a_fork(home, cli, memory):
    root = CopilotCli(home).user("delegate")
    child = CopilotCli(home, parent=root).user("count the lynx").shell("wc -l", "7")
    grandchild = CopilotCli(home, parent=child).user("look deeper")
    fork = CopilotCli(home, fork_of=root.rename('A "good" (old) name')).user("again")
    assert (spawned(cli, root), spawned(cli, child)) == ([child.id], [None, grandchild.id])
    sessions = by_id(memory.sessions())
    assert [sessions[one.id].parent for one in (child, grandchild, fork)] == [root.id, child.id, root.id]
    assert sessions[child.id].on_disk  # Within its parent's file.
    assert holders(memory, "lynx") == [child.id] and memory.show(child.id).resume.endswith(root.id)


def shut_down(session, input, output, cached):
    usage = {"inputTokens": input, "outputTokens": output, "cacheReadTokens": cached}
    return session.event("session.shutdown", modelMetrics={"gpt-5": {"usage": usage}})


def test_totals_that_a_resume_repeats_count_once(home, cli):
    session = CopilotCli(home).user("go").assistant("one", outputTokens=10)
    child = CopilotCli(home, parent=session).user("task").assistant("done", outputTokens=5)
    work(cli, shut_down(session, 1000, 15, 400))
    shut_down(session.assistant("two", outputTokens=20), 3000, 35, 1400).assistant("killed", outputTokens=7)
    assert spent(cli, session)["gpt-5"][:3] == (1600, 37, 1400)
    assert spent(cli, child)["gpt-5"][:3] == (0, 5, 0)


def test_calls_that_are_recorded_are_not_counted_again(home, cli):
    usage = {"model": "gpt-5", "inputTokens": 1000, "outputTokens": 10, "cacheReadTokens": 400}
    session = CopilotCli(home).user("go").event("session.usage_record", usage=usage)
    shut_down(session.assistant("one", outputTokens=10), 1000, 10, 400)
    assert spent(cli, session)["gpt-5"][:3] == (600, 10, 400)


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("name: Fix the\n  long cart", "Fix the long cart"),
        ("name: |-\n  Fix: it\n\n  now", "Fix: it\n\nnow"),
        ('name: "caf\\u00e9"', "café"),
        ("summary: 2026", "2026"),
        ("name: null", "hello there"),
    ],
)
def test_name_however_yaml_spells_it(written, title, home, memory):
    session = CopilotCli(home).user("hello there")
    save(session.path.with_name("workspace.yaml"), f"id: x\n{written}\nuser_named: true\n")
    assert memory.sync().gaps == [] and memory.sessions()[0].title == title


def test_rewound_turns_stay_and_an_early_flat_log_is_read(home, memory):
    session = CopilotCli(home).user("first")
    kept = session.path.read_bytes()
    session.user("undone")
    memory.sync()
    session.path.write_bytes(kept)
    early = CopilotCli(home).user("long ago")
    early.path.rename(early.path.parent.with_suffix(".jsonl"))
    assert typed(memory, session.user("instead")) == ["first", "undone", "instead"]
    assert texts(memory, early.id) == ["long ago"]


def hook_input(session, event, **more):
    named = {"hook_event_name": event, "session_id": session.id, "timestamp": "2026-03-14T12:00:00.000Z"}
    return json.dumps(named | {"cwd": session.cwd} | more)


def test_setup_and_its_undoing(tmp_path, cli):
    save(servers := tmp_path / "moved/mcp-config.json", mine := '{"mcpServers": {"mine": {"command": "x"}}}')
    cli("setup", "--yes", COPILOT_HOME=str(servers.parent))
    assert json.loads(servers.read_text())["mcpServers"]["threadkeep"]["disableToolCache"] is True
    hooks = json.loads((servers.parent / "hooks/threadkeep.json").read_text())["hooks"]
    assert (
        hooks["PreCompact"][0]["bash"].endswith("hook copilot-cli checkpoint") and "PreToolUse" not in hooks
    )
    assert (servers.parent / "skills/threadkeep/SKILL.md").exists()
    cli("setup", "--remove", "--yes", COPILOT_HOME=str(servers.parent))
    assert servers.read_text() == mine and not list(servers.parent.glob("hooks/*"))


def test_first_prompt_after_a_compaction_brings_the_brief(home, cli):
    session = CopilotCli(home).user("Move the carts to Postgres.").assistant("Moved.").compact("carts")
    cli("sync")
    given = hook_input(session, "UserPromptSubmit", prompt="go on")
    said = json.loads(cli("hook", "copilot-cli", "prompt", input=given).stdout)
    assert "> Move the carts to Postgres." in said["additionalContext"]
    assert cli("hook", "copilot-cli", "prompt", input=given).stdout.strip() == ""


def test_claude_codes_hooks_know_who_runs_them(home, cli):
    Claude(home).user("Move the carts to Postgres.").assistant("The carts are in Postgres now.")
    cli("sync")

    def start(**more):
        given = hook_input(CopilotCli(home), "SessionStart", source="new", **more)
        return cli("hook", "claude-code", "start", input=given, COPILOT_PROJECT_DIR="/work/shop").stdout

    assert REMINDER in json.loads(start())["additionalContext"]
    cli("setup", "copilot-cli", "--yes")
    assert start().strip() == ""
    assert "hookSpecificOutput" in start(transcript_path=f"{home}/.claude/projects/shop/a.jsonl")


@pytest.mark.parametrize(
    ("tool", "code", "fails"), [("Bash", 2, True), ("Bash", 0, False), ("Read", 2, False)]
)
def test_failure_is_told_by_the_trailer(tool, code, fails):
    output = f"no rule\n<shellId: 0 completed with exit code {code}>"
    result = {"result_type": "success", "text_result_for_llm": output}
    event = {"tool_name": tool, "tool_input": {"command": "make"}, "tool_result": result}
    assert AGENTS["copilot-cli"].host.failure(event) == (("make", "no rule") if fails else None)
