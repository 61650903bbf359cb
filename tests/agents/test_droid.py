import json

from agents import Claude
from agents.droid import Droid, text
from helpers import by_id, holders, read_files, sql, texts, write_files


def test_who_spoke(home, store, memory):
    session = Droid(home)
    session.message("user", text("Fix @a.ts"), text("Contents of /w/a.ts (lines 1-2 of 2):\nwalrus\n"))
    session.user("<system-notification>The lynx task ended.</system-notification>\nand now?")
    session.user("Request interrupted by user").message("user", text("Go on, lynx."), visibility="llm_only")
    session.message("system", text("The lynx model is gone."))
    session.user(json.dumps({"type": "bash_result", "command": "make", "stderr": "no rule", "exitCode": 2}))
    answered = "1. [question] Which?\n[answer] Redis\n\n2. [question] When?\n[answer] Now,\nplease"
    session.tool("AskUser", {"questionnaire": "1. [question] Which?"}, answered)
    session.compact("USER: Fix the walrus", "provider_switch_serialization")
    assert memory.sync().gaps == []
    assert [message.text for message in memory.show(session.id).messages if message.role == "user"] == [
        "Fix @a.ts",
        "and now?",
        "!make",
        "Redis\nNow,\nplease",
    ]
    assert [hit.role for hit in memory.search("lynx")] == ["tool"] * 3 and holders(memory, "walrus") == []
    assert sql(store, "SELECT exit_code FROM calls WHERE exit_code") == [(2,)]


def test_commands_tasks_and_edits_reach_the_brief(home, cli):
    session = Droid(home).user("Move the carts to Postgres.")
    session.tool("TodoWrite", {"todos": "1. [completed] Draw the schema\n2. [pending] Copy the rows"}, "Done")
    session.tool("Edit", {"file_path": "cart.py", "old_str": "a", "new_str": "b", "change_all": True}, "{}")
    session.tool("Execute", {"command": "pytest"}, "1 failed\n\n[Process exited with code 3]", True)
    brief = cli("handoff", session.id).stdout
    assert "Open work:\n> Copy the rows" in brief and "> pytest → 1 failed" in brief and "> cart.py" in brief


def test_compaction_goes_on_in_a_new_session_that_takes_over_the_total(home, store, memory):
    first = Droid(home).user("early heron").spend(100, 10)
    second = Droid(home, after=first).compact("birds").user("later egret").spend(150, 15)
    third = Droid(home, after=second).compact("more birds").spend(170, 17)
    Droid(home, fork_of=third).spend(5, 1)
    memory.sync()
    found = by_id(memory.sessions())[second.id]
    assert (found.relation, found.parent, found.title) == ("continuation", first.id, "later egret")
    totals = sql(store, "SELECT input, max(output) FROM usage GROUP BY key ORDER BY 2")
    assert totals == [(5, 1), (170, 17)]


def test_early_layout_and_specs(home, memory):
    session = Droid(home).user("flat heron")
    session.path.rename(home / ".factory/sessions" / session.path.name)
    write_files(home, {".factory/specs/2026-03-14-carts.md": "First the egret."})
    assert memory.sync().gaps == []
    assert texts(memory, session.id) == ["flat heron"] and len(holders(memory, "egret")) == 1


def test_setup_hides_none_of_the_users_hooks(home, cli):
    own = [{"hooks": [{"type": "command", "command": "mine"}]}]
    files = {"hooks.json": {"SessionEnd": own}, "settings.json": {"hooks": {"SessionStart": own}}}
    write_files(folder := home / ".factory", {name: json.dumps(value) for name, value in files.items()})
    before = read_files(folder)
    cli("setup", "droid", "--yes")
    in_file, settings = (json.loads((folder / name).read_text()) for name in files)
    heeded = settings["hooks"] | in_file
    counts = {event: len(groups) for event, groups in heeded.items()}
    assert counts == {"SessionStart": 2, "PreCompact": 1, "UserPromptSubmit": 1, "SessionEnd": 2}
    assert "threadkeep" in json.loads((folder / "mcp.json").read_text())["mcpServers"]
    cli("setup", "--remove", "--yes")
    assert {name: data for name, data in read_files(folder).items() if "backup" not in name} == before


def test_start_text_and_the_brief_of_the_session_that_was_compacted(home, cli):
    def start(session, **fields):
        given = {"session_id": session.id, "transcript_path": str(session.path), "cwd": session.cwd, **fields}
        said = cli("hook", "droid", "start", input=json.dumps(given)).stdout
        return said and json.loads(said)["hookSpecificOutput"]["additionalContext"]

    Claude(home).user("Add a dark theme to the settings page.").assistant("Added.")
    cli("sync")
    first = Droid(home).user("Move the carts to Postgres.")
    assert "Earlier in this" in start(first, source="startup")
    assert not start(Droid(home, parent=first), source="startup", calling_session_id=first.id)
    second = Droid(home, after=first).compact("Carts are moving.")
    assert "> Move the carts" in start(second, source="compact", previous_session_id=first.id)
