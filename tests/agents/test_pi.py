"""pi's prompts, work, usage and folders."""

import pytest
from agents import Claude, Pi
from agents.base import line
from agents.files import save
from helpers import holders
from readings import labelled, outcomes, spent, typed, work

USAGE = {"input": 100, "output": 7, "cacheRead": 900, "cacheWrite": 0, "cost": {"total": 0.25}}


def test_skills_attachments_and_extensions_are_not_the_users(home, memory):
    session = Pi(home).user('<skill name="tidy" location="/s/SKILL.md">\nA manual.\n</skill>\n\nsort imports')
    session.user('<file name="/work/a.txt">\nkiwi list\n</file>\nshorten this')
    session.entry("custom_message", customType="lint", content="3 warnings", display=True)
    session.entry("custom_message", customType="rules", content="Be brief.", display=False)
    assert labelled(memory, session) == [
        ("user", "", "/skill:tidy sort imports"),
        ("tool", "notice", "/work/a.txt\nkiwi list"),
        ("user", "", "shorten this"),
        ("tool", "notice", "3 warnings"),
    ]


def test_answers_and_own_commands_are_the_users(home, memory, cli):
    session = Pi(home).tool("question", {"question": "Which?"}, "Selected: 2", details={"answer": "Postgres"})
    session.message("bashExecution", command="make", output="", exitCode=2)
    assert typed(memory, session) == ["Postgres", "!make"]
    assert outcomes(cli, session) == [("make", True, 2)]


@pytest.mark.parametrize("time", [{}, {"timestamp": "2026-03-14T12:00:00.000Z"}])
def test_a_repeated_yes_is_kept(home, memory, time):
    yes = {"type": "message", "message": {"role": "user", "content": "yes"}, **time}
    session = Pi(home).write(yes, yes, yes | {"id": "a"} | {"timestamp": "2026-03-14T12:00:05.000Z"})
    session.write(session.records[-1] | {"id": "b"})
    assert typed(memory, session) == ["yes"] * 4


def test_commands_edits_and_reads(home, cli):
    session = Pi(home).tool("read", {"path": "cart.py"}, "x = 1")
    session.tool("edit", {"path": "cart.py", "edits": [{"oldText": "1", "newText": "2"}]}, "Edited")
    session.shell("pytest", "1 failed\n\nCommand exited with code 1").shell("true", "")
    found = work(cli, session)
    assert [(edit["path"], edit["before"], edit["after"]) for edit in found["edits"]] == [
        ("/work/shop/cart.py", "1", "2")
    ]
    assert found["files_read"] == ["/work/shop/cart.py"]
    assert outcomes(cli, session) == [("pytest", True, 1), ("true", False, None)]


def test_usage_counts_a_compaction_and_not_what_a_fork_copied(home, cli):
    first = Pi(home).user("go").message("assistant", model="m", usage=USAGE)
    first.entry("compaction", summary="So far.", usage=USAGE)
    fork = Pi(home, fork_of=first).message("assistant", model="m", usage=USAGE)
    assert (spent(cli, first), spent(cli, fork)) == ({"m": (200, 14, 1800, 0.5)}, {"m": (100, 7, 900, 0.25)})


def test_usage_is_counted_once_when_an_old_file_is_given_ids(home, cli):
    reply = {"role": "assistant", "content": "Done.", "model": "m", "usage": USAGE}
    session = Pi(home).write({"type": "message", "timestamp": "2026-03-14T12:00:00.000Z", "message": reply})
    before = spent(cli, session)
    session.path.write_text(line(session.records[0]) + line(session.records[1] | {"id": "a"}))
    assert spent(cli, session) == before == {"m": (100, 7, 900, 0.25)}


def test_a_providers_error_is_a_notice(home, memory):
    session = Pi(home).message("assistant", stopReason="aborted", errorMessage="Request was aborted.")
    for _ in range(3):
        session.message("assistant", stopReason="error", errorMessage="429 quota used up")
    assert labelled(memory, session) == [("tool", "notice", "429 quota used up")]


def moved(session, folder):
    folder.mkdir(parents=True)
    return session.path.rename(folder / session.path.name)


@pytest.mark.parametrize("settings", [".pi/agent", "shop/.pi"])
def test_a_relative_session_folder_counts_from_the_project(home, cli, settings):
    session = Pi(home, cwd=home / "shop").user("kiwi")
    path = moved(session, home / "shop/.history")
    save(home / settings / "settings.json", {"sessionDir": ".history"})
    Claude(home, cwd=home / "shop").user("another agent shows where the project is")
    cli("sync")
    assert [hit["session"] for hit in cli.json("search", "kiwi")["hits"]] == [session.id]
    path.unlink()
    assert [file["path"] for file in cli.json("restore", session.id)["files"]] == [str(path)]


def test_a_projects_settings_cannot_plant_history_elsewhere(home, memory, monkeypatch):
    moved(Pi(home, cwd="/work/bank").user("kiwi"), home / "clone/.history")
    save(home / "clone/.pi/settings.json", {"sessionDir": ".history"})
    monkeypatch.chdir(home / "clone")
    (gap,) = memory.sync().gaps
    assert "another folder" in gap.cause and holders(memory, "kiwi") == []
