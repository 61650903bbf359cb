"""Searching, reading and handing off on a machine that is signed in to a hub."""

import shutil
from datetime import UTC, datetime

import pytest
from agents import Claude, Codex, OpenClaw
from web_server import serve

from threadkeep import AmbiguousName, NotFound, Unreachable


@pytest.fixture
def desk(join, add_user):
    """The machine of Ada's teammate."""
    return join("desk", add_user("bob", "backend"))


def share_shop(machine):
    machine.push_shop()
    machine.cli("hub", "share", machine.shop)


def test_a_teammate_has_a_project_only_while_it_is_shared(laptop, desk, ada):
    session = Claude(laptop.home, cwd=laptop.shop).user("why do carts vanish?").assistant("Redis lost them.")
    laptop.push_shop()
    assert desk.found("carts") == []
    assert "no project" in desk.cli("hub", "share", "shop", status=1).stderr
    assert f"is shared with {ada.teams[0]}" in laptop.cli("hub", "share", "shop").stdout
    assert f"by {ada.name} on laptop" in desk.cli("search", "carts").stdout
    (hit,) = desk.search("carts", project=desk.shop)
    assert len(desk.cli.json("show", hit.ref, "--context", 0)["messages"]) == 1
    assert "Redis lost them." in desk.cli("show", hit.ref, "--all").stdout
    assert "Redis lost them." in desk.cli("export", session.id).stdout
    desk.cli.cwd = desk.shop
    assert "why do carts vanish?" in desk.cli("handoff").stdout
    assert f"example.com/acme/shop ({ada.name}'s, 1 session" in desk.cli("hub", "status").stdout
    assert f"{ada.name}'s" in desk.cli("forget", session.id, "--yes", status=2).stderr
    with serve(desk.cli) as page:
        assert "Redis lost them." in page.get("/session", ref=hit.ref).text
    assert "private to you" in laptop.cli("hub", "unshare", laptop.shop).stdout
    laptop.push()
    assert desk.found("carts") == [] and "No session" in desk.cli("show", hit.ref, status=1).stderr


def test_hits_of_both_sides_are_ranked_together_and_filtered_alike(laptop, join):
    devbox, late = join("devbox"), datetime(2026, 2, 1, 23, 30, tzinfo=UTC)
    theirs = Codex(devbox.home, cwd=devbox.shop, at=late).user("we drop redis for its failover")
    Claude(devbox.home, cwd=devbox.clone("blog", "git@example.com:blog")).assistant("failover of the blog")
    ours = Claude(laptop.home, cwd=laptop.shop).user("drop the table").assistant("The failovers are dropped.")
    Claude(laptop.home, cwd=laptop.shop).user("a wombit")
    theirs.assistant("a wombat")
    for machine in (laptop, devbox):
        machine.push("--all")
    hits = laptop.search("drop redis failover")
    assert hits[0].session == theirs.id and hits[0].project == str(laptop.shop) and len(hits) == 4
    assert laptop.found("wombat") == ["a wombat"] and laptop.found("wombit") == ["a wombit"]

    def holders(**filters):
        return {hit.session for hit in laptop.search("failover", **filters)}

    for project in (laptop.shop, "laptop-shop", laptop.home, "example.com/acme/shop"):
        assert holders(project=project) == {ours.id, theirs.id}
    assert holders(client="codex") == holders(session=theirs.id[:8]) == holders(role="user") == {theirs.id}
    assert holders(session=ours.id) == {ours.id} and len(holders(project="blog")) == 1
    day = ["search", "redis", "--since", "2026-02-02", "--until", "2026-02-02"]
    assert [len(laptop.cli.json(*day, TZ=zone)["hits"]) for zone in ("UTC", "JST-9")] == [0, 1]
    with pytest.raises(NotFound):
        holders(session="nobody")


def test_a_session_that_went_on_elsewhere_is_read_from_the_hub(laptop, join):
    devbox = join("devbox")
    session = Claude(devbox.home, cwd=devbox.shop).user("begin the port")
    shutil.copytree(devbox.home / ".claude", laptop.home / ".claude")
    session.user("finish the port")
    devbox.push_shop()
    laptop.push_shop()
    with laptop.open() as memory:
        read = memory.show(session.id)
        assert len(read.messages) == 2 and "continued on devbox" in read.warnings[0] and read.resume
        assert "finish the port" in memory.handoff(session.id)
        assert [one.messages for one in memory.sessions()] == [2]


def test_a_hub_that_is_down_or_slow_costs_only_its_own_part(laptop, join, relay):
    devbox = join("devbox")
    theirs = Claude(devbox.home, cwd=devbox.shop).user("their wombat")
    ours = Claude(laptop.home, cwd=laptop.shop).user("our wombat")
    for machine in (laptop, devbox):
        machine.push_shop()
    for fault, words in (
        ("drop", "cannot be reached"),
        (502, "status 502"),
        (200, "does not answer as a hub"),
    ):
        relay.fail(fault)
        hits = laptop.search("wombat")
        assert [hit.snippet for hit in hits] == ["our wombat"] and words in hits.warnings[0]
    relay.fail("stall")
    assert "no answer in 0.2 s" in laptop.cli("search", "wombat", THREADKEEP_HUB_PATIENCE_MS="200").stderr
    relay.fail("drop")
    for words in (["show", ours.id], ["handoff", ours.id], ["handoff"], ["sessions"]):
        done = laptop.cli(*words)
        assert "our wombat" in done.stdout and done.stderr.count("only what this machine has") == 1
    assert "(not answering)" in laptop.cli("doctor").stdout
    with laptop.open() as memory, pytest.raises(Unreachable, match="on this machine"):
        memory.show(theirs.id)
    with laptop.cli.mcp(cwd=laptop.shop) as agent:
        assert "cannot be reached" in agent.call("memory_recall", query="wombat")
        assert "cannot be reached" in agent.call("memory_handoff", session=ours.id)
        relay.fail(None)
        assert "their wombat" in agent.call("memory_recall", query="wombat")
        laptop.cli("hub", "logout")
        assert "their wombat" not in agent.call("memory_recall", query="wombat")
    relay.pushes()
    with devbox.open(THREADKEEP_HUB_PATIENCE_MS="0") as memory:
        assert len(memory.search("wombat")) == 1 and not relay.requests


def test_an_agents_scope_holds_for_what_is_on_the_hub(laptop, join, relay):
    devbox = join("devbox")
    for name in ("shop", "blog", "pay", "client"):
        folder = devbox.shop if name == "shop" else devbox.clone(name, f"git@example.com:{name}")
        Claude(devbox.home, id=name, cwd=folder).user(f"wombat of {name}")
        with devbox.open() as memory:
            note = memory.notes.add(f"numbat of {name}", project=folder)
    for number in range(12):
        Claude(devbox.home, cwd=devbox.home / "pay").user(f"wombat wombat {'pay ' * number}pay{number}x")
    OpenClaw(devbox.home, id="chat", key="agent:main:telegram:direct:42").user("wombat of chat")
    devbox.push("--all", "--conversations")
    sealed, excluded = (laptop.clone(f"my-{name}", f"git@example.com:{name}") for name in ("pay", "client"))
    laptop.env |= {"THREADKEEP_SEALED_PROJECTS": str(sealed), "THREADKEEP_EXCLUDE_PROJECTS": str(excluded)}

    def seen(agent, **arguments):
        said = agent.call("memory_recall", query="wombat", **arguments)
        said += agent.call("memory_recall", query="numbat", **arguments) + agent.call(
            "memory_browse", **arguments
        )
        return [name for name in ("shop", "blog", "pay", "client", "chat") if f"bat of {name}" in said]

    assert "wombat of chat" in laptop.found("chat") and laptop.found("client") == []
    with laptop.cli.mcp(cwd=laptop.shop) as agent:
        assert seen(agent) == ["shop"] and seen(agent, all_projects=True) == ["shop", "blog"]
        assert "wombat of blog" in agent.call("memory_recall", query="wombat", all_projects=True, limit=2)
        assert "wombat of shop" in agent.call("memory_handoff") and "of blog" in agent.call(
            "memory_read", ref="blog"
        )
        for tool, name in (
            ("memory_read", "ref"),
            ("memory_handoff", "session"),
            ("memory_recall", "session"),
        ):
            query = {"query": "wombat"} if tool == "memory_recall" else {}
            answers = {
                agent.call(tool, fails=True, **{name: hidden}, **query).replace(hidden, "X")
                for hidden in ("pay", "client", "chat", "nobody")
            }
            assert len(answers) == 1
        hub_ref = f"note:@{devbox.user.name}{note.path}"
        agent.call("memory_read", ref=hub_ref, fails=True)
        agent.call("memory_remember", ref=hub_ref, version=note.version, content="Changed.", fails=True)
        relay.pushes()
        chat = {"threadkeep/caller": {"client": "openclaw", "channel": "telegram", "peer": "7"}}
        assert "No matches" in agent.call("memory_recall", query="wombat", meta=chat) and not relay.requests
    with laptop.cli.mcp(cwd=sealed, THREADKEEP_CROSS_PROJECT="false") as agent:
        assert seen(agent, all_projects=True) == ["pay"]


def test_two_teammates_sessions_with_one_id_are_told_apart(laptop, desk, join, add_user):
    for machine in (laptop, desk):
        Claude(machine.home, id="twin", cwd=machine.shop).user(f"said on {machine.name}")
        share_shop(machine)
    with join("third", add_user("cy", "backend")).open() as memory:
        with pytest.raises(AmbiguousName, match=f"@{desk.user.name}/"):
            memory.show("twin")
        assert "said on desk" in memory.handoff(f"@{desk.user.name}/twin")
        assert len(memory.sessions()) == 2
    with desk.open() as memory:
        assert [message.text for message in memory.show("twin").messages] == ["said on desk"]


def test_a_sessions_gap_is_told_on_a_signed_in_machine(laptop):
    session = Claude(laptop.home, cwd=laptop.shop).user("a wombat")
    with session.path.open("a") as file:
        file.write('{"type": "user", "mess\n')
    session.assistant("a numbat")
    laptop.push_shop(status=3)
    for command in ("show", "handoff", "export"):
        assert laptop.cli(command, session.id).stderr.count("Part of this session is missing") == 1
    with serve(laptop.cli) as page:
        assert "Part of this session is missing" in page.get("/session/handoff", ref=session.id).text


def test_the_hub_takes_a_folder_or_a_line_as_a_file(laptop, join):
    devbox = join("devbox")
    Claude(devbox.home, cwd=devbox.shop).user("wombat").tool("Read", {"file_path": "api/limit.py"}, "ok")
    devbox.push_shop()
    for file, count in (("api/", 1), ("api/limit.py:8", 1), ("pi/", 0), ("api", 0)):
        assert len(laptop.search("wombat", file=file)) == count
