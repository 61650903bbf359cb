"""What is particular to Roo Code's task folders."""

import json
import shutil

import pytest
from agents.cline import text
from agents.roo_code import Roo
from helpers import holders, read_files


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_words_that_come_with_an_approval_or_a_refusal_are_the_users(home, memory):
    session = Roo(home).user("go")
    session.tool(
        "list_files", {"path": "src"}, '{"status":"approved","feedback":"only \\"src\\""}\n\ncart.py'
    )
    session.tool("list_files", {"path": "/"}, '{"status":"denied","feedback":"not there"}')
    session.tool("mcp--shop--review", {"id": 1}, '{"status":"open","feedback":"a customer wrote this"}')
    session.call(
        "ask_followup_question", {"question": "Which?", "follow_up": [{"text": "A", "mode": "code"}]}
    )
    session.user("neither").send(text("[read_file for 'cart.py']\nFile: cart.py\n1 | total"))
    memory.sync()
    messages = memory.show(session.id).messages
    assert [one.text for one in messages if one.role == "user"] == [
        "go",
        'only "src"',
        "not there",
        "neither",
    ]
    assert [one.text for one in messages if one.role == "assistant"] == ["Which?"]
    assert holders(memory, "customer") == holders(memory, "total") == [session.id]


def test_approval_with_words_does_not_take_an_older_calls_result(home, cli, memory):
    session, heading = Roo(home).user("go"), text("[execute_command for 'make'] Result:")
    session.message("assistant", text("<execute_command>\n<command>make</command>\n</execute_command>"))
    approval = "The user approved this operation and provided the following context:"
    output = "Command executed in terminal within working directory '/work/shop'. Exit code: 2\nOutput:\nno"
    session.send(heading, text(f"{approval}\n<feedback>\njust once\n</feedback>"), heading, text(output))
    assert picked(cli.json("show", session.id, "--work")["commands"], "text", "exit_code") == [("make", 2)]
    assert [hit.role for hit in memory.search("once")] == ["user"]


def test_commands_edits_and_tasks(home, cli):
    diff = "<<<<<<< SEARCH\n:start_line:4\n-------\na = 1\n=======\na = 2\n>>>>>>> REPLACE"
    several = "".join(
        f"<file><path>{name}</path><diff><content><![CDATA[\n{diff}\n]]></content></diff></file>"
        for name in "bc"
    )
    session = Roo(home).user("go").shell("make", "Exit code: 9").shell("make test", "1 failed", code=2)
    session.tool("apply_diff", {"path": "a", "diff": diff}, '{"path":"a","operation":"modified"}')
    session.message("assistant", text(f"<apply_diff>\n<args>{several}</args>\n</apply_diff>"))
    session.send(text("[apply_diff for 'b' and 1 more file] Result:"), text("Changes applied."))
    session.tool("write_to_file", {"path": "d", "content": "x"}, '{"status":"error","error":"read-only"}')
    session.tool("read_file", {"files": [{"path": "e", "line_ranges": None}]}, "File: e")
    session.tool("update_todo_list", {"todos": "[x] Edit\n[-] Test"}, "Todo list updated successfully.")
    work = cli.json("show", session.id, "--work")
    assert picked(work["commands"], "text", "exit_code") == [("make", 0), ("make test", 2)]
    assert picked(work["edits"], "before", "after")[:3] == [("a = 1\n", "a = 2\n")] * 3
    assert work["files_changed"] == [f"/work/shop/{name}" for name in "abc"]
    assert work["files_read"] == ["/work/shop/e"]
    assert picked(work["tasks"], "text", "status") == [("Edit", "completed"), ("Test", "in_progress")]


def test_each_request_is_counted_once_under_the_model_of_its_time(home, cli):
    session = Roo(home).spend(apiProtocol="anthropic").user("go", "\n<model>small</model>")
    cli("sync")
    counts = {"apiProtocol": "anthropic", "tokensIn": 100, "tokensOut": 5, "cacheReads": 70}
    session.panel[0]["text"] = json.dumps(counts)
    session.assistant("Done.").spend(**counts | {"tokensIn": 10}).user("again", "\n<model>large</model>")
    rows = cli.json("show", session.id, "--work")["usage"]
    assert sorted(picked(rows, "model", "input", "cache_read")) == [("large", 10, 70), ("small", 30, 70)]


def test_condensing_after_a_sync_repeats_nothing(home, memory):
    session = Roo(home).user("early heron").shell("ls", "egret")
    memory.sync()
    session.compact("birds").user("late stork")
    assert memory.sync().messages == 2


def test_storage_that_the_editors_settings_name(tmp_path, home, memory):
    (default := home / Roo.folder).mkdir(parents=True)
    setting = '"roo-cline.customStoragePath"'
    (default.parent.parent / "settings.json").write_text(
        f'{{\n  // {setting}: "/before",\n  {setting}: "{tmp_path}/my tasks",\n}}'
    )
    session = Roo(home, root=tmp_path / "my tasks").user("moved marmot")
    memory.sync()
    files = read_files(session.path.parent)
    shutil.rmtree(session.path.parent)
    memory.restore(session.id)
    assert read_files(session.path.parent) == files and len(files) == 3


def test_only_the_command_lines_tasks_have_a_resume_command(home, memory):
    session = Roo(home, root=home / ".vscode-mock/global-storage").user("go")
    memory.sync()
    assert memory.show(session.id).resume.endswith(f"roo --session-id {session.id}")


def test_setup_reaches_each_editor_that_has_it(home, cli):
    storages = [home / Roo.folder, home / ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline"]
    for storage in storages:
        storage.mkdir(parents=True)
    assert "roo-code: done" in cli("setup", "--yes", "--allow-tools").stdout
    for storage in storages:
        server = json.loads((storage / "settings/mcp_settings.json").read_text())["mcpServers"]["threadkeep"]
        assert server["args"][-1] == "mcp" and "memory_recall" in server["alwaysAllow"]
    assert (home / ".roo/skills/threadkeep/SKILL.md").exists()
    cli("setup", "--remove", "--yes")
    assert [name for name in read_files(home) if "backup" not in name] == []


def test_a_prompt_is_the_users_in_a_tag_on_one_line_or_with_none(home, memory):
    session = Roo(home).send(text("<task>why so slow?</task>")).message("assistant", text("It swaps."))
    session.send(text("and now?")).message("assistant", text("Still."))
    session.send(text("[ERROR] You did not use a tool")).send(text("[Some new notice] of the harness"))
    memory.sync()
    said = [one.text for one in memory.show(session.id).messages if one.role == "user"]
    assert said == ["why so slow?", "and now?"]


@pytest.mark.parametrize("content", ['"words"', "7"])
def test_a_file_that_has_become_a_bare_value_is_named(home, cli, content):
    session = Roo(home).user("go")
    cli("sync")
    session.path.write_text(content)
    assert "--replace-damaged" in cli("doctor", status=3).stdout
    assert "no JSON object" in cli("sync", status=3).stdout
