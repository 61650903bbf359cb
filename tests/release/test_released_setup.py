"""The commands that the release's `setup` wrote go on working: nobody has to run it again."""

import json
import shlex
import sys

import pytest
from agents import Claude, Codex, Gemini, Hermes, OpenClaw, OpenCode, Pi, Prime
from helpers import Command, holders, repository

from release import pinned

SETUP = pinned.load("setup")


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop")


@pytest.fixture
def sh(home, shop):
    """An agent's bare environment: the store's place comes only from the pinned line."""
    return Command({"HOME": str(home), "TMPDIR": str(home)}, shop, "/bin/sh")


@pytest.fixture
def here(store):
    return lambda line: line.format(python=shlex.quote(sys.executable), store=shlex.quote(str(store)))


@pytest.fixture
def shell(sh, here):
    return lambda line, **fields: sh("-c", here(line), input=json.dumps(fields)).stdout


def line_of(launch, *words):
    return " ".join(
        [*(f"{name}={value}" for name, value in launch["env"].items()), *launch["command"], *words]
    )


def about(session):
    return {"session_id": session.id, "cwd": session.cwd, "transcript_path": str(session.path)}


@pytest.mark.parametrize("Agent", [Claude, Codex, Gemini])
def test_command_hooks(Agent, home, shop, shell, memory):
    session, hooks = Agent(home, cwd=shop).user("the wombat plan"), SETUP["hooks"][Agent.client]
    memory.sync()
    session.compact("a wombat summary").user("a later numbat")
    for event, line in hooks.items():
        fields = about(session) | {"hook_event_name": event, "source": "compact"}
        reply = shell(line, **fields | ({"agent_id": "helper"} if event == "SubagentStart" else {}))
        if event in ("SessionStart", "BeforeAgent"):
            told = json.loads(reply)["hookSpecificOutput"]
            assert told["hookEventName"] == event and "wombat" in told["additionalContext"]
    session.path.unlink()
    memory.sync()
    assert holders(memory, "numbat") == [session.id]
    if "SubagentStart" in hooks:
        assert memory.show("helper").session.parent == session.id


@pytest.mark.parametrize("Agent", [Hermes, OpenClaw, OpenCode, Pi, Prime])
def test_what_the_plugins_run(Agent, home, shop, shell, memory):
    session, launch = Agent(home, cwd=shop).user("the wombat plan"), SETUP["plugins"][Agent.client]

    def hook(event, **fields):
        fields |= about(session) | {"owner": True}
        reply = json.loads(shell(line_of(launch, "hook", Agent.client, event), **fields))
        assert reply["ok"], reply
        return reply["context"]

    if Agent in (Pi, Prime):
        session.user("a later numbat")
        hook("checkpoint")
        assert "wombat" in hook("start", source="compact")
        session.path.unlink()
    else:
        name = f"{Agent.client}:{session.id}"
        brief = json.loads(shell(line_of(launch, "handoff", name, "--json")))["brief"]
        assert f" {name}. " in brief.partition("\n")[0]  # The plugins trust a brief only then.
        assert "wombat" in hook("start", source="compact")
        hook("checkpoint", messages=[{"role": "user", "content": "a later numbat"}])
        hook("subagent", agent_id="helper")
    memory.sync()
    assert holders(memory, "numbat") == [session.id]


def test_the_timer_and_the_servers(home, shop, sh, here, shell, memory):
    session = Claude(home, cwd=shop).user("the wombat plan")
    shell(SETUP["timer"])
    assert holders(memory, "wombat") == [session.id]
    (line,) = {line_of(launch) for launch in SETUP["servers"].values()}
    with sh.stdio("-c", here(line)) as agent:
        assert "the wombat plan" in agent.call("memory_recall", query="wombat")


def test_a_gateways_plugin_names_its_caller_and_the_released_chats_stay_apart(released, shop, sh, here):
    def recall(client, session, channel, peer):
        caller = {"client": client, "session": session, "cwd": str(shop), "channel": channel, "peer": peer}
        reply = gateway.call("memory_recall", query="lemurs otters", meta={"threadkeep/caller": caller})
        return [text for text in ("asked about lemurs", "chat about otters") if text in reply]

    released.sync()
    with sh.stdio("-c", here(line_of(SETUP["plugins"]["hermes"], "mcp", "--gateway"))) as gateway:
        assert recall("hermes", "later", "telegram", "42") == ["asked about lemurs"]
        assert recall("openclaw", "later", "signal", "7") == ["chat about otters"]
        assert recall("hermes", "other", "telegram", "43") == []
