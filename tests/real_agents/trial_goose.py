"""A trial of Goose. REAL_GOOSE is the program in npm's `@aaif/goose-binary-linux-x64`."""

import shlex

import pytest
from helpers import eventually, sql

from real_agents.stage import DETAIL, GOAL, LATEST, URL, call, installed, quotes_of_detail
from threadkeep.upkeep.doctor import hook_failures


@pytest.fixture
def goose(stage):
    goose = installed("REAL_GOOSE")
    stage.env |= {"OPENAI_HOST": URL, "OPENAI_API_KEY": "dummy"}
    stage.env |= {"GOOSE_DISABLE_KEYRING": "1", "GOOSE_TELEMETRY_OFF": "1"}
    stage.write(".config/goose/config.yaml", "GOOSE_PROVIDER: openai\nGOOSE_MODEL: mock-1\n")
    stage.cli("setup", "goose", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    return goose


def test_goose(stage, goose):
    def say(text):
        stage.run(goose, "run", "--resume", "--name", "carts", "--text", text)

    stage.run(goose, "run", "--name", "carts", "--text", GOAL)
    assert "Search and save" in stage.heard()
    for text in (DETAIL, call("shell", command="echo oops; exit 3"), call("delegate", instructions="Count.")):
        say(text)
    say("/compact")
    say(LATEST)
    assert "zx81q" not in stage.heard()
    say(call("memory_recall", query="quokka"))
    assert quotes_of_detail(stage.heard())

    assert stage.cli.json("sync")["gaps"] == []
    sessions = {session["relation"]: session for session in stage.cli.json("sessions")["sessions"]}
    root = sessions["root"]["id"]
    assert sessions["subagent"]["parent"] == root
    shown = stage.cli.json("show", root, "--all", "--full")
    prompts = [one["text"] for one in shown["messages"] if one["role"] == "user"]
    assert [text for text in prompts if not text.startswith("CALL ")] == [GOAL, DETAIL, LATEST]
    assert [one["role"] for one in shown["messages"]].count("summary") == 1
    assert [run["exit_code"] for run in stage.cli.json("show", root, "--work")["commands"]] == [3]

    resume = shlex.split(shown["resume"].partition(" && ")[2])[1:]
    stage.run(goose, *resume, input="Once more.\n")
    assert LATEST in (heard := stage.heard()) and "Once more." in heard
    stage.run(goose, *resume, "--fork", input="Another way.\n")
    stage.cli("sync")
    forks = [one for one in stage.cli.json("sessions")["sessions"] if one["relation"] == "fork"]
    assert [fork["parent"] for fork in forks] == [root]


def test_closing_sync_in_goose(stage, goose):
    # With no server, only the hook can sync.
    stage.run(goose, "run", "--no-profile", "--text", GOAL)
    eventually(
        lambda: (
            (stage.store / "archive.sqlite").exists() and sql(stage.store, "PRAGMA user_version") != [(0,)]
        )
    )
    eventually(lambda: sql(stage.store, "SELECT 1 FROM messages"))
    assert hook_failures.recent(str(stage.store)) == []
