"""A trial of Copilot CLI, from npm's @github/copilot. Set REAL_COPILOT_CLI, and name this file to pytest."""

import json
import shlex
import shutil

import pytest

from real_agents import hints
from real_agents.driving import assert_carries_on
from real_agents.stage import DETAIL, GOAL, LATEST, REMINDER, URL, call, installed

SESSION = "0b6f1c1e-7a52-4c0e-9d5a-3f2a8c9e4b11"


@pytest.fixture
def copilot(stage):
    program = installed("REAL_COPILOT_CLI")
    stage.env |= {"COPILOT_PROVIDER_BASE_URL": f"{URL}/v1", "COPILOT_PROVIDER_API_KEY": "dummy"}
    stage.env |= {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "gpt-4.1", "COPILOT_ALLOW_ALL": "true"}

    def say(text, session=f"--session-id={SESSION}"):
        return stage.run(program, *filter(None, [session]), "-p", text)

    return say


def test_hints_in_copilot_cli(stage, copilot, monkeypatch):
    monkeypatch.setattr(hints, "SKILL", "<name>threadkeep</name>")  # As Copilot CLI lists a skill.
    stage.cli("setup", "copilot-cli", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    hints.write_past(stage)
    hints.assert_hints_are_heard(stage, copilot, lambda line: call("bash", command=line, description="Run"))
    hints.assert_indexed_without_hints(stage, "copilot-cli")


def test_copilot_cli(stage, copilot):
    stage.cli("setup", "copilot-cli", "--yes")
    with stage.store_busy():
        for text in (GOAL, DETAIL, LATEST, "/compact"):
            copilot(text)
        assert "zx81q" in stage.checkpointed(SESSION)
    stage.cli("sync")
    assert_carries_on(stage, copilot)
    copilot("A new session.", session=None)
    assert REMINDER in stage.heard()


def test_restored_session_resumes_with_its_subagent(stage, copilot):
    copilot(GOAL)
    task = {"description": "Count", "name": "counter", "agent_type": "explore", "mode": "sync"}
    copilot(call("task", prompt="Count the carts.", **task))
    assert stage.cli.json("sync")["gaps"] == []
    family = stage.cli.json("family", SESSION)["sessions"]
    assert [(one["relation"], one["title"]) for one in family] == [("root", GOAL), ("subagent", "counter")]
    spent = [row for one in family for row in stage.cli.json("show", one["id"], "--work")["usage"]]
    assert sum(row["input"] for row in spent) == 100 * len(stage.requests())
    resume = shlex.split(stage.cli.json("show", SESSION)["resume"])[-1]
    shutil.rmtree(stage.home / ".copilot")
    stage.cli("restore", SESSION)
    copilot(LATEST, resume)
    assert GOAL in stage.heard()


def test_other_agents_hooks_speak_once_and_for_copilot(stage, copilot):
    hints.write_past(stage)
    stage.cli("setup", "claude-code", "--yes")
    stage.write("shop/.claude/settings.json", json.loads((stage.home / ".claude/settings.json").read_text()))
    copilot("Good morning.")
    assert stage.heard().count(REMINDER) == 1
    stage.cli("setup", "copilot-cli", "copilot-vscode", "--yes")  # It runs the editor's hooks too.
    copilot("Good evening.", session=None)
    assert stage.heard().count(REMINDER) == 1
