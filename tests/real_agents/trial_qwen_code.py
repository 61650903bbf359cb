"""A trial of Qwen Code, which CI does not install. Set REAL_QWEN_CODE, and name this file to pytest."""

import html
import json
import shlex
import shutil
from functools import partial

import pytest

from real_agents import hints
from real_agents.stage import BRIEF, DETAIL, GOAL, LATEST, REMINDER, URL, call, installed, quotes_of_detail

STREAMS = ("--input-format", "stream-json", "--output-format", "stream-json")


@pytest.fixture
def qwen(stage):
    program = installed("REAL_QWEN_CODE")
    stage.env |= {"OPENAI_BASE_URL": f"{URL}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "coder"}
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
        "memory": {"enableManagedAutoMemory": False},
        "permissions": {"allow": ["run_shell_command", "agent"]},
    }
    stage.write(".qwen/settings.json", settings)
    stage.cli("setup", "qwen-code", "--yes", "--allow-tools", THREADKEEP_BACKGROUND_SYNC="on")
    return [program, "--approval-mode", "default"]


def say(agent, text):
    """Gives the session's id."""
    agent.send(type="user", message={"role": "user", "content": text})
    result = agent.until(type="result")
    assert not result["is_error"]
    return result["session_id"]


def test_qwen_code_carries_on_after_compaction(stage, qwen, store):
    # It compresses only if that saves tokens, and our model reports many only in this dialect.
    stage.env |= {"GEMINI_API_KEY": "dummy", "GEMINI_MODEL": "coder", "GOOGLE_GEMINI_BASE_URL": URL}
    with stage.talking(*qwen, *STREAMS, "--auth-type", "gemini") as agent:
        with stage.store_busy():
            for text in (GOAL, DETAIL, LATEST):
                session = say(agent, text)
            say(agent, "/compress")
            assert "zx81q" in stage.checkpointed(session)
            say(agent, "Go on.")
        stage.cli("sync")
        heard = html.unescape(stage.heard())
        assert BRIEF in heard and f"> {GOAL}" in heard and "zx81q" not in heard
        say(agent, call("tool_call", name="mcp__threadkeep__memory_recall", arguments={"query": "quokka"}))
        assert quotes_of_detail(stage.heard())
        say(agent, call("agent", description="Count", prompt="Count the carts.", run_in_background=False))
    (spawn,) = map(json.loads, (store / "ledger.jsonl").read_text().splitlines())
    family = stage.cli.json("family", session)
    assert [one["id"] for one in family["sessions"]] == [session, spawn["session"]] and not family["warnings"]
    assert stage.cli.json("search", '"Handoff from"')["hits"] == []
    assert len(stage.cli.json("search", "Noted", "--role", "summary")["hits"]) == 1


def test_qwen_code_resumes_and_forks_a_restored_session(stage, qwen):
    stage.run(*qwen, "-p", DETAIL)
    (session,) = (one["id"] for one in stage.cli.json("sessions")["sessions"])
    shutil.rmtree(stage.home / ".qwen/projects")
    stage.cli("restore", session)
    resume = shlex.split(stage.cli.json("show", session)["resume"].partition(" && qwen ")[2])
    stage.requests()
    stage.run(*qwen, *resume, "--fork-session", "-p", "Go on.")
    assert DETAIL in (heard := stage.heard()) and REMINDER not in heard
    assert {one["parent"] for one in stage.cli.json("sessions")["sessions"]} == {None, session}
    stage.run(*qwen, "-p", "A new session.")
    assert REMINDER in stage.heard()


def test_hints_in_qwen_code(stage, qwen, monkeypatch):
    monkeypatch.setattr(hints, "SKILL", r"threadkeep\n</name>\n<description>\nSearch and save")
    hints.write_past(stage)
    with stage.talking(*qwen, *STREAMS) as agent:
        shell = partial(call, "run_shell_command")
        hints.assert_hints_are_heard(stage, partial(say, agent), lambda line: shell(command=line))
    hints.assert_indexed_without_hints(stage, "qwen-code")
