"""With `reach_only`, an agent reads its own session, its parent's, its siblings' and its children's."""

import json

import pytest
from agents import Claude, Codex, Prime
from helpers import repository


@pytest.fixture
def shop(home, env):
    env["THREADKEEP_REACH_ONLY"] = "true"
    return str(repository(home / "shop"))


def test_tools_show_only_sessions_within_reach(home, shop, cli, memory):
    family = {"stranger": Claude(home, cwd=shop)}
    parents = {"grandparent": None, "parent": "grandparent", "uncle": "grandparent", "me": "parent"}
    parents |= {"sibling": "parent", "nephew": "sibling", "child": "me", "grandchild": "child"}
    for name, parent in parents.items():
        family[name] = Prime(home, cwd=shop, parent=family.get(parent))
    for name, session in family.items():
        session.user(f"okapi of={name};")
    memory.sync()
    reached = {"parent", "me", "sibling", "child"}
    with cli.mcp("--tools", "core,family", "--project", shop, "--session", family["me"].id) as server:
        server.call("memory_remember", content="An okapi is no giraffe")
        found = server.call("memory_recall", query="okapi", all_projects=True)
        assert {name for name in family if f"of={name};" in found} == reached and "giraffe" in found
        assert len(json.loads(server.call("session_family"))["roster"]) == 3
        for name, session in family.items():
            (hit,) = memory.search("okapi", session=session.id)
            server.call("memory_read", fails=name not in reached, ref=hit.ref)
            server.call("memory_handoff", fails=name not in reached, session=session.id)
        server.call("session_spawn", action="delete", name=family["child"].id)
        assert "of=child;" not in server.call("memory_recall", query="okapi")
    with cli.mcp("--project", shop) as nameless:
        found = nameless.call("memory_recall", query="okapi")
        assert "of=" not in found and "giraffe" in found and "calling session is unknown" in found
    assert "of=stranger;" in cli("overview", "--project", shop).stdout


def test_hooks_tell_only_of_sessions_within_reach(home, shop, cli):
    Claude(home, cwd=shop).user("Feed the okapi").assistant("It is fed.")
    Codex(home, cwd=shop).user("Wash the zebra").assistant("It is washed.")
    cli("sync")
    event = json.dumps({"session_id": Claude(home, cwd=shop).user("hello").id, "cwd": shop})
    said = cli("hook", "claude-code", "start", input=event).stdout
    assert "okapi" in said and "zebra" not in said
    assert "zebra" in cli("hook", "claude-code", "start", input=event, THREADKEEP_REACH_ONLY="false").stdout
