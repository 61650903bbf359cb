"""Trials of Mistral Vibe. REAL_MISTRAL_VIBE is a release 3, and REAL_MISTRAL_VIBE_2 one before 2.25."""

import json
import re
import shlex
import shutil

import pytest
from helpers import eventually, sql
from residue import traces

from real_agents import hints
from real_agents.stage import DETAIL, GOAL, URL, call, installed, quotes_of_detail

SETTINGS = f"""active_model = "mock"
enable_telemetry = false
enable_auto_update = false
enable_update_checks = false

[[providers]]
name = "mock"
api_base = "{URL}/v1"
api_key_env_var = "MOCK_KEY"
api_style = "openai"
extra_headers = {{ X-Key = "zq7okapi4token" }}

[[models]]
name = "mock-1"
provider = "mock"
alias = "mock"
"""
RECALL = 'async function main() { return await tools.mcp_threadkeep.memory_recall({query: "quokka"}) }'


@pytest.fixture
def vibe(stage):
    stage.env |= {"MOCK_KEY": "dummy", "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring"}
    stage.write(".vibe/config.toml", SETTINGS)
    return [installed("REAL_MISTRAL_VIBE"), "--trust"]


def resume_options(stage):
    stage.cli("sync")
    (session,) = stage.cli.json("sessions", "--client", "mistral-vibe")["sessions"]
    return shlex.split(stage.cli.json("show", session["id"])["resume"].partition("&& vibe ")[2])


def test_allowed_recall_and_resuming(stage, vibe):
    stage.cli("setup", "mistral-vibe", "--yes", "--allow-tools")
    stage.run(*vibe, "-p", f"{GOAL} {DETAIL}")
    stage.run(*vibe, *resume_options(stage), "-p", "Go on.")
    assert GOAL in (heard := stage.heard()) and re.search(
        r"threadkeep\W.{0,40}Search and save", heard, re.DOTALL
    )
    stage.run(*vibe, "--agent", "ask", "-p", call("run_typescript", code=RECALL))
    assert quotes_of_detail(stage.heard())
    assert stage.cli.json("sync")["gaps"] == [] and len(stage.cli.json("search", "zx81q")["hits"]) == 1


def test_failure_hint_and_closing_sync(stage, vibe):
    hints.write_past(stage)
    stage.cli("setup", "mistral-vibe", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    stage.write(".vibe/config.toml", SETTINGS)  # With no server, only a hook can sync.
    stage.run(*vibe, "--auto-approve", "-p", call("bash", command=hints.PASSING))
    assert hints.MARK not in stage.heard()
    stage.run(*vibe, "--auto-approve", "-p", call("bash", command=hints.COMMAND))
    assert hints.REMEDY in stage.heard().partition(hints.FAILURE_HINT)[2]
    eventually(lambda: len(sql(stage.store, "SELECT 1 FROM calls WHERE exit_code = 2 AND result")) == 3)
    for session in stage.cli.json("sessions", "--client", "mistral-vibe")["sessions"]:
        shown = json.dumps(stage.cli.json("show", session["id"], "--all", "--full")["messages"])
        assert "weed" in shown and hints.REMEDY not in shown


def test_older_session_is_restored_and_resumed_by_both(stage, vibe):
    older = [installed("REAL_MISTRAL_VIBE_2"), "--trust"]
    stage.run(*older, "-p", GOAL)
    options = resume_options(stage)
    assert traces(stage.store, "zq7okapi4token") == []
    for program in (older, vibe):
        shutil.rmtree(stage.home / ".vibe/logs")
        stage.cli("restore", options[-1])
        stage.run(*program, *options, "-p", "Go on.")
        assert GOAL in stage.heard()
