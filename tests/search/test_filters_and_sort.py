"""Repeated filters, branches, models and the newest first, through each front end."""

import re
from datetime import UTC, datetime

import pytest
from agents import Claude, Codex, Pi
from helpers import repository
from web_server import serve

from threadkeep import BadRequest, NotFound


def answer(session, text, model):
    record = session.record("assistant", [{"type": "text", "text": text}])
    record["message"] |= {"id": record["uuid"], "model": model, "usage": {"output_tokens": 3}}
    return session.write(record)


def found(memory, **filters):
    return {hit.session for hit in memory.search("oven", **filters)}


@pytest.fixture
def three(home):
    shop, blog, wiki = (str(repository(home / name)) for name in ("shop", "blog", "wiki"))
    claude = Claude(home, cwd=shop).user("the oven is cold", gitBranch="feature/retry")
    answer(claude, "Light the oven.", "claude-opus-4-5-20251101")
    claude.tool("Read", {"file_path": f"{shop}/a.py"}, "an oven")
    codex = Codex(home, cwd=blog).user("an oven for bread")
    return claude.id, codex.id, Pi(home, cwd=wiki).user("which oven?").id


def test_a_repeated_filter_means_any_and_different_ones_all_hold(three, memory, home):
    claude, codex, pi = three
    memory.sync()
    assert found(memory, client=["codex", "pi"]) == found(memory, session=(codex, pi)) == {codex, pi}
    assert (
        found(memory, project=["shop", home / "wiki"]) == found(memory, family=[claude, pi]) == {claude, pi}
    )
    assert found(memory, project=["shop", "wiki"], client=["codex", "pi"]) == {pi}
    assert found(memory, file=["b.py", "a.py"]) == {claude}
    assert found(memory, client=[], project="") == set(three)
    assert {hit.role for hit in memory.search("oven", role=["assistant", "tool"])} == {"assistant", "tool"}
    partly = memory.sessions(project=["shop", "blgo"])
    assert [one.id for one in partly] == [claude] and f"The nearest is {home}/blog" in partly.warnings[0]
    with pytest.raises(BadRequest, match="no-such-agent"):
        found(memory, client=["codex", "no-such-agent"])
    with pytest.raises(NotFound):
        found(memory, session=[codex, "nobody"])


def test_every_index_takes_several_roles_and_sorts(three, searcher):
    searcher.sync()
    hits = searcher.search("oven", role=["assistant", "tool"], client=["claude-code", "pi"])
    assert sorted(hit.role for hit in hits) == ["assistant", "tool"]
    assert [hit.role for hit in searcher.search('"oven"', client="claude-code", sort="newest")] == [
        "tool",
        "assistant",
        "user",
    ]


def test_every_command_takes_them(three, cli):
    both = ["--client", "codex", "--client", "pi", "--since", "2999-01-01", "--since", "2000-01-01"]
    assert {hit["session"] for hit in cli.json("search", "oven", *both)["hits"]} == set(three[1:])
    assert {one["id"] for one in cli.json("sessions", *both)["sessions"]} == set(three[1:])
    assert {one["name"] for one in cli.json("projects", *both)["projects"]} == {"blog", "wiki"}
    assert [one["name"] for one in cli.json("projects", "--model", "opus")["projects"]] == ["shop"]
    for command in (["search", "oven"], ["sessions"], ["secrets"]):
        assert "The nearest is feature/retry" in cli.json(*command, "--branch", "retry")["warnings"][0]


def test_http_and_the_pages_keep_them(three, cli):
    with serve(cli) as server:
        both = "client=codex&client=pi&client=&project=blog&project=wiki&project=shop"
        hits = server.send("GET", f"/api/v1/search?q=oven&sort=newest&{both}").json["hits"]
        assert {hit["session"] for hit in hits} == set(three[1:])
        assert len(server.send("GET", f"/api/v1/sessions?{both}").json["sessions"]) == 2
        assert server.get("/api/v1/search", q="oven", sort="oldest").status == 400
        page = server.send("GET", f"/?q=oven&limit=1&sort=newest&{both}").text
        assert re.findall("<option selected>(.*)<", page) == ["codex", "pi", "newest"]
        assert "sort=newest&amp;client=codex&amp;client=pi" in re.search('id="more" href="(.*)"', page)[1]
        for shown in (page, server.send("GET", f"/timeline?{both}").text):
            assert re.findall('name="project" value="(.*?)"', shown) == ["blog", "wiki", "shop"]


def test_an_agent_gives_lists_and_hears_only_of_what_it_may_see(three, cli, home):
    cli("sync")
    with cli.mcp() as server:
        reply = server.call(
            "memory_recall", query="oven", client=["codex", "pi"], role=["user"], all_projects=True
        )
        assert [one in reply for one in three] == [False, True, True]
        assert "1 session" in server.call("memory_browse", model="opus", all_projects=True)
    cli.cwd, cli.env["THREADKEEP_CROSS_PROJECT"] = home / "blog", "false"
    with cli.mcp() as server:
        reply = server.call("memory_recall", query="oven", branch="feature/retyr", model="opus")
        assert reply.count("No session here records one") == 2 and "feature/retry" not in reply


def test_a_branch_is_where_a_session_ran_or_committed(home, memory):
    parent = Claude(home).user("the oven", gitBranch="main")
    child = Claude(home, parent=parent).user("oven one")
    grandchild = Claude(home, parent=child).user("oven two")
    apart = Claude(home, parent=parent).user("oven three", gitBranch="worktree")
    committer = Claude(home).user("oven four").shell("git commit -m x", "[fix/oven 1a2b3c4] x")
    Claude(home).user("oven five").shell("cat old.log", "[fix/oven 1a2b3c4] x")
    memory.sync()
    assert found(memory, branch="main") == {parent.id, child.id, grandchild.id}
    assert found(memory, branch=["refs/heads/fix/oven", "worktree"]) == {committer.id, apart.id}
    assert memory.search("oven", branch="mian").warnings == [
        "This machine has no history of a branch called 'mian'. The nearest is main."
    ]
    assert memory.search("walrus", branch="main").warnings == []


def test_a_model_is_named_as_people_name_it(home, memory):
    opus = answer(Claude(home), "an oven", "claude-opus-4-5-20251101")
    haiku = answer(Claude(home, parent=opus), "one oven", "claude-haiku-4-5")
    five, four = (answer(Claude(home), "the oven", model) for model in ("openai/gpt-5.1-codex", "gpt-4o"))
    memory.sync()
    for typed in ("opus", "Opus 4.5", "claude-opus-4-5-20251101"):
        assert found(memory, model=typed) == {opus.id}
    assert found(memory, model="gpt-5") == found(memory, model="gpt5") == {five.id}
    assert found(memory, model=["haiku", "4o"]) == {haiku.id, four.id}
    for typed, hint in (
        ("gpt-4", "nearest is gpt-4o"),
        ("opsu", "nearest is claude-opus"),
        ("?", "most used"),
    ):
        listed = memory.sessions(model=typed)
        assert not listed and hint in listed.warnings[0]


def test_newest_gives_the_good_matches_by_time_on_every_page(home, memory, cli):
    days = [Claude(home, at=datetime(2026, 1, day, tzinfo=UTC)) for day in range(1, 13)]
    for letter, session in zip("abcdefghijk", days, strict=False):
        session.user(f"the sourdough starter overflowed in jar {letter * 3}")
    days[-1].user("a starter motor, " + "and much else besides " * 20)
    memory.sync()
    newest = memory.search("sourdough starter overflowed", 50, sort="newest")
    assert [hit.session for hit in newest] == [one.id for one in days[-2::-1]]
    assert memory.search('"starter" sourdough overflowed', 1, sort="newest")[0].session == days[-1].id
    first = cli.json("search", "sourdough starter overflowed", "--sort", "newest", "--limit", 2)["hits"]
    assert [hit["ref"] for hit in first] == [hit.ref for hit in newest[:2]]
    with cli.mcp() as server:
        asked = {"query": "sourdough starter overflowed", "sort": "newest", "limit": 4, "all_projects": True}
        pages = [server.call("memory_recall", offset=offset, **asked) for offset in (0, 4, 8)]
    assert list(dict.fromkeys(re.findall(r"\bm[0-9a-f]{16}\b", "".join(pages)))) == [
        hit.ref for hit in newest
    ]
    for arguments in ({"sort": "oldest"}, {"sort": "newest", "limit": 0}):
        with pytest.raises(BadRequest):
            memory.search("starter", **arguments)
