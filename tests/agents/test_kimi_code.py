"""Kimi Code and Kimi CLI: who spoke, what a fork and a migration copy, their hooks and setup."""

import json
import shutil
import tomllib

import pytest
from agents import Claude
from agents.files import save
from agents.kimi_code import Kimi, KimiCli, text
from helpers import by_id, holders, texts
from readings import fields, labelled, outcomes, said, spawned, spent, typed, work
from residue import traces

FAILED = "Command failed with exit code: 3."


def test_only_a_persons_words_are_the_users(home, memory):
    session = Kimi(home).user("what is a <system>tag</system>?")
    session.message("<bash-input>\nsort &lt; a\n</bash-input>", kind="shell_command")
    session.message("<bash-stdout>b</bash-stdout><bash-stderr></bash-stderr>", kind="shell_command")
    session.message(
        "A manual.", kind="skill_activation", skillName="docs", skillArgs="x", trigger="user-slash"
    )
    session.message("A manual.", kind="skill_activation", skillName="docs", trigger="model-tool")
    session.message("A manual.", "use it", kind="user", skillActivations=[{"skillName": "docs"}])
    session.message('<notification id="task:1">\nEx completed.\n</notification>', kind="task")
    session.message("Go on with the goal.", kind="system_trigger", name="goal_continuation")
    session.message("skip docs", kind="user", inTurn=True).record("turn.steer", input=[text("skip docs")])
    assert labelled(memory, session) == [
        ("user", "", "what is a <system>tag</system>?"),
        ("user", "", "sort < a"),
        ("tool", "", "b"),
        ("user", "", "/docs x"),
        ("user", "", "use it"),
        ("tool", "notice", "Ex completed."),
        ("tool", "notice", "Go on with the goal."),
        ("user", "", "skip docs"),
    ]


def test_answers_and_refusals_are_the_users_but_no_output_like_them(home, memory):
    answers = '{"answers":{"Which db?":"Postgres"}}'
    refusal = 'Tool "Bash" was not run because the user rejected the approval request. Reason: use make'
    session = (
        Kimi(home).tool("AskUserQuestion", {"questions": ["Which db?"]}, answers).shell("cat a", answers)
    )
    session.shell("cc a.c", refusal, failed=True).shell("cat b", refusal)
    session.tool(
        "ExitPlanMode", {}, "User rejected the plan. Feedback:\n\ntoo big", display={"plan": "# All"}
    )
    assert typed(memory, session) == ["Postgres", "use make", "too big"]


def test_calls_that_share_an_id_each_have_their_outcome(home, cli):
    session = Kimi(home).shell("make", f"no rule\n{FAILED}", failed=True).shell("threadkeep search x", "old")
    session.shell("make", FAILED).tool("Bash", {"command": "serve", "run_in_background": True}, "task_id: 1")
    assert outcomes(cli, session) == [("make", True, 3), ("make", False, 0), ("serve", False, None)]


def test_usage_is_counted_once_under_the_models_own_name(home, cli):
    usage = {"inputOther": 90, "output": 4, "inputCacheRead": 7, "inputCacheCreation": 0}
    session = Kimi(home).user("hi").record("llm.request", model="kimi-k2", modelAlias="mine")
    session.record("usage.record", model="mine", usage=usage).event("step.end", usage=usage)
    assert spent(cli, session)["kimi-k2"][:3] == (90, 4, 7)


def test_a_fork_does_not_double_its_sources_subagents(home, cli, memory):
    source = Kimi(home).user("delegate").record("subagent.spawned", subagentId="agent-0", description="Count")
    source.tool("Agent", {"prompt": "count"}, "agent_id: agent-0\nstatus: completed")
    child = Kimi(home, parent=source).user("<git-context>\nBranch: main\n</git-context>\n\ncount the carts")
    fork = Kimi(home, fork_of=source)
    save(fork.session / "agents/agent-0/wire.jsonl", child.path.read_text() + '{"type":"forked","time":1}\n')
    assert spawned(cli, source) == [child.id] and texts(memory, child.id) == ["count the carts"]
    sessions = by_id(memory.sessions())
    assert sessions.keys() == {source.id, child.id, fork.id} and sessions[child.id].title == "Count"


def test_a_side_question_has_none_of_the_history_that_it_copies(home, memory):
    side = Kimi(home, parent=Kimi(home).user("first")).message("first", kind="user").user("by the way")
    assert said(memory, side) == [("user", "by the way")]


def test_a_commands_long_output_is_kept_once_it_has_ended(home, memory):
    session = Kimi(home).user("build")
    task = session.path.parent / "tasks/bash-1"
    save(task / "output.log", "undefined zebra_init")
    for status, expected in (("running", []), ("completed", [session.id])):
        save(task.with_suffix(".json"), {"status": status, "kind": "process"})
        assert memory.sync().gaps == [] and holders(memory, "zebra_init") == expected


@pytest.mark.parametrize("is_old_gone", [False, True])
def test_a_migrated_session_says_everything_once(home, memory, is_old_gone):
    old = KimiCli(home).user("first heron").assistant("then egret")
    KimiCli(home, id="agent-0", parent=old).user("count the lynx")
    new = Kimi(home)
    Kimi(home, parent=new).user("count the lynx")
    new.describe(custom={"kimi_cli_source_path": str(old.session), "imported_at": new.iso()})
    for role, words in (("user", "first heron"), ("assistant", "then egret")):
        new.write({"type": "context.append_message", "message": {"role": role, "content": [text(words)]}})
    new.user("last stork")
    if is_old_gone:
        shutil.rmtree(old.root)
    assert memory.sync().gaps == []
    assert holders(memory, "heron egret") == [new.id if is_old_gone else old.id] * 2
    assert holders(memory, "stork") == [new.id]
    assert [one.relation for one in memory.sessions()].count("subagent") == 1
    assert by_id(memory.sessions())[new.id].parent == (None if is_old_gone else old.id)


def test_the_work_of_kimi_cli(home, cli, memory):
    session = KimiCli(home).user("fix it").shell("make", "no rule\n", FAILED).user("/compact")
    session.tool("StrReplaceFile", {"path": "a.py", "edit": [{"old": "1", "new": "2"}]}, "")
    session.tool("WriteFile", {"path": "log", "content": "x", "mode": "append"}, "")
    assert outcomes(cli, session) == [("make", True, 3)] and typed(memory, session) == ["fix it"]
    assert fields(work(cli, session)["edits"], "path", "kind") == [
        ("/work/shop/a.py", "replace"),
        ("/work/shop/log", "append"),
    ]


def test_subagents_of_kimi_cli_with_and_without_a_log(home, memory):
    root = KimiCli(home).user("delegate")
    child = KimiCli(home, parent=root).user("count the lynx")
    for names, words in (
        ({"agent_id": child.session.name}, "lynx"),
        ({"task_tool_call_id": "Task:1"}, "puma"),
    ):
        root.message("SubagentEvent", names | {"event": {"type": "ContentPart", "payload": text(words)}})
    assert memory.sync().gaps == [] and holders(memory, "lynx") == [child.id]
    assert labelled(memory, root) == [("user", "", "delegate"), ("tool", "mail", "puma")]
    assert by_id(memory.sessions())[child.id].parent == root.id


def test_a_forgotten_period_leaves_the_context_of_kimi_cli_too(home, store, cli):
    session = KimiCli(home).user("the zq7okapi is in the safe").assistant("Noted.")
    cli("sync")
    cli("forget", "--since", "2026-01-01", "--until", "2026-06-01", "--yes")
    session.remember("_usage", "1")
    cli("sync")
    assert traces(store, "zq7okapi") == []


def test_the_first_prompt_gets_the_start_text_and_the_one_after_a_compaction_the_brief(home, cli):
    Claude(home).user("Move the carts to Postgres.").assistant("Done.")
    cli("sync")
    session = Kimi(home)

    def heard(hook):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": session.id, "cwd": session.cwd}
        return cli("hook", "kimi-code", hook, input=json.dumps(event | {"prompt": [text("Go on.")]})).stdout

    assert heard("start").startswith("[threadkeep recall] Earlier in this")
    session.user("Tidy the docs of the importer.").assistant("Tidied.")
    assert heard("start") == heard("prompt") == ""
    session.compact("so far")
    assert "> Tidy the docs of the importer." in heard("prompt") and heard("prompt") == ""


@pytest.mark.parametrize(
    "mine",
    [
        "",
        'hooks = []\n[providers.kimi]\napi_key = "hush"\n',
        '[[hooks]]\nevent = "Stop"\ncommand = "say"\n\n# kept\n[[permission.rules]]\ndecision = "deny"\n',
    ],
)
def test_setup_adds_to_the_list_of_hooks_and_is_undone(home, cli, mine):
    save(path := home / ".kimi-code/config.toml", mine)
    assert "hush" not in cli("setup", "kimi-code", "--yes").stdout
    config = tomllib.loads(written := path.read_text())
    ours = [(hook["event"], hook["command"].split()[-1]) for hook in config["hooks"][-5:]]
    assert ours[:3] == [
        ("UserPromptSubmit", "start"),
        ("UserPromptSubmit", "prompt"),
        ("PreCompact", "checkpoint"),
    ]
    assert "threadkeep" in json.loads((home / ".kimi-code/mcp.json").read_text())["mcpServers"]
    cli("setup", "kimi-code", "--yes")
    assert path.read_text() == written
    path.write_text(f'default_model = "k2"\n{written}')
    cli("setup", "kimi-code", "--yes", "--remove")
    left = tomllib.loads(path.read_text())
    assert {"hooks": []} | left == {"hooks": [], "default_model": "k2"} | tomllib.loads(mine)


def test_a_prompt_that_never_reached_the_context_is_kept_and_others_only_once(home, memory):
    session = Kimi(home).user("yes").assistant("Done.").user("yes")
    session.record("turn.prompt", input=[text("the last words")], origin={"kind": "user"})
    memory.sync()
    assert texts(memory, session.id) == ["yes", "Done.", "yes", "the last words"]
