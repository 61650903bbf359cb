"""Mistral Vibe's prompts, work, store, settings and hooks."""

import json
import shutil
import subprocess
import tomllib

import pytest
from agents import Claude
from agents.mistral_vibe import COMPACTED, WRITERS, VibeLog, VibeStore
from helpers import by_id, holders, repository, texts, write_files
from readings import fields, labelled, outcomes, said, spawned, spent, typed, work

OWN_COMMAND = (
    "Manual `!` command result from the user. Use this as context only.\n\nCommand: `echo `date``\n\n"
    "Working directory: `/work/shop`\n\nExit code: 4\n\n"
    "Stdout:\n```text\nMonday\n```\n\nStderr:\n```text\noops\n```"
)


@pytest.mark.parametrize("Agent", WRITERS)
def test_commands_have_their_exit_codes_and_plain_output(Agent, home, cli, memory):
    session = Agent(home).shell("make", "no rule", 2).shell("pwd", "/work")
    assert outcomes(cli, session) == [("make", True, 2), ("pwd", False, 0)]
    assert texts(memory, session.id) == ["make", "no rule", "pwd", "/work"]


def test_older_sessions_own_commands_answers_and_injections(home, memory, cli):
    session = VibeLog(home).user("yes").user("yes").message("user", OWN_COMMAND, injected=True)
    session.message("user", "Plan mode is active.", injected=True)
    answers = [{"question": "Which?", "answer": "Ann's\nway", "is_other": True}]
    session.tool("ask_user_question", {}, f"cancelled: False\nanswers: {answers}")
    assert typed(memory, session) == ["yes", "yes", "!echo `date`", "Ann's\nway"]
    assert labelled(memory, session)[4:6] == [
        ("tool", "output", "Monday\noops"),
        ("tool", "notice", "Plan mode is active."),
    ]
    assert outcomes(cli, session) == [("echo `date`", True, 4)]


def test_only_typed_words_in_a_store_are_the_users(home, memory, cli):
    session = VibeStore(home).user("see @a.py", {"type": "resource", "resource": {"text": "x = 2"}})
    session.user("/loop 1h check\n<loop_instructions>\nUse the cron tool.\n</loop_instructions>")
    session.user(
        "Check the build.", userDisplayContent={"content": [{"type": "vibe.scheduled_loop", "loopId": "a"}]}
    )
    session.user('Runtime notification:\n{"id": 1}').user(COMPACTED[0]).user(COMPACTED[1].format("So far."))
    session.tool("ui.ask_user_question", {}, "", {"answers": [{"question": "Which?", "answer": "Postgres"}]})
    ended = {"status": "failed", "error": {"message": "Command exited with status 4"}, "outputText": "own\n"}
    session.entry(
        "effect", detail={"kind": "shell", "toolName": "shell", "input": {"command": "make"}}, state=ended
    )
    assert typed(memory, session) == ["see @a.py", "/loop 1h check", "Postgres", "!make"]
    assert ("summary", "So far.") in said(memory, session)
    assert outcomes(cli, session) == [("make", True, 4)]


def test_edits_tasks_and_subagents_of_a_store(home, cli):
    session = VibeStore(home).tool("file_system.write_file", {"path": "a.py", "content": "x = 1"}, "")
    change = {"file_path": "a.py", "content": [{"old_str": "1", "new_str": "2", "replace_all": False}]}
    session.tool("file_system.search_replace", change, "")
    session.tool("vibe.todo", {"action": "write", "todos": [{"id": "1", "content": "read"}]}, "")
    child = VibeStore(home, parent=session).user("Count them.")
    session.tool("agents.spawn", {"task": "Count them."}, "", childSessionId=child.id, agentName="counter")
    found = work(cli, session)
    assert fields(found["edits"], "kind", "before", "after") == [
        ("write", None, "x = 1"),
        ("replace", "1", "2"),
    ]
    assert fields(found["tasks"], "text", "status") == [("read", "pending")]
    assert spawned(cli, session)[-1] == child.id


def test_older_subagent_is_linked_to_its_call_and_restored_below_its_parent(home, tmp_path, cli):
    root = (
        VibeLog(home)
        .user("delegate it")
        .tool("task", {"task": "Count them.", "agent": "explore"}, "response: 9")
    )
    child = VibeLog(home, parent=root).user("Count them.")
    assert spawned(cli, root) == [child.id]
    shutil.rmtree(root.root)
    cli("restore", root.id, VIBE_HOME=str(moved := tmp_path / "agents/vibe"))
    assert (moved / child.path.relative_to(root.root)).exists()


def test_usage_is_the_latest_total_without_the_cache(home, cli):
    older, newer = VibeLog(home).user("one"), VibeStore(home).user("two")
    for turns in (1, 2):
        older.save(
            stats={
                "session_prompt_tokens": 100 * turns,
                "session_completion_tokens": turns,
                "session_cost": 0.5,
            }
        )
        newer.save(tokenUsage={"inputTokens": 100 * turns, "cachedInputTokens": 80, "outputTokens": turns})
        cli("sync")
    assert spent(cli, older) == {"devstral-2": (200, 2, 0, 0.5)}
    assert spent(cli, newer)["devstral-2"][:3] == (120, 2, 80)


def test_restored_description_has_the_model_and_no_other_setting(home, memory):
    session = VibeLog(home).user("hello").log_in("zq7okapi4token")
    memory.sync()
    assert {one.outcome for one in memory.restore(session.id)} == {"present"}
    shutil.rmtree(session.root)
    memory.restore(session.id)
    meta = json.loads(session.path.with_name("meta.json").read_text())
    assert meta["config"] == {"active_model": "devstral-2"} and "agent_profile" not in meta


def test_turn_in_progress_is_found_once_and_a_rewind_loses_nothing(home, memory):
    session = VibeStore(home).user("first")
    session.is_busy = True
    detail = {"toolName": "file_system.bash", "input": {"command": "make"}}
    session.user("second").entry("effect", detail=detail, state={"status": "running"})
    assert [text for _, text in said(memory, session)] == ["first", "second", "make"]
    session.records[-1]["state"] = {"status": "completed", "outputText": "built"}
    session.save()
    memory.sync()
    session.is_busy, session.records[1:] = False, []
    assert [text for _, text in said(memory, session.user("second"))] == [
        "first",
        "second",
        "make",
        "built",
        "second",
    ]


def test_damaged_chunk_costs_only_itself(home, memory):
    session = VibeStore(home)
    for number in range(6):
        session.user(f"prompt {number}")
    chunk = session.place / f"chunks/{session.chunks(session.records)['chunks'][0]}.json"
    sound = chunk.read_bytes()
    chunk.write_bytes(sound[:50])
    (gap,) = memory.sync().gaps
    assert chunk.name in gap.cause and texts(memory, session.id) == ["prompt 4", "prompt 5"]
    chunk.write_bytes(sound)
    assert len(typed(memory, session)) == 6


def test_resumed_older_session_goes_on_in_a_store(home, memory):
    older = VibeLog(home).user("the gecko plan")
    newer = VibeStore(home, imported={"source": {"backend": "legacy", "session_id": older.id}})
    newer.user("the gecko plan").user("onwards")
    memory.sync()
    found = by_id(memory.sessions())[newer.id]
    assert (found.relation, found.parent) == ("continuation", older.id) and holders(memory, "gecko") == [
        older.id
    ]


def test_settings_move_the_sessions(home, memory):
    write_files(home, {".vibe/config.toml": '[session_logging]\nsave_dir = "~/vibe logs"\n'})
    session = VibeLog(home, save_dir=home / "vibe logs").user("moved marmot")
    assert typed(memory, session) == ["moved marmot"]
    shutil.rmtree(home / "vibe logs")
    memory.restore(session.id)
    assert session.path.exists()


@pytest.mark.parametrize(
    "config",
    [
        "",
        'mcp_servers = []\nactive_model = "a"\n\n[tools.bash]\npermission = "ask"\n',
        'mcp_servers = [{ name = "mine", command = "x" }]\n',
        '[[mcp_servers]]\nname = "mine" # kept\n\n[mcp_servers.env]\nK = "hush"\n\n'
        '# kept\n[[models]]\nname = "a"\n',
    ],
)
def test_setup_adds_to_the_lists_of_servers_and_hooks_and_undoes_that(home, cli, config):
    own = {
        "config.toml": config,
        "hooks.toml": '[[hooks]]\nname = "mine"\ntype = "post_agent"\ncommand = "x"\n',
    }
    write_files(home / ".vibe", own)

    def settings(name):
        return tomllib.loads((home / ".vibe" / name).read_text())

    assert "hush" not in cli("setup", "mistral-vibe", "--yes", "--allow-tools").stdout
    *others, ours = settings("config.toml")["mcp_servers"]
    assert others == tomllib.loads(config).get("mcp_servers", []) and ours["args"][-1] == "mcp"
    assert settings("config.toml")["tools"]["threadkeep_memory_recall"] == {"permission": "always"}
    assert "already set up" in cli("setup", "mistral-vibe", "--yes").stdout
    cli("setup", "--remove", "--yes")
    assert {name: (home / ".vibe" / name).read_text() for name in own} == own
    cli("setup", "mistral-vibe", "--yes")
    cli("setup", "mistral-vibe", "--yes", THREADKEEP_HOME=str(home / "moved"))
    assert [hook["name"] for hook in settings("hooks.toml")["hooks"]] == [
        "mine",
        "threadkeep-failure",
        "threadkeep-end",
    ]
    assert settings("config.toml")["mcp_servers"][-1]["env"]["THREADKEEP_HOME"] == str(home / "moved")
    cli("setup", "--remove", "--yes")
    assert (
        settings("config.toml").get("mcp_servers", []) == others and len(settings("hooks.toml")["hooks"]) == 1
    )


def test_failure_hook_as_setup_writes_it(home, tmp_path, cli):
    shop, error = repository(tmp_path / "shop"), "Error: connect ECONNREFUSED 127.0.0.1:5433"
    past = Claude(home, cwd=shop).user("Run the tests.")
    past.tool("Bash", {"command": "./itest"}, f"Exit code 2\n{error}", is_error=True)
    past.tool("Bash", {"command": "docker compose up -d db"}, "Done.").tool(
        "Bash", {"command": "./itest"}, "12 passed"
    )
    cli("sync")
    cli("setup", "mistral-vibe", "--yes")
    hook, _ = tomllib.loads((home / ".vibe/hooks.toml").read_text())["hooks"]

    def fire(code):
        event = {
            "session_id": "s1",
            "transcript_path": str(home),
            "cwd": str(shop),
            "hook_event_name": "post_tool",
            "tool_name": "file_system.bash",
            "tool_input": {"command": "./itest"},
            "tool_status": "success",
            "tool_output": {"returncode": code, "stdout": "", "stderr": error, "timed_out": False},
        }
        options = {
            "input": json.dumps(event),
            "env": {"HOME": str(home)},
            "capture_output": True,
            "text": True,
        }
        return subprocess.run(hook["command"], shell=True, check=True, **options).stdout

    assert fire(0) == ""
    assert "docker compose up -d db" in json.loads(fire(2))["hook_specific_output"]["additional_context"]
