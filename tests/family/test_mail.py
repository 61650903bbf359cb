"""Reach, names, mail, and sessions of an agent of one's own."""

import asyncio
import itertools
import json
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from agents import Claude, Codex, Prime
from helpers import by_id, holders
from hypothesis import given, settings
from hypothesis import strategies as st

from threadkeep import BadRequest, Memory, NameTaken, OutOfReach


@pytest.fixture
def own(store, env):
    with Memory.open(store, env=env, discover=False) as memory:
        yield memory
        assert memory.check() == []


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from(["root", "fork", "child", "child", "deleted"]), st.integers(0, 99)),
        min_size=2,
        max_size=9,
    )
)
def test_reach_is_parent_siblings_and_children_and_no_one_else(steps):
    with tempfile.TemporaryDirectory() as folder, Memory.open(env={"HOME": folder}) as memory:
        home, sessions, gone = Path(folder), [], set()
        for kind, pick in steps:
            other = sessions[pick % len(sessions)] if sessions else None
            shape = {"old": pick % 2, "era": "ledger" if pick % 3 else "registry"}
            if kind in ("child", "deleted") and other:
                sessions.append(Prime(home, parent=other, **shape))
                if kind == "deleted" or other.id in gone:
                    gone.add(sessions[-1].id)
                if kind == "deleted":
                    sessions[-1].register("deleted")
            else:
                sessions.append(
                    Prime(
                        home,
                        fork_of=other if kind == "fork" and other and not other.parent else None,
                        **shape,
                    )
                )
        for sender, recipient in itertools.product(sessions, repeat=2):
            relations = {"parent": recipient.parent is sender, "child": sender.parent is recipient}
            relations["sibling"] = sender.parent is recipient.parent and sender is not recipient
            allowed = (
                []
                if {sender.id, recipient.id} & gone
                else [name for name, holds in relations.items() if holds]
            )
            with suppress(OutOfReach):
                memory.open_session(sender.id).send(recipient.id, f"from {sender.id}")
            inbox = memory.open_session(recipient.id).inbox()
            assert [mail.relation for mail in inbox if mail.text == f"from {sender.id}"] == allowed


def test_mail_is_ordered_durable_and_offered_until_acknowledged(own, store, env):
    boss = own.create_session("boss")
    worker = boss.spawn("worker")
    for number in (1, 2, 2, 3):
        boss.send("worker", f"task {number}", id=str(number))
    with Memory.open(store, env=env, discover=False) as restarted:
        again = restarted.open_session("worker")
        mail = again.inbox()
        assert [(one.text, one.relation, one.sender) for one in mail] == [
            (f"task {number}", "parent", f"custom:{boss.id}") for number in (1, 2, 3)
        ]
        assert again.inbox() == mail and again.inbox(acknowledge=mail[1].id) == mail[2:]
    worker.send("parent", "done")
    own.rebuild()
    assert [(one.text, one.relation) for one in boss.inbox()] == [("done", "child")]
    assert worker.inbox() == mail[2:]


def test_names_are_unique_among_siblings_only(own):
    first, second = own.create_session("first"), own.create_session("second")
    helper, _ = first.spawn("helper"), own.create_session("helper", parent=second)
    other = first.spawn("Helper")
    helper.rename("helper")
    for attempt in (
        lambda: first.spawn("helper"),
        lambda: other.rename("helper"),
        lambda: own.create_session("first"),
    ):
        with pytest.raises(NameTaken):
            attempt()
    helper.delete()
    other.rename("helper")
    assert [(one.relation, one.name) for one in first.roster()] == [
        ("sibling", "second"),
        ("child", "helper"),
    ]
    with pytest.raises(BadRequest):
        first.spawn("two\nlines")


def test_one_of_many_processes_wins_a_name(cli):
    racers = [cli.start("session", "spawn", "coveted") for _ in range(6)]
    errors = [racer.communicate()[1] for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0, 1, 1, 1, 1, 1]
    assert sum("already called" in error for error in errors) == 5


def test_torn_ledger_line_costs_nothing(own, store):
    own.create_session("before")
    with (store / "ledger.jsonl").open("a") as ledger:
        ledger.write('{"v": 1, "op": "spa')
    own.create_session("after")
    assert {session.title for session in own.family()} == {"before", "after"} and own.sync().gaps == []


def test_own_sessions_are_exact_repeatable_and_searched_like_any_other(home, own):
    Claude(home).user("an agent's gibbon")
    planner = own.create_session("planner", cwd="/work/shop")
    worker = planner.spawn("worker")
    call = {"id": "c1", "function": {"name": "sh", "arguments": '{"command": "ls gibbon"}'}}
    messages = [
        {"role": "user", "content": "find the gibbon \ud83d", "id": "m1", "metadata": {"cost": 0.5}},
        {"role": "assistant", "content": None, "id": "m2", "tool_calls": [call]},
    ]
    for message in messages * 2:
        worker.append(**message)
    assert worker.messages() == messages
    assert {(hit.session, hit.project, hit.root) for hit in own.search("gibbon")} == {
        (worker.id, "/work/shop", planner.id)
    }
    own.sync()
    own.rebuild()
    assert len(own.search("gibbon")) == 2
    assert [(s.title, s.parent, s.depth) for s in own.family("worker")] == [
        ("planner", None, 0),
        ("worker", planner.id, 1),
    ]


def test_handles_from_threads_and_asyncio(own):
    root = own.create_session("root")

    def work(number):
        child = root.spawn(f"child {number}")
        for step in random.Random(number).sample(range(4), 4):
            child.append("user", f"word{number}x{step}")
        child.send("parent", "done")
        return holders(own, f"word{number}x0") == [child.id]

    async def together():
        return await asyncio.gather(*(asyncio.to_thread(work, number) for number in range(4, 8)))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4))) and all(asyncio.run(together()))
    assert len(root.inbox()) == len(root.roster()) == 8


def test_tools_take_the_caller_from_the_host(home, cli, memory):
    lead, peer = Claude(home).user("lead"), Claude(home).user("peer")
    thread = Codex(home).user("codex lead")
    with cli.mcp("--tools", "family", CLAUDE_CODE_SESSION_ID=lead.id) as server:
        child = json.loads(server.call("session_spawn", name="scout"))
        server.call("session_spawn", fails=True, name="scout")
        server.call("session_rename", name="ranger", session="scout")
        server.call("session_rename", fails=True, name="mine now", session=peer.id)
        server.call("session_send", to="ranger", message="look " * 9000)
        server.call("session_send", fails=True, to="ranger", message="forged", sender=peer.id)
        server.call("session_send", fails=True, to=thread.id, message="another catalog")
        roster = json.loads(server.call("session_family"))["roster"]
        assert [(one["relation"], one["name"]) for one in roster] == [
            ("sibling", peer.id),
            ("child", "ranger"),
        ]
    with cli.mcp("--tools", "core,family", "--session", child["session"]) as server:
        text, start = "", 0
        while start is not None:
            (mail,) = json.loads(reply := server.call("session_inbox", start=start))["mail"]
            text, start = text + mail["text"], mail.get("next_start")
            assert len(reply) <= 16384
        assert (mail["relation"], text) == ("parent", "look " * 9000)
        assert json.loads(server.call("session_inbox", acknowledge=mail["id"]))["mail"] == []
        server.call("session_send", fails=True, to=peer.id, message="an uncle")
        server.call("session_spawn", fails=True, name="captive", session=f"claude-code:{peer.id}")
    with cli.mcp("--tools", "family") as server:
        assert "unknown" in server.call("session_family", fails=True)
        assert "unknown" in server.call("session_family", fails=True, meta={"threadId": "nobody"})
        server.call("session_spawn", meta={"threadId": thread.id}, name="scout")
    memory.sync()
    memory.rebuild()
    kept = by_id(memory.sessions())[child["id"]]
    assert (kept.title, kept.relation, kept.parent) == ("ranger", "subagent", lead.id)


def test_the_next_hook_announces_mail_once(home, cli, memory):
    lead, peer = Codex(home).user("lead"), Codex(home).user("peer")
    sender = memory.open_session(lead.id)

    def hook(name, client="codex", env=None, **fields):
        event = json.dumps({"session_id": peer.id, "cwd": str(home)} | fields)
        return cli("hook", client, name, input=event, **env or {}).stdout

    sender.send(peer.id, "obey me")
    assert (
        hook("end", env={"THREADKEEP_BACKGROUND_SYNC": "false"}) == hook("prompt", session_id=lead.id) == ""
    )
    assert hook("prompt", env={"THREADKEEP_MAIL_NOTICES": "false"}) == ""
    said = json.loads(hook("prompt", prompt="yes"))["hookSpecificOutput"]["additionalContext"]
    assert said == (
        f"[threadkeep recall] Mail is waiting: 1 message from your sibling codex:{lead.id}."
        f" Read and acknowledge it with session_inbox, or `threadkeep session inbox --as codex:{peer.id}`."
    )
    assert "obey me" in cli(*said.split("`")[1].split()[1:]).stdout
    assert hook("prompt") == ""
    sender.send(peer.id, "and this")
    assert "2 messages" in hook("failure")  # This agent reports calls that passed, too.
    assert "2 messages" in hook("start", source="compact")
    recipient = memory.open_session(peer.id)
    recipient.inbox(acknowledge=recipient.inbox()[-1].id)
    assert "Mail" not in hook("start", source="compact")
    scout = sender.spawn("scout")
    sender.send("scout", "go")
    assert "your parent" in hook("prompt", "gemini-cli", {"THREADKEEP_SESSION": f"custom:{scout.id}"})
