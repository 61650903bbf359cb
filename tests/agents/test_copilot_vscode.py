import json

import pytest
from agents import Claude
from agents.copilot_vscode import CopilotVscode, CopilotVscodeDocument
from agents.files import save
from helpers import holders, sql, texts
from readings import fields, labelled, outcomes, said, spawned, spent, typed, work

from threadkeep.agents import AGENTS

both_layouts = pytest.mark.parametrize("Agent", [CopilotVscode, CopilotVscodeDocument])
CART = {"$mid": 1, "path": "/work/shop/cart.py", "scheme": "file"}


def test_who_spoke(home, memory):
    session = CopilotVscode(home).user("move the carts")
    session.user('@agent Continue: "Continue to iterate?"', confirmation="Continue")
    session.user("[Terminal 3 notification: it ended]", isSystemInitiated=True)
    session.show({"kind": "questionCarousel", "questions": [], "data": {"db": {"selectedValue": "Postgres"}}})
    answers = {"answers": {"db": {"selected": ["Postgres"], "freeText": None, "skipped": False}}}
    session.tool("vscode_askQuestions", {"questions": [{"header": "db"}]}, json.dumps(answers))
    session.user("thanks").set("requests", 3, "result", to={"errorDetails": {"message": "Rate limited"}})
    session.set("inputState", "inputText", to="an unsent walrus")
    assert typed(memory, session) == ["move the carts", "Postgres", "thanks"]
    assert labelled(memory, session)[-1] == ("tool", "notice", "Rate limited")
    assert holders(memory, "walrus") == []


def test_response_that_is_synced_as_it_streams_is_there_once(home, cli, memory):
    session = CopilotVscode(home).user("why?").assistant("Look")
    memory.sync()
    session.show({"value": "Look at "}, {"kind": "inlineReference", "inlineReference": CART}, since=0)
    running = {"kind": "terminal", "commandLine": {"original": "make", "userEdited": "make -j2"}}
    command = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolCallId": "a"}
    reading = command | {"toolId": "copilot_readFile", "toolCallId": "b", "invocationMessage": "Reading"}
    session.show({"value": " first."}, command | {"toolSpecificData": running}, reading)
    memory.sync()
    ended = running | {"terminalCommandOutput": {"text": "no rule"}, "terminalCommandState": {"exitCode": 2}}
    session.show(command | {"toolSpecificData": ended}, reading, since=3)
    memory.sync()
    calls = [
        {"name": "run_in_terminal", "id": "a__vscode-1", "arguments": '{"command": "make"}'},
        {"name": "read_file", "id": "b__vscode-2", "arguments": '{"filePath": "cart.py"}'},
    ]
    results = {call["id"]: {"content": [{"value": "as the model saw it"}]} for call in calls}
    session.finish(toolCallRounds=[{"response": "Look at it", "toolCalls": calls}], toolCallResults=results)
    expected = ["why?", "Look at `cart.py` first.", "make -j2", "no rule", "cart.py", "as the model saw it"]
    assert [text for _, text in said(memory, session)] == expected
    assert outcomes(cli, session) == [("make -j2", True, 2)]


def test_undone_turns_stay_and_a_compacted_log_adds_nothing(home, store, memory):
    session = (
        CopilotVscode(home).user("first").user("undone").assistant("gone").undo().user("instead").finish()
    )
    assert typed(memory, session) == ["first", "undone", "instead"]
    size = sql(store, "SELECT sum(size) FROM chunks")
    session.path.write_text(json.dumps({"kind": 0, "v": session.document}) + "\n")
    save(session.path.with_suffix(".json"), "an older copy")
    save(session.path.parents[1] / f"GitHub.copilot-chat/transcripts/{session.id}.jsonl", "a copy for hooks")
    assert texts(memory, session.id) == [text for _, text in said(memory, session)]
    assert sql(store, "SELECT sum(size) FROM chunks") == size and len(memory.sessions()) == 1


def test_lost_line_costs_only_its_prompt_and_an_unfinished_one_nothing(home, memory):
    session = CopilotVscode(home).user("first").user("lost").assistant("second reply").user("third")
    session.assistant("third reply").raw(b'{"kind":1,"k":["custom')
    assert memory.sync().gaps == []
    other = session.path.with_name("other.jsonl")
    other.write_text(session.path.read_text().replace('"text":"lost"', '"text":lost'))
    assert [gap.path for gap in memory.sync().gaps] == [str(other)]
    assert texts(memory, "other") == ["first", "second reply", "third", "third reply"]


@both_layouts
def test_commands_edits_tasks_and_usage(Agent, home, cli, memory):
    session = Agent(home).user("go", modelId="copilot/gpt-5").shell("make", "no rule", code=2)
    changes = [{"filePath": f"/work/shop/{name}", "oldString": "1", "newString": "2"} for name in "ab"]
    session.tool("multi_replace_string_in_file", {"replacements": changes}, "edited")
    session.show({"value": "\n````\n"}, {"kind": "textEditGroup", "uri": CART, "edits": [[{"text": "2"}]]})
    session.tool("memory", {"command": "create", "path": "/memories/a.md", "file_text": "x"}, "saved")
    session.tool(
        "manage_todo_list", {"todoList": [{"id": 1, "title": "Ship", "status": "not-started"}]}, "ok"
    )
    found = work(cli, session.finish(promptTokens=900, outputTokens=40))
    assert outcomes(cli, session) == [("make", True, 2)]
    assert found["files_changed"] == ["/work/shop/a", "/work/shop/b"]
    assert fields(found["tasks"], "text", "status") == [("Ship", "pending")]
    assert spent(cli, session)["gpt-5"][:2] == (900, 40)
    assert "assistant" not in [role for role, _ in said(memory, session)]


def test_cancelled_response_keeps_its_edits_and_its_refused_command(home, cli):
    session = CopilotVscode(home).user("go")
    session.show({"kind": "textEditGroup", "uri": CART, "edits": [[{"text": "total = 0"}], []]})
    details = {"kind": "terminal", "commandLine": {"original": "rm -r old"}}
    refused = {"toolId": "run_in_terminal", "toolCallId": "a", "isConfirmed": {"type": 0}}
    session.show({"kind": "toolInvocationSerialized", "toolSpecificData": details} | refused).user("stop")
    assert work(cli, session)["files_changed"] == [CART["path"]]
    assert outcomes(cli, session) == [("rm -r old", True, None)]


def test_subagent_has_its_task_its_calls_and_its_report(home, cli, memory):
    root = CopilotVscode(home).user("delegate")
    child = CopilotVscode(home, parent=root).shell("wc -l", "7")
    child.task |= {"description": "Count carts", "result": "Seven."}
    child.user("count them")
    assert [text for _, text in said(memory, child)] == ["count them", "wc -l", "7", "Seven."]
    assert spawned(cli, root) == [child.id] and memory.show(child.id).session.title == "Count carts"


@pytest.mark.parametrize(
    "user",
    [
        "Library/Application Support/Code - Insiders/User",
        "AppData/Roaming/Code/User",
        ".vscode-server/data/User",
    ],
)
def test_places_and_kinds_of_window(user, home, memory):
    remote, unsaved, empty = (CopilotVscode(home, root=home / user, cwd=f"/{n}").user("go") for n in range(3))
    save(remote.path.parents[1] / "workspace.json", {"folder": "vscode-remote://wsl%2BUbuntu/srv/shop"})
    save(file := home / "Workspaces/17/workspace.json", {"folders": [{"path": "/srv/first"}, {"path": "/b"}]})
    save(unsaved.path.parents[1] / "workspace.json", {"workspace": file.as_uri()})
    save(home / user / "globalStorage/emptyWindowChatSessions" / empty.path.name, empty.path.read_text())
    empty.path.unlink()
    save(remote.path.parents[1] / "GitHub.copilot-chat/memory-tool/memories/repo/db.md", "the ibex table")
    CopilotVscode(home, root=home / user)  # Each new window makes a chat with nothing in it.
    CopilotVscode(home, root=home / ".config/Cursor/User").user("another editor's")
    assert memory.sync().gaps == []
    assert {one.id: one.cwd for one in memory.sessions()} == {
        remote.id: "/srv/shop",
        unsaved.id: "/srv/first",
        empty.id: None,
    }
    assert [hit.project for hit in memory.search("ibex")] == ["/srv/shop"]


def test_setup_serves_each_build_and_is_undone(home, cli):
    files = [home / f".config/{build}/User/mcp.json" for build in ("Code", "VSCodium")]
    for file in files:
        save(file, mine := '{\n  // mine\n  "servers": {}\n}')
    cli("setup", "--yes")
    assert all('"threadkeep"' in file.read_text() and '"stdio"' in file.read_text() for file in files)
    (hooks,) = (home / ".copilot/hooks").iterdir()
    assert json.loads(hooks.read_text())["hooks"]["Stop"][0]["command"].endswith("hook copilot-vscode end")
    cli("setup", "--remove", "--yes")
    assert [file.read_text() for file in files] == [mine, mine] and not hooks.exists()


def test_of_all_the_hooks_that_the_editor_runs_one_speaks(home, cli):
    def heard(client):
        transcript = f"{home}/.config/Code/User/workspaceStorage/a/GitHub.copilot-chat/transcripts/s.jsonl"
        event = {"hook_event_name": "SessionStart", "session_id": "s", "transcript_path": transcript}
        given = json.dumps(
            event | {"timestamp": "2026-03-14T12:00:00Z", "cwd": "/work/shop", "source": "new"}
        )
        output = cli("hook", client, "start", input=given, VSCODE_CWD="/").stdout
        return output.strip() and json.loads(output)["hookSpecificOutput"]["additionalContext"]

    Claude(home).user("Add a dark theme.").assistant("The settings page has a dark theme.")
    cli("sync")
    assert "Earlier in this" in heard("copilot-cli")
    cli("setup", "copilot-vscode", "--yes")
    assert heard("copilot-cli") == heard("claude-code") == "" and "Earlier in this" in heard("copilot-vscode")


def test_failure_is_a_command_whose_exit_code_is_stated():
    def failure(output, tool="run_in_terminal"):
        event = {"tool_name": tool, "tool_input": {"command": "make"}, "tool_response": output}
        return AGENTS["copilot-vscode"].host.failure(event)

    assert failure(told := "no rule\n\nCommand exited with code 2") == ("make", told)
    assert (
        failure("built") is failure(told, "read_file") is failure("^C\nCommand exited with code 130") is None
    )
