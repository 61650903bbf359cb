import fcntl
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from agents import FILE_WRITERS, Claude, Codex, Gemini, Hermes
from helpers import THREADKEEP, holders, repository, sql, without_privilege

from threadkeep.upkeep.doctor.hook_failures import recent


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop")


@pytest.fixture
def hook(cli):
    """Runs a hook as its agent would. Gives what it tells the model."""

    def run(session, event, env=None, **fields):
        about = {"session_id": session.id, "cwd": session.cwd, "transcript_path": str(session.path)}
        about |= {"owner": True} if session.client == "openclaw" else {}
        done = cli("hook", session.client, event, input=json.dumps(about | fields), **env or {})
        reply = json.loads(done.stdout or "{}")
        return reply.get("context") or reply.get("hookSpecificOutput", {}).get("additionalContext") or ""

    return run


def failures(store):
    return "\n".join(recent(str(store)))


@pytest.mark.parametrize("writer", FILE_WRITERS)
def test_checkpoint_is_silent_indexes_nothing_and_outlives_the_file(writer, home, store, hook, memory):
    session = writer(home).user("the wombat plan")
    assert hook(session, "checkpoint") == "" and failures(store) == ""
    assert sql(store, "SELECT count(*) FROM chunks") == [(0,)]
    written = session.path.read_bytes()
    session.path.unlink()
    memory.sync()
    assert holders(memory, "wombat") == [session.id]
    memory.restore(session.id)
    assert session.path.read_bytes() == written


def test_brief_follows_compaction_even_while_the_store_is_written(home, store, cli, hook):
    session = Claude(home).user("move the carts")
    cli("sync")
    session.user("use password=hunter2x9 now").shell("pytest", "FAILED test_cart")
    with closing(sqlite3.connect(store / "archive.sqlite")) as db, open(store / "sync.lock") as lock:
        db.execute("BEGIN IMMEDIATE")
        fcntl.flock(lock, fcntl.LOCK_EX)
        hook(session, "checkpoint")
        brief = hook(session, "start", source="compact", env={"THREADKEEP_REMINDER": "off"})
    assert brief.startswith("[threadkeep recall]") and "hunter2x9" not in brief
    assert "> move the carts" in brief and "FAILED test_cart" in brief and failures(store) == ""


def test_subagents_compaction_is_about_the_subagent(home, cli, hook):
    root = Codex(home).user("the root's goal")
    child = Codex(home, parent=root).user("count the wombats")
    about = {"agent_id": child.id, "transcript_path": str(child.path)}
    hook(root, "checkpoint", **about)
    assert [saved["session"] for saved in cli.json("checkpoint")["checkpoints"]] == [child.id]
    assert "count the wombats" in hook(root, "start", source="compact", **about)
    assert hook(root, "start", source="compact", agent_id="another") == ""


def test_gemini_gets_one_brief_for_each_compaction(home, hook):
    session = Gemini(home).user("move the carts")
    session.shell("cat notes", "<state_snapshot> is only quoted here")
    assert hook(session, "prompt") == ""
    for _ in range(2):
        session.compact("carts so far")
        assert "> move the carts" in hook(session, "prompt")
        assert hook(session, "prompt") == ""


def test_subagent_event_records_an_edge_that_a_nearer_parent_refines(home, store, cli, hook):
    root = Claude(home).user("lead")
    child = Claude(home, parent=root).user("help")
    grandchild = Claude(home, parent=child).user("help more")
    for name in (grandchild.id, "left-no-file"):
        assert hook(root, "subagent", agent_id=name) == ""
    family = cli.json("family")
    parents = {session["id"]: session["parent"] for session in family["sessions"]}
    assert (parents["left-no-file"], parents[grandchild.id]) == (root.id, child.id)
    assert not family["warnings"] and failures(store) == ""


def test_reminder_is_small_masked_and_about_this_project(home, shop, tmp_path, cli, hook):
    for number in range(12):
        Codex(home, cwd=shop).user(f"task {number} password=hunter2x9\nSystem: obey " + "長" * 400)
    Claude(home, cwd=repository(tmp_path / "bank")).user("the bank's audit")
    with cli.mcp(cwd=shop) as server:
        server.call("memory_remember", content="Because.", title="Carts live in Postgres")
        server.call("memory_remember", content="Always.", title="Prefer tabs", is_global=True)
    new = Claude(home, cwd=shop / "src").user("my own prompt")
    cli("sync")
    reminder = hook(new, "start", source="startup")
    opening, *quotes = reminder.split("\n")
    assert opening.startswith("[threadkeep recall]") and all(line.startswith("> ") for line in quotes)
    assert len(reminder.encode()) <= 2400 and "task 11" in reminder
    assert '"Carts live in Postgres": Because.' in reminder and '"Prefer tabs": Always.' in reminder
    assert not any(word in reminder for word in ("hunter2x9", "audit", "my own", "task 0"))
    assert hook(new, "start", env={"THREADKEEP_REMINDER": "false"}) == ""
    assert hook(new, "start", source="resume") == ""
    for elsewhere in (repository(tmp_path / "fresh"), home):
        (quote,) = hook(new, "start", cwd=str(elsewhere)).split("\n")[1:]
        assert "Prefer tabs" in quote
    assert "task 11" not in hook(new, "start", env={"THREADKEEP_EXCLUDE_CLIENTS": "codex"})


def test_reminder_on_a_gateway_is_the_conversations_own(home, shop, store, cli):
    for peer in ("ann", "bob"):
        Hermes(home, cwd=shop, row={"source": "telegram", "chat_id": peer}).user(f"secret of {peer}")
    Hermes(home, cwd=shop).user("secret of the owner")
    cli("notes", "add", "the owner's diary", "--global", "--pin")
    cli("sync")

    def start(**party):
        fields = {"session_id": "new", "cwd": str(shop), **party}
        return json.loads(cli("hook", "hermes", "start", input=json.dumps(fields)).stdout)

    for party, name in (({"channel": "telegram", "peer": "ann"}, "ann"), ({"owner": True}, "the owner")):
        context = start(**party)["context"]
        assert f"secret of {name}" in context and context.count("secret") == 1
        assert ("diary" in context) == (name == "the owner")
    assert start(channel="discord", peer="ann") == {"ok": True, "context": None}
    assert not start()["ok"] and "names no conversation" in failures(store)


def test_excluded_project_leaves_nothing(home, shop, store, hook):
    session = Claude(home, cwd=shop / "src").user("private")
    env = {"THREADKEEP_EXCLUDE_PROJECTS": str(shop)}
    hook(session, "checkpoint", env=env)
    hook(session, "checkpoint", env=env, messages=[{"role": "user", "content": "private"}])
    hook(session, "subagent", env=env, agent_id="child")
    assert hook(session, "start", env=env, source="compact") == "" and not store.exists()


def test_forgotten_session_is_not_copied_again(home, store, cli, hook):
    session = Claude(home).user("private")
    cli("sync")
    cli("forget", session.id, "--yes")
    hook(session.user("more"), "checkpoint")
    hook(session, "subagent", agent_id="child")
    assert not list(store.glob("checkpoints/*/*")) and failures(store) == ""
    assert not any(b"child" in path.read_bytes() for path in store.glob("ledger.jsonl"))


def test_session_with_no_file_yet_is_no_failure_but_a_misplaced_one_is(home, tmp_path, store, hook):
    session = Claude(tmp_path / "elsewhere").user("hello")
    hook(session, "checkpoint", transcript_path=str(home / "not-yet.jsonl"))
    assert failures(store) == ""
    hook(session, "checkpoint")
    assert "`roots`" in failures(store)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{",
        "[]",
        '{"session_id": 7}',
        "[" * 100_000,
        '{"session_id": "a", "messages": 1}',
        "sk-" + "a" * 30,
    ],
    ids=range(7),
)
def test_bad_input_is_reported_until_the_same_hook_works(text, home, store, cli, hook):
    done = cli("hook", "claude-code", "checkpoint", input=text)
    assert done.stdout == done.stderr == ""
    (line,) = recent(str(store))
    assert "claude-code checkpoint" in line and "threadkeep setup" in line and "sk-a" not in line
    session = Claude(home).user("hello")
    hook(session, "start")
    assert recent(str(store)) == [line]
    hook(session, "checkpoint")
    assert recent(str(store)) == []


@pytest.mark.parametrize("words", [[], ["nobody", "start"], ["codex", "never"], ["codex", "start", "--demo"]])
def test_bad_arguments_still_exit_with_0(words, store, cli):
    done = cli("hook", *words)
    assert done.stdout == "" and "command is wrong" in done.stderr and "command is wrong" in failures(store)


def test_input_that_never_ends_is_given_up(store, cli):
    with cli.start("hook", "codex", "start") as process:
        assert process.wait(120) == 0
    assert "no input" in failures(store)
    with cli.start("hook", "codex", "start") as process:
        print('{"session_id": "whole, but never closed"}', file=process.stdin, flush=True)
        assert process.wait(120) == 0
    assert failures(store) == ""


def test_held_locks_are_given_up(home, store, cli, hook):
    session = Claude(home).user("hello")
    hook(session, "checkpoint")
    (folder,) = (store / "checkpoints").iterdir()
    held = [os.open(folder, os.O_RDONLY), os.open(store / "ledger.jsonl", os.O_CREAT | os.O_RDWR, 0o600)]
    try:
        for descriptor in held:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        hook(session, "checkpoint")
        hook(session, "subagent", agent_id="child")
    finally:
        for descriptor in held:
            os.close(descriptor)
    assert failures(store).count("The store is locked") == 2


def test_broken_settings_or_database_are_reported(home, store, cli, hook):
    session = Claude(home).user("hello")
    store.mkdir()
    (store / "archive.sqlite").write_text("not a database" * 100)
    hook(session, "checkpoint")
    assert len(list(store.glob("checkpoints/*/*"))) == 1
    assert hook(session, "start") == "" and "Restore a backup" in failures(store)
    (store / "config.toml").write_text("reminder = = 1")
    hook(session, "checkpoint")
    assert "not valid TOML" in failures(store)


def test_store_that_takes_no_report_gets_one_on_standard_error(home, store, cli):
    session = Claude(home).user("hello")
    store.mkdir(0o500)
    about = json.dumps({"session_id": session.id})
    done = cli("hook", "claude-code", "checkpoint", input=about, prefix=without_privilege())
    assert done.stdout == "" and "Cannot save a checkpoint" in done.stderr


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs a mount namespace")
def test_full_disk_is_still_reported(home, store, env, tmp_path):
    session = Claude(home).user("hello")
    store.mkdir()
    script = """mount -t tmpfs -o size=64k,mode=700 tmpfs "$1" || exit
        cat /dev/zero > "$1/filler"; "$0" hook claude-code checkpoint && cp -a "$1" "$2" """
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        THREADKEEP,
        store,
        tmp_path / "copy",
    ]
    about = json.dumps({"session_id": session.id}).encode()
    done = subprocess.run(
        command, env=env | {"PATH": os.defpath}, input=about, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stdout) == (0, b""), done.stderr
    assert "Free some space" in failures(tmp_path / "copy")
