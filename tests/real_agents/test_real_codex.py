import itertools
import json
from functools import partial

from real_agents import hints
from real_agents.stage import BRIEF, DETAIL, GOAL, LATEST, REMINDER, URL, call, installed, quotes_of_detail

CONFIG = f"""# A comment of the user's.
model = "mock-1"
model_provider = "mock"
check_for_update_on_startup = false
approval_policy = "never"

[analytics]
enabled = false

[features]
daemon_auto_start = false
plugins = false

[model_providers.mock]
name = "mock"
base_url = "{URL}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

# The model's first request must find the tools, however slow the machine.
[mcp_servers.threadkeep]
command = "replaced-by-setup"
required = true
startup_timeout_sec = 120
"""
_ids = itertools.count(1)


def ask(agent, method, **params):
    agent.send(id=(number := next(_ids)), method=method, params=params)
    return agent.until(id=number)["result"]


def finish(agent, method, **params):
    agent.send(id=next(_ids), method=method, params=params)
    assert agent.until(method="turn/completed")["params"]["turn"]["status"] == "completed"


def say(agent, thread, text):
    finish(agent, "turn/start", threadId=thread, input=[{"type": "text", "text": text}])


def approve_hooks(stage, codex):
    """What the user does in /hooks."""
    with stage.talking(codex, "app-server") as agent:
        ask(agent, "initialize", clientInfo={"name": "test", "version": "1"})
        (listed,) = ask(agent, "hooks/list", cwds=[str(stage.project)])["data"]
    assert not listed["warnings"] and {hook["trustStatus"] for hook in listed["hooks"]} == {"untrusted"}
    with (stage.home / ".codex/config.toml").open("a") as config:
        for hook in listed["hooks"]:
            config.write(
                f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n'
            )


def test_codex_carries_on_after_compaction(stage):
    codex = installed("REAL_CODEX")
    stage.env["MOCK_KEY"] = "dummy"
    stage.write(".codex/config.toml", CONFIG)
    assert "/hooks" in stage.cli("setup", "codex", "--yes").stdout
    approve_hooks(stage, codex)
    with stage.talking(codex, "app-server") as agent:
        ask(agent, "initialize", clientInfo={"name": "test", "version": "1"})
        thread = ask(agent, "thread/start", cwd=str(stage.project))["thread"]["id"]
        with stage.store_busy():
            for text in (GOAL, DETAIL, LATEST):
                say(agent, thread, text)
            assert "[threadkeep recall]" not in stage.heard()
            finish(agent, "thread/compact/start", threadId=thread)
            assert "zx81q" in stage.checkpointed(thread)
            say(agent, thread, "Go on.")
        stage.cli("sync")
        heard = stage.heard()
        # Codex keeps the user's prompts through compaction, but only we quote them.
        assert BRIEF in heard and f"> {GOAL}" in heard and not quotes_of_detail(heard)
        say(agent, thread, call("memory_recall", query="quokka"))
        assert quotes_of_detail(stage.heard())
        say(agent, thread, call("memory_remember", content="Carts live in Postgres."))
        assert [note["session"] for note in stage.cli.json("notes", "list")["notes"]] == [f"codex:{thread}"]
        say(agent, ask(agent, "thread/start", cwd=str(stage.project))["thread"]["id"], "A new session.")
        assert REMINDER in (heard := stage.heard()) and f"codex:{thread}" in heard
    assert stage.cli.json("search", '"Handoff from"')["hits"] == []


def test_codex_hears_hints_and_is_indexed_when_it_ends(stage):
    codex = installed("REAL_CODEX")
    stage.env["MOCK_KEY"] = "dummy"
    # Its sandbox cannot start in every container. With no server, only a hook can sync.
    config = CONFIG.replace("required = true", "enabled = false")
    stage.write(".codex/config.toml", f'sandbox_mode = "danger-full-access"\n{config}')
    hints.write_past(stage)
    stage.cli("setup", "codex", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    approve_hooks(stage, codex)
    with stage.talking(codex, "app-server") as agent:
        ask(agent, "initialize", clientInfo={"name": "test", "version": "1"})
        thread = ask(agent, "thread/start", cwd=str(stage.project))["thread"]["id"]
        hints.assert_hints_are_heard(
            stage, partial(say, agent, thread), lambda line: call("exec_command", cmd=line)
        )
    hints.assert_indexed_without_hints(stage, "codex")
