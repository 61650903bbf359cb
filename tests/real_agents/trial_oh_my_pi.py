"""A trial of oh-my-pi. REAL_OH_MY_PI is npm's `omp`, with `bun` in the same folder."""

import json
import os
import shlex
import shutil

import pytest

from real_agents import hints
from real_agents.driving import FILLER, MODELS, pi_rpc
from real_agents.stage import BRIEF, DETAIL, GOAL, LATEST, REMINDER, call, installed, quotes_of_detail


@pytest.fixture
def omp(stage):
    omp = installed("REAL_OH_MY_PI")
    stage.env["PATH"] += f":{os.path.dirname(omp)}"
    stage.write(".omp/agent/models.yml", {"providers": {"mock": MODELS | {"models": [{"id": "mock-1"}]}}})
    settings = {"modelRoles": {"default": "mock/mock-1"}, "compaction": {"keepRecentTokens": 20}}
    stage.write(".omp/agent/config.yml", settings)
    stage.cli("setup", "oh-my-pi", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    return omp


def test_hints_in_oh_my_pi(stage, omp):
    hints.write_past(stage)
    (stage.home / ".omp/agent/mcp.json").unlink()
    with pi_rpc(stage, omp) as agent:
        hints.assert_hints_are_heard(stage, agent.say, lambda line: call("bash", command=line))
    hints.assert_indexed_without_hints(stage, "oh-my-pi")


def test_oh_my_pi(stage, omp):
    with pi_rpc(stage, omp) as agent:
        with stage.store_busy():
            for text in (GOAL, DETAIL, FILLER, LATEST):
                agent.say(text)
            agent.ask("compact")
            session = agent.ask("get_state")["sessionId"]
            assert "zx81q" in stage.checkpointed(session)
        stage.cli("sync")
        agent.say("Go on.")
        assert BRIEF in (heard := stage.heard()) and f"> {GOAL}" in heard and not quotes_of_detail(heard)
        device = "xd://mcp__threadkeep_memory_recall"
        assert device in heard
        agent.say(call("write", path=device, content=json.dumps({"query": "quokka"})))
        assert quotes_of_detail(stage.heard())
        agent.ask("new_session")
        agent.say("A new session.")
        assert REMINDER in stage.heard()

    assert stage.cli.json("sync")["gaps"] == []
    assert stage.cli.json("search", '"Handoff from"')["hits"] == []
    shutil.rmtree(stage.home / ".omp/agent/sessions")
    stage.cli("sync")
    restore, _, resume = map(shlex.split, stage.cli.json("show", session)["resume"].split(" && "))
    stage.cli(*restore[1:])
    stage.run(omp, *resume[1:], "--print", "Once more.")
    assert "Go on." in (heard := stage.heard()) and "Once more." in heard
