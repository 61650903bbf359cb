import json
import os
import re
import shutil
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from agents import Claude, Hermes, OpenClaw
from helpers import CHECKOUT, holders, texts

from threadkeep import Memory


def said(*words):
    return [{"role": "user", "content": text} for text in words]


def save(cli, session, messages, **options):
    return cli.json("checkpoint", "save", session, input=json.dumps(messages), **options)["path"]


def test_tool_saves_privately_under_distinct_names_and_a_retry_adds_nothing(store, cli):
    (store / "checkpoints").mkdir(0o755, parents=True)
    ids = ["a/b", "a?b", "A/B", "../up", "é" * 3000, "é" * 3000 + "x", "."]
    with cli.mcp() as server:
        replies = [
            server.call("memory_checkpoint_save", session_id=name, messages=said(name)) for name in ids * 2
        ]
        assert "required" in server.call("memory_checkpoint_save", fails=True, session_id="", messages=[])
        half = json.loads(
            server.call("memory_checkpoint_save", session_id="s", messages=["half \ud83d", 7, None])
        )
    assert replies[: len(ids)] == replies[len(ids) :] and replies[0].startswith('{"ok":true,"path":"/')
    paths = [Path(json.loads(reply)["path"]) for reply in replies[: len(ids)]]
    assert [json.loads(path.read_text())["messages"] for path in paths] == [said(name) for name in ids]
    assert json.loads(Path(half["path"]).read_text())["messages"] == ["half \ufffd", 7, None]
    folder = store / "checkpoints"
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))} == {0o700, 0o600}
    assert len({str(path.parent).lower() for path in paths}) == len(ids)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_reply_comes_only_after_create_sync_rename_sync(tmp_path, cli):
    save(cli, "s", said("first"))
    trace = [
        shutil.which("strace"),
        "-y",
        "-o",
        tmp_path / "trace",
        "-e",
        "openat,fsync,renameat,renameat2,write",
    ]
    save(cli, "s", said("second"), prefix=trace)
    steps = {
        "create": r"openat.*\.tmp-.*O_EXCL.*0600",
        "write": r"write\(\d+<.*\.tmp-",
        "sync file": r"fsync\(\d+<.*\.tmp-",
        "rename": r"rename",
        "sync folder": r"fsync\(\d+<.*checkpoints/[^/]*>",
        "reply": r"write\(1<",
    }
    calls = (tmp_path / "trace").read_text().splitlines()
    assert [step for call in calls for step, pattern in steps.items() if re.match(pattern, call)] == list(
        steps
    )


def test_threads_and_processes_all_keep_their_checkpoint(cli, memory):
    handle = memory.create_session("busy")
    processes = [cli.start("checkpoint", "save", handle.id) for _ in range(4)]
    with ThreadPoolExecutor(12) as pool:
        sent = [
            pool.submit(process.communicate, json.dumps([number])) for number, process in enumerate(processes)
        ]
        paths = list(pool.map(lambda number: handle.save_checkpoint([number]), range(4, 24)))
    paths = [future.result()[0].strip() for future in sent] + paths
    assert [json.loads(Path(path).read_text())["messages"] for path in paths] == [
        [number] for number in range(24)
    ]


def test_latest_loads_exactly_even_when_it_repeats_an_earlier_one(memory):
    handle = memory.create_session("exact")
    assert handle.load_checkpoint() is None
    odd = [{"z": 1, "a": "\ud83d \0 é", "big": 10**30, "key": "sk-" + "x" * 30}, [], 0.1]
    for messages in (odd, [], odd):
        handle.save_checkpoint(messages)
        assert json.dumps(handle.load_checkpoint()) == json.dumps(messages)


def test_saving_needs_no_database_lock(store, cli):
    cli("sync")
    with closing(sqlite3.connect(store / "archive.sqlite", isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert os.path.exists(save(cli, "s", said("locked out")))


def test_failed_save_is_clear_and_leaves_the_earlier_ones_whole(store, cli):
    path = save(cli, "s", said("precious"))
    big = json.dumps(said("x" * 2_000_000))
    assert (
        "checkpoint_limit_mb"
        in cli("checkpoint", "save", "s", input=big, status=2, THREADKEEP_CHECKPOINT_LIMIT_MB="1").stderr
    )
    no_room = ["/bin/sh", "-c", 'trap "" XFSZ; ulimit -f 1000; exec "$@"', "sh"]
    assert (
        "earlier checkpoints are whole"
        in cli("checkpoint", "save", "s", input=big, status=1, prefix=no_room).stderr
    )
    assert os.listdir(os.path.dirname(path)) == [os.path.basename(path)]
    cli("checkpoint", "verify")


def test_list_read_verify_and_prune(cli):
    paths = [save(cli, "s", said(f"old macaw{number}", "token: abc123def456")) for number in range(3)]
    assert [saved["path"] for saved in cli.json("checkpoint", "list")["checkpoints"]] == paths
    assert cli.json("checkpoint", "read", "s")["messages"] == said("old macaw2", "token: [masked]")
    assert cli.json("checkpoint", "read", paths[0])["messages"][0]["content"] == "old macaw0"
    assert [saved["path"] for saved in cli.json("checkpoint", "prune")["checkpoints"]] == paths[:2]
    cli("rebuild")
    assert [hit["kind"] for hit in cli.json("search", "macaw0")["hits"]] == ["checkpoint"]
    Path(paths[2]).write_text(Path(paths[2]).read_text().replace("macaw", "MACAW"))
    assert paths[2] in cli("checkpoint", "verify", status=3).stdout


def test_turn_that_the_transcript_has_too_is_one_hit(home, cli, memory):
    session = Hermes(home).user("shared toucan")
    for extra in (["only saved toucan"], ["only saved toucan", "later"]):
        save(cli, session.id, said("shared toucan", *extra))
    memory.sync()
    assert sorted((hit.kind, hit.client, hit.snippet) for hit in memory.search("toucan")) == [
        ("checkpoint", "hermes", "only saved toucan"),
        ("message", "hermes", "shared toucan"),
    ]
    assert texts(memory, session.id) == ["shared toucan", "only saved toucan", "later"]
    assert memory.sessions()[0].project == "/work/shop"


def test_conversation_cannot_plant_a_checkpoint_in_anothers_session(home, cli, memory):
    victim = OpenClaw(home, key="agent:main:telegram:direct:1").user("hello")
    owner = Claude(home).user("hello")

    def peer(number):
        return {"threadkeep/caller": {"client": "openclaw", "channel": "telegram", "peer": str(number)}}

    with cli.mcp("--gateway") as server:
        server.call("memory_checkpoint_save", fails=True, session_id="x", messages=[])
        for target in (victim, owner):
            server.call(
                "memory_checkpoint_save", meta=peer(2), session_id=target.id, messages=said("planted cuckoo")
            )
        memory.sync()
        assert "> planted" in server.call("memory_recall", meta=peer(2), query="cuckoo")
        assert "> planted" not in server.call("memory_recall", meta=peer(1), query="cuckoo")
    assert not {victim.id, owner.id} & set(holders(memory, "cuckoo"))


def test_example_resumes_three_agents_after_kills(store, env):
    command = [sys.executable, CHECKOUT / "examples/resume_agents.py", store]
    for lines in (1, 7, 11):
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
            for _ in range(lines):
                process.stdout.readline()
            process.kill()
    assert (
        len(subprocess.run(command, env=env, capture_output=True, check=True).stdout.splitlines()) <= 60 - 19
    )
    with Memory.open(store, env=env, discover=False) as memory:
        for name in ("planner", "coder", "tester"):
            handle = memory.open_session(name)
            wanted = [f"{name} did step {step}" for step in range(20)]
            assert [message["content"] for message in handle.messages()] == wanted
            assert [message["content"] for message in handle.load_checkpoint()] == wanted
        assert memory.check() == []
