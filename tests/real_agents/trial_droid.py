"""A trial of the real Droid. Set REAL_DROID, and name this file to pytest.

Its terminal interface needs a login, so it is driven through `droid exec`.
"""

import json
import re
import shutil
import uuid
from contextlib import contextmanager

import pytest
from helpers import eventually

from real_agents import hints
from real_agents.stage import BRIEF, DETAIL, GOAL, LATEST, URL, call, installed, quotes_of_detail

MODEL = {"model": "mock-1", "displayName": "mock", "baseUrl": f"{URL}/v1", "apiKey": "dummy"}


@pytest.fixture
def droid(stage):
    program = installed("REAL_DROID")
    stage.env["FACTORY_API_KEY"] = "dummy"
    stage.write(
        ".factory/settings.json", {"customModels": [MODEL | {"provider": "generic-chat-completion-api"}]}
    )
    stage.write(
        ".factory/hooks.json", {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": ":"}]}]}
    )
    stage.cli("setup", "droid", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    return program


@contextmanager
def driven(stage, droid):
    with stage.talking(droid, "exec", "--input-format", "stream-jsonrpc", "-o", "stream-jsonrpc") as agent:

        def ask(method, **params):
            envelope = {"jsonrpc": "2.0", "factoryApiVersion": "1.0.0", "type": "request"}
            agent.send(**envelope, id=(number := str(uuid.uuid4())), method=f"droid.{method}", params=params)
            return agent.until(id=number)["result"]

        def say(text):
            ask("add_user_message", text=text)
            while "agent_turn_completed" not in json.dumps(agent.until(type="notification")):
                pass

        yield ask, say


def test_hints_compaction_recall_and_resuming_after_restore(stage, droid):
    hints.write_past(stage)
    with driven(stage, droid) as (ask, say):
        settings = {"cwd": str(stage.project), "modelId": "custom:mock-0", "autonomyLevel": "high"}
        first = ask("initialize_session", machineId="trial", **settings)["sessionId"]
        with stage.store_busy():
            say(GOAL)
            assert len(hints.headings(heard := stage.heard())) == 1 and re.search(hints.SKILL, heard)
            say(hints.AGAIN)
            assert f"> Concluded: {hints.DONE}" in stage.heard()
            for text in (DETAIL, LATEST):
                say(text)
            second = ask("compact_session")["newSessionId"]
            assert "zx81q" in stage.checkpointed(first)
        stage.cli("sync")
        ask("load_session", sessionId=second)
        say("Go on.")
        assert BRIEF in (heard := stage.heard()) and f"> {GOAL}" in heard and not quotes_of_detail(heard)
        eventually(lambda: '"connected"' in json.dumps(ask("list_mcp_servers")))
        say(call("ToolSearch", query="select:threadkeep___memory_recall"))
        say(call("memory_recall", query="quokka"))
        assert quotes_of_detail(stage.heard())

    assert stage.cli.json("sync")["gaps"] == []
    shown = [stage.cli.json("show", session, "--all", "--full") for session in (first, second)]
    assert shown[1]["session"]["parent"] == first and hints.MARK not in json.dumps(shown)
    shutil.rmtree(stage.home / ".factory/sessions")
    stage.cli("restore", first)
    with driven(stage, droid) as (ask, say):
        assert GOAL in json.dumps(ask("load_session", sessionId=first))
