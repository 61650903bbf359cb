"""Trials of the agents that CI does not install. Set each one's variable, and name this file to pytest."""

import json
import os
from functools import partial

import pytest
from helpers import eventually

from real_agents import hints
from real_agents.driving import (
    FILLER,
    MODELS,
    OPENCODE_PROVIDER,
    assert_carries_on,
    opencode_server,
    pi_rpc,
    post,
)
from real_agents.stage import DETAIL, GOAL, LATEST, REMINDER, URL, call, installed


@pytest.fixture
def pi(stage):
    pi = installed("REAL_PI")
    stage.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    stage.write(".pi/agent/models.json", {"providers": {"mock": MODELS | {"models": [{"id": "mock-1"}]}}})
    settings = {"defaultProvider": "mock", "defaultModel": "mock-1", "compaction": {"keepRecentTokens": 20}}
    stage.write(".pi/agent/settings.json", settings)
    stage.cli("setup", "pi", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    return pi


def test_hints_in_pi(stage, pi):
    hints.write_past(stage)
    (stage.home / ".pi/agent/mcp.json").unlink()
    with pi_rpc(stage, pi) as agent:
        hints.assert_hints_are_heard(stage, agent.say, lambda line: call("bash", command=line))
    hints.assert_indexed_without_hints(stage, "pi")


def test_pi(stage, pi):
    with pi_rpc(stage, pi) as agent:
        with stage.store_busy():
            for text in (GOAL, DETAIL, FILLER, LATEST):
                agent.say(text)
            agent.ask("compact")
            assert "zx81q" in stage.checkpointed(agent.ask("get_state")["sessionId"])
        stage.cli("sync")
        assert_carries_on(stage, agent.say)
        agent.ask("new_session")
        agent.say("A new session.")
        assert REMINDER in stage.heard()


@pytest.fixture
def gemini(stage):
    gemini = [installed("REAL_GEMINI_CLI"), "--yolo"]
    stage.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": URL}
    stage.write(".gemini/trustedFolders.json", {str(stage.project): "TRUST_FOLDER"})
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-flash"},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    stage.write(".gemini/settings.json", settings)
    stage.cli("setup", "gemini-cli", "--yes", "--allow-tools", THREADKEEP_BACKGROUND_SYNC="on")
    return gemini


def test_hints_in_gemini_cli(stage, gemini):
    hints.write_past(stage)
    resume = []

    def say(text):
        resume[:] = (
            "--resume",
            json.loads(stage.run(*gemini, *resume, "-o", "json", "-p", text))["session_id"],
        )

    hints.assert_hints_are_heard(stage, say, lambda line: call("run_shell_command", command=line))
    hints.assert_indexed_without_hints(stage, "gemini-cli")
    # Not under --yolo, so only our policy lets the tool run.
    stage.run(gemini[0], "-p", call("memory_recall", query="dark theme"))
    assert "stored in a cookie" in stage.heard()


def test_gemini_cli(stage, gemini):
    with stage.store_busy():
        session = json.loads(stage.run(*gemini, "-o", "json", "-p", GOAL))["session_id"]

        def say(text):
            stage.run(*gemini, "--resume", session, "-p", text)

        say(DETAIL + FILLER * 45)
        stage.write("shop/.gemini/settings.json", {"model": {"compressionThreshold": 0.001}})
        say(LATEST)
        (stage.project / ".gemini/settings.json").unlink()
        assert "zx81q" in stage.checkpointed(session)
    stage.cli("sync")
    assert_carries_on(stage, say)
    stage.run(*gemini, "-p", "A new session.")
    assert REMINDER in stage.heard()


@pytest.fixture
def opencode(stage):
    opencode = installed("REAL_OPENCODE")
    stage.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
    stage.env["npm_config_offline"] = "true"  # With any plugin, it tries to fetch its own SDK.
    settings = {
        "model": "mock/coder",
        "share": "disabled",
        "permission": "allow",
        "provider": {"mock": OPENCODE_PROVIDER},
    }
    stage.write(".config/opencode/opencode.json", settings)
    stage.cli("setup", "opencode", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    return opencode


def test_hints_in_opencode(stage, opencode):
    hints.write_past(stage)
    # With no server, only a hook can sync.
    settings = json.loads((stage.home / ".config/opencode/opencode.json").read_text())
    stage.write(".config/opencode/opencode.json", settings | {"mcp": {}})
    with opencode_server(stage, opencode) as agent:
        hints.assert_hints_are_heard(
            stage, agent.say, lambda line: call("bash", command=line, description="Run")
        )
        hints.assert_indexed_without_hints(stage, "opencode")


def test_opencode(stage, opencode, store):
    with opencode_server(stage, opencode) as agent:
        session = agent.session
        for text in (GOAL, DETAIL, LATEST):
            agent.say(text)
        agent.compact()
        assert "zx81q" in stage.checkpointed(session)
        assert_carries_on(stage, agent.say)
        agent.say(call("task", description="Count", prompt="Count the carts.", subagent_type="general"))
        assert json.loads((store / "ledger.jsonl").read_text())["parent"] == ["opencode", session]
        agent.new_session()
        agent.say("A new session.")
        assert REMINDER in stage.heard()


@pytest.fixture
def gateway(stage):
    openclaw = installed("REAL_OPENCLAW")
    stage.env |= dict.fromkeys(("OPENCLAW_DISABLE_BONJOUR", "OPENCLAW_NO_AUTO_UPDATE", "DO_NOT_TRACK"), "1")
    model = {"id": "mock-1", "name": "mock-1", "contextWindow": 128_000}
    defaults = {"model": {"primary": "mock/mock-1"}, "skipBootstrap": True, "heartbeat": {"every": "0m"}}
    defaults["workspace"] = str(stage.project)
    defaults["compaction"] = {"mode": "default", "keepRecentTokens": 30, "memoryFlush": {"enabled": False}}
    settings = {
        "gateway": {"mode": "local", "bind": "loopback", "auth": {"mode": "token", "token": "dummy-string"}},
        "logging": {"file": str(stage.home / "openclaw.log")},
        "update": {"checkOnStart": False},
        "discovery": {"mdns": {"mode": "off"}},
        "plugins": {"allow": ["threadkeep"], "slots": {"memory": "none"}},
        "tools": {"toolSearch": False},
        "models": {"mode": "replace", "providers": {"mock": MODELS | {"models": [model]}}},
        "agents": {"defaults": defaults},
    }
    settings["gateway"]["http"] = {"endpoints": {"chatCompletions": {"enabled": True}}}
    stage.write(".openclaw/openclaw.json", settings)
    stage.cli("setup", "openclaw", "--yes", THREADKEEP_BACKGROUND_SYNC="on")

    def ask(method, **params):
        options = ["--json", "--timeout", 120_000, "--expect-final", "--params", json.dumps(params)]
        return json.loads(stage.run(openclaw, "gateway", "call", method, *options))

    # To a file, since nobody would drain a pipe.
    log = stage.home / "gateway.log"
    with stage.started("sh", "-c", 'exec "$0" gateway run >"$1" 2>&1', openclaw, log):
        eventually(lambda: os.path.exists(log) and "[gateway] ready" in log.read_text(), 240)
        yield ask


def tell_gateway(stage, text, key="agent:main:main"):
    channel = "telegram" if "telegram" in key else "webchat"
    headers = ["Authorization: Bearer dummy-string", f"x-openclaw-session-key: {key}"]
    body = {"model": "openclaw", "messages": [{"role": "user", "content": text}]}
    post(stage, "18789/v1/chat/completions", body, *headers, f"x-openclaw-message-channel: {channel}")


def test_hints_in_openclaw(stage, gateway):
    hints.write_past(stage)
    hints.assert_hints_are_heard(stage, partial(tell_gateway, stage), lambda line: call("exec", command=line))
    hints.assert_indexed_without_hints(stage, "openclaw")


def test_openclaw(stage, gateway, store):
    say = partial(tell_gateway, stage)
    for text in (GOAL, DETAIL, FILLER + LATEST):
        say(text)
    assert gateway("sessions.compact", key="agent:main:main")["compacted"]
    assert_carries_on(stage, say)
    ann, group = "agent:main:telegram:direct:11", "agent:main:telegram:group:-100"
    say(call("memory_remember", content="The quokka is called Ziggy."), ann)
    for key in (group, ann):
        say(call("memory_recall", query="quokka", all_projects=True), key)
        assert ("> The quokka is called Ziggy" in (heard := stage.heard())) == (key == ann)
        assert "zx81q" not in heard and "names no conversation" not in heard
    say(call("sessions_spawn", task="Count the carts."), ann)
    eventually((store / "ledger.jsonl").exists)
    assert json.loads((store / "ledger.jsonl").read_text().splitlines()[0])["peer"] == "11"
