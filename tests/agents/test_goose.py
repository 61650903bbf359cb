"""Goose's reused ids, rewritten rows, speakers, work, usage and setup."""

import json
import subprocess

from agents.goose import Goose, GooseFile
from helpers import kept_bytes, texts, write_files
from readings import fields, labelled, outcomes, said, spawned, spent, work
from ruamel.yaml import YAML

CONFIG = "# mine\nGOOSE_MODEL: gpt-5\nextensions:\n  developer:\n    enabled: true\n    available_tools: []\n"


def test_a_number_that_is_given_again_is_another_session(home, memory):
    first = Goose(home).user("about herons")
    memory.sync()
    first.delete()
    second = Goose(home).user("about storks")
    memory.sync()
    assert first.key == second.key
    assert (texts(memory, first.id), texts(memory, second.id)) == (["about herons"], ["about storks"])
    assert memory.show(first.id).no_resume == "Goose no longer has it."
    assert memory.show(second.key).resume.endswith(f"goose session --resume --session-id {second.key}")


def test_windows_counts_by_itself(tmp_path, home, open_memory):
    profile = tmp_path / "Users/ann"
    here = Goose(home).user("in wsl")
    there = Goose(profile, root=profile / "AppData/Roaming/Block/goose/data").user("on windows")
    memory = open_memory(PATH=f"/usr/bin:{profile}/AppData/Local/Microsoft/WindowsApps")
    memory.sync()
    assert here.key == there.key
    assert (texts(memory, here.id), texts(memory, there.id)) == (["in wsl"], ["on windows"])


def test_a_compaction_and_a_clearing_neither_repeat_nor_lose_rows(home, store, memory):
    session = Goose(home).user("early heron").shell("ls", "egret.py").user("late stork")
    memory.sync()
    session.compact("so far").assistant("Going on.")
    memory.sync()
    session.compact("and further")
    memory.sync()
    session.clear().user("/clear").message("assistant", "Conversation cleared").user("afresh")
    assert [text for _, text in said(memory, session)] == [
        "early heron", "ls", "egret.py", "late stork", "so far", "Going on.", "and further", "afresh",
    ]  # fmt: skip
    assert kept_bytes(store).count(b"early heron") == 1


def test_an_imported_file_is_the_same_session(home, cli, memory):
    old = GooseFile(home, id="20250325_200615").user("from the file").describe(accumulated_output_tokens=7)
    new = Goose(home, id=old.id).add(old.records[1] | {"id": "msg_1"}, {"userVisible": True})
    new.user("from the database").set(accumulated_output_tokens=9).rename("Carts")
    assert said(memory, new) == [("user", "from the file"), ("user", "from the database")]
    assert [(session.title, session.path) for session in memory.sessions()] == [("Carts", str(new.path))]
    assert spent(cli, new) == {None: (0, 9, 0, None)}


def test_who_spoke(home, memory):
    session = Goose(home).user("/status").message("assistant", "**Session status**")
    session.user("/goal make it green").message("assistant", "Goal set.")
    session.message("user", "Start working toward this goal now", userVisible=False).assistant("Green.")
    session.user("/deploy staging").message("user", "# Loaded Skill: deploy (skill)", userVisible=False)
    session.user("<shell_history>\nls -l\n</shell_history>\n\nwhat did I do")
    session.message("assistant", "Ran into this error: quota used up.")
    answer = {"actionType": "elicitationResponse", "id": "1", "userData": {"region": "eu"}}
    session.message("user", {"type": "actionRequired", "data": answer}, userVisible=False)
    assert labelled(memory, session) == [
        ("user", "", "/goal make it green"),
        ("tool", "notice", "Start working toward this goal now"),
        ("assistant", "", "Green."),
        ("user", "", "/deploy staging"),
        ("tool", "notice", "ls -l"),
        ("user", "", "what did I do"),
        ("tool", "notice", "Ran into this error: quota used up."),
        ("user", "answer", "region: eu"),
    ]


def test_work(home, cli):
    session = Goose(home).shell("make", "no rule", 2).shell("true", "")
    session.call("shell", {"command": "rm -r a"}, {"status": "error", "error": "-32600: declined"})
    session.tool("edit", {"path": "cart.py", "before": "x = 1", "after": "x = 2"}, "Edited")
    session.tool("github__create_file", {"path": "theirs.py", "content": "y"}, "Created")
    session.tool("todo__todo_write", {"content": "Plan:\n- [x] read\n  - [ ] write"}, "Updated")
    assert outcomes(cli, session) == [("make", True, 2), ("true", False, 0), ("rm -r a", True, None)]
    done = work(cli, session)
    assert done["files_changed"] == ["/work/shop/cart.py"]
    assert fields(done["tasks"], "text", "status") == [("read", "completed"), ("write", "pending")]


def test_a_subagent_is_linked_to_its_call(home, cli):
    parent = Goose(home).user("go")
    child = Goose(home, parent=parent).user("read the logs")
    parent.tool(
        "delegate", {"instructions": "read the logs"}, "done", _meta={"subagent_session_id": child.key}
    )
    assert spawned(cli, parent) == [child.id]


def test_a_total_that_enters_the_ledger_counts_once(home, cli):
    session = Goose(home).user("go").set(accumulated_input_tokens=50, accumulated_output_tokens=5)
    assert spent(cli, session) == {None: (50, 5, 0, None)}
    session.spend(input_tokens=50, output_tokens=5, cost_source="carried_forward")
    session.spend(model="m", input_tokens=100, cache_read_tokens=70, output_tokens=10, cost=0.5)
    session.set(accumulated_input_tokens=150, accumulated_output_tokens=15)
    assert spent(cli, session) == {None: (50, 5, 0, None), "m": (30, 10, 70, 0.5)}


def test_a_gateways_chat_is_sealed_and_an_empty_session_is_not_listed(home, memory):
    chat = (
        Goose(home, cwd=home / ".config/goose/gateway/telegram/42").user("hello").set(session_type="gateway")
    )
    Goose(home)
    memory.sync()
    assert [(one.id, one.channel, one.peer) for one in memory.sessions()] == [(chat.id, "telegram", "42")]


def test_a_tool_call_names_its_session(home, cli):
    parent = Goose(home).user("go")
    child = Goose(home, parent=parent).user("read the logs")
    cli("sync")
    with cli.mcp("--tools", "family", "--project", parent.cwd) as server:
        assert child.id in server.call("session_family", meta={"agent-session-id": parent.key})


def test_setup_keeps_the_users_settings_and_its_hook_runs(home, env, cli):
    config = write_files(home, {".config/goose/config.yaml": CONFIG}) / ".config/goose/config.yaml"
    for _ in range(2):
        cli("setup", "goose", "--yes")
    extensions = YAML(typ="safe").load(config)["extensions"]
    ours = extensions["threadkeep"]
    assert extensions["developer"]["enabled"] and (ours["type"], ours["args"][-1]) == ("stdio", "mcp")
    assert ours["envs"]["THREADKEEP_HOME"] == env["THREADKEEP_HOME"]
    hooks = json.loads((home / ".agents/plugins/threadkeep/hooks/hooks.json").read_text())["hooks"]
    event = json.dumps({"event": "SessionEnd", "session_id": "20260314_1", "matcher_context": None})
    command = hooks["SessionEnd"][0]["hooks"][0]["command"]
    ran = subprocess.run(["/bin/sh", "-c", command], input=event, env=env, text=True, capture_output=True)
    assert json.loads(ran.stdout)["ok"]
    cli("setup", "--remove", "--yes")
    assert config.read_text() == CONFIG and not (home / ".agents/plugins/threadkeep").exists()


def test_setup_follows_goose_writing_its_settings_again(home, cli):
    """It writes lists as blocks, and adds fields of its own."""
    ours = "    cmd: /old/python\n    args:\n    - -m\n    - threadkeep\n    - mcp\n    envs: {}\n"
    text = f"{CONFIG}  threadkeep:\n{ours}    env_keys:\n    - A_KEY\n# kept\nGOOSE_MODE: auto\n"
    config = write_files(home, {".config/goose/config.yaml": text}) / ".config/goose/config.yaml"
    cli("setup", "goose", "--yes")
    written = YAML(typ="safe").load(config)["extensions"]["threadkeep"]
    assert written["args"] == ["-EP", "-m", "threadkeep", "mcp"] and written["env_keys"] == ["A_KEY"]
    config.write_text(config.read_text() + "GOOSE_CLI_THEME: dark\n")
    cli("setup", "--remove", "--yes")
    assert config.read_text() == f"{CONFIG}# kept\nGOOSE_MODE: auto\nGOOSE_CLI_THEME: dark\n"
