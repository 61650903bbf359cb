"""Cursor's traps: three stores of one chat, a huge live database, and hooks that were meant for another."""

import json
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from agents import Claude
from agents.cursor import CursorCli, CursorEditor, CursorTranscript, slug
from helpers import by_id, holders, kept_bytes, read_files, repository, sql, texts, write_files
from residue import traces

from threadkeep import Memory
from threadkeep.api.store import Store
from threadkeep.upkeep.doctor.hook_failures import recent

NOTIFIED = "<system_notification>\nThe task has finished: build kiwi\n</system_notification>\n"
CANNED = "Briefly inform the user about the task result and perform any follow-up actions (if needed)."


def said(memory, session):
    return [(message.role, message.text) for message in memory.show(session.id).messages]


def calls(store):
    return sql(store, "SELECT kind, failed, exit_code FROM calls ORDER BY message")


@pytest.mark.parametrize("Stored", [CursorEditor, CursorCli])
def test_a_chat_in_a_database_and_a_transcript_is_one(Stored, home, memory):
    stored = Stored(home)
    copy = CursorTranscript(home, id=stored.id)
    for step in range(3):
        stored.user("go on").reason(f"hm {step}").assistant(f"Step {step}.").shell("make", f"made {step}")
        copy.user("go on").reason(f"Step {step}.\n\nhm {step}").tool("Shell", {"command": "make", "a": 1})
        copy.end_turn()
        assert memory.sync().gaps == []
    expected = [text for n in range(3) for text in ("go on", f"hm {n}", f"Step {n}.", "make", f"made {n}")]
    assert len(memory.sessions()) == 1 and texts(memory, stored.id) == expected
    memory.rebuild()
    assert texts(memory, stored.id) == expected


def test_a_transcript_that_comes_first_gives_way_and_one_that_goes_on_is_read(home, memory):
    copy = CursorTranscript(home).user("first").assistant("One.")
    memory.sync()
    CursorEditor(home, id=copy.id).user("first").assistant("One.").shell("ls", "a b")
    copy.at = datetime(2026, 4, 1, tzinfo=UTC)
    copy.shell("ls").user("second, on a remote machine").assistant("Two.")
    memory.sync()
    assert texts(memory, copy.id) == ["first", "One.", "ls", "a b", "second, on a remote machine", "Two."]


def test_a_prompt_that_only_the_transcript_has_does_not_put_it_ahead_for_good(home, memory):
    stored = CursorEditor(home).user("first").user("second").shell("ls", "a b")
    CursorTranscript(home, id=stored.id).user("first").user("a hook's follow-up").user("second").shell("ls")
    memory.sync()
    assert texts(memory, stored.id).count("ls") == texts(memory, stored.id).count("second") == 1


def test_the_editor_on_windows_and_its_transcript_in_wsl_are_one(home, tmp_path, open_memory):
    profile = tmp_path / "Users/ana"
    uri = {"external": "vscode-remote://wsl%2Bubuntu/work/shop", "fsPath": "\\work\\shop"}
    stored = CursorEditor(
        home, root=profile / "AppData/Roaming/Cursor", document={"workspaceIdentifier": {"uri": uri}}
    )
    stored.user("hello").shell("ls", "a b")
    CursorTranscript(home, id=stored.id, is_trusted=False).user("hello").shell("ls")
    memory = open_memory(PATH=f"{profile}/AppData/Local/Microsoft/WindowsApps")
    memory.sync()
    assert [(found.cwd, found.messages) for found in memory.sessions()] == [("/work/shop", 3)]


def test_an_excluded_chat_stays_out_although_its_transcript_names_no_folder(home, store, open_memory):
    stored = CursorEditor(home, cwd="/work/payroll").user("salary kiwi")
    CursorTranscript(home, id=stored.id, cwd="/work/payroll", is_trusted=False).user("salary kiwi")
    open_memory(THREADKEEP_EXCLUDE_PROJECTS="/work/payroll").sync()
    assert traces(store, "kiwi") == []


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="only Linux counts what a process reads")
def test_a_new_turn_does_not_read_the_database_whole(home, memory):
    chats = [CursorEditor(home).user(f"old {number}") for number in range(12)]
    for chat in chats:
        chat.rewrite(0, attachedCodeChunks="x" * 10_000).set(conversationState="y" * 200_000)
        chat.put(f"agentKv:blob:{chat.id}", "z" * 2_000_000)
    memory.sync()
    chats[0].user("new heron")
    memory.sync()
    chats[0].user("new egret")
    before = bytes_read()
    assert memory.sync().messages == 1
    assert bytes_read() - before < 2_000_000 < chats[0].path.stat().st_size / 10


def test_a_first_sync_that_is_stopped_goes_on_where_it_was(home, env):
    for number in range(30):
        CursorEditor(home).user(f"{number} {'long prompt ' * 15_000}")
    with Store.open(env=env) as store:
        first = store.sync(lambda progress: True).bytes
        second = store.sync().bytes
        assert 0 < second < first / 2
    with Memory.open(env=env) as memory:
        assert len(memory.sessions()) == 30 and memory.check() == []


def test_rows_that_are_late_rewritten_or_updated_in_place_are_noticed(home, memory):
    chat = CursorEditor(home).user("start").assistant("late").assistant("early")
    for number in range(20):
        chat.assistant(f"filler {number}")
    chat.put(chat.key(1), None).assistant("It is")
    for _ in range(4):
        CursorEditor(home).user("another chat")
    memory.sync()
    chat.rewrite(1).rewrite(2, text="corrected")
    assert memory.sync().gaps == [] and {"late", "corrected"} < set(texts(memory, chat.id))
    grown = json.dumps(chat.records[-1] | {"text": "It is done."})
    chat.execute("UPDATE cursorDiskKV SET value = ? WHERE key = ?", grown, chat.key(-1))
    memory.sync()
    assert texts(memory, chat.id)[-1] == "It is done." and "It is" not in texts(memory, chat.id)
    chat.execute("VACUUM")
    chat.user("after a vacuum")
    assert memory.sync().messages == 1


def test_a_running_editor_is_read_and_a_deleted_chat_is_kept(home, memory):
    chat = CursorEditor(home)
    with closing(sqlite3.connect(chat.path, isolation_level=None)) as connection:
        chat.options["connection"] = connection
        CursorEditor(home, connection=connection).set(text="a draft in an empty tab")
        chat.user("run it").call("run_terminal_command_v2", {"command": "make"}, status="loading")
        memory.sync()
        ended = {"status": "completed", "result": json.dumps({"output": "no rule", "exitCodeV2": 2})}
        chat.rewrite(-1, toolFormerData=chat.records[-1]["toolFormerData"] | ended)
        memory.sync()
        chat.execute("DELETE FROM cursorDiskKV WHERE key LIKE ?", f"%{chat.id}%")
        memory.sync()
    assert [(found.id, found.on_disk) for found in memory.sessions()] == [(chat.id, False)]
    assert texts(memory, chat.id) == ["run it", "make", "no rule"]


def test_what_an_edited_prompt_left_behind_comes_before_it(home, memory):
    chat = CursorEditor(home).user("hello").user("use redis").assistant("Redis it is.")
    del chat.document["fullConversationHeadersOnly"][1:]
    chat.put(f"bubbleId:{chat.id}:stray", chat.records[0] | {"createdAt": chat.iso()})
    chat.user("use sqlite").assistant("SQLite it is.")
    memory.sync()
    assert texts(memory, chat.id) == ["hello", "use redis", "Redis it is.", "use sqlite", "SQLite it is."]


def test_damage_costs_one_chat_or_one_bubble(home, store, memory):
    broken, scarred = (
        CursorEditor(home).user("lost"),
        CursorEditor(home).user("one").user("two").user("three"),
    )
    broken.put(f"composerData:{broken.id}", '{"blobEncryptionKey": "zq7okapi", "fullConv')
    scarred.put(scarred.key(1), '{"type": 1, "text": "tw')
    causes = sorted(gap.cause for gap in memory.sync().gaps)
    assert len(causes) == 2 and broken.id in "".join(causes) and "not valid JSON" in "".join(causes)
    assert texts(memory, scarred.id) == ["one", "three"] and traces(store, "zq7okapi") == []
    broken.set()
    assert len(memory.sync().gaps) == 1 and texts(memory, broken.id) == ["lost"]


def test_old_chats_are_inline_and_placed_by_their_workspace(home, memory):
    inline = [
        {"type": 1, "bubbleId": "a", "text": "add a cart"},
        {"type": 2, "bubbleId": "b", "text": "Here:", "codeBlocks": [{"content": "class Cart: ..."}]},
    ]
    inline[1]["tokenCount"] = {"inputTokens": 900, "outputTokens": 40}
    chat = CursorEditor(home, document={"workspaceIdentifier": None, "conversation": inline})
    storage = write_files(
        chat.root / "User/workspaceStorage/9f", {"workspace.json": '{"folder": "file:///c%3A/my%20shop"}'}
    )
    with closing(sqlite3.connect(storage / "state.vscdb", isolation_level=None)) as db:
        db.executescript(chat.schema)
        listed = json.dumps({"allComposers": [{"composerId": chat.id}]})
        db.execute("INSERT INTO ItemTable VALUES ('composer.composerData', ?)", (listed,))
    assert memory.sync().gaps == []
    assert texts(memory, chat.id) == ["add a cart", "Here:\n\nclass Cart: ..."]
    assert memory.sessions()[0].cwd == "c:/my shop"


def test_the_catalogue_gives_titles_and_parents(home, store, memory):
    parent = CursorEditor(home).user("delegate").call("task_v2", {"prompt": "look"}, toolCallId="t1")
    parent.rewrite(-1, tokenCount={"inputTokens": 900, "outputTokens": 40}).set(createdOnBranch="fix-cart")
    child = CursorEditor(home).user("look")
    for _ in range(4):
        CursorEditor(home).user("another chat")
    memory.sync()
    child.execute(
        "CREATE TABLE composerHeaders (composerId TEXT PRIMARY KEY, isSubagent INTEGER, value TEXT)"
    )
    entry = {"name": "Looking", "subagentInfo": {"parentComposerId": parent.id, "toolCallId": "t1"}}
    child.insert("composerHeaders", composerId=child.id, value=json.dumps(entry))
    memory.sync()
    found = by_id(memory.sessions())[child.id]
    assert (found.title, found.relation, found.parent) == ("Looking", "subagent", parent.id)
    assert holders(memory, "delegate", branch="fix-cart") == [parent.id]
    assert sql(store, "SELECT input, output FROM usage") == [(900, 40)]


def test_who_spoke_in_the_editor(home, memory):
    chat = CursorEditor(home).user("<my_tag>typed</my_tag> by hand")
    chat.bubble(type=1, isSimulatedMsg=True, text=f"{NOTIFIED}<user_query>{CANNED}</user_query>")
    chat.bubble(type=1, isSimulatedMsg=True, text="Commit and push.")
    asked = {"questions": [{"id": "q", "prompt": "Which?", "options": [{"id": "a", "label": "Postgres"}]}]}
    answer = {"questionId": "q", "selectedOptionIds": ["a"], "freeformText": "version 16"}
    chat.call("ask_question", asked, {"answers": [answer]})
    chat.bubble(errorDetails={"message": "Error", "error": json.dumps({"details": {"detail": "Too long."}})})
    memory.sync()
    spoken = [text for role, text in said(memory, chat) if role == "user"]
    assert spoken == ["<my_tag>typed</my_tag> by hand", "Postgres\nversion 16"]
    assert [hit.role for hit in memory.search("kiwi")] == ["tool"] and said(memory, chat)[-1] == (
        "tool",
        "Too long.",
    )


def test_who_spoke_in_the_cli(home, store, memory):
    attached = "[Image]\n<attached_files>\n<user_query>a quoted walrus</user_query>\n</attached_files>\n"
    chat = CursorCli(home).user("why is </user_query> shown?", before=attached).assistant("Done.")
    chat.own_command("make", "no rule", 2).user(CANNED, before=NOTIFIED).assistant("Done.")
    told = "User questions responses:\nQuestion db: Selected option(s) pg, freeform: v16"
    told += "\nQuestion b: No answer provided"
    chat.tool("AskQuestion", {"title": "Which?"}, told).shell("false", "oh no", 1)
    assert memory.sync().gaps == [] and holders(memory, "walrus") == []
    spoken = [text for role, text in said(memory, chat) if role != "tool"]
    assert spoken == ["why is </user_query> shown?", "Done.", "!make", "Done.", "pg\nv16"]
    assert calls(store) == [("command", 1, 2), (None, 0, None), ("command", 1, 1)]
    assert memory.show(chat.id).resume == f"cd /work/shop && cursor-agent --resume {chat.id}"
    shutil.rmtree(chat.path.parent)
    memory.sync()
    assert memory.show(chat.id).resume is None


def test_edits_are_known_in_each_form(home, store, memory):
    shop = repository(home / "shop")
    old = "".join(f"untouched_{number} = 0\n" for number in range(50))
    new = old.replace("untouched_25 = 0", "total = round(price * count, 2)")
    write_files(shop, {"cart.py": new, "tax.py": "RATE = lookup_rate(country)\n"})
    chat = (
        CursorEditor(home, cwd=shop)
        .user("round it")
        .put("composer.content.a", old)
        .put("composer.content.b", new)
    )
    contents = {"beforeContentId": "composer.content.a", "afterContentId": "composer.content.b"}
    chat.call("edit_file_v2", {"relativeWorkspacePath": "cart.py"}, contents)
    chat.call("delete_file", {"relativeWorkspacePath": "old.py"}, userDecision="rejected")
    other = CursorCli(home, cwd=shop).user("add tax")
    other.tool("CreatePlan", {"plan": "# Tax", "todos": [{"content": "write it"}]}, "ok")
    other.tool("Write", {"path": f"{shop}/tax.py", "contents": "RATE = lookup_rate(country)\n"}, "ok")
    other.tool(
        "CallMcpTool", {"server": "user-threadkeep", "toolName": "memory_recall", "arguments": {}}, "orca"
    )
    memory.sync()
    assert [edit.session for edit in memory.why(f"{shop}/cart.py", 26)] == [chat.id]
    assert [edit.session for edit in memory.why(f"{shop}/tax.py", 1)] == [other.id]
    assert sorted(calls(store)) == [
        ("edit", 0, None),
        ("edit", 0, None),
        ("edit", 1, None),
        ("plan", 0, None),
    ]
    assert b"untouched_9" not in kept_bytes(store) and holders(memory, "orca") == []


def test_long_output_is_taken_only_from_cursors_own_files(home, memory):
    spill = ".cursor/projects/work-shop/agent-tools/1f.txt"
    write_files(home, {spill: "undefined symbol zebra_init", "diary.txt": "private okapi"})
    chat = CursorCli(home).user("build")
    for name in (spill, "diary.txt"):
        chat.tool(
            "Shell", {"command": "make"}, f"Exit code: 2\n\nCommand output has been written to: {home / name}"
        )
    memory.sync()
    (home / spill).unlink()
    chat.assistant("It failed.")
    assert memory.sync().messages == 1
    assert holders(memory, "zebra_init") == [chat.id] and holders(memory, "okapi") == []


def test_a_transcripts_folder_is_found_and_never_guessed(home, memory):
    here = repository(home / "my-shop/api.v2")
    on_disk = CursorTranscript(home, cwd=here, is_trusted=False).user("hi")
    named = CursorTranscript(home, cwd="c:\\my-shop", is_trusted=False).tool(
        "Read", {"path": "C:\\my-shop\\a.py"}
    )
    unknown = CursorTranscript(home, cwd="/gone/my-shop", is_trusted=False).user("hi")
    memory.sync()
    sessions = by_id(memory.sessions())
    assert [sessions[one.id].cwd for one in (on_disk, named, unknown)] == [str(here), "C:\\my-shop", None]


def test_a_transcript_is_dated_forgotten_and_restored_by_its_prompts(home, store, memory):
    session = (
        CursorTranscript(home, at=datetime(2026, 3, 1, 18, 45, tzinfo=UTC)).user("early").assistant("kiwi")
    )
    session.at = datetime(2026, 3, 9, 6, 40, tzinfo=UTC)
    session.user("late").end_turn(status="error", error="Out of usage")
    memory.sync()
    times = [f"{message.time:%d %H:%M}" for message in memory.show(session.id).messages]
    assert times == ["01 18:45", "01 18:45", "09 06:40", "09 06:40"]
    written = session.path.read_bytes()
    session.path.unlink()
    memory.restore(session.id)
    assert session.path.read_bytes() == written
    memory.forget(until="2026-03-05")
    assert texts(memory, session.id) == ["late", "Out of usage"] and traces(store, "kiwi") == []


def test_the_older_text_transcript_and_plans(home, memory):
    text = "user:\n<user_query>\nfix it\n</user_query>\n\nassistant:\n[Thinking] Hm.\n"
    text += "[Tool call] Shell\n  command: make\n\n[Tool result] Shell\n\nassistant:\nFixed"
    path = f"projects/{slug('/work/shop')}/agent-transcripts/old.txt"
    write_files(home / ".cursor", {path: text, "plans/cart_1f.plan.md": "# Cart\nUse a heron."})
    memory.sync()
    write_files(home / ".cursor", {path: f"{text} at last.\n\nTurn ended: success."})
    assert memory.sync().gaps == []
    assert texts(memory, "old") == ["fix it", "Hm.", "make", "Fixed at last."]
    assert [hit.role for hit in memory.search("heron")] == ["summary"]


@pytest.mark.parametrize(
    "own", [None, '{\n  "version": 1, // mine\n  "hooks": {"sessionEnd": [{"command": "x"}]}\n}']
)
def test_setup_adds_to_both_files_and_is_undone(own, home, cli):
    write_files(home / ".cursor", {"mcp.json": '{"mcpServers": {}}'} | ({"hooks.json": own} if own else {}))
    before = read_files(home)
    cli("setup", "--yes")
    assert "already set up" in cli("setup", "--yes").stdout
    settings = json.loads((home / ".cursor/hooks.json").read_text().replace("// mine", ""))
    assert settings["version"] == 1 and settings["hooks"]["sessionEnd"][-1]["command"].endswith(
        "hook cursor end"
    )
    assert (
        json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]["threadkeep"]["args"][-1] == "mcp"
    )
    cli("setup", "--remove", "--yes")
    assert {name: data for name, data in read_files(home).items() if "-backup-" not in name} == before


def test_no_command_looks_like_a_comment_to_cursor(home, cli):
    cli("setup", "cursor", "--yes", THREADKEEP_EXCLUDE_PATHS="/work/*/private//logs")
    written = (home / ".cursor/hooks.json").read_text()
    assert "//" not in written and "/*" not in written
    command = json.loads(written)["hooks"]["sessionStart"][0]["command"]
    assert "THREADKEEP_EXCLUDE_PATHS=/work/*/private//logs" in shlex.split(command)


@pytest.fixture
def shop(home):
    return str(repository(home / "shop"))


@pytest.fixture
def fire(home, store, env, shop):
    """Runs the hooks of an event as Cursor does: its own, then Claude Code's. Gives what they add."""

    def run(event, claudes_event, **fields):
        listed = []
        for name, section in ((".cursor/hooks.json", event), (".claude/settings.json", claudes_event)):
            groups = (
                json.loads((home / name).read_text())["hooks"].get(section, [])
                if (home / name).exists()
                else []
            )
            listed += [
                (hook["command"], (home / name).parent) for one in groups for hook in one.get("hooks", [one])
            ]
        given = {"conversation_id": "today", "hook_event_name": event, "cursor_version": "2026.02.13-41ac335"}
        given = json.dumps(given | {"workspace_roots": [shop], "transcript_path": None} | fields)
        variables = env | {
            "CURSOR_VERSION": "2026.02.13",
            "CURSOR_PROJECT_DIR": shop,
            "CLAUDE_PROJECT_DIR": shop,
        }
        scripts = [
            (f"{command} <<'CURSOR_HOOK_EOF'\n{given}\nCURSOR_HOOK_EOF", cwd) for command, cwd in listed
        ]
        printed = [
            subprocess.check_output(script, shell=True, cwd=cwd, env=variables) for script, cwd in scripts
        ]
        assert listed and recent(str(store)) == []
        return [json.loads(reply)["additional_context"] for reply in printed if reply]

    return run


@pytest.mark.parametrize("set_up", [["cursor"], ["claude-code"], ["cursor", "claude-code"]])
def test_cursor_is_answered_once_as_itself_whoever_the_hooks_were_for(set_up, home, shop, cli, memory, fire):
    Claude(home, cwd=shop).user("Round the invoice totals").assistant("They are rounded once.")
    cli("sync")
    cli("setup", *set_up, "--yes")
    (reminder,) = fire("sessionStart", "SessionStart", session_id="today", is_background_agent=False)
    assert reminder.startswith("[threadkeep recall]")
    session = CursorTranscript(home, id="today", cwd=shop).user("unsynced marmot")
    assert fire("preCompact", "PreCompact", trigger="auto") == []
    session.path.unlink()
    memory.sync()
    assert [(hit.client, hit.session) for hit in memory.search("marmot")] == [("cursor", "today")]


def test_claude_code_in_cursors_terminal_is_still_claude_code(home, shop, cli):
    Claude(home, cwd=shop).user("Round the invoice totals").assistant("They are rounded once.")
    cli("sync")
    cli("setup", "cursor", "--yes")
    given = json.dumps({"session_id": "today", "cwd": shop, "hook_event_name": "SessionStart"})
    printed = cli("hook", "claude-code", "start", input=given, CURSOR_AGENT="1", CURSOR_TRACE_ID="1f").stdout
    assert json.loads(printed)["hookSpecificOutput"]["hookEventName"] == "SessionStart"


def test_hints_reach_cursor(home, shop, cli, fire):
    error = "Error: connect ECONNREFUSED 127.0.0.1:5433"
    for request in (
        "Add a dark theme to the settings page.",
        "Invoices round each line.",
        "Upgrade the linter.",
    ):
        Claude(home, cwd=shop).user(request).assistant("That is done now.")
    earlier = CursorCli(home, cwd=shop).user(
        "The webhook sender retries forever when the merchant answers 410 Gone."
    )
    earlier.shell("make itest", error, 2).shell("docker compose up -d db", "Started").shell(
        "make itest", "4 passed"
    )
    earlier.assistant("The webhook sender now gives up on 410 Gone: the merchant has removed that endpoint.")
    cli("sync")
    cli("setup", "cursor", "--yes")
    (hint,) = fire(
        "beforeSubmitPrompt", "", prompt="The webhook sender still retries when a merchant is gone"
    )
    assert f"cursor:{earlier.id}" in hint
    failure = {"tool_name": "Shell", "tool_input": {"command": "make itest", "cwd": ""}, "cwd": ""}
    failure |= {"error_message": error, "failure_type": "error", "is_interrupt": False}
    assert fire("postToolUseFailure", "", **failure | {"failure_type": "permission_denied"}) == []
    assert "docker compose up -d db" in fire("postToolUseFailure", "", **failure)[0]


def test_a_window_with_several_folders_is_in_its_first(home, cli):
    shop, blog = repository(home / "shop"), repository(home / "blog")
    for folder in (shop, blog):
        Claude(home, cwd=folder).user(f"a quokka in the {folder.name}")
    cli("sync")
    with cli.mcp(WORKSPACE_FOLDER_PATHS=f"{shop},{blog}") as server:
        reply = server.call("memory_recall", query="quokka")
    assert "in the shop" in reply and "in the blog" not in reply
