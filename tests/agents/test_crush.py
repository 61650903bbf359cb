"""Finding Crush's databases, following its rows, and its speakers, work, usage and setup."""

import base64
import json
import shutil
import time

from agents import Claude
from agents.crush import Crush
from helpers import by_id, kept_bytes, repository, write_files
from readings import fields, labelled, outcomes, said, spawned, spent, work

CONFIG = '{\n  "permissions": {"allowed_tools": ["view"]}\n}\n'


def attached(path, text):
    return {
        "Path": path,
        "MIMEType": "text/plain; charset=utf-8",
        "Data": base64.b64encode(text.encode()).decode(),
    }


def test_each_listed_project_has_its_database(tmp_path, home, memory):
    shop, gone = (Crush(home, cwd=repository(tmp_path / name)).user("hello") for name in ("shop", "gone"))
    moved = Crush(home).user("hello")
    shutil.rmtree(gone.cwd)
    assert memory.sync().gaps == []
    assert {session.id: session.cwd for session in memory.sessions()} == {
        shop.id: shop.cwd,
        moved.id: moved.cwd,
    }
    assert memory.show(shop.id).resume == f"cd {shop.cwd} && crush --session {shop.id}"
    assert memory.show(moved.id).resume.endswith(f"crush --data-dir {moved.path.parent} --session {moved.id}")


def test_a_damaged_list_is_named_and_a_known_project_is_read_without_it(tmp_path, home, memory):
    session = Crush(home, cwd=repository(tmp_path / "shop")).user("unlisted")
    (listing := session.root / "projects.json").write_text('{"projects": [{"pa')
    Claude(home, cwd=session.cwd).user("hello")
    memory.sync()
    assert [gap.path for gap in memory.sync().gaps] == [str(listing)]
    assert by_id(memory.sessions())[session.id].cwd == session.cwd


def test_projects_that_share_a_database_are_told_by_their_tools(home, memory):
    shop = Crush(home, data="all").user("one").shell("ls", "a")
    other = Crush(home, data="all", cwd="/work/shop2").user("two").shell("ls", "b")
    silent = Crush(home, data="all").user("three")
    memory.sync()
    sessions = by_id(memory.sessions())
    assert [sessions[one.id].cwd for one in (shop, other, silent)] == ["/work/shop", "/work/shop2", None]


def test_a_streaming_reply_is_kept_once_it_is_finished(home, store, memory):
    session = Crush(home).user("go")
    session.message("assistant", "text", {"text": "The pool"}, finished_at=None, updated_at=int(time.time()))
    assert said(memory, session) == [("user", "go")]
    parts = json.dumps([{"type": "text", "data": {"text": "The pool is full."}}])
    session.execute("UPDATE messages SET parts = ?, finished_at = 1 WHERE role = 'assistant'", parts)
    session.user("and?").message("assistant", "text", {"text": "Cut off by a crash"}, finished_at=None)
    assert [text for _, text in said(memory, session)] == [
        "go",
        "The pool is full.",
        "and?",
        "Cut off by a crash",
    ]
    assert kept_bytes(store).count(b"The pool") == 1


def test_a_row_with_a_deleted_ones_number_is_read(home, memory):
    session = Crush(home).user("go").assistant("withdrawn")
    memory.sync()
    session.execute("DELETE FROM messages WHERE role = 'assistant'")
    assert [text for _, text in said(memory, session.assistant("instead"))] == ["go", "withdrawn", "instead"]


def test_who_spoke(home, memory):
    session = Crush(home).user("Analyze this codebase and create/update **AGENTS.md** to help")
    session.user("<loaded_skill>\n  <name>deploy</name>\n  <instructions>\nAll of it\n</loaded_skill>")
    session.user(
        "The previous session was interrupted because it got too long, the initial user request was: `a`"
    )
    session.message("user", "binary", attached("paste_1.txt", "a long paste"))
    session.message("user", "binary", attached("/work/shop/a.py", "x = 1"))
    session.message("user", "shell_command", {"command": "ls", "output": "a.py", "exit_code": 0})
    answers = 'Q1: Which?\nUser selected: ["pg","redis"]\nUser provided: both\nfor now'
    answers += "\n\nQ2: Ok?\nUser answered: no"
    session.tool("question", {}, answers)
    session.message("assistant", "finish", {"reason": "error", "message": "Quota", "details": "used up"})
    assert [one for one in labelled(memory, session) if one[1] not in ("output", "bash", "question")] == [
        ("tool", "notice", "Analyze this codebase and create/update **AGENTS.md** to help"),
        ("user", "", "/deploy"),
        ("user", "", "a long paste"),
        ("tool", "notice", "x = 1"),
        ("user", "", "!ls"),
        ("user", "answer", "pg, redis\nboth\nfor now\nno"),
        ("tool", "notice", "Quota\nused up"),
    ]


def test_a_pasted_text_can_be_forgotten(home, store, memory):
    Crush(home).message("user", "binary", attached("paste_1.txt", "the code is zx81q today"))
    memory.sync()
    memory.forget(text="zx81q")
    assert b"the code is [forgotten] today" in kept_bytes(store)


def test_work(home, cli):
    session = (
        Crush(home).shell("make", "no rule\nExit code 2").shell("cat log", "Exit code 1\nwas yesterday's")
    )
    session.shell("sleep 9", "Command was aborted before completion")
    session.tool("bash", {"command": "ls", "working_dir": "/work/shop/docs"}, "no output")
    edit = {"file_path": "a.py", "old_string": "x = 1", "new_string": "x = 2"}
    session.tool("edit", edit, "Content replaced", metadata=json.dumps({"old_content": "x = 1\ny = 1\n"}))
    session.tool("todos", {"todos": [{"content": "test it", "status": "in_progress"}]}, "Updated")
    assert outcomes(cli, session) == [
        ("make", True, 2), ("cat log", False, None), ("sleep 9", True, None), ("ls", False, None),
    ]  # fmt: skip
    done = work(cli, session)
    assert done["commands"][-1]["folder"] == "/work/shop/docs"
    assert fields(done["tasks"], "text", "status") == [("test it", "in_progress")]
    assert cli("versions", "/work/shop/a.py", "--show", 2).stdout == "x = 2\ny = 1\n"


def test_a_subagent_has_its_call_and_its_own_cost(home, cli):
    parent = (
        Crush(home).user("go").assistant("Looking.").set(prompt_tokens=100, completion_tokens=10, cost=0.25)
    )
    assert spent(cli, parent) == {"gpt-5": (100, 10, 0, 0.25)}
    child = Crush(home, parent=parent).user("count").assistant("Three.")
    child.set(prompt_tokens=50, completion_tokens=5, cost=1.0)
    parent.tool("agent", {"prompt": "count"}, "Three.", child.call_id).set(cost=1.25)
    assert spent(cli, parent) == {"gpt-5": (100, 10, 0, 0.25)}
    parent.set(prompt_tokens=200, completion_tokens=4, cost=1.75)
    assert (spent(cli, parent), spent(cli, child)) == (
        {"gpt-5": (300, 14, 0, 0.75)},
        {"gpt-5": (50, 5, 0, 1.0)},
    )
    assert spawned(cli, parent) == [child.id]


def test_setup_allows_only_the_tools_that_read(home, cli):
    config = write_files(home, {".config/crush/crush.json": CONFIG}) / ".config/crush/crush.json"
    cli("setup", "crush", "--yes", "--allow-tools")
    settings = json.loads(config.read_text())
    assert (settings["mcp"]["threadkeep"]["type"], settings["mcp"]["threadkeep"]["args"][-1]) == (
        "stdio",
        "mcp",
    )
    allowed = settings["permissions"]["allowed_tools"]
    assert {"view", "mcp_threadkeep_memory_recall"} <= set(allowed) and "remember" not in str(allowed)
    cli("setup", "--remove", "--yes")
    assert config.read_text() == CONFIG


def test_a_parent_that_is_a_number_breaks_no_listing(home, memory):
    session = Crush(home).user("go")
    session.execute("UPDATE sessions SET parent_session_id = 7")
    assert [one.id for one in memory.family()] == [session.id] and memory.sync().gaps == []
