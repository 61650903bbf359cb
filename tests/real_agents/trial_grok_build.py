"""A trial of the real Grok Build. Set REAL_GROK_BUILD, and name this file to pytest."""

import json
import re
import shlex
import shutil
import uuid

import pytest
from agents import Claude

from real_agents import hints
from real_agents.stage import BRIEF, GOAL, LATEST, URL, call, installed

SETTINGS = f"""
[models]
default = "mock"
[model.mock]
model = "wordy"
base_url = "{URL}/v1"
api_key = "dummy"
api_backend = "chat_completions"
"""


@pytest.fixture
def grok(stage):
    program = installed("REAL_GROK_BUILD")
    stage.env |= {"GROK_TELEMETRY_ENABLED": "false", "GROK_DISABLE_AUTOUPDATER": "1"}
    stage.write(".grok/config.toml", SETTINGS)
    return [program, "--always-approve"]


def heard(stage):
    """A title and a turn's summary are asked for with the turn's tools, so any request counts."""
    return json.dumps(stage.requests(), ensure_ascii=False)


def shell(command):
    return call("run_terminal_command", command=command, description="Run")


def converse(stage, grok, session, *prompts):
    """Through the Agent Client Protocol, since a single prompt does not wait for a server to start."""
    with stage.talking(grok[0], "agent", grok[1], "stdio") as agent:

        def ask(method, **params):
            agent.send(jsonrpc="2.0", id=(number := str(uuid.uuid4())), method=method, params=params)
            return agent.until(id=number)["result"]

        ask("initialize", protocolVersion=1, clientCapabilities={})
        ask("session/load", sessionId=session, cwd=str(stage.project), mcpServers=[])
        agent.until(method="_x.ai/mcp_initialized")
        for prompt in prompts:
            ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": prompt}])


def test_hint_recall_and_resuming_after_restore(stage, grok):
    hints.write_past(stage)
    for client in ("grok-build", "claude-code"):
        stage.cli("setup", client, "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    stage.run(*grok, "--session-id", session := str(uuid.uuid4()), "-p", GOAL)
    assert re.search(hints.SKILL, heard(stage))
    recall = call("use_tool", tool_name="threadkeep__memory_recall", tool_input={"query": "dark theme"})
    converse(stage, grok, session, shell(hints.PASSING), recall)
    assert "stored in a cookie" in (text := heard(stage)) and hints.FAILURE_HINT not in text
    stage.run(*grok, "--resume", session, "-p", shell(hints.COMMAND))
    assert hints.REMEDY in heard(stage).partition(hints.FAILURE_HINT)[2]
    task = call("spawn_subagent", description="Count", prompt="Count the carts.", background=False)
    stage.run(*grok, "--resume", session, "-p", task)
    assert len((stage.store / "ledger.jsonl").read_text().splitlines()) == 1
    with stage.store_busy():
        for prompt in ("The quokka code is zx81q.", "/compact"):
            stage.run(*grok, "--resume", session, "-p", prompt)
        assert "zx81q" in stage.checkpointed(session)
    stage.run(*grok, "--resume", session, "-p", shell("true"))
    assert f"> {GOAL}" in heard(stage).partition(BRIEF)[2]
    stage.run(*grok, "--resume", session, "-p", LATEST)

    assert stage.cli.json("sync")["gaps"] == []
    shown = stage.cli.json("show", session, "--all", "--full")
    assert not any(quoted in json.dumps(shown) for quoted in (hints.MARK, hints.REMEDY, "in a cookie"))
    shutil.rmtree(stage.home / ".grok/sessions")
    stage.cli("restore", session)
    stage.requests()
    stage.run(*grok, *shlex.split(shown["resume"].partition(" && ")[2])[1:], "-p", "Where were we?")
    assert LATEST in heard(stage)


def test_what_was_set_up_for_claude_code_knows_its_caller(stage, grok):
    stage.cli("setup", "claude-code", "--yes")
    settings = json.loads((stage.home / ".claude.json").read_text())
    settings["mcpServers"]["threadkeep"]["args"] += ["--tools", "family"]
    stage.write(".claude.json", settings)
    # As if it had been started from Claude Code's shell.
    stage.env["CLAUDE_CODE_SESSION_ID"] = Claude(stage.home, cwd=stage.project).user("Ask Grok.").id
    task = call("spawn_subagent", description="Count", prompt="Count the carts.", background=False)
    stage.run(*grok, "--session-id", session := str(uuid.uuid4()), "-p", task)
    assert json.loads((stage.store / "ledger.jsonl").read_text())["parent"] == ["grok-build", session]
    stage.cli("sync")
    rename = call("use_tool", tool_name="threadkeep__session_rename", tool_input={"name": "Mine"})
    converse(stage, grok, session, rename)
    assert stage.cli.json("show", session)["session"]["title"] == "Mine"
