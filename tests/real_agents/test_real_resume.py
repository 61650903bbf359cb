"""`threadkeep resume`, into the agents' own terminal interfaces."""

import json
import os
import shutil

import pytest
from agents import Pi

from real_agents.model import REPLY
from real_agents.stage import BRIEF, GOAL, URL, installed
from real_agents.test_real_codex import CONFIG


@pytest.fixture(params=["claude-code", "codex"])
def agent(request, stage):
    """One that is past its first-run questions. Gives its name, its command and its sessions' folder."""
    if request.param == "codex":
        stage.env["MOCK_KEY"] = "dummy"
        trust = f'[projects."{stage.project}"]\ntrust_level = "trusted"\n'
        stage.write(".codex/config.toml", CONFIG.partition("# The model's first")[0] + trust)
        return (
            "codex",
            [installed("REAL_CODEX"), "exec", "--skip-git-repo-check"],
            stage.home / ".codex/sessions",
        )
    stage.env |= {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_AUTH_TOKEN": "dummy", "DISABLE_AUTOUPDATER": "1"}
    stage.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    trust = {str(stage.project): {"hasTrustDialogAccepted": True}}
    stage.write(".claude.json", {"hasCompletedOnboarding": True, "theme": "dark", "projects": trust})
    return "claude-code", [installed("REAL_CLAUDE_CODE"), "-p"], stage.home / ".claude/projects"


def test_a_deleted_session_is_picked_and_reopens_with_its_messages(stage, agent):
    _, command, sessions = agent
    stage.run(*command, GOAL)
    stage.cli("sync")
    shutil.rmtree(sessions)
    with stage.resuming(os.path.dirname(command[0])) as terminal:
        terminal.shows("Enter resume", "only in threadkeep")
        terminal.type("carts\r")
        terminal.shows(GOAL, REPLY, without="Enter resume")


def test_another_agents_session_goes_on_from_its_brief(stage, agent):
    name, command, _ = agent
    session = Pi(stage.home, cwd=stage.project).user(GOAL).assistant("Half of them are moved.")
    with stage.resuming(os.path.dirname(command[0]), session.id, "--in", name) as terminal:
        terminal.shows(REPLY)
    assert BRIEF in (heard := json.dumps(stage.requests())) and f"> {GOAL}" in heard
