"""A title says what a session was about."""

import pytest
from agents import FIRST_WRITERS, Claude, Hermes
from helpers import by_id


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["hi", "8", "Move the carts to Postgres", "And then the orders too"], "Move the carts to Postgres"),
        (["ok, where were we?", "carts again"], "carts again"),
        (["hi"], "hi"),
        (["续", "把购物车迁移到数据库", "something else entirely"], "把购物车迁移到数据库"),
        (["Fix this bug:\nid: 7\nproblem_statement: Carts vanish\nrepo: shop"], "Carts vanish"),
        (["# Gift cards\n\nSell them online."], "Gift cards"),
        (["You are an expert. Find why the importer stalls."], "Find why the importer stalls."),
        (["see https://example.com/acme/shop/pull/7 for carts"], "see …/pull/7 for carts"),
    ],
)
def test_the_first_prompt_that_names_a_subject(home, memory, prompts, title):
    session = Claude(home)
    for prompt in prompts:
        session.user(prompt)
        memory.sync()
    assert memory.sessions()[0].title == title


def test_a_request_that_could_be_any_sessions_gets_its_branch(home, memory):
    for name, branch in (("feature", "fix/carts"), ("trunk", "main")):
        Claude(home, id=name).user("can you review the changes?", gitBranch=branch)
    memory.sync()
    assert {name: one.title for name, one in by_id(memory.sessions()).items()} == {
        "feature": "can you review the changes? (fix/carts)",
        "trunk": "can you review the changes?",
    }


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("why does this method fail on Windows?", "why does this method fail on Windows? (fix/carts)"),
        ("/workflows:audit", "/workflows:audit (fix/carts)"),
        ("rebase this fix/carts branch", "rebase this fix/carts branch"),
        ("why does the import stall?", "why does the import stall?"),
    ],
)
def test_a_request_that_points_at_the_screen_gets_its_branch(home, memory, prompt, title):
    Claude(home).user(prompt, gitBranch="fix/carts")
    memory.sync()
    assert memory.sessions()[0].title == title


@pytest.mark.parametrize(("stray", "is_used"), [("Faster cart import", True), ("Editor colours", False)])
def test_an_old_title_of_an_unknown_message_must_fit(home, memory, stray, is_used):
    prompt = "why does the import stall?"
    Claude(home).write({"type": "summary", "summary": stray, "leafUuid": "elsewhere"}).user(prompt)
    memory.sync()
    assert memory.sessions()[0].title == (stray if is_used else prompt)


@pytest.mark.parametrize("Agent", FIRST_WRITERS)
def test_a_session_that_opens_with_our_brief_continues_its_source(Agent, home, memory):
    source = Claude(home).user("Move the carts to Postgres").assistant("Half done.")
    memory.sync()
    session = Agent(home).user(f"{memory.handoff(source.id)}\n\nGo on, but gently.")
    memory.sync()
    read = memory.show(session.id)
    assert (read.session.relation, read.session.parent) == ("continuation", source.id)
    assert read.session.title == "Move the carts to Postgres"
    assert [message.role for message in read.messages] == ["summary", "user"]
    assert read.messages[1].text == "Go on, but gently."


def test_a_brief_from_a_chat_does_not_open_the_new_session_to_that_chat(home, memory):
    chat = Hermes(home, row={"source": "signal", "chat_id": "7"}).user("book the hall for us")
    memory.sync()
    session = Claude(home).user(memory.handoff(chat.id))
    memory.sync()
    assert memory.show(session.id).session.peer is None
