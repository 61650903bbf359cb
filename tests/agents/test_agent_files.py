"""The agents' own memory and plan files."""

import itertools
import json
import os
import re

import pytest
from agents import Claude
from agents.base import START
from helpers import kept_bytes, repository, snippets

_minutes = itertools.count()


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (moment := START.timestamp() + 60 * next(_minutes), moment))
    return path


def memory_of(home, project, text, name="MEMORY.md"):
    slug = re.sub(r"[^A-Za-z0-9]", "-", str(project))
    return save(home / ".claude/projects" / slug / "memory" / name, text)


def plan_of(session, name, text):
    session.write({"type": "system", "subtype": "turn_duration", "slug": name})
    return save(session.root / "plans" / f"{name}.md", text)


def recalled(cli, folder, query, **variables):
    with cli.mcp(cwd=folder, **variables) as agent:
        return agent.call("memory_recall", query=query, all_projects=True)


@pytest.fixture
def shop(home):
    return repository(home / "my_work" / "web-shop.v2")


def test_the_latest_version_is_found_and_the_others_are_kept(home, shop, memory, cli):
    Claude(home, cwd=shop).user("hello")
    ports = [5433, 6000, 5433, *range(7030, 7060)]
    for port in ports:
        path = memory_of(home, shop, f"# Database\nThe quokka database listens on {port}.\n")
        memory.sync()
        assert snippets(memory, "quokka") == [f"# Database The quokka database listens on {port}."]
    os.utime(path)
    memory.sync()
    path.unlink()
    memory.rebuild()
    (hit,) = memory.search("quokka")
    assert (hit.project, hit.client, hit.title) == (str(shop), "claude-code", "Memory file MEMORY.md")
    assert "7059" in hit.snippet and not memory.search("6000")
    assert len(cli.json("versions", path)["versions"]) == len(ports)
    assert "listens on 6000" in cli("versions", path, "--show", 2).stdout


def test_files_are_not_listed_as_conversations(home, shop, memory, cli):
    session = Claude(home, cwd=shop).user("hello")
    memory_of(home, shop, "The quokka database")
    plan_of(session, "calm-tiger", "Move the quokka")
    assert len(cli.json("search", "quokka")["hits"]) == 2
    save(home / ".claude/plans/calm-tiger-agent-a1.md", "Not yet synced")
    Claude(home, cwd=shop, id="unsynced").user("hello again")
    assert [one.id for one in memory.family(session.id)] == [session.id]
    assert {one["id"] for one in cli.json("sessions")["sessions"]} == {session.id, "unsynced"}
    start = cli("hook", "claude-code", "start", input=json.dumps({"session_id": "new", "cwd": str(shop)}))
    assert session.id in start.stdout and "more session" not in start.stdout
    assert " file " not in start.stdout and "calm-tiger" not in cli("handoff", session.id).stdout
    for hit in memory.search("quokka"):
        shown = memory.show(hit.ref)
        assert shown.resume is None and "quokka" in shown.messages[-1].text


def test_memory_finds_its_project_with_no_transcript_left(home, shop, memory):
    repository(home / "my" / "work")
    memory_of(home, shop, "The quokka database", "topics/database.md")
    memory.sync()
    assert [hit.project for hit in memory.search("quokka")] == [str(shop)]


def test_a_plan_belongs_to_the_session_that_wrote_it_and_is_forgotten_with_it(home, shop, store, memory, cli):
    planner = Claude(home, cwd=shop).user("plan it")
    plan_of(planner, "calm-tiger", "Move the quokka")
    save(home / ".claude/plans/calm-tiger-agent-a1b2c3.md", "Count the quokka")
    plan_of(Claude(home, cwd=repository(home / "blog")).user("plan that"), "shy-wolf", "Paint the quokka")
    memory.sync()
    assert sorted(snippets(memory, "quokka", project=str(shop))) == ["Count the quokka", "Move the quokka"]
    cli("forget", planner.id, "--yes")
    save(home / ".claude/plans/calm-tiger.md", "Move the quokka twice")
    memory.sync()
    assert snippets(memory, "quokka") == ["Paint the quokka"] and b"Move the" not in kept_bytes(store)


def test_seals_and_exclusions_hold(home, shop, store, cli):
    blog, secret = repository(home / "blog"), repository(home / "secret")
    plan_of(Claude(home, cwd=shop).user("plan it"), "calm-tiger", "quokka planned")
    plan_of(Claude(home, cwd=secret).user("plan it"), "shy-wolf", "quokka excluded")
    memory_of(home, shop, "quokka remembered")
    memory_of(home, secret, "quokka excluded too")
    save(home / ".codex/memories/MEMORY.md", "quokka everywhere")
    store.mkdir(mode=0o700)
    (store / "config.toml").write_text(f'sealed_projects = ["{shop}"]\nexclude_projects = ["{secret}"]\n')
    assert len(cli.json("search", "quokka")["hits"]) == 3 and b"quokka excluded" not in kept_bytes(store)
    inside, outside = recalled(cli, shop, "quokka"), recalled(cli, blog, "quokka")
    assert "planned" in inside and "remembered" in inside
    assert not any(word in outside for word in ("planned", "remembered", "everywhere"))
    (store / "config.toml").write_text("")
    assert "everywhere" in recalled(cli, blog, "quokka")


def test_a_file_a_text_and_a_period_can_be_forgotten(home, shop, store, memory, cli):
    for text in ("The quokka is called Sage.", "The quokka is called Sage, and naps."):
        memory_of(home, shop, text)
        memory.sync()
    memory_of(home, shop, "The wombat digs.", "wombat.md")
    save(home / ".hermes/memories/USER.md", "The numbat hums.")
    os.utime(home / ".hermes/memories/USER.md", (1_600_000_000, 1_600_000_000))
    memory.sync()
    cli("forget", "--text", "Sage", "--yes")
    cli("forget", memory.search("wombat")[0].session, "--yes")
    cli("forget", "--since", "2020-01-01", "--until", "2020-12-31", "--yes")
    memory_of(home, shop, "The wombat digs deeper.", "wombat.md")
    memory.sync()
    memory.rebuild()
    assert snippets(memory, "quokka") == ["The quokka is called [forgotten], and naps."]
    assert not any(word in kept_bytes(store) for word in (b"Sage", b"wombat digs", b"numbat"))


def test_only_markdown_is_read_and_its_secrets_are_masked(home, shop, store, memory):
    token = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"
    folder = memory_of(home, shop, f"The quokka token is {token}").parent
    (folder / "linked.md").symlink_to(save(home / ".claude/.credentials.json", '{"key": "hush"}'))
    save(folder / "keys.json", "hush")
    save(folder / ".hidden.md", "hush")
    assert not memory.sync().gaps and b"hush" not in kept_bytes(store)
    (hit,) = memory.search("quokka")
    assert token not in hit.snippet + memory.show(hit.ref).messages[-1].text


@pytest.mark.parametrize(
    ("client", "name", "project"),
    [
        ("claude-code", ".claude/agent-memory/reviewer/MEMORY.md", None),
        ("claude-code", ".claude/plans/of-a-deleted-session.md", None),
        ("codex", ".codex/memories/MEMORY.md", None),
        ("gemini-cli", ".gemini/GEMINI.md", None),
        ("gemini-cli", ".gemini/tmp/shop/memory/MEMORY.md", "shop"),
        ("gemini-cli", ".gemini/tmp/shop/1234/plans/carts.md", "shop"),
        ("opencode", ".local/share/opencode/plans/1-calm-tiger.md", None),
        ("openclaw", ".openclaw/workspace/MEMORY.md", ".openclaw/workspace"),
        ("openclaw", ".openclaw/workspace-work/memory/2026-03-14.md", ".openclaw/workspace-work"),
        ("hermes", ".hermes/profiles/work/memories/MEMORY.md", None),
    ],
)
def test_each_agents_files_are_found(client, name, project, home, memory):
    save(home / ".gemini/tmp/shop/.project_root", str(repository(home / "shop")))
    save(home / name, "The quokka naps.")
    assert not memory.sync().gaps
    (hit,) = memory.search("quokka")
    assert (hit.client, hit.project) == (client, project and str(home / project))
    assert memory.sessions() == []
