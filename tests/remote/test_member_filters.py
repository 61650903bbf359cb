"""Repeated filters, branches and the newest first, with a hub."""

from datetime import UTC, datetime

import pytest
from agents import Claude, Codex, Pi

from threadkeep import NotFound


@pytest.fixture
def pushed(join):
    """Three sessions that only the hub has, the oldest first."""
    devbox, sessions = join("devbox"), []
    for day, (agent, name) in enumerate(((Claude, "mill"), (Codex, "blog"), (Pi, "wiki")), 1):
        folder = devbox.clone(name, f"git@example.com:{name}")
        session = agent(devbox.home, cwd=folder, at=datetime(2026, 1, day, tzinfo=UTC))
        session.user(f"the oven of the {name}").assistant(f"An oven, {name}.")
        sessions.append(session.tool("read", {"path": f"{folder}/{name}.py"}, "an oven").id)
    devbox.push("--all")
    return sessions


@pytest.mark.parametrize("is_old", [False, True])
def test_a_hub_of_either_release_heeds_every_value(laptop, pushed, relay, is_old):
    mill, blog, wiki = pushed
    ours, relay.is_old = Claude(laptop.home, cwd=laptop.shop).user("our oven").id, is_old

    def found(**filters):
        hits = laptop.search("oven", **filters)
        assert not hits.warnings and len({hit.ref for hit in hits}) == len(hits)
        return {hit.session for hit in hits}

    assert found(client=["codex", "pi"]) == found(project=["blog", "wiki"]) == {blog, wiki}
    assert found(client=["claude-code", "codex", "pi"], project=["blog", "mill"]) == {mill, blog}
    assert found(project=[laptop.home, "wiki"]) == found(session=[ours, wiki]) == {ours, wiki}
    assert found(family=[mill, blog], session=[ours, blog, wiki]) == {blog}
    assert found(file=["wiki.py", "none.py"]) == {wiki}
    assert {hit.role for hit in laptop.search("oven", role=["assistant", "tool"])} == {"assistant", "tool"}
    listed = laptop.cli.json("sessions", "--project", "blog", "--project", "wiki", "--project", "zoo")
    assert [one["id"] for one in listed["sessions"]] == [wiki, blog]
    assert ["'zoo'" in warning for warning in listed["warnings"]] == [True]
    with pytest.raises(NotFound, match="nobody"):
        found(session=[wiki, ours, "nobody"])
    many = laptop.search("oven", file=[f"{number}.py" for number in range(17)])
    assert any("too old" in warning for warning in many.warnings) == is_old


def test_the_hub_is_left_out_for_a_branch_or_a_model(laptop, pushed, ada):
    ours = Claude(laptop.home, cwd=laptop.shop).user("our oven", gitBranch="main")
    hits = laptop.search("oven", branch="main")
    assert [hit.session for hit in hits] == [ours.id] and "hub was left out" in hits.warnings[0]
    listed = laptop.cli.json("sessions", "--model", "opus")
    assert not listed["sessions"] and "hub was left out" in listed["warnings"][-1]
    for target in ("/api/v1/search?q=oven&branch=main", "/api/v1/sessions?model=opus", "/?q=oven&model=opus"):
        reply = ada.send("GET", target)
        assert reply.status == 400 and "The hub knows no" in reply.text


def test_the_newest_come_first_on_the_hub_and_through_it(laptop, pushed, ada, relay):
    assert [hit.session for hit in laptop.search("oven", role="user", sort="newest")] == pushed[::-1]
    assert "sort" not in relay.heard
    hits = ada.api("GET", "search?q=oven&role=user&sort=newest&client=claude-code&client=pi")["hits"]
    assert [hit["session"] for hit in hits] == pushed[::-2]
    reply = ada.call("memory_recall", query="oven", role="user", sort="newest", client=["codex", "pi"])
    assert pushed[0] not in reply and reply.index(pushed[2]) < reply.index(pushed[1])


def test_a_name_with_a_slash_is_not_the_repository_that_it_is_typed_in(laptop, pushed):
    ours = Claude(laptop.home, cwd=laptop.shop).user("our oven").id
    removed = (
        Claude(laptop.home, cwd=laptop.shop).tool("Read", {"file_path": f"{laptop.shop}/old/api/a.py"}, "").id
    )

    laptop.cli.cwd = laptop.shop

    def listed(project):
        found = laptop.cli.json("sessions", "--project", project)
        return {one["id"] for one in found["sessions"]}, found["warnings"]

    sessions, (warning,) = listed("acme/laptop-shp")
    assert not sessions and f"The nearest is {laptop.shop}" in warning
    assert listed("example.com/blog") == ({pushed[1]}, [])
    assert listed("old/api") == ({removed}, [])
    assert listed("laptop-shop/none") == listed("./none") == ({ours, removed}, [])
