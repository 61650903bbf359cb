"""Kilo Code for real. Set REAL_KILO_CODE to its program, and name this file to pytest."""

import json
from contextlib import contextmanager

import pytest

from real_agents import hints
from real_agents.stage import DETAIL, GOAL, LATEST, URL, call, installed
from real_agents.trial_other_agents import assert_carries_on, post


@pytest.fixture
def kilo(stage):
    kilo = installed("REAL_KILO_CODE")
    stage.env |= {"KILO_DISABLE_MODELS_FETCH": "1", "KILO_DISABLE_AUTOUPDATE": "1"}
    stage.env["npm_config_offline"] = "true"  # With any plugin, it tries to fetch its own SDK.
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
        "models": {"coder": {"limit": {"context": 128_000, "output": 4000}}},
    }
    settings = {"model": "mock/coder", "share": "disabled", "snapshot": False, "permission": "allow"}
    stage.write(".config/kilo/kilo.jsonc", settings | {"provider": {"mock": provider}})
    stage.cli("setup", "kilo-code", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    return kilo


@contextmanager
def conversation(stage, kilo):
    """Gives a new session's id and a way to prompt it."""

    def say(text):
        post(stage, f"4096/session/{session}/message", {"parts": [{"type": "text", "text": text}]})

    with stage.started(kilo, "serve", "--port", 4096) as server:
        assert any("listening" in line for line in server.stdout)
        session = post(stage, "4096/session", {})["id"]
        yield session, say


def test_hints(stage, kilo):
    hints.write_past(stage)
    with conversation(stage, kilo) as (_, say):
        hints.assert_hints_are_heard(stage, say, lambda line: call("bash", command=line, description="Run"))
        hints.assert_indexed_without_hints(stage, "kilo-code")


def test_compaction_recall_family_and_resuming(stage, kilo, store):
    with conversation(stage, kilo) as (session, say):
        for text in (GOAL, DETAIL, LATEST):
            say(text)
        post(stage, f"4096/session/{session}/summarize", {"providerID": "mock", "modelID": "coder"})
        assert "zx81q" in stage.checkpointed(session)
        assert_carries_on(stage, say)
        say(call("task", description="Count", prompt="Count the carts.", subagent_type="general"))
        assert json.loads((store / "ledger.jsonl").read_text())["parent"] == ["kilo-code", session]
        fork = post(stage, f"4096/session/{session}/fork", {})["id"]
    assert stage.cli.json("sync")["gaps"] == []
    shown = stage.cli.json("show", session, "--all", "--full")
    assert [one["text"] for one in shown["messages"] if one["role"] == "user"][:3] == [GOAL, DETAIL, LATEST]
    assert stage.cli.json("show", fork)["session"]["parent"] == session
    assert shown["resume"].endswith(f"kilo -s {session}")
    stage.run(kilo, "run", "-s", session, "Resumed.")
    assert "Count the carts." in stage.heard()
