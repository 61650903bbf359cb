"""A hint that an agent stores with a prompt or an output is taken out again."""

import json

import pytest
from agents import Gemini, Hermes, OpenClaw, OpenCode, Pi, Prime
from helpers import texts

HINT = '[threadkeep recall] This error was mended on 2026-03-14.\n> Ran: start "quokka"\n> It then passed.'
OUTPUT = "no database"  # So short that the mark is near the start, as in our tools' own replies.


@pytest.mark.parametrize(
    ("Agent", "stored"),
    [
        *((Agent, f"{OUTPUT}\n\n{HINT}") for Agent in (OpenClaw, OpenCode, Pi, Prime)),
        (Gemini, f"{OUTPUT}\n\n<hook_context>{HINT.replace('>', '&gt;')}</hook_context>"),
        (Hermes, json.dumps({"output": OUTPUT, "exit_code": 2, "threadkeep": HINT})),
    ],
)
def test_an_output_is_kept_without_its_hint(Agent, stored, home, memory):
    session = Agent(home).user("run the tests").shell("make itest", stored)
    memory.sync()
    assert OUTPUT in texts(memory, session.id)[-1] and not memory.search("quokka")


def test_a_prompt_is_kept_without_its_hint(home, memory):
    session = OpenClaw(home).user(f"run the tests\n\n{HINT}")
    memory.sync()
    assert texts(memory, session.id) == ["run the tests"]


def test_an_output_that_only_mentions_the_mark_is_kept_whole(home, memory):
    output = f"{'A line of the manual. ' * 8}\n\n{HINT}\n\nAnd the manual goes on."
    session = Pi(home).user("read the manual").shell("cat hints.md", output)
    memory.sync()
    assert texts(memory, session.id)[-1] == output
