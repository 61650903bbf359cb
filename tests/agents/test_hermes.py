"""Who spoke in Hermes, its work and its usage."""

import json

import pytest
from agents import Hermes
from helpers import kept_bytes
from readings import labelled, outcomes, spawned, spent, typed, work


@pytest.mark.parametrize(
    ("stored", "words", "notice"),
    [
        ("[IMPORTANT: Background process p1 exited.\nOutput: kiwi]", None, "kiwi"),
        ("[System: Your previous response was truncated by the limit.]", None, "truncated"),
        ("[Continuing toward your standing goal]\nGoal: kiwi", None, "kiwi"),
        ("[IMPORTANT: You are running as a scheduled cron job. Say [SILENT].]\n\ncount kiwis", None, "count"),
        ("[Note: model was just switched from a to b.]\n\ngo on [now]", "go on [now]", "switched"),
        ("[The user attached an image:\na kiwi]\n[If you need a closer look, ask]\n\nripe?", "ripe?", "kiwi"),
        ('[The user sent a voice message~ Here\'s what they said: "buy milk"]', "buy milk", None),
        ("explain @a.py\n\n--- Attached Context ---\n\nkiwi = 1", "explain @a.py", "kiwi = 1"),
        (
            '[IMPORTANT: The user has invoked the "tidy" skill.]\n\nA manual.\n\nThe user has provided the '
            "following instruction alongside the skill invocation: sort imports",
            "/tidy sort imports",
            None,
        ),
        ("[IMPORTANT: do not touch prod]", "[IMPORTANT: do not touch prod]", None),
    ],
)
def test_only_what_was_typed_is_the_users(home, memory, stored, words, notice):
    found = {role: text for role, _, text in labelled(memory, Hermes(home).user(stored))}
    assert found.get("user") == words
    assert notice in found["tool"] if notice else "tool" not in found


def test_answers_refusals_and_steering_are_the_users(home, memory, cli):
    session = Hermes(home).tool("clarify", {}, "", question="Which?", user_response="Postgres")
    session.tool("clarify", {}, "", question="Sure?", user_response="[user did not respond within 5m]")
    refusal = 'BLOCKED: Command denied by user. Reason given by the user: "keep the logs". Do not retry.'
    session.tool("terminal", {"command": "rm -r logs"}, "", error=refusal, exit_code=-1)
    steer = "\n\n[OUT-OF-BAND USER MESSAGE — from the user]\nskip the slow ones\n[/OUT-OF-BAND USER MESSAGE]"
    session.tool("terminal", {"command": "pytest"}, "ok", after=steer, exit_code=0, error=None)
    session.tool("read_file", {"path": "quote.txt"}, steer)
    assert typed(memory, session) == ["Postgres", "keep the logs", "skip the slow ones"]
    assert outcomes(cli, session) == [("rm -r logs", True, -1), ("pytest", False, 0)]


def test_rows_that_are_written_together_are_all_kept(home, memory):
    session = Hermes(home)
    for time in (1773489600.000001, 1773489600.000002):
        session.message(role="user", content="yes", timestamp=time)
    assert typed(memory, session) == ["yes", "yes"]


@pytest.mark.parametrize(
    ("source", "is_sealed"), [("webui", False), ("telegram", True), ("api_server", True)]
)
def test_its_own_web_page_is_no_chat(home, memory, source, is_sealed):
    session = Hermes(home, row={"source": source}).user("hello")
    memory.sync()
    assert bool(memory.show(session.id).session.peer) == is_sealed


def test_usage_follows_the_running_totals_and_outlives_them(home, store, cli):
    address = {"billing_base_url": "https://pat:hunter2@models.example"}
    config = {"model_config": json.dumps({"api_key": "hunter2"})}
    session = Hermes(home, row={"model": "big", "input_tokens": 10, "output_tokens": 1, **address, **config})
    assert spent(cli, session.user("go")) == {"big": (10, 1, 0, None)}
    session.spend(
        "big", input_tokens=30, output_tokens=3, estimated_cost_usd=2, actual_cost_usd=1.5, **address
    )
    session.spend("small", "title_generation", input_tokens=4, output_tokens=2, cache_read_tokens=8)
    cli("sync")
    session.path.unlink()
    cli("rebuild")
    assert spent(cli, session) == {"big": (30, 3, 0, 1.5), "small": (4, 2, 8, None)}
    assert b"hunter2" not in kept_bytes(store)


def test_edits_tasks_branch_and_delegation(home, cli):
    parent = Hermes(home, row={"git_branch": "fix"}).user("go")
    parent.tool("patch", {"path": "a.py", "old_string": "1", "new_string": "2"}, "", success=False)
    parent.tool("todo", {"todos": [{"id": "1", "content": "Ship", "status": "pending"}]}, "")
    for goal in ("read the logs", "try again", "try again"):
        parent.tool("delegate_task", {"goal": goal}, "")
    child, _ = (Hermes(home, parent=parent).user(goal) for goal in ("read the logs", "try again"))
    found = work(cli, parent)
    assert [(edit["after"], edit["failed"]) for edit in found["edits"]] == [("2", True)]
    assert (found["branches"], [task["text"] for task in found["tasks"]]) == (["fix"], ["Ship"])
    assert spawned(cli, parent) == [None, None, child.id, None, None]


def test_a_row_with_no_usable_id_breaks_no_listing(home, memory):
    sound = Hermes(home).user("sound words")
    Hermes(home, id=" ").user("stray words")
    assert memory.sync().gaps == []
    found = {one.id: memory.show(f"hermes:{one.id}").messages[0].text for one in memory.sessions()}
    assert found == {sound.id: "sound words", "' '": "stray words"}
    Hermes(home, id=b"\xff").user("more words")
    assert len(memory.family()) == 3 and [gap.path for gap in memory.sync().gaps] == [str(sound.path)]
