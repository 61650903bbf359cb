"""What leaves a machine without a push by hand, and what a second thought takes back from the hub."""

import json

import pytest
from agents import Claude
from helpers import eventually
from hub_history import listed
from work_history import GitProject

from threadkeep.remote.hub.hints import SILENCE

KEY = "AKIA" + "Z7Q2W3E4R5T6Y7UP"


@pytest.fixture
def pushed(laptop):
    session = Claude(laptop.home, cwd=laptop.shop).user("a wombat")
    laptop.push_shop()
    return session


def hook(machine, event, session="today", **fields):
    (machine.store / SILENCE).unlink(missing_ok=True)  # A loaded machine may pass for a slow hub.
    given = json.dumps({"session_id": session, "cwd": str(machine.shop)} | fields)
    machine.cli("hook", "claude-code", event, input=given)


def heard_once(relay, word, act):
    """All that the hub has heard, once `act` has sent it a word."""
    eventually(lambda: act() or word in relay.heard)
    return relay.heard


def test_a_secret_is_masked_before_an_error_or_a_prompt_is_cut_down_to_words(laptop, pushed, relay):
    laptop.env["THREADKEEP_SECRET_PATTERNS"] = r"the code is \w+"
    error = f"Error: numbat refused the login of {KEY}"
    failed = {"tool_name": "Bash", "tool_input": {"command": "make"}, "error": f"Exit code 2\n{error}"}
    heard_once(relay, "numbat", lambda: hook(laptop, "failure", **failed))
    laptop.cli("fix", error.replace("numbat", "dingo"))
    prompt = "Connect the bilby importer to staging, the code is quokka"
    heard = heard_once(relay, "bilby", lambda: hook(laptop, "prompt", prompt=prompt))
    assert "dingo" in heard and KEY.lower() not in heard.lower() and "quokka" not in heard


def test_a_session_that_began_in_a_sealed_project_sends_no_prompt_from_another(laptop, pushed, relay):
    sealed = Claude(laptop.home, cwd=laptop.clone("payroll", "git@example.com:payroll")).user("salaries")
    laptop.env["THREADKEEP_SEALED_PROJECTS"] = "payroll"
    laptop.cli("sync")
    hook(laptop, "prompt", sealed.id, prompt="Raise the quokka salary bands for the wombat keepers")
    open_prompt = "Connect the bilby importer to the staging database"
    assert "quokka" not in heard_once(relay, "bilby", lambda: hook(laptop, "prompt", prompt=open_prompt))


def test_why_names_no_file_of_a_project_that_the_hub_lacks(laptop, pushed, relay):
    diary = GitProject(laptop.home, "diary", "git@example.com:diary")
    diary.session("Write it down").create("quokka.txt", "a line that is long enough to tell\n").commit("Add")
    with laptop.open() as memory:
        memory.sync()
        assert memory.why(diary / "quokka.txt") and memory.why("HEAD", project=diary.folder)
    assert "quokka" not in relay.heard and "diary" not in relay.heard


def test_a_background_push_keeps_to_restrictions_that_its_process_lacks(laptop, ada):
    for name in ("blog", "payroll", "hidden"):
        Claude(laptop.home, id=name, cwd=laptop.clone(name, f"git@example.com:{name}")).user("a word")
    laptop.push("--all", "--auto", THREADKEEP_SEALED_PROJECTS="payroll", THREADKEEP_EXCLUDE_PROJECTS="hidden")
    Claude(laptop.home, id="later", cwd=laptop.shop).user("a word")
    laptop.cli("sync")
    assert listed(ada) == ["blog", "later"]
    laptop.push()
    assert listed(ada) == ["blog", "hidden", "later", "payroll"]


def test_a_new_pattern_reaches_a_checkpoint_and_a_notes_history(laptop, pushed, ada):
    laptop.cli("checkpoint", "save", pushed.id, input=json.dumps([{"role": "user", "content": "ACME-1234"}]))
    with laptop.open() as memory:
        note = memory.notes.add("First draft: ACME-1234", "Keys", project=laptop.shop)
        laptop.push()
        memory.notes.edit(note.path, note.version, body="Second draft: ACME-1234")
        laptop.push()
    laptop.push(THREADKEEP_SECRET_PATTERNS=r"ACME-\d{4}")
    assert ada.api("GET", f"checkpoint?session={pushed.id}")["messages"][0]["content"] == "[masked]"
    page = ada.get("/note", ref=f"note:@{ada.name}{note.path}").text
    assert "First" in page and "ACME-1234" not in page


def test_a_note_that_was_moved_out_of_a_shared_project_says_that_its_copy_stays(laptop, ada):
    with laptop.open() as memory:
        note = memory.notes.add("Carts live in Redis.", "Cache", project=laptop.shop)
    laptop.push_shop()
    laptop.cli("hub", "share", "shop")
    (laptop.store / f"notes{note.path}").write_text(
        "---\ntype: Note\ntitle: Cache\nproject: /diary\n---\nMine\n"
    )
    laptop.push()
    assert f"the team {ada.teams[0]}" in laptop.cli("notes", "show", note.ref).stdout
    laptop.cli("notes", "delete", f"note:@{ada.name}{note.path}")
    laptop.push()
    assert "Visible to only you" in laptop.cli("notes", "show", note.ref).stdout
