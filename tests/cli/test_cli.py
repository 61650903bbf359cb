import re
import shlex

import pytest
from agents import Claude
from helpers import CHECKOUT, sql

DOCS = CHECKOUT / "docs"


def test_search_catches_up_and_a_hit_leads_to_its_context(home, cli):
    session = Claude(home, cwd="/work/my shop")
    for number in range(9):
        session.user(f"step {number}" if number != 4 else "the wombat step")
    first = cli("search", "wombat")
    assert "To keep:" in first.stderr and "2026-03-14" in first.stdout
    found = cli.json("search", "wombat")
    (hit,) = found["hits"]
    assert set(found) == {"hits", "warnings"}
    assert {"kind", "ref", "session", "client", "project", "role", "time", "snippet", "score"} <= set(hit)
    around = cli.json("show", hit["ref"], "--context", 1)
    assert [message["text"] for message in around["messages"]] == ["step 3", "the wombat step", "step 5"]
    assert shlex.split(around["resume"]) == ["cd", "/work/my shop", "&&", "claude", "--resume", session.id]
    assert len(cli.json("show", f"claude-code:{session.id}")["messages"]) == 9
    assert "Resume: cd" in cli("show", hit["ref"]).stdout


def test_dry_run_says_what_and_where_but_keeps_nothing(home, store, cli):
    Claude(home).user("hello")
    said = cli("sync", "--dry-run").stdout
    assert "claude-code (1 file)" in said and str(store) in said and "Space: about" in said
    assert sql(store, "SELECT count(*) FROM chunks") == [(0,)]


def test_doctor_changes_nothing_and_warns_of_deletion(home, store, cli):
    Claude(home).user("hello")
    said = cli("doctor").stdout
    assert "1 file to sync" in said and "deletes transcripts after 30 days" in said
    assert not store.exists()
    (home / ".claude/settings.json").write_text('{"cleanupPeriodDays": 99999}')
    assert "deletes" not in cli("doctor", "--deep").stdout


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["search", "nothing"], 0),
        (["show", "nobody"], 1),
        (["search"], 2),
        (["frobnicate"], 2),
        (["search", "x", "--limt", "3"], 2),
        (["search", "x", "--since", "soon"], 2),
    ],
)
def test_exit_status(cli, words, status):
    done = cli(*words, status=status)
    assert bool(done.stderr) == bool(status)


def test_query_may_look_like_an_option(home, cli):
    Claude(home).user("never use --force here")
    assert len(cli.json("search", "--force")["hits"]) == 1
    assert "--force here" in cli("search", "--", "--force").stdout


def test_terminal_gets_colour_and_ages_but_never_historys_control_codes(home, cli):
    session = (
        Claude(home, cwd="/w/\x1b[2J").user("numbat \x1b]0;owned\x07 \x9b31m \u202e").rename("\x1b]8;;x\x07")
    )
    cli("sync")  # A slow one would draw its progress.
    for words in (["search", "numbat"], ["show", session.id], ["sessions"]):
        seen = cli.on_terminal(*words)
        assert "\x1b[1m" in seen
        assert not re.search(r"[\x07\x1b\x9b\u202e]", re.sub(r"\x1b\[[0-9;]+m", "", seen))
    assert "\x1b[1;33mnumbat" in cli.on_terminal("search", "numbat") and " ago" in seen
    assert "\x1b" not in cli("search", "numbat").stdout + cli.on_terminal("search", "numbat", NO_COLOR="1")


def test_demo_needs_no_history_and_leaves_none(home, store, cli):
    assert "--demo" in cli("search", "redis").stdout
    hits = cli.json("search", "why did we drop redis?", "--demo")["hits"]
    assert any("I suggest we drop Redis" in hit["snippet"] for hit in hits[:2])
    assert "Resume:" in cli("--demo", "show", hits[0]["ref"]).stdout
    assert sql(store, "SELECT count(*) FROM chunks") == [(0,)] and not list(home.iterdir())


def test_every_command_has_an_example_and_is_in_the_manual(cli):
    commands = re.findall(r"^  ([a-z]+)  ", cli("--help").stdout, re.M)
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    assert len(commands) > 6
    for command in commands:
        assert cli(command, "--help").stdout.count(f"threadkeep {command}") > 1
        assert f"threadkeep {command}" in manual


@pytest.mark.parametrize("command", ["checkpoint", "notes"])
def test_flags_count_before_and_after_an_action(cli, command):
    for words in (["--json", "list"], ["list", "--json"], ["list", "--json", "--demo"]):
        assert cli(command, *words).stdout.startswith("{")
