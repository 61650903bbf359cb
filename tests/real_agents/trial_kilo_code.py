"""Kilo Code for real. Set REAL_KILO_CODE to its program, and name this file to pytest."""

import json

import pytest

from real_agents import hints
from real_agents.driving import OPENCODE_PROVIDER, assert_carries_on, opencode_server
from real_agents.stage import DETAIL, GOAL, LATEST, call, installed


@pytest.fixture
def kilo(stage):
    kilo = installed("REAL_KILO_CODE")
    stage.env |= {"KILO_DISABLE_MODELS_FETCH": "1", "KILO_DISABLE_AUTOUPDATE": "1"}
    stage.env["npm_config_offline"] = "true"  # With any plugin, it tries to fetch its own SDK.
    settings = {"model": "mock/coder", "share": "disabled", "snapshot": False, "permission": "allow"}
    stage.write(".config/kilo/kilo.jsonc", settings | {"provider": {"mock": OPENCODE_PROVIDER}})
    stage.cli("setup", "kilo-code", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    return kilo


def test_hints(stage, kilo):
    hints.write_past(stage)
    with opencode_server(stage, kilo) as agent:
        hints.assert_hints_are_heard(
            stage, agent.say, lambda line: call("bash", command=line, description="Run")
        )
        hints.assert_indexed_without_hints(stage, "kilo-code")


def test_compaction_recall_family_and_resuming(stage, kilo, store):
    with opencode_server(stage, kilo) as agent:
        session = agent.session
        for text in (GOAL, DETAIL, LATEST):
            agent.say(text)
        agent.compact()
        assert "zx81q" in stage.checkpointed(session)
        assert_carries_on(stage, agent.say)
        agent.say(call("task", description="Count", prompt="Count the carts.", subagent_type="general"))
        assert json.loads((store / "ledger.jsonl").read_text())["parent"] == ["kilo-code", session]
        fork = agent.ask("fork")["id"]
    assert stage.cli.json("sync")["gaps"] == []
    shown = stage.cli.json("show", session, "--all", "--full")
    assert [one["text"] for one in shown["messages"] if one["role"] == "user"][:3] == [GOAL, DETAIL, LATEST]
    assert stage.cli.json("show", fork)["session"]["parent"] == session
    assert shown["resume"].endswith(f"kilo -s {session}")
    stage.run(kilo, "run", "-s", session, "Resumed.")
    assert "Count the carts." in stage.heard()
