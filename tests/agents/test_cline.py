"""What is particular to Cline: its sessions, its older task folders, and what setup gives it."""

import json
import shutil
import subprocess

import pytest
from agents import Claude
from agents.cline import Cline, ClineTask, save, text
from helpers import holders, kept_bytes, read_files, snippets, texts


def said(memory, session):
    memory.sync()
    return [(message.role, message.text) for message in memory.show(session.id).messages]


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_only_a_persons_words_are_the_users(home, memory):
    session = Cline(home).user("<mode_notice>The user switched.</mode_notice>\nwhy is </user_input> shown?")
    session.message("user", text("[SYSTEM] This run is not complete until…"), metadata={"userRunSpan": 0})
    session.message("user", text("You are in a loop."), metadata={"kind": "loop_detection_notice"})
    session.user("[TASK RESUMPTION] Please continue where you left off.")
    session.message("user", text('<user_command slash="review">the cart</user_command>'))
    session.message("user", {"type": "file", "path": "cart.py", "content": "total = 1"})
    session.tool("ask_question", {"question": "Which?"}, "Postgres")
    feedback = "The user provided the following feedback:\n<feedback>\nnot main\n</feedback>"
    denial = f"User denied the tool execution {feedback}"
    session.tool("run_commands", {"commands": ["git push"]}, json.dumps({"error": denial}), is_error=True)
    session.tool("submit_and_exit", {"summary": "All done.", "verified": True}, "")
    assert said(memory, session) == [
        ("user", "why is </user_input> shown?"),
        ("tool", "You are in a loop."),
        ("user", "/review the cart"),
        ("tool", "question: Which?"),
        ("user", "Postgres"),
        ("tool", "git push"),
        ("user", "not main"),
        ("assistant", "All done."),
    ]


def test_each_command_and_file_of_a_call_has_its_own_outcome(home, cli):
    failure = {"result": "[Command exited with code 3]\nbad\n", "error": "Command exited with code 3"}
    session = Cline(home).user("go")
    session.tool(
        "run_commands",
        {"commands": ["make", {"command": "git", "args": ["commit", "-m", "a b"]}]},
        [{"query": "make", "result": "", "success": True}, {"query": "git", "success": False} | failure],
    )
    session.tool("read_files", {"files": [{"path": "a.py", "start_line": None}, "b.py"]}, "")
    session.tool(
        "editor", {"path": "new.py", "new_text": "x = 1\n"}, '{"query":"","result":"ok","success":true}'
    )
    missed = '{"query":"edit:a.py","result":"","error":"No match","success":false}'
    session.tool("editor", {"path": "a.py", "old_text": "y", "new_text": "z"}, missed)
    work = cli.json("show", session.id, "--work")
    assert picked(work["commands"], "text", "exit_code") == [("make", 0), ("git commit -m 'a b'", 3)]
    assert work["files_read"] == ["/work/shop/a.py", "/work/shop/b.py"]
    assert picked(work["edits"], "kind", "after", "failed") == [
        ("write", "x = 1\n", False),
        ("replace", "z", True),
    ]


def test_usage_leaves_the_cache_out_of_input(home, cli):
    metrics = {
        "inputTokens": 100,
        "outputTokens": 7,
        "cacheReadTokens": 60,
        "cacheWriteTokens": 10,
        "cost": 0.5,
    }
    session = Cline(home).user("go").assistant("Done.", metrics=metrics)
    rows = cli.json("show", session.id, "--work")["usage"]
    assert picked(rows, "model", "input", "output", "cache_read", "cache_write") == [("coder", 30, 7, 60, 10)]


def test_manifest_does_not_grow_the_archive_with_its_checkpoints(home, store, memory):
    session = Cline(home)
    for number in range(20):
        session.user(f"step {number}")
        memory.sync()
    assert (
        kept_bytes(store).count(session.runs[0]["ref"].encode()) == 2
    )  # In the list, and once as the latest.


def test_a_sub_agents_task_can_be_forgotten(home, store, memory):
    child = Cline(home, parent=Cline(home).user("go")).user("ask about Ottoline")
    Cline(home, parent=child).user("call Ottoline today")
    memory.sync()
    memory.forget(text="Ottoline")
    assert b"Ottoline" not in kept_bytes(store)


def test_chat_through_a_connector_is_sealed(home, memory):
    chat = {"transport": "telegram", "participantKey": "telegram:user:11", "isDM": True}
    session = Cline(home, metadata=chat).user("hello")
    child = Cline(home, parent=session).user("look it up")
    memory.sync()
    assert {(one.id, one.channel, one.peer) for one in memory.sessions()} == {
        (one.id, "telegram", "telegram:user:11") for one in (session, child)
    }


def test_task_that_goes_on_as_a_session_is_one_session(home, memory):
    task = ClineTask(home, id="1773489600000").user("old heron").shell("ls", "egret").assistant("Done.")
    session = Cline(home, id=task.id)
    session.write(
        *(
            {"id": f"m{n}", "role": one["role"], "content": one["content"]}
            for n, one in enumerate(task.records)
        )
    )
    session.message("user", text("Warning: this is a legacy conversation, which means…"))
    session.user("new stork").shell("pwd", "crane").assistant("Done again.")
    assert memory.sync().gaps == [] and len(memory.sessions()) == 1
    assert [len(memory.search(word)) for word in ("heron", "egret", "stork", "crane", "again")] == [1] * 5
    assert snippets(memory, "walrus legacy") == []


@pytest.mark.parametrize("Agent", [Cline, ClineTask])
def test_file_that_is_cut_short_costs_only_itself(Agent, home, memory):
    whole, cut = Agent(home).user("whole"), Agent(home).user("cut")
    cut.path.write_bytes(cut.path.read_bytes()[:60])
    assert [gap.path for gap in memory.sync().gaps] == [str(cut.path)]
    assert texts(memory, whole.id) == ["whole"]


def test_sessions_folder_may_be_moved_alone(tmp_path, home, open_memory):
    session = Cline(home).user("moved marmot")
    shutil.move(session.root / "data/sessions", tmp_path / "logs")
    memory = open_memory(CLINE_SESSION_DATA_DIR=str(tmp_path / "logs"))
    memory.sync()
    shutil.rmtree(tmp_path / "logs" / session.id)
    memory.restore(session.id)
    assert sorted(read_files(tmp_path / "logs" / session.id)) == [f"{session.id}.json", session.path.name]


def test_whose_words_a_task_holds(home, memory):
    session = ClineTask(home)
    session.send(
        text(
            '<explicit_instructions type="plan.md">\nA workflow.\n</explicit_instructions>\n'
            "<task>\nwhy is\n</task>\nin 'a.xml' (see below for file content)?\n</task>\n\n"
            '<file_content path="a.xml">\n<answer>\n42\n</answer>\n</file_content>'
        )
    )
    session.tool("read_file", {"path": "a.xml"}, "<answer>\n43\n</answer>")
    session.tool(
        "ask_followup_question", {"question": "Which?", "options": '["A", "B"]'}, "<answer>\nB\n</answer>"
    )
    session.call("execute_command", {"command": "rm -r build"}).send(
        text("The user provided the following feedback:\n<feedback>\nkeep it\n</feedback>"),
        text("[execute_command for 'rm -r build'] Result:\nThe user denied this operation."),
        details="\n\n# Actively Running Terminals\n## Original command: `serve`\n### New Output\nport in use",
    )
    session.message("assistant", text("Use the <read_file> tool.\n\n[Response interrupted by user]"))
    session.send(text("[ERROR] You did not use a tool in your previous response!"))
    session.assistant("Kept.").send(
        text("[attempt_completion] Result: Done"),
        text("The user has provided feedback on the results. Consider their input."),
        text("<feedback>\nthanks\n</feedback>"),
    )
    assert said(memory, session) == [
        ("user", "why is\n</task>\nin 'a.xml' (see below for file content)?"),
        ("tool", '<file_content path="a.xml">\n<answer>\n42\n</answer>\n</file_content>'),
        ("tool", "a.xml"),
        ("tool", "<answer>\n43\n</answer>"),
        ("assistant", "Which?"),
        ("tool", 'options: ["A", "B"]'),
        ("user", "B"),
        ("tool", "rm -r build"),
        ("user", "keep it"),
        ("tool", "The user denied this operation."),
        ("tool", "port in use"),
        ("assistant", "Use the <read_file> tool."),
        ("assistant", "Kept."),
        ("user", "thanks"),
    ]


def test_last_answer_is_read_from_the_panel_until_it_is_saved(home, memory):
    session = ClineTask(home).user("go").show("It is", partial=True).show("It is fixed.HAS_CHANGES")
    assert said(memory, session) == [("user", "go"), ("assistant", "It is fixed.")]
    session.call("attempt_completion", {"result": "It is fixed."}).user("thanks")
    assert said(memory, session) == [("user", "go"), ("assistant", "It is fixed."), ("user", "thanks")]


def test_work_that_a_task_wrote_as_tags(home, cli, memory):
    diff = "------- SEARCH\na = 1\n=======\na = 3\n+++++++ REPLACE\n\n"
    diff += "------- SEARCH\nb\n=======\n+++++++ REPLACE"
    saved = "Saved.\n\nHere is the full, updated content of the file that was saved:\n\n"
    saved += '<final_file_content path="a">'
    session = ClineTask(home).user("go")
    session.tool("write_to_file", {"path": "a.xml", "content": "<content>\n  x\n</content>"}, "Saved.")
    session.tool("replace_in_file", {"path": "b.py", "diff": diff}, f"{saved}\nlemur\n</final_file_content>")
    progress = {"command": "make", "task_progress": "- [x] Edit\n- [ ] Test"}
    session.tool("execute_command", progress, "Command failed with exit code 2.\nOutput:\nno rule")
    work = cli.json("show", session.id, "--work")
    assert picked(work["edits"], "before", "after") == [
        (None, "<content>\n  x\n</content>\n"),
        ("a = 1\n", "a = 3\n"),
        ("b\n", ""),
    ]
    assert picked(work["commands"], "text", "exit_code") == [("make", 2)]
    assert picked(work["tasks"], "text", "status") == [("Edit", "completed"), ("Test", "pending")]
    assert holders(memory, "lemur") == []


def test_old_task_has_only_its_name_for_a_time_and_its_context_for_a_folder(home, memory):
    session = ClineTask(home, id="1735732800000", cwd="c:/My (old) shop")
    session.user("go").shell("make", "ok").shell("make", "ok")
    save(session.path, [{"role": one["role"], "content": one["content"]} for one in session.records])
    shutil.rmtree(session.root / "state")
    memory.sync()
    (found,) = memory.sessions()
    assert (found.started.year, found.cwd, found.messages) == (2025, "c:/My (old) shop", 5)


def test_setup_reaches_the_older_extension_and_is_undone(home, cli):
    older = home / ClineTask.folder / "settings/cline_mcp_settings.json"
    save(older, {"mcpServers": {"mine": {"command": "x"}}}, 2)
    before = older.read_bytes()
    cli("setup", "cline", "--yes", "--allow-tools")
    for path in (older, home / ".cline/data/settings/cline_mcp_settings.json"):
        server = json.loads(path.read_text())["mcpServers"]["threadkeep"]
        assert server["args"][-1] == "mcp" and "memory_recall" in server["autoApprove"]
        assert "memory_remember" not in server["autoApprove"] and server["timeout"] == 60
    assert (home / ".cline/skills/threadkeep/SKILL.md").exists()
    cli("setup", "cline", "--remove", "--yes")
    assert older.read_bytes() == before and not list(home.glob(".cline/**/*.*js"))


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_plugin_adds_the_start_text_and_the_brief(home, cli, env):
    Claude(home).user("Move the carts to Postgres.").assistant("Moved.")
    session = Cline(home).user("Tidy the invoices.").assistant("Tidied.").compact("Invoices.")
    cli("sync"), cli("setup", "cline", "--yes")
    plugin = home / ".cline/plugins/threadkeep"
    script = """
        const [context, ...requests] = JSON.parse(process.argv[1]);
        let builder;
        const plugin = (await import("./plugin.mjs")).default;
        plugin.setup({ registerMessageBuilder: (one) => (builder = one) }, context);
        console.log(JSON.stringify(await Promise.all(requests.map(builder.build))));
    """
    shutil.copy(plugin / "index.js", plugin / "plugin.mjs")
    given = [
        {"session": {"sessionId": session.id}, "cwd": session.cwd},
        [{"role": "user", "content": session.records[0]["content"]}],
        [{"role": "user", "content": [text("Context summary:\n\nInvoices.")]}],
    ]
    command = [shutil.which("node"), "--input-type=module", "-e", script, json.dumps(given)]
    (first,), (compacted,) = json.loads(
        subprocess.run(command, cwd=plugin, env=env, capture_output=True, check=True).stdout
    )
    assert first["content"][1]["text"].startswith("[threadkeep recall] Earlier in this")
    assert "> Tidy the invoices." in compacted["content"][1]["text"]


def test_a_first_prompt_with_no_time_comes_before_its_reply(home, memory):
    session = Cline(home).user("why?").assistant("Because.")
    document = json.loads(session.path.read_text())
    document["messages"][0].pop("ts", None)
    for path in session.path.parent.iterdir():
        path.unlink()
    save(session.path, document)
    memory.sync()
    assert texts(memory, session.id) == ["why?", "Because."] and memory.sessions()[0].updated.month == 3
