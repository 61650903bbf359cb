"""Forgetting leaves no trace in the store, and lasts while the source still exists."""

import base64
import json
import os
import random
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from agents import WRITERS, Claude, Codex, Hermes, OpenClaw, Pi, having
from agents.base import line
from agents.files import save
from helpers import holders, sql, texts
from residue import traces

from threadkeep import BadRequest, Memory


@pytest.mark.parametrize("Agent", WRITERS)
def test_session_goes_and_stays_gone(Agent, home, store, memory):
    doomed, spared = (
        Agent(home).user("the quagga plan").rename("Quagga title"),
        Agent(home).user("other plan"),
    )
    if Agent.has_subagents:
        Agent(home, parent=doomed).user("quagga task")
    memory.sync()
    assert traces(store, "quagga")
    memory.forget(doomed.id)
    doomed.user("more quagga")
    spared.user("later plan")
    assert memory.sync().gaps == []
    memory.rebuild()
    assert traces(store, "quagga") == []
    assert (
        [session.id for session in memory.sessions()]
        == [session.id for session in memory.family()]
        == [spared.id]
    )


def test_sessions_images_checkpoints_notes_and_mail_go_with_it(home, store, memory):
    image = base64.b64encode(b"quagga" * 300).decode()
    boss = memory.create_session("boss")
    doomed = boss.spawn("quagga keeper")
    doomed.append("user", f"quagga data:image/png;base64,{image}")
    doomed.save_checkpoint(["quagga saved"])
    doomed.send("parent", "quagga mail")
    note = memory.notes.add("quagga first", "Quagga note", session=f"custom:{doomed.id}")
    memory.notes.edit(note.path, note.version, body="quagga second")
    kept = memory.notes.add("an unrelated zebra")
    memory.forget("quagga keeper")
    assert traces(store, "quagga") == traces(store, image[:40]) == []
    assert [hit.ref for hit in memory.search("zebra")] == [f"note:{kept.path}"] and boss.roster() == []


def test_preview_changes_nothing_and_says_what_remains(home, cli, memory):
    source = Codex(home).user("quagga")
    copy = Codex(home, fork_of=source).user("own words")
    linked = Codex(home, fork_of=source, header={"history_base": {"thread_id": source.id}}).user(
        "other words"
    )
    said = cli("forget", source.id).stdout
    assert (
        "1 message of 1 session" in said and str(source.path) in said and "backup" in said and "--yes" in said
    )
    assert (
        f"{copy.id}, which may hold copies" in said
        and f"{linked.id}, which can no longer be restored" in said
    )
    assert holders(memory, "quagga") == [source.id]
    assert "Forgotten." in cli("forget", source.id, "--yes").stdout
    assert holders(memory, "quagga") == [copy.id]


def test_forks_can_be_included(home, store, memory):
    source = Claude(home).user("quagga")
    Claude(home, fork_of=Claude(home, fork_of=source).user("one")).user("two")
    assert len(memory.forget(source.id, with_forks=True).sessions) == 3
    assert traces(store, "quagga") == []


def test_project_even_if_excluded(home, store, open_memory):
    Claude(home, cwd="/work/bank").user("quagga")
    Pi(home, cwd="/work/bank").user("quagga too")
    spared = Claude(home, cwd="/work/bank-site").user("zebra")
    open_memory().notes.add("quagga rules", project="/work/bank")
    open_memory().sync()
    open_memory(THREADKEEP_EXCLUDE_PROJECTS="/work/bank").forget(project="/work/bank")
    memory = open_memory()
    memory.sync()
    assert traces(store, "quagga") == [] and [session.id for session in memory.sessions()] == [spared.id]


def test_peer(home, store, memory):
    OpenClaw(home, key="agent:main:signal:direct:7").user("quagga")
    Hermes(home, row={"source": "signal", "chat_id": "7"}).user("quagga again")
    spared = Hermes(home, row={"source": "signal", "chat_id": "77"}).user("zebra")
    memory.notes.add("likes quagga", conversation=("hermes", "signal", "7"))
    memory.forget(peer="signal:7")
    assert traces(store, "quagga") == [] and holders(memory, "zebra") == [spared.id]


@pytest.mark.parametrize("Agent", having("times"))
def test_period_takes_its_messages_and_leaves_the_rest(Agent, home, store, memory):
    def day(number):
        return datetime(2026, 3, number, 12, tzinfo=UTC)

    inside = Agent(home, at=day(10)).user("quagga inside").rename("Quagga title")
    across = Agent(home, at=day(1)).user("before")
    across.at = day(10)
    across.user("quagga across").shell("ls", "quagga output").at = day(20)
    across.user("after")
    assert memory.forget(since="2026-03-08", until="2026-03-12").messages == 3 + Agent.has_results
    if across.path.suffix == ".jsonl":
        across.path.write_bytes(b"\n" + across.path.read_bytes())
    across.user("later")
    assert memory.sync().gaps == []
    memory.rebuild()
    assert traces(store, "quagga") == []
    assert [(session.id, texts(memory, session.id)) for session in memory.sessions()] == [
        (across.id, ["before", "after", "later"])
    ]
    inside.at = day(25)
    inside.user("resumed")
    memory.sync()
    assert texts(memory, inside.id) == ["resumed"]


@pytest.mark.parametrize("secret", ["Quaggapass77", 'Quagga"pa/ss\\é', "nQuagga-Key!"])
def test_text_goes_from_everywhere_and_all_else_stays(home, store, cli, memory, secret):
    session = (
        Claude(home).user(f"use {secret} here").shell(f"login {secret.upper()}", json.dumps({"is": secret}))
    )
    session.rename(f"About {secret}").boilerplate(secret).user("plain")
    save(session.path.with_suffix("") / "tool-results/a.txt", f"spilled {secret}")
    Hermes(home).user(secret)
    Codex(home).user("hello").rename(secret)
    first, second = memory.create_session("first"), memory.create_session(secret)
    first.save_checkpoint([{"role": "user", "content": f"saved {secret}"}])
    second.send("first", f"mailed {secret}")
    note = memory.notes.add(f"noted {secret}", secret)
    memory.notes.edit(note.path, note.version, body=f"edited {secret}")
    assert "uagga" not in cli("forget", "--text", "-", "--yes", input=f"{secret}\n").stdout.replace(
        note.path, ""
    )
    session.user(f"again {secret}")
    session.path.write_bytes(b"\n" + session.path.read_bytes())
    assert memory.sync().gaps == []
    assert traces(store, "quagga") == []
    assert texts(memory, session.id)[0] == "use [forgotten] here" and "again [forgotten]" in texts(
        memory, session.id
    )
    assert first.load_checkpoint()[0]["content"] == "saved [forgotten]"
    assert first.inbox()[0].text == "mailed [forgotten]"
    assert [hit.kind for hit in memory.search("edited")] == ["note"]


def test_no_trace_in_free_pages_of_a_store_that_others_have_open(home, store, env, memory):
    rng = random.Random(1)
    for number in range(40):
        Claude(home, id=f"s{number}").user(f"quagga {number} " if number % 2 else "zebra").shell(
            "x", rng.randbytes(3000).hex()
        )
    with Memory.open(env=env) as other:
        other.sync()
        assert other.search("quagga")
        memory.forget(text="quagga")
        assert traces(store, "quagga") == [] and other.search("quagga") == []


def test_only_what_held_it_is_rewritten_and_the_rest_is_found_throughout(home, store, memory, monkeypatch):
    apart = Claude(home).user("zebra apart")
    memory.sync()
    (untouched,) = (path.name for path in store.glob("index/*/*.term"))
    doomed, beside = Claude(home).user("quagga"), Claude(home).user("zebra beside")
    memory.sync()
    found, link = [], os.link

    def search_meanwhile(source, target):
        found.append(sorted(holders(memory, "zebra quagga")))
        if len(found) % 2:
            raise PermissionError  # As on a file system without links.
        link(source, target)

    monkeypatch.setattr(os, "link", search_meanwhile)
    memory.forget(doomed.id)
    assert found and all(one == sorted([apart.id, beside.id]) for one in found)
    assert list(store.glob(f"index/*/{untouched}")) and traces(store, "quagga") == [] == memory.check()
    assert {path.stat().st_mode & 0o077 for path in store.rglob("*")} == {0}


def test_what_other_sessions_had_from_it_goes(home, store, memory):
    doomed = Claude(home, cwd="/work/okapi").user("hello")
    titling = Claude(home).user("goodbye")
    titling.raw(
        line({"type": "summary", "summary": "Quagga", "leafUuid": doomed.records[-1]["uuid"]}).encode()
    )
    memory.notes.add("rules", project="/work/okapi")
    memory.sync()
    assert memory.show(doomed.id).session.title == "Quagga"
    memory.forget(titling.id)
    assert traces(store, "quagga") == [] and memory.show(doomed.id).session.title == "hello"
    memory.forget(project="/work/okapi")
    assert sql(store, "SELECT * FROM shelves") == []


def test_retention_forgets_old_history_but_not_notes(home, store, open_memory):
    now = datetime.now(UTC)
    Claude(home, at=now - timedelta(40)).user("quagga")
    recent = Claude(home, at=now - timedelta(20)).user("zebra")
    save(store / "notes/old.md", "---\ntype: Note\ntimestamp: 2020-01-01T00:00:00Z\n---\nold okapi")
    memory = open_memory(THREADKEEP_RETENTION_DAYS="30")
    memory.sync()
    assert (
        traces(store, "quagga") == [] and holders(memory, "zebra") == [recent.id] and memory.search("okapi")
    )


@pytest.mark.parametrize("asked", [{}, {"text": "ab"}, {"project": ""}, {"session": "a", "text": "abcd"}])
def test_vague_request_is_refused(memory, asked):
    with pytest.raises(BadRequest):
        memory.forget(**asked)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_running_server_finishes_a_forget_that_was_killed(tmp_path, home, store, cli, memory):
    doomed = Claude(home).user("quagga words")
    memory.notes.add("quagga note", "Animals", session=f"claude-code:{doomed.id}")
    memory.sync()
    # The first file to be removed is the note, which goes after the archive has been erased.
    kill = ["strace", "-fo", tmp_path / "trace", "-P", store / "notes/animals.md"]
    kill += ["-e", "inject=/^unlink:signal=KILL"]
    with cli.mcp() as server:
        cli("forget", doomed.id, "--yes", prefix=kill, status=-9)
        assert "quagga" not in server.call("memory_recall", query="words note", all_projects=True)
    assert traces(store, "quagga") == []
