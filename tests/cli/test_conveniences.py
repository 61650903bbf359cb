"""What people expect of any command: help, completion, a pager, near misses, and errors for scripts."""

import json
import os
import shutil
import sys
from datetime import UTC, datetime, timedelta

import pytest
from agents import Claude
from helpers import THREADKEEP
from screen import in_terminal


def test_help_and_near_misses(cli):
    assert cli("help").stdout == cli("--help").stdout
    assert cli("help", "notes", "add").stdout == cli("notes", "add", "--help").stdout
    for words, meant in {
        ("serach", "carts"): "search",
        ("help", "sesions"): "sessions",
        ("sessions", "--snice=7d"): "--since",
        ("sessions", "--client", "gemni-cli"): "gemini-cli",
        ("notes", "lsit"): "list",
        ("usage", "--by", "modle"): "model",
    }.items():
        assert f"Did you mean {meant}?" in cli(*words, status=2).stderr
    assert "Did you mean" not in cli("zzz", status=2).stderr


def test_errors_are_json_for_a_script(cli):
    for words, status, kind in (
        (("show", "nothing"), 1, "NotFound"),
        (("sessions", "--since", "soon"), 2, "BadRequest"),
        (("sessions", "-n", "many"), 2, "BadRequest"),
        (("serach",), 2, "BadRequest"),
    ):
        error = cli.json(*words, status=status)["error"]
        assert error["kind"] == kind and error["cause"] and error["remedy"]
    assert cli.json("sessions", status=1, THREADKEEP_SEARCH_MODE="odd")["error"]["kind"] == "BadSetting"


def test_filters_take_everyday_dates(home, memory):
    now = datetime.now().astimezone() - timedelta(seconds=10)
    for name, days in {"now": 0, "fortnight": 15, "season": 100, "ancient": 800}.items():
        Claude(home, id=name, at=now.astimezone(UTC) - timedelta(days)).user("hello")
    memory.sync()
    then = now - timedelta(100)
    for since, count in {
        "last Monday": 1, "last week": 1, "90min": 1, "a week ago": 1, "16 days ago": 2, "3 weeks": 2,
        "1m": 2, "2mo": 2, "1y": 3, "last year": 3, f"{then:%B}": 3, f"{then:%b} {then.day}": 3,
        f"{then.year}-{then.month}-{then.day}": 3, f"{then:%Y/%m/%d}": 3, f"{then:%Y%m%d}": 3, "2001": 4,
        f"{now:%A}": 1, timedelta(16): 2,
    }.items():  # fmt: skip
        assert len(memory.sessions(since=since)) == count, since
    assert [one.id for one in memory.sessions(since=f"{then:%Y-%m}", until=f"{then:%B %Y}")] == ["season"]


def test_what_is_no_date_is_refused(cli):
    for text in ("soon", "last week or so", "2026-13", "5 parsecs", "9" * 30 + "d", "ad"):
        assert "is not a date" in cli("sessions", "--since", text, status=2).stderr
    assert "1mo or 1min" in cli("forget", "--since", "1m", "--yes", status=2).stderr


def test_only_long_output_is_paged(home, env):
    session = Claude(home)
    for number in range(20):
        session.user(f"line {number}")
    env |= {"PAGER": "sed -n 's/line 19/paged 19/p'", "PATH": "/usr/bin:/bin"}
    with in_terminal([THREADKEEP, "show", session.id], env, home) as terminal:
        terminal.shows("paged 19", without="line 18")
    with in_terminal([THREADKEEP, "sessions", "-n", "1"], env, home) as terminal:
        terminal.shows("1 session.")
    with in_terminal([THREADKEEP, "show", session.id], env | {"PAGER": "no-such-pager"}, home) as terminal:
        terminal.shows("line 19")


@pytest.mark.parametrize(
    ("shell", "loading"),
    [
        (["bash", "--norc"], "source ./script"),
        (["zsh", "-f"], "autoload -U compinit; compinit -u -D; source ./script"),
        (["fish", "--no-config"], "source ./script"),
    ],
)
def test_a_real_shell_completes_commands_flags_and_values(shell, loading, home, env, cli):
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed: source .ci/install-shells")
    (home / "script").write_text(cli("completion", shell[0]).stdout)
    with in_terminal(shell, env | {"PATH": f"{os.path.dirname(THREADKEEP)}:/usr/bin:/bin"}, home) as terminal:
        terminal.type(f"{loading}; echo load''ed\r")
        terminal.shows("loaded")
        for keys, line in (
            ("threadkeep usa", "usage"),
            ("--cli", "usage --client"),
            ("herm", "--client hermes"),
        ):
            terminal.type(f"{keys}\t")
            terminal.shows(line)


def test_doctor_creates_nothing_and_tells_what_is_connected(home, store, tmp_path, cli):
    Claude(home).user("hello")

    def states(**options):
        found = {one["client"]: one["connection"] for one in cli.json("doctor", **options)["clients"]}
        return found["claude-code"], found["pi"], found["codex"]

    before = sorted(tmp_path.rglob("*"))
    assert states() == ("not connected",) * 3 and "not made yet" in cli("doctor").stdout
    assert sorted(tmp_path.rglob("*")) == before and cli.json("doctor")["store"] == str(store)
    cli("setup", "claude-code", "pi", "--yes")
    assert states() == ("connected", "connected", "not connected")
    (other := tmp_path / "python").write_text(f'#!/bin/sh\nexec {sys.executable} "$@"')
    other.chmod(0o755)
    installed = json.loads((home / ".claude.json").read_text())["mcpServers"]["threadkeep"]["command"]
    for path in (path for path in home.rglob("*") if path.is_file()):
        path.write_text(path.read_text().replace(installed, str(other)))
    assert states() == ("outdated", "outdated", "not connected")
    other.unlink()
    assert states(status=3) == ("broken", "broken", "not connected")
    assert "Run `threadkeep setup pi`" in cli("doctor", status=3).stdout
