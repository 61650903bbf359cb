"""Cline for real. Set REAL_CLINE to its program, and name this file to pytest."""

import json
from contextlib import contextmanager
from itertools import count

import pytest

from real_agents import hints
from real_agents.stage import BRIEF, DETAIL, GOAL, URL, call, installed, quotes_of_detail


@pytest.fixture
def cline(stage):
    cline = installed("REAL_CLINE")
    stage.env["CLINE_SESSION_BACKEND_MODE"] = "local"  # Else it leaves a daemon behind.
    stage.env |= {"CLINE_API_KEY": "dummy", "CLINE_PROVIDER": "openai-compatible", "CLINE_MODEL": "coder"}
    provider = ["--provider", "openai-compatible", "--apikey", "dummy", "--modelid", "coder"]
    stage.run(cline, "auth", *provider, "--baseurl", f"{URL}/v1")
    stage.cli("setup", "cline", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    return cline


def asked(tool, **arguments):
    """On a line of its own, within Cline's wrapper."""
    return f"Please:\n{call(tool, **arguments)}\nThanks."


@contextmanager
def conversation(stage, cline, session=None):
    """Gives the session's id and a way to prompt it. Only an editor's protocol needs no terminal."""
    numbers = count(1)
    with stage.talking(cline, "--acp", "--auto-approve", "true") as agent:

        def ask(method, **params):
            agent.send(jsonrpc="2.0", id=(number := next(numbers)), method=method, params=params)
            return agent.until(id=number)["result"]

        ask("initialize", protocolVersion=1, clientCapabilities={})
        place = {"cwd": str(stage.project), "mcpServers": []}
        if session:
            ask("session/load", sessionId=session, **place)
        session = session or ask("session/new", **place)["sessionId"]
        yield (
            session,
            lambda text: ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}]),
        )


def test_hints(stage, cline, monkeypatch):
    monkeypatch.setattr(hints, "SKILL", "Available skills: threadkeep")
    hints.write_past(stage)
    with conversation(stage, cline) as (_, say):
        hints.assert_hints_are_heard(stage, say, lambda line: asked("run_commands", commands=[line]))
    hints.assert_indexed_without_hints(stage, "cline")


def test_recall_sub_agents_and_resuming_after_restore(stage, cline):
    with conversation(stage, cline) as (session, say):
        for text in (GOAL, DETAIL, asked("spawn_agent", systemPrompt="Be brief.", task="Count the carts.")):
            say(text)
    with conversation(stage, cline) as (_, say):
        say(asked("memory_recall", query="quokka"))
        assert quotes_of_detail(stage.heard())
    assert stage.cli.json("sync")["gaps"] == []
    (child,) = (one for one in stage.cli.json("sessions")["sessions"] if one["parent"])
    assert (child["parent"], child["relation"], child["title"]) == (session, "subagent", "Count the carts.")
    assert stage.cli.json("show", session)["resume"].endswith(f"cline --id {session}")
    stage.run(cline, "history", "delete", "--session-id", session)
    assert not (stage.home / ".cline/data/sessions" / session).exists()
    stage.cli("restore", session)
    with conversation(stage, cline, session) as (_, say):
        say("Go on.")
        assert GOAL in stage.heard()


def test_brief_after_compaction(stage, cline):
    """An editor's sessions are never compacted, so this is one run with a small window."""
    path = stage.home / ".cline/data/settings/providers.json"
    settings = json.loads(path.read_text())
    settings["providers"]["openai-compatible"]["settings"]["contextWindow"] = 12_000
    path.write_text(json.dumps(settings))
    prompt = f"{GOAL}\n{DETAIL}\n{asked('run_commands', commands=['seq 9000'])}"
    stage.run(cline, "--act", "--auto-approve", "true", prompt)
    assert BRIEF in (heard := stage.heard()) and f"> {GOAL}" in heard
    assert stage.cli.json("sync")["gaps"] == []
    (session,) = stage.cli.json("sessions")["sessions"]
    roles = [message["role"] for message in stage.cli.json("show", session["id"], "--all")["messages"]]
    assert "summary" in roles and roles.count("user") == 1
