"""A trial of the real DeepSeek Harness. Set REAL_DEEPSEEK_HARNESS, and name this file to pytest.

Its commands run in a sandbox, which needs Landlock, or `bwrap` beside `node`.
"""

import shlex
import shutil

import pytest

from real_agents import hints
from real_agents.stage import BRIEF, DETAIL, GOAL, LATEST, REMINDER, URL, call, installed, quotes_of_detail

CLIENT = "deepseek-harness"
EARLY_COMPACTION = "- id: compaction-basic\n  config: {thresholdRatio: 0.002, retainTokens: 50}\n"


@pytest.fixture
def dsh(stage):
    program = installed("REAL_DEEPSEEK_HARNESS")
    stage.env |= {"DEEPSEEK_BASE_URL": f"{URL}/v1", "DEEPSEEK_API_KEY": "dummy"}
    stage.env |= {"DSH_TELEMETRY_DISABLED": "1", "DSH_HOME": str(stage.home / ".dsh")}
    stage.write(".dsh/cordis.patch.yml", "# Mine.\n- id: session-title-llm\n  disabled: !!js 1 > 0\n")
    stage.cli("setup", CLIENT, "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    return program


def talk(stage, dsh):
    """A function that says something in one session, which its first call starts."""

    def say(text, *options):
        begun = [path.name for path in stage.home.glob(".dsh/sessions/*/session-*")]
        stage.run(dsh, "--profile", "headless", *options, *(["--session-id", *begun] if begun else []), text)

    return say


def test_hints(stage, dsh, monkeypatch):
    hints.write_past(stage)
    monkeypatch.setattr(hints, "SKILL", "`threadkeep`: Search and save")
    hints.assert_hints_are_heard(
        stage, talk(stage, dsh), lambda line: call("bash", command=line, description="Run")
    )
    hints.assert_indexed_without_hints(stage, CLIENT)


def test_compaction_recall_and_resuming_after_restore(stage, dsh):
    say = talk(stage, dsh)
    say(GOAL)
    say(DETAIL)
    stage.write("early.yml", EARLY_COMPACTION)
    say(LATEST, "--patch", stage.home / "early.yml")
    assert BRIEF in (heard := stage.heard()) and f"> {GOAL}" in heard and not quotes_of_detail(heard)
    say(call("memory_recall", query="quokka"))
    assert quotes_of_detail(stage.heard())
    say(call("subagent", description="Count", prompt="Count the carts."))
    assert stage.cli.json("sync")["gaps"] == [] and stage.cli.json("search", '"Handoff from"')["hits"] == []
    (hit,) = stage.cli.json("search", "tidy", "--role", "user")["hits"]
    assert stage.cli.json("show", hit["session"])["session"]["relation"] == "root"

    shutil.rmtree(stage.home / ".dsh/sessions")
    stage.cli("restore", hit["session"])
    assert len(list(stage.home.glob(".dsh/sessions/*/*/*.zstd"))) == 2
    command = shlex.split(stage.cli.json("show", hit["session"])["resume"].partition(" && ")[2])
    stage.run(dsh, *command[1:], input="Where were we?")
    assert "Count the carts." in stage.heard()
    stage.run(dsh, "--profile", "headless", "A new session.")
    assert REMINDER in stage.heard()
