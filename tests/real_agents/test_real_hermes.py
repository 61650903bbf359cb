from pathlib import Path

import pytest

from real_agents import hints
from real_agents.stage import BRIEF, DETAIL, GOAL, LATEST, REMINDER, URL, call, installed, quotes_of_detail

CONFIG = f"""
model: {{provider: custom, default: mock-1, base_url: "{URL}/v1", api_key: dummy, context_length: 128000}}
model_catalog: {{enabled: false}}
curator: {{enabled: false}}
security: {{tirith_enabled: false, allow_lazy_installs: false}}
compression: {{protect_first_n: 1, protect_last_n: 2}}
memory:
  nudge_interval: 0  # No review in the background.
"""
ANN, BOB, GROUP = ("11", "11", "dm"), ("22", "22", "dm"), ("-100", "11", "group")


@pytest.fixture
def say(stage):
    python = installed("REAL_HERMES_PYTHON")
    stage.write(".hermes/config.yaml", CONFIG)
    stage.cli("setup", "hermes", "--yes", THREADKEEP_BACKGROUND_SYNC="on")
    with stage.talking(python, "-P", Path(__file__).with_name("hermes_driver.py"), f"{URL}/v1") as agent:

        def say(text, chat=None):
            agent.send(text=text, chat=chat)
            return agent.until(done=True)["session"]

        yield say


def test_hermes_carries_on_after_compaction(stage, say):
    for text in (GOAL, "Step one.", DETAIL, *(f"Step {n}. " + "filler " * 300 for n in range(6)), LATEST):
        session = say(text)
    assert "[threadkeep recall]" not in stage.heard()
    say("/compress")
    assert "zx81q" in stage.checkpointed(session)
    say("Go on.")
    heard = stage.heard()
    assert BRIEF in heard and f"> {GOAL}" in heard and "zx81q" not in heard
    say(call("memory_recall", query="quokka"))
    assert quotes_of_detail(stage.heard()) == 1
    say("/new now")
    say("A new session.")
    assert REMINDER in (heard := stage.heard()) and BRIEF not in heard


def test_hermes_keeps_chats_apart(stage, say):
    words = {None: "owl", ANN: "ant", BOB: "bee", GROUP: "gnu"}
    for chat, word in words.items():
        say(f"My mascot is said{word}.", chat)
        say(call("memory_remember", content=f"The mascot is noted{word}."), chat)
    for chat, word in words.items():
        stage.requests()
        say(call("memory_recall", query="mascot", all_projects=True, limit=50), chat)
        heard = stage.heard()
        assert f"> My mascot is said{word}" in heard and f"The mascot is noted{word}" in heard
        others = set(words.values()) - {word}
        assert not any(f"said{other}" in heard or f"noted{other}" in heard for other in others)


def test_hermes_hears_hints_and_is_indexed_when_a_session_ends(stage, say):
    hints.write_past(stage)
    hints.assert_hints_are_heard(stage, say, lambda line: call("terminal", command=line))
    say("/new now")
    hints.assert_indexed_without_hints(stage, "hermes")
