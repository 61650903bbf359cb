"""Cowork: what its app adds to Claude Code's transcripts, and where that app keeps them."""

import json
import shutil

import pytest
from agents.claude_cowork import MACHINE, Cowork
from agents.files import save
from helpers import by_id, holders
from readings import labelled, outcomes


@pytest.mark.parametrize(
    "folder",
    [
        ".config/Claude",
        "AppData/Roaming/Claude",
        "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude",
    ],
)
def test_a_task_is_found_on_each_system_under_a_short_name_too(home, memory, folder):
    session = Cowork(home, root=home / folder, short=True).user("tidy the invoices")
    save(session.task / "outputs/notes.jsonl", {"type": "user", "message": {"content": "invoices"}})
    assert memory.sync().gaps == []
    assert [(hit.session, hit.project) for hit in memory.search("invoices")] == [(session.id, "/work/shop")]


def test_uploads_and_scheduled_runs_are_not_the_users_words(home, memory):
    uploads = "<uploaded_files>\n<file><file_path>terms.pdf</file_path></file>\n</uploaded_files>"
    scheduled = '<scheduled-task name="daily" file="SKILL.md">\nSum up.\n</scheduled-task>'
    session = Cowork(home).user(f"{uploads}\n\nwhat are the terms?").user(scheduled)
    assert labelled(memory, session) == [
        ("tool", "notice", "terms.pdf"),
        ("user", "", "what are the terms?"),
        ("tool", "notice", scheduled),
    ]


def test_work_in_the_virtual_machine_is_work_on_the_users_files(home, cli, memory):
    session = Cowork(home).user("fix rounding").shell("pytest -q", "ok")
    session.tool("Write", {"file_path": f"{MACHINE}/mnt/shop/src/cart.py", "content": "x = 1\n"}, "ok")
    assert [text for text, *_ in outcomes(cli, session)] == ["pytest -q"]
    assert holders(memory, "rounding", file="/work/shop/src/cart.py") == [session.id]
    assert cli("versions", "/work/shop/src/cart.py", "--show", 1).stdout == "x = 1\n"


def test_a_task_with_no_folder_has_no_project_and_knows_who_dispatched_it(home, memory):
    first = Cowork(home).user("plan the trip")
    second = Cowork(home).describe(userSelectedFolders=[], parentSessionId=first.described["sessionId"])
    alone = Cowork(home).describe(userSelectedFolders=[]).user("hello")
    second.user("book a train")
    memory.sync()
    sessions = by_id(memory.sessions())
    assert (sessions[second.id].relation, sessions[second.id].parent) == ("subagent", first.id)
    assert sessions[alone.id].project is None


def test_a_task_in_an_excluded_folder_stays_out(home, open_memory):
    Cowork(home, cwd="/work/taxes").user("the okapi deduction").rename("Okapi")
    memory = open_memory(THREADKEEP_EXCLUDE_PROJECTS="/work/taxes")
    memory.sync()
    assert memory.sessions() == []


def test_a_damaged_record_costs_only_the_title_and_project(home, memory):
    session = Cowork(home).user("still here")
    (record := session.task.with_suffix(".json")).write_text('{"sessionId": "local_')
    assert [gap.path for gap in memory.sync().gaps] == [str(record)]
    assert holders(memory, "still") == [session.id]


def test_a_projects_memory_belongs_to_its_folder(home, memory):
    account = Cowork(home).user("hi").account
    save(account / "spaces.json", {"spaces": [{"id": "s1", "folders": [{"path": "/work/bills"}]}]})
    save(account / "spaces/s1/memory/MEMORY.md", "The okapi is shy")
    memory.sync()
    assert [hit.project for hit in memory.search("okapi")] == ["/work/bills"]


def test_restoring_puts_the_record_back_without_its_secrets(home, memory):
    session = Cowork(home).user("hi").rename("Bills").log_in("zq7token")
    memory.sync()
    shutil.rmtree(session.account)
    memory.restore(session.id)
    restored = json.loads(session.task.with_suffix(".json").read_text())
    assert restored.items() < session.described.items() and "zq7token" not in json.dumps(restored)
    assert {"sessionId", "cliSessionId", "cwd", "createdAt", "lastActivityAt", "title"} <= restored.keys()


def test_setup_adds_the_server_to_the_apps_settings_and_is_undone(home, cli):
    path = home / Cowork.folder / "claude_desktop_config.json"
    save(path, mine := '{"preferences": {"menuBarEnabled": false}}')
    cli("setup", "--yes")
    assert json.loads(path.read_text())["mcpServers"]["threadkeep"]["args"][-1] == "mcp"
    cli("setup", "--yes", "--remove")
    assert path.read_text() == mine
