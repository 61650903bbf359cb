import json
import tomllib
from types import SimpleNamespace

import pytest
from agents import Claude
from agents.grok_build import Grok
from helpers import by_id, holders, kept_bytes, repository, sql, texts, write_files
from real_agents import hints


def test_who_spoke(home, memory):
    session = Grok(home).user("ls -la", {"bash_command": "ls -la"})
    session.user("<skill>Review it all.</skill>", {"displayText": "/review the cart"})
    session.user("The user sent a message while you were working:\n<user_query>\nno ORM\n</user_query>")
    session.user("/compact", hostTurn=True).user("/goal ship it", hostTurn=True)
    session.user("<system-reminder>\nThe lynx task ended.\n</system-reminder>", hideFromScrollback=True)
    session.user("Check the lynx deploy.", {"displayAsCron": True})
    answered = 'User has answered your questions: "Which?"="Redis". You can now continue with the user\'s'
    session.tool("ask_user_question", {}, f"{answered} answers in mind.", type="AskUserQuestion")
    session.tool("exit_plan_mode", {}, "The user wants to revise the plan. The user said:\nfewer steps")
    session.shell("cat notes", "The user wants to revise the plan. The user said:\nnothing")
    assert memory.sync().gaps == []
    assert [message.text for message in memory.show(session.id).messages if message.role == "user"] == [
        "!ls -la",
        "/review the cart",
        "no ORM",
        "/goal ship it",
        '"Which?"="Redis"',
        "fewer steps",
    ]
    assert [hit.role for hit in memory.search("lynx")] == ["tool", "tool"]


def test_results_that_the_screen_does_not_show(home, memory):
    session = Grok(home).user("look")
    found = {"path": "a.py", "matches": [{"line_number": 2, "content": "café"}]}
    session.tool("grep", {"pattern": "x"}, "found 1", type="GrepSearch", file_matches=[found])
    session.tool("mcp__wiki__find", {"q": "x"}, "", type="MCP", output={"OkayOutput": "the ibis page"})
    session.tool("list_dir", {}, "", type="ListDir", Content={"content": "- heron.txt"})
    memory.sync()
    assert texts(memory, session.id)[2::2] == ["a.py\n2:café", "the ibis page", "- heron.txt"]


def test_background_command_gets_the_outcome_of_its_task(home, store, memory):
    session = Grok(home).shell("make", "no rule", 2)
    call = session.call("run_terminal_command", {"command": "make test", "background": True})
    session.update("task_backgrounded", tool_call_id=call, task_id="t1")
    started = {"status": "completed", "rawOutput": {"type": "BackgroundTaskStarted"}}
    session.update("tool_call_update", toolCallId=call, **started)
    memory.sync()
    session.update("task_completed", task_snapshot={"task_id": "t1", "output": "3 failed", "exit_code": 4})
    memory.sync()
    assert sql(store, "SELECT exit_code FROM calls ORDER BY 1") == [(2,), (4,)]
    assert texts(memory, session.id)[-1] == "3 failed"


def test_tokens_count_once_in_forks_and_subagents(home, store, memory):
    counts = {"inputTokens": 100, "outputTokens": 5, "cachedReadTokens": 70, "costUsdTicks": 25 * 10**8}
    usage = counts | {"modelUsage": {"grok-4.6": counts}}
    root = Grok(home).user("go")
    Grok(home, parent=root).user("count").update("turn_completed", prompt_id="p2", usage=usage)
    Grok(home, fork_of=root.update("turn_completed", prompt_id="p1", usage=usage))
    memory.sync()
    calls = sql(store, "SELECT model, input, output, cache_read, cost FROM usage GROUP BY key")
    assert calls == [("grok-4.6", 30, 5, 70, 0.25)]


def test_fork_does_not_adopt_its_sources_subagent(home, memory):
    root = Grok(home).user("delegate it")
    child = Grok(home, parent=root, task="Count").user("count the carts")
    Grok(home, fork_of=root).user("go on")
    memory.sync()
    found = by_id(memory.sessions())[child.id]
    assert (found.parent, found.title) == (root.id, "Count")


def test_memory_plan_and_retention(home, memory, cli):
    session = Grok(home).user("plan it")
    session.path.with_name("plan.md").write_text("First the heron.")
    write_files(home / ".grok", {"memory/shop-1a/MEMORY.md": "An egret.", "memory/shop-1a/x.md": "A stork."})
    write_files(home / ".grok", {"memory-v2/workspaces/shop-1a/topics/birds.md": "A crane."})
    memory.sync()
    assert [len(holders(memory, word)) for word in ("heron", "egret", "crane", "stork")] == [1, 1, 1, 0]
    assert "idle days" not in cli("doctor").stdout
    write_files(home, {".grok/config.toml": "[storage]\ncleanup_ttl_days = 14\n"})
    assert "after 14 idle days" in cli("doctor").stdout


def test_setup_and_its_undoing(home, cli):
    write_files(home, {".grok/config.toml": (own := '[model.mine]\napi_key = "hush" # Mine.\n')})
    assert "hush" not in cli("setup", "grok-build", "--yes").stdout
    servers = tomllib.loads((home / ".grok/config.toml").read_text())["mcp_servers"]
    hooks = json.loads((home / ".grok/hooks/threadkeep.json").read_text())["hooks"]
    assert servers["threadkeep"]["args"][-1] == "mcp" and len(hooks["PostToolUse"]) == 2
    cli("setup", "--remove", "--yes")
    assert (home / ".grok/config.toml").read_text() == own and not list(home.glob(".grok/hooks/*.json"))


@pytest.fixture
def hook(cli):
    def run(session, client, name, event, **fields):
        given = {"hookEventName": "x", "hook_event_name": event, "cwd": session.cwd, **fields}
        given |= {"sessionId": session.id, "session_id": session.id, "transcriptPath": str(session.path)}
        said = cli("hook", client, name, input=json.dumps(given), GROK_SESSION_ID=session.id).stdout
        return said and json.loads(said)["hookSpecificOutput"]

    return run


def test_failure_hint_and_brief_follow_a_call(home, cli, hook):
    past = SimpleNamespace(home=home, cli=cli, project=repository(home / "shop"))
    past.write = lambda name, content: write_files(home, {name: content})
    hints.write_past(past)
    session = Grok(home, cwd=past.project).user("Move the carts to Postgres.").assistant("Begun.")

    def after_call(name, code):
        result = {"type": "Bash", "exit_code": code, "output_for_prompt": f"exit: {code}\n{hints.ERROR}"}
        call = {"toolInput": {"command": hints.COMMAND}, "toolResult": result}
        return hook(session, "grok-build", name, "PostToolUse", **call)

    assert not after_call("failure", 0) and not after_call("prompt", 0)
    assert hints.REMEDY in after_call("failure", 2)["additionalContext"]
    session.compact("Carts are moving.")
    brief = after_call("prompt", 0)
    assert brief["hookEventName"] == "PostToolUse" and "> Move the carts" in brief["additionalContext"]
    assert not after_call("prompt", 0)


def test_claude_codes_hooks_know_that_grok_runs_them(home, store, cli, hook):
    session = Grok(home).user("delegate it")
    hook(session, "claude-code", "subagent", "SubagentStart", subagentId="first")
    assert not hook(session, "claude-code", "start", "SessionStart", source="new")
    cli("setup", "grok-build", "--yes")
    hook(session, "claude-code", "subagent", "SubagentStart", subagentId="second")
    # A Claude Code that Grok's shell started has Grok's variables too.
    inner = json.dumps({"session_id": "inner", "agent_id": "third", "cwd": session.cwd})
    cli("hook", "claude-code", "subagent", input=inner, GROK_SESSION_ID=session.id)
    entries = map(json.loads, (store / "ledger.jsonl").read_text().splitlines())
    assert [entry["parent"] for entry in entries] == [["grok-build", session.id], ["claude-code", "inner"]]


@pytest.mark.parametrize(("greeting", "client"), [("grok-shell-threadkeep", 0), ("claude-code", 1)])
def test_server_with_the_variables_of_two_agents_goes_by_the_greeting(greeting, client, home, cli):
    sessions = Grok(home).user("one"), Claude(home).user("two")
    variables = {"GROK_SESSION_ID": sessions[0].id, "CLAUDE_CODE_SESSION_ID": sessions[1].id}
    with cli.mcp("--tools", "family", cwd=home, **variables) as server:
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
        server.request("initialize", hello | {"clientInfo": {"name": greeting, "version": "1"}})
        named = server.json("session_rename", name="mine")["session"]
    assert named == f"{sessions[client].client}:{sessions[client].id}"


def test_a_forgotten_text_also_goes_from_output_that_is_kept_as_bytes(home, store, memory):
    def as_numbers(words):
        return ",".join(map(str, words.encode())).encode()

    Grok(home).user("go").shell("env", "PASS=crème brûlée\nUSER=ada")
    memory.sync()
    assert as_numbers("crème brûlée") in kept_bytes(store).replace(b" ", b"")
    memory.forget(text="crème brûlée")
    kept = kept_bytes(store).replace(b" ", b"")
    assert as_numbers("PASS=[forgotten]\nUSER=ada") in kept and as_numbers("brûlée") not in kept
