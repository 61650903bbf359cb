import json
import uuid
from functools import partial

import pytest
from helpers import eventually

from real_agents import hints
from real_agents.stage import BRIEF, DETAIL, GOAL, LATEST, REMINDER, URL, call, installed, quotes_of_detail


@pytest.fixture
def claude(stage):
    program = installed("REAL_CLAUDE_CODE")
    stage.env |= {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "dummy", "MCP_TIMEOUT": "120000"}
    stage.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    stage.env["ENABLE_TOOL_SEARCH"] = "false"  # The script calls a tool without searching for it first.
    stage.write(
        ".claude/settings.json",
        {"permissions": {"allow": ["mcp__threadkeep__memory_remember", "Agent", "Bash"]}},
    )
    stage.cli("setup", "claude-code", "--yes", "--allow-tools")
    return [program, "-p", "--permission-mode", "default"]


def say(agent, text):
    agent.send(type="user", message={"role": "user", "content": text})
    assert not agent.until(type="result")["is_error"]


def has_tools(agent):
    """Claude Code does not hold up a prompt for a server that is slow to start."""
    agent.send(type="control_request", request_id=str(uuid.uuid4()), request={"subtype": "mcp_status"})
    servers = agent.until(type="control_response")["response"]["response"]["mcpServers"]
    return [server["status"] for server in servers] == ["connected"]


def test_claude_code_carries_on_after_compaction(stage, claude, store):
    session = str(uuid.uuid4())
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    with stage.talking(*claude, *streams, "--session-id", session) as agent:
        eventually(lambda: has_tools(agent), 120)
        with stage.store_busy():
            for text in (GOAL, DETAIL, LATEST):
                say(agent, text)
            assert "[threadkeep recall]" not in stage.heard()
            say(agent, "/compact")
            assert "zx81q" in stage.checkpointed(session)
            say(agent, "Go on.")
        stage.cli("sync")
        heard = stage.heard()
        assert BRIEF in heard and f"> {GOAL}" in heard and "zx81q" not in heard
        say(agent, call("memory_recall", query="quokka"))
        assert quotes_of_detail(stage.heard())
        task = {"description": "Count carts", "prompt": "Count the carts.", "run_in_background": False}
        say(agent, call("Agent", **task))
    (spawn,) = map(json.loads, (store / "ledger.jsonl").read_text().splitlines())
    assert spawn["parent"] == ["claude-code", session]
    family = stage.cli.json("family", session)
    assert [one["id"] for one in family["sessions"]] == [session, spawn["session"]] and not family["warnings"]
    assert stage.cli.json("search", '"Handoff from"')["hits"] == []


def test_the_server_acts_as_the_new_session_after_clear(stage, claude, store):
    session = str(uuid.uuid4())
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    with stage.talking(*claude, *streams, "--session-id", session) as agent:
        eventually(lambda: has_tools(agent), 120)
        for text in (GOAL, "/clear", LATEST, call("memory_remember", content="Carts live in Postgres.")):
            say(agent, text)
    (cleared,) = {path.stem for path in stage.home.glob(".claude/projects/*/*.jsonl")} - {session}
    assert [note["session"] for note in stage.cli.json("notes", "list")["notes"]] == [
        f"claude-code:{cleared}"
    ]


def test_claude_code_resumes_a_restored_transcript(stage, claude):
    session = str(uuid.uuid4())
    # With no server, nothing syncs: the hooks' checkpoints are the only copy.
    alone = [*claude, "--strict-mcp-config"]
    stage.run(*alone, "--session-id", session, input=DETAIL)
    (transcript,) = stage.home.glob(f".claude/projects/*/{session}.jsonl")
    written = transcript.read_bytes()
    transcript.unlink()
    assert "zx81q" in stage.checkpointed(session)
    stage.cli("restore", session)
    assert written.startswith(transcript.read_bytes())
    stage.requests()
    stage.run(*alone, "--resume", session, input="Go on.")
    assert DETAIL in (heard := stage.heard()) and REMINDER not in heard
    stage.run(*alone, input="A new session.")
    assert REMINDER in (heard := stage.heard()) and f"claude-code:{session}" in heard


def test_claude_code_hears_hints_and_is_indexed_when_it_ends(stage, claude):
    hints.write_past(stage)
    stage.cli("setup", "claude-code", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    with stage.talking(*claude, *streams, "--strict-mcp-config") as agent:
        hints.assert_hints_are_heard(stage, partial(say, agent), lambda line: call("Bash", command=line))
    hints.assert_indexed_without_hints(stage, "claude-code")
