import json
import shlex
import sys

import pytest
from agents import Claude, Codex, Pi
from helpers import THREADKEEP
from screen import in_terminal

DOWN, ENTER, TAB, ESCAPE = "\x1b[B", "\r", "\t", "\x1b"


@pytest.fixture
def shop(home):
    (folder := home / "it's a shop").mkdir()
    return folder


@pytest.fixture
def ran(tmp_path, env):
    """Stands in for three agents' programs. Gives the folder and the words of the last to run."""
    (programs := tmp_path / "bin").mkdir()
    script = f"json.dump([os.getcwd(), *sys.argv], open({str(tmp_path / 'ran')!r}, 'w'))"
    for name in ("claude", "codex", "pi"):
        (programs / name).write_text(f"#!{sys.executable}\nimport json, os, sys\n{script}\nprint('It ran.')")
        (programs / name).chmod(0o755)
    env["PATH"] = str(programs)

    def last():
        folder, program, *words = json.loads((tmp_path / "ran").read_text())
        return [folder, program.rpartition("/")[2], *words]

    return last


@pytest.mark.parametrize("Agent", [Claude, Pi])
def test_a_deleted_session_is_restored_and_reopened_in_its_folder(Agent, home, shop, ran, cli):
    session = Agent(home, cwd=shop).user("Carts vanish after a deploy").assistant("It is the cache.")
    cli("sync")
    session.path.unlink()
    if Agent is Claude:
        assert cli("resume", session.id, "--print").stdout.startswith("threadkeep restore ")
    assert not session.path.exists()
    assert cli("resume", "Carts vanish after a deploy").stdout == "It ran.\n"
    expected = (
        ["claude", "--resume", session.id] if Agent is Claude else ["pi", "--session", str(session.path)]
    )
    assert ran() == [str(shop), *expected] and session.path.exists()


def test_another_agent_starts_with_the_brief(home, shop, ran, cli):
    Claude(home, cwd=shop).user("An older matter")
    session = Claude(home, cwd=shop).user("--fix `the` $(carts) now").assistant("Half done.")
    cli("resume", "--last", "--in", "codex")
    assert ran() == [str(shop), "codex", cli.json("handoff", session.id)["brief"]]
    *words, brief = shlex.split(cli.json("resume", "older", "--last", "--in", "pi")["command"])
    assert words == ["cd", str(shop), "&&", "pi"] and "An older matter" in brief


def test_what_stands_in_the_way_is_named(home, shop, ran, cli):
    gone, here = Claude(home, cwd=home / "gone").user("one"), Claude(home, cwd=shop).user("two")
    assert "is gone. Make it again" in cli("resume", gone.id, status=1).stderr
    assert "`claude` is not on the PATH" in cli("resume", here.id, status=1, PATH="/nowhere").stderr
    assert "no terminal" in cli("resume", status=2).stderr
    assert "No session" in cli("resume", "zebra", status=1).stderr
    assert "There is no agent 'vi'" in cli("resume", here.id, "--in", "vi", status=2).stderr


def test_the_picker_searches_as_one_types_and_previews(home, shop, ran, env):
    old = Claude(home, cwd=shop).user("Totals are off 數據\x1b[2J").shell("ls", "noise")
    Claude(home, parent=old.assistant("A rounding fault.")).user("audit the narwhal ledger")
    Codex(home, cwd=shop).user("Backups time out").assistant("A report holds a lock.")
    with in_terminal([THREADKEEP, "resume"], env, home) as terminal:
        terminal.shows("› Backups time out", "Totals are off", "A report holds a lock.", "2 sessions")
        terminal.type(DOWN)
        assert "noise" not in terminal.shows("› Totals are off", "A rounding fault.")
        terminal.type("narwh")
        terminal.shows("match  audit the narwhal ledger", "1 session", without="Backups")
        terminal.type(ENTER)
        terminal.shows("It ran.")
    assert ran() == [str(shop), "claude", "--resume", old.id]


def test_the_picker_offers_installed_agents_and_can_be_left(home, shop, ran, env):
    Claude(home, cwd=shop).user("Totals are off")
    Claude(home, cwd=shop).user("Backups time out")
    with in_terminal([THREADKEEP, "resume", "zzqq"], env, home, columns=60, rows=10) as terminal:
        terminal.shows("No session matches")
        terminal.type(ENTER + ESCAPE)
        assert terminal.process.wait(60) == 0
    with in_terminal([THREADKEEP, "resume"], env, home) as terminal:
        terminal.shows("Enter resume")
        terminal.shows("› Backups")
        terminal.type(TAB)
        terminal.shows("Enter start codex with its brief")
        terminal.type(f"totals{ENTER}")
        terminal.shows("It ran.")
    assert ran()[1] == "codex" and "> Totals are off" in ran()[2]


def test_an_outline_has_only_prompts_and_outcomes(home, cli):
    session = Claude(home).user("first").assistant("Let me look.").shell("ls", "a").assistant("Found it.")
    session.user("second").user("third").reason("hmm").assistant("Done.").reason("an afterthought")
    ref = cli.json("search", "found")["hits"][0]["ref"]
    texts = [one["text"] for one in cli.json("show", ref, "--outline")["messages"]]
    assert texts == ["first", "Found it.", "second", "third", "Done."]
