"""OpenClaw's discovery and flags, and naming a session of any client."""

import json
import sqlite3
from contextlib import closing

import pytest
import zstandard
from agents import Claude, OpenClaw, OpenClawDatabase, Pi
from agents.files import save
from helpers import by_id, holders, kept_bytes
from readings import labelled, outcomes, spawned

from threadkeep import AmbiguousName, NotFound

CONFIG = """// JSON5, as people write it
{
  gateway: {auth: {token: 'gateway-secret'}},
  agents: {$include: './agents.json5'},
  acp: {allowedAgents: ['*', 'codex']},
  session: {store: '~/${DATA}/agents/{agentId}/sessions/sessions.json',},
}"""


@pytest.fixture
def gateway(home, env):
    """Two configured agents and an ACP one with moved stores, a retired one there, and one on disk."""
    env["DATA"] = "data"
    save(home / ".openclaw/openclaw.json", CONFIG)
    save(home / ".openclaw/agents.json5", "{list: [{id: 'main'}, {id: 'Ops Team', default: true}]}")
    written = {
        agent: OpenClaw(home, agent=agent, store=home / f"data/agents/{agent}/sessions/sessions.json")
        for agent in ("main", "ops-team", "codex")
    }
    written["retired"] = OpenClaw(home, agent="retired", root=home / "data")
    written["scribe"] = OpenClaw(home, agent="scribe")
    written["codex"].update(acp={"backend": "acpx", "agent": "codex", "mode": "persistent", "state": "idle"})
    return {
        agent: session.user(f"kudu of {agent}").rename(f"Title {agent}") for agent, session in written.items()
    }


def test_configured_retired_and_disk_only_agents_are_found(gateway, store, memory):
    assert memory.sync().gaps == []
    assert {s.agent: s.title for s in memory.sessions()} == {agent: f"Title {agent}" for agent in gateway}
    assert b"gateway-secret" not in kept_bytes(store)


@pytest.mark.parametrize(
    ("flags", "agents"),
    [
        (["--agent", "OPS TEAM"], {"ops-team"}),
        (["--all-agents"], {"main", "ops-team", "codex"}),
        (["--store", "~/data/agents/{agentId}/sessions/sessions.json"], {"ops-team"}),
        (["--acp"], {"codex"}),
    ],
)
def test_flags_choose_stores(gateway, cli, flags, agents):
    assert {session["agent"] for session in cli.json("sessions", *flags)["sessions"]} == agents


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--agent", "scribe"], 'Unknown agent id "scribe"'),
        (["--agent", "main", "--all-agents"], "cannot be used together"),
        (["--store", "x.json", "--all-agents"], "cannot be combined"),
        (["--agent", " "], "blank"),
    ],
)
def test_flag_conflicts(gateway, cli, flags, complaint):
    assert complaint in cli("sessions", *flags, status=2).stderr


def test_store_flag_reads_a_store_that_nothing_configures(tmp_path, home, cli):
    session = OpenClaw(home, root=tmp_path / "stray").user("kudu")
    found = cli.json("sessions", "--store", session.path.with_name("sessions.json"))["sessions"]
    assert [(s["id"], s["messages"]) for s in found] == [(session.id, 1)]
    assert "no store" in cli("sessions", "--store", tmp_path / "none.json", status=1).stderr


def test_symlinks_are_skipped_and_listed(tmp_path, home, cli):
    outside = OpenClaw(home, root=tmp_path / "outside").user("kudu")
    agents = home / ".openclaw/agents"
    (agents / "linked-store/sessions").mkdir(parents=True)
    (agents / "linked-store/sessions/sessions.json").symlink_to(outside.path.with_name("sessions.json"))
    (agents / "linked-agent").symlink_to(outside.path.parent.parent)
    (agents / "###/sessions").mkdir(parents=True)
    assert cli.json("sessions")["sessions"] == []
    assert len(cli.json("doctor", status=3)["gaps"]) == 3


def test_broken_configuration_is_a_gap_and_the_default_root_is_still_read(home, memory):
    session = OpenClaw(home).user("kudu")
    save(home / ".openclaw/openclaw.json", "{token: 'gateway-secret', oops")
    (gap,) = memory.sync().gaps
    assert "JSON5" in gap.cause and "gateway-secret" not in gap.cause
    assert holders(memory, "kudu") == [session.id]


def test_custom_store_maps_to_a_database_beside_it(home, memory):
    session = OpenClawDatabase(home, agent="ops").user("kudu")
    (home / "db").mkdir()
    session.path.rename(home / "db/claw.ops.sqlite")
    save(
        home / ".openclaw/openclaw.json",
        {"agents": {"entries": {"main": {}, "ops": {}}}, "session": {"store": "~/db/claw.json"}},
    )
    memory.sync()
    assert holders(memory, "kudu") == [session.id]


def test_sqlite_era_acp_metadata_and_store_flag(home, store, cli):
    session = OpenClawDatabase(home).user("kudu")
    OpenClawDatabase(home).user("not ACP")
    (home / ".openclaw/state").mkdir()
    with closing(sqlite3.connect(home / ".openclaw/state/openclaw.sqlite")) as db:
        db.executescript(f"""
            CREATE TABLE acp_sessions AS
                SELECT '{session.id}' session_id, 'acpx' backend, 'r' runtime_session_name;
            CREATE TABLE device_auth_tokens AS SELECT 'gateway-secret' token;
        """)
    (found,) = cli.json("sessions", "--acp", "--agent", "main", "--store", session.path)["sessions"]
    assert (found["id"], found["acp"]) == (session.id, {"backend": "acpx", "runtimeSessionName": "r"})
    assert b"gateway-secret" not in kept_bytes(store)


def test_reset_and_deleted_archives_are_history_and_traces_are_not(home, memory):
    before = OpenClaw(home, key="agent:main:main").user("kudu before")
    child = OpenClaw(home, parent=before).user("task")
    memory.sync()
    data = before.path.read_bytes()
    before.path.rename(f"{before.path}.reset.2026-03-14T13-00-00.000Z")
    for name in (
        f"{before.id}.trajectory.jsonl",
        f"{before.id}.checkpoint.1.jsonl",
        f"{before.id}.jsonl.bak.1",
    ):
        before.path.with_name(name).write_bytes(data.replace(b"before", b"trace"))
    after = OpenClaw(home, key="agent:main:main").user("kudu after")
    gone = Pi(home).user("kudu deleted")
    before.path.with_name(f"{gone.id}.jsonl.deleted.2026.ab.zst").write_bytes(
        zstandard.compress(gone.path.read_bytes())
    )
    gone.path.unlink()
    assert memory.sync().gaps == []
    assert sorted(holders(memory, "kudu")) == sorted([before.id, after.id, gone.id])
    assert memory.show("agent:main:main").session.id == after.id
    assert by_id(memory.sessions())[child.id].parent == before.id


def test_every_kind_of_name_resolves(home, memory):
    parent = OpenClaw(home, key="agent:main:main").user("go")
    child = (
        OpenClaw(home, id="0a1b2c3d-child", key="agent:ops:subagent:7", agent="ops")
        .user("task")
        .rename("Log reader")
    )
    parent.tool("sessions_spawn", {}, "accepted", details={"childSessionKey": child.key, "runId": "run-7"})
    memory.sync()
    for name in (
        child.key,
        child.id,
        "0a1b",
        "Log reader",
        "log READER",
        "run-7",
        "subagent:7",
        f"openclaw:{child.id}",
    ):
        assert memory.show(name).session.id == child.id, name
    assert memory.show(child.id).session.parent == parent.id
    for name in ("0a1", "pi:0a1b", "%", ""):
        with pytest.raises(NotFound):
            memory.show(name)


def test_tie_lists_the_candidates(home, memory):
    Claude(home, id="same-id").user("one").rename("Twin")
    Pi(home, id="same-id").user("two").rename("Twin")
    memory.sync()
    for name in ("same-id", "same", "Twin"):
        with pytest.raises(AmbiguousName, match="claude-code:same-id, pi:same-id"):
            memory.show(name)
    assert memory.show("pi:same-id").messages[0].text == "two"


@pytest.mark.parametrize(
    ("updates", "winner"),
    [
        ({"agent:main:acp:run-dup": 100, "agent:main:other": 999}, "agent:main:acp:run-dup"),
        ({"agent:main:one": 1, "agent:main:two": 2}, "agent:main:two"),
        ({"agent:main:ONE": 5, "agent:main:one": 5}, "agent:main:one"),
        ({"agent:main:one": 5, "agent:main:two": 5}, None),
        ({"agent:main:a:run-dup": 5, "agent:main:b:run-dup": 5, "agent:main:c": 9}, None),
    ],
)
def test_keys_that_share_an_id(home, open_memory, updates, winner):
    index = OpenClaw(home, id="run-dup").user("hello").path.with_name("sessions.json")
    index.write_text(
        json.dumps({key: {"sessionId": "run-dup", "updatedAt": at} for key, at in updates.items()})
    )
    open_memory().sync()
    restarted = open_memory()
    if winner:
        assert restarted.show("run-dup").session.key == winner
    else:
        with pytest.raises(AmbiguousName, match=", ".join(list(updates)[:2])):
            restarted.show("run-dup")


def test_a_name_is_narrowed_by_agent(home, memory):
    written = {agent: OpenClaw(home, agent=agent, id=f"twin-{agent}").user("hi") for agent in ("main", "ops")}
    for agent, session in written.items():
        entries = {f"agent:{agent}:own": {"sessionId": session.id, "label": "Nightly"}}
        entries[f"agent:{agent}:in-{agent}"] = {"sessionId": "shared", "updatedAt": 5}
        session.path.with_name("sessions.json").write_text(json.dumps(entries))
    shared = written["main"].path.with_name("shared.jsonl")
    shared.write_text(written["main"].path.read_text().replace("twin-main", "shared"))
    memory.sync()
    for name in ("Nightly", "twin", "shared"):
        with pytest.raises(AmbiguousName):
            memory.show(name)
    for agent in written:
        for name in (f"agent:{agent}:Nightly", f"openclaw:agent:{agent.upper()}:twin"):
            assert memory.show(name).session.id == memory.family(name)[0].id == f"twin-{agent}"
        assert memory.show(f"agent:{agent}:shared").session.key == f"agent:{agent}:in-{agent}"
    for name in ("agent:ops:twin-main", "agent:nobody:Nightly", "agent:夜:Nightly", "pi:agent:ops:Nightly"):
        with pytest.raises(NotFound):
            memory.show(name)


REPORT = (
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nPrivate.\n<<<BEGIN_UNTRUSTED_CHILD_RESULT>>>\nkudu found\n"
    "<<<END_UNTRUSTED_CHILD_RESULT>>>\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"
)


@pytest.mark.parametrize(
    ("stored", "words", "label"),
    [
        ("System: [2026-03-14 12:00] Exec done\nSystem: kudu built\n\nship it", "ship it", "notice"),
        (f"[Inter-session message] sourceTool=subagent_announce isUser=false\n{REPORT}", None, "mail"),
        ("[Sat 2026-03-14 12:00 UTC] [System Message] A task ended: kudu", None, "notice"),
        ("[cron:7 Morning count] count the kudu", None, "notice"),
        ("Pre-compaction memory flush. Store the kudu now.", None, "notice"),
        ("ship it\n\n[System: The kudu API refused.]", "ship it", "notice"),
        (
            'Replied message (untrusted, for context):\n```json\n{"body": "kudu?"}\n```\n\nyes',
            "yes",
            "notice",
        ),
        ("[Bootstrap pending]\nRead it.\n\n[Sat 2026-03-14 12:00 UTC] hello kudu", "hello kudu", ""),
        ("[Subagent Context] See [Subagent Task].\n\n[Subagent Task]: count kudu", "count kudu", ""),
        ("[kudu](https://example.com) is down", "[kudu](https://example.com) is down", ""),
    ],
)
def test_only_what_was_typed_is_the_users(home, memory, stored, words, label):
    found = labelled(memory, Pi.user(OpenClaw(home), stored))
    assert [text for role, _, text in found if role == "user"] == ([words] if words else [])
    assert [name for _, name, text in found if "kudu" in text] == [label]


def test_a_chat_is_sealed_by_the_context_beside_a_bare_prompt(home, memory):
    session = Pi.user(OpenClaw(home, key="agent:main:main"), "my locker code")
    context = 'Conversation info (untrusted metadata):\n```json\n{"chat_id": "telegram:42"}\n```'
    session.entry("custom_message", customType="openclaw.runtime-context", content=context, display=False)
    memory.sync()
    assert [(one.channel, one.peer) for one in memory.sessions()] == [("telegram", "42")]


def test_a_slow_command_gets_its_outcome_from_a_later_poll(home, cli):
    session = OpenClaw(home)
    session.tool(
        "exec", {"command": "make"}, "Still running", details={"status": "running", "sessionId": "p"}
    )
    session.tool("exec", {"command": "false"}, "", details={"status": "completed", "exitCode": 1})
    session.tool("process", {"action": "poll"}, "no rule", details={"sessionId": "p", "exitCode": 2})
    assert outcomes(cli, session) == [("make", True, 2), ("false", True, 1)]


def test_results_that_come_through_tool_call_are_unwrapped(home, memory, cli):
    parent = OpenClawDatabase(home).user("go")
    child = OpenClawDatabase(home, parent=parent).user("task")
    for name, arguments, details in (
        ("exec", {"command": "make"}, {"exitCode": 2}),
        ("sessions_spawn", {"task": "task"}, {"childSessionKey": child.key}),
    ):
        result = {"content": [{"type": "text", "text": "one\ntwo"}], "details": details}
        wrapper = json.dumps({"tool": {"name": name}, "result": result})
        parent.tool("tool_call", {"id": name, "args": arguments}, wrapper)
    assert ("tool", "output", "one\ntwo") in labelled(memory, parent)
    assert (outcomes(cli, parent), spawned(cli, parent)) == ([("make", True, 2)], [None, child.id])


def test_a_subagent_with_its_parents_context_is_titled_by_its_task(home, memory):
    parent = OpenClaw(home).user("plan the spring menu")
    child = OpenClaw(home, parent=parent, fork_of=parent).user("price three kinds of flour")
    memory.sync()
    assert memory.show(child.id).session.title == "price three kinds of flour"


def test_an_acp_session_is_listed_before_it_has_an_id(home, cli):
    entry = {"updatedAt": 1773489600000, "acp": {"backend": "acpx", "state": "running"}}
    save(home / ".openclaw/agents/main/sessions/sessions.json", {"agent:main:acp:1": entry})
    assert [one["key"] for one in cli.json("sessions", "--acp")["sessions"]] == ["agent:main:acp:1"]
