"""A trial of Kimi Code, which CI does not install. Set REAL_KIMI_CODE, and name this file to pytest."""

import re
import shlex
import shutil
from contextlib import contextmanager
from itertools import count

import pytest
from helpers import eventually

from real_agents import hints
from real_agents.stage import BRIEF, DETAIL, GOAL, LATEST, REMINDER, URL, call, installed, quotes_of_detail

CONFIG = f"""default_model = "coder"

[providers.mock]
type = "openai"
base_url = "{URL}/v1"
api_key = "dummy"

[models.coder]
provider = "mock"
model = "coder-1"
max_context_size = 128000
"""


@pytest.fixture
def kimi(stage):
    program = installed("REAL_KIMI_CODE")
    stage.env |= {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"}
    stage.write(".kimi-code/config.toml", CONFIG)
    stage.cli("setup", "kimi-code", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    return program


@contextmanager
def conversation(stage, kimi):
    """A new session's id, and a function that prompts it."""
    with stage.talking(kimi, "acp") as agent:
        numbers = count(1)

        def ask(method, **params):
            agent.send(jsonrpc="2.0", id=(number := next(numbers)), method=method, params=params)
            return agent.until(id=number)["result"]

        ask("initialize", protocolVersion=1, clientCapabilities={})
        session = ask("session/new", cwd=str(stage.project), mcpServers=[])["sessionId"]
        yield (
            session,
            lambda text: ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}]),
        )


def test_kimi_code_carries_on_after_compaction(stage, kimi):
    with conversation(stage, kimi) as (session, say):
        with stage.store_busy():
            for text in (GOAL, DETAIL, LATEST, "/compact"):
                say(text)
            (wire,) = stage.home.glob(f".kimi-code/sessions/*/{session}/agents/main/wire.jsonl")
            eventually(lambda: "context.apply_compaction" in wire.read_text())
            assert "zx81q" in stage.checkpointed(session)
            say("Go on.")
        stage.cli("sync")
        assert BRIEF in (heard := stage.heard()) and f"> {GOAL}" in heard and not quotes_of_detail(heard)
    stage.run(kimi, "--session", session, "-p", call("memory_recall", query="quokka"))
    assert quotes_of_detail(stage.heard())
    assert stage.cli.json("search", '"Handoff from"')["hits"] == []


def test_kimi_code_resumes_a_restored_session(stage, kimi):
    stage.run(kimi, "-p", DETAIL)
    (session,) = (one["id"] for one in stage.cli.json("sessions")["sessions"])
    for folder in ("sessions", "cache"):
        shutil.rmtree(stage.home / ".kimi-code" / folder)
    (stage.home / ".kimi-code/session_index.jsonl").unlink()
    stage.cli("restore", session)
    resume = shlex.split(stage.cli.json("show", session)["resume"].partition(" && kimi ")[2])
    stage.requests()
    stage.run(kimi, *resume, "-p", "Go on.")
    assert DETAIL in (heard := stage.heard()) and REMINDER not in heard


def test_the_start_text_and_a_hint_in_kimi_code(stage, kimi):
    hints.write_past(stage)
    with conversation(stage, kimi) as (session, say):
        say("Good morning.")
        assert REMINDER in (heard := stage.heard()) and re.search(hints.SKILL, heard)
        say(hints.UNRELATED)
        assert stage.heard().count(hints.MARK) == heard.count(hints.MARK)
        say(hints.AGAIN)
        assert f"> Concluded: {hints.DONE}" in stage.heard()
    shown = stage.cli.json("show", session, "--all", "--full")["messages"]
    assert [one["text"] for one in shown if one["role"] != "assistant"] == [
        "Good morning.",
        hints.UNRELATED,
        hints.AGAIN,
    ]
