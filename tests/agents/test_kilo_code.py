"""What is particular to Kilo Code: its likeness to OpenCode, and the tasks that it imported."""

import json
import shutil

import pytest
from agents import OpenCode
from agents.kilo_code import Kilo, KiloTask
from helpers import read_files, write_files


def test_database_under_its_older_name_is_not_opencodes(home, memory):
    ours, theirs = Kilo(home, name="opencode.db").user("one"), OpenCode(home).user("two")
    memory.sync()
    assert {(one.client, one.id) for one in memory.sessions()} == {
        ("kilo-code", ours.id),
        ("opencode", theirs.id),
    }


def test_variable_names_the_database(home, open_memory):
    session = Kilo(home, name="work.sqlite").user("one")
    memory = open_memory(KILO_DB="work.sqlite")
    memory.sync()
    assert memory.show(session.id).resume.endswith(f"kilo -s {session.id}")


def imported(home, task, *parts):
    session = Kilo(home, id=task.id)
    for number, (role, data, time) in enumerate(parts):
        session.part({"role": role}, data, time)
        session.execute("UPDATE part SET id = ? WHERE id = ?", f"prt_migrated_{number}", session.last_part)
    return session


@pytest.mark.parametrize("folder", ["stays", "goes after a sync", "is gone"])
def test_imported_task_is_one_session(folder, home, memory):
    task = KiloTask(home).user("old heron").assistant("Old egret.")
    asked, answered = (record["ts"] for record in task.records)
    if folder == "goes after a sync":
        memory.sync()
    if folder != "stays":
        shutil.rmtree(task.root)
    imported(
        home,
        task,
        ("user", {"type": "text", "text": "old heron"}, asked),
        ("user", {"type": "text", "text": "[TASK RESUMPTION] It was interrupted."}, asked),
        ("assistant", {"type": "text", "text": task.records[1]["content"][0]["text"]}, answered),
    ).user("new stork")
    assert memory.sync().gaps == [] and len(memory.sessions()) == 1
    assert sorted((one.role, one.text) for one in memory.show(task.id).messages) == [
        ("assistant", "Old egret."),
        ("user", "new stork"),
        ("user", "old heron"),
    ]


def test_its_memory_belongs_to_its_project(home, memory):
    files = {"manifest.json": json.dumps({"canonical": "/work/shop"}), "project.md": "- Carts use Postgres."}
    write_files(home / Kilo.folder / "memory/shop-1f0c9a7e22b1", files)
    memory.sync()
    assert [(hit.client, hit.project) for hit in memory.search("Postgres")] == [("kilo-code", "/work/shop")]


def test_setup_gives_it_opencodes_plugin_under_its_own_name(home, cli):
    write_files(folder := home / ".config/kilo", {"kilo.jsonc": '{\n  // Mine.\n  "model": "a/b"\n}\n'})
    before = read_files(folder)
    assert "kilo-code: done" in cli("setup", "--yes").stdout
    after = read_files(folder)
    assert (
        b'"threadkeep"' in after["kilo.jsonc"] and b'"client": "kilo-code"' in after["threadkeep/launch.mjs"]
    )
    assert {"plugins/threadkeep.js", "skills/threadkeep/SKILL.md"} <= after.keys()
    cli("setup", "--remove", "--yes")
    assert {name: data for name, data in read_files(folder).items() if "backup" not in name} == before
