"""The working folder, over real stdio. Each server is a child process with its own environment."""

import json
import os
import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from helpers import CHECKOUT, McpClient, repository, without_privilege


@pytest.fixture
def places(tmp_path, env):
    """A configured folder that cannot be written, and the two fallbacks."""
    for name in ("locked", "runtime", "tmp"):
        (tmp_path / name).mkdir()
    (tmp_path / "locked").chmod(0o500)
    env["TMPDIR"] = str(tmp_path / "tmp")
    return {
        "configured": tmp_path / "locked/anolisa/sessions",
        "runtime": tmp_path / "runtime/threadkeep/sessions",
        "temporary": tmp_path / f"tmp/threadkeep-sessions-{os.geteuid()}",
    }


def scratch_of(server):
    return Path(re.search(r"scratch folder is (\S+)", server.greeting["instructions"])[1])


def logged(server, **options):
    return [
        json.loads(line) for line in server.call("mem_session_log", **options).splitlines() if line[0] == "{"
    ]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def chat(peer):
    return {"threadkeep/caller": {"client": "openclaw", "channel": "telegram", "peer": peer}}


@pytest.mark.parametrize("fallback", ["runtime", "temporary"])
@pytest.mark.parametrize("inner_uid", [None, 4242])
def test_promote_and_log_work_through_each_fallback(cli, store, tmp_path, places, fallback, inner_uid):
    prefix = (
        ["unshare", f"--map-user={inner_uid}", f"--map-group={inner_uid}"]
        if inner_uid
        else without_privilege()
    )
    if (
        inner_uid
        and subprocess.run(["sh", "-c", " ".join([*prefix, "true"])], capture_output=True).returncode
    ):
        pytest.skip("needs user namespaces")
    neighbour = places[fallback] / "neighbour/scratch/work.md"
    neighbour.parent.mkdir(parents=True)
    neighbour.write_text("theirs")
    variables = {
        "MEMORY_SESSION_DIR": str(places["configured"]),
        "MEMORY_SESSION_ID": "mine",
        "XDG_RUNTIME_DIR": str(tmp_path / "runtime") if fallback == "runtime" else " ",
    }
    with cli.mcp(prefix=prefix, **variables) as server:
        scratch = scratch_of(server)
        assert scratch == places[fallback] / "mine/scratch"
        assert [mode(folder) for folder in (scratch, *scratch.parents[:2])] == [0o700] * 3
        assert server.call("mem_session_log") == "(session log is empty)"
        (scratch / "draft.md").write_text("kiwi plan")
        reply = server.call("mem_promote", session_path="draft.md", store_path="plans/kiwi.md")
        assert reply.startswith("promoted 9 bytes: draft.md -> plans/kiwi.md")
        assert (scratch / "draft.md").exists()
        assert logged(server)[-1]["path"] == "draft.md -> plans/kiwi.md"
        assert len((scratch.parent / "log.jsonl").read_text().splitlines()) == 3
    assert str(places["configured"]) in server.stderr and f"using {places[fallback]} instead" in server.stderr
    assert "kiwi plan" in (store / "notes/plans/kiwi.md").read_text()
    assert os.listdir(places[fallback]) == ["neighbour"] and neighbour.read_text() == "theirs"
    assert len((store / "session-logs/mine.jsonl").read_text().splitlines()) == 3
    assert not places["temporary" if fallback == "runtime" else "runtime"].exists()


def test_operators_folder_is_used_as_it_is(cli, tmp_path, places):
    (shared := tmp_path / "shared").mkdir()
    shared.chmod(0o1777)
    (link := tmp_path / "link").symlink_to(shared)
    with cli.mcp(THREADKEEP_SESSION_DIR=str(link), MEMORY_SESSION_ID="../escape") as server:
        assert scratch_of(server).parents[1] == link
    assert "MEMORY_SESSION_ID is ignored" in server.stderr and "instead" not in server.stderr
    assert mode(shared) == 0o1777 and os.listdir(shared) == [] and not places["temporary"].exists()


@pytest.mark.parametrize("fault", ["symlink", "owner"])
def test_without_any_folder_the_error_lists_each_and_other_tools_work(cli, tmp_path, places, fault):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (tmp_path / "runtime/threadkeep").write_text("a file")
    if fault == "symlink":
        places["temporary"].symlink_to(elsewhere)
    elif os.geteuid() == 0:
        places["temporary"].mkdir()
        os.chown(places["temporary"], 4242, 4242)
    else:
        pytest.skip("only root can give a folder away")
    variables = {
        "MEMORY_SESSION_DIR": str(places["configured"]),
        "XDG_RUNTIME_DIR": str(tmp_path / "runtime"),
    }
    with cli.mcp(prefix=without_privilege(), **variables) as server:
        assert "no scratch folder" in server.greeting["instructions"]
        error = server.call("mem_session_log", fails=True)
        assert error == server.call("mem_promote", fails=True, session_path="a.md", store_path="a.md")
        assert "Saved" in server.call("memory_remember", content="kiwi")
    for text in (error, server.stderr):
        assert f"{places['configured']}: Permission denied" in text
        assert f"{places['runtime']}: Not a directory" in text
        assert ("is a symlink" if fault == "symlink" else "belongs to uid 4242") in text
    assert os.listdir(places["temporary"]) == []


@pytest.mark.parametrize("plant", ["touch", "ln -s ../victim"])
def test_probe_steps_over_a_stale_file_and_refuses_a_symlink(cli, tmp_path, places, plant):
    (base := tmp_path / "base").mkdir()
    (victim := tmp_path / "victim").write_text("intact")
    prefix = ["/bin/sh", "-c", f'{plant} {base}/.threadkeep-probe-$$-0 && exec "$@"', "sh"]
    with cli.mcp(prefix=prefix, MEMORY_SESSION_DIR=str(base)) as server:
        assert scratch_of(server).parents[1] == (base if plant == "touch" else places["temporary"])
    assert victim.read_text() == "intact" and len(os.listdir(base)) == 1


def test_swapping_the_base_redirects_neither_use_nor_clean_up(cli, store, tmp_path, places):
    (decoy := tmp_path / "decoy/mine/scratch").mkdir(parents=True)
    (decoy / "a.md").write_text("planted")
    with cli.mcp(MEMORY_SESSION_ID="mine", prefix=without_privilege()) as server:
        scratch = scratch_of(server)
        (scratch / "a.md").write_text("genuine")
        (scratch / "out").symlink_to(decoy)
        (scratch / "cache/deep").mkdir(parents=True)
        (scratch / "cache").chmod(0o500)
        moved = places["temporary"].rename(tmp_path / "moved")
        places["temporary"].symlink_to(tmp_path / "decoy")
        server.call("mem_promote", session_path="a.md", store_path="a.md")
    assert "genuine" in (store / "notes/a.md").read_text()
    assert os.listdir(moved) == [] and (decoy / "a.md").exists()


def test_pinned_run_survives_a_kill_and_an_overlap_and_ends_on_a_signal(cli, places):
    with cli.start("mcp", MEMORY_SESSION_ID="pinned") as process:
        first = McpClient(process)
        draft = scratch_of(first) / "draft.md"
        draft.write_text("kiwi")
        first.call("memory_recall", query="my private question")
        process.kill()
    with cli.start("mcp", MEMORY_SESSION_ID="pinned") as process:
        second = McpClient(process)
        with cli.mcp(MEMORY_SESSION_ID="pinned") as third:
            (entry,) = logged(third)
            assert entry["tool"] == "memory_recall" and entry["ok"] and "private" not in str(entry)
        second.call("mem_promote", session_path=str(draft), store_path="draft.md")
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert os.listdir(places["temporary"]) == []


def test_promote_stays_within_both_folders_and_never_overwrites(cli, store, tmp_path, places):
    shop = repository(tmp_path / "shop")
    (outside := tmp_path / "outside.md").write_text("not yours")
    with cli.mcp(cwd=shop, THREADKEEP_NOTE_LIMIT_MB="1", THREADKEEP_REPLY_LIMIT_KB="2") as server:
        scratch = scratch_of(server)
        (scratch / "a.md").write_text("---\nmine: 1\nproject: /other\nsupersedes: [/b.md]\n---\nkiwi\n")
        (scratch / "plot.bin").write_bytes(bytes(range(256)))
        (scratch / "big.md").write_bytes(b"x" * 1_100_000)
        (scratch / "link.md").symlink_to(outside)
        (scratch / "up").symlink_to(tmp_path)
        os.mkfifo(scratch / "pipe")
        for name in ("", ".", "no.md", "../log.jsonl", str(outside), "link.md", "up/outside.md", "pipe"):
            assert str(scratch) in server.call(
                "mem_promote", fails=True, session_path=name, store_path="x.md"
            )
        assert "note_limit_mb" in server.call(
            "mem_promote", fails=True, session_path="big.md", store_path="x.md"
        )
        for name in ("", "../x.md", ".git/config", "index.md", "conversations/x/a.md", "projects/bank/a.md"):
            server.call("mem_promote", fails=True, session_path="a.md", store_path=name)
        assert not list(store.glob("notes/**/*.md"))
        server.call("mem_promote", session_path="a.md", store_path="a.md")
        assert "exists" in server.call("mem_promote", fails=True, session_path="plot.bin", store_path="a.md")
        server.call("mem_promote", session_path="plot.bin", store_path="plot.bin")
        reply = server.call("mem_session_log")
        assert len(reply.encode()) <= 2048 and reply.startswith("Earlier calls are in")
        assert [entry["ok"] for entry in logged(server)][-3:] == [False, True, True]
    note = cli.json("notes", "show", "a.md")["note"]
    assert (note["project"], note["supersedes"], note["fields"]["mine"]) == (str(shop), [], "1")
    assert (store / "notes/plot.bin").read_bytes() == bytes(range(256))


def test_gateway_keeps_each_conversations_scratch_and_log_apart(cli, places):
    with cli.mcp("--gateway", THREADKEEP_CONSOLIDATE_LOG="true") as server:
        assert str(places["temporary"]) not in server.greeting["instructions"]
        server.call("mem_session_log", fails=True)
        folders = {
            peer: Path(re.search(r"folder is (\S+)", server.call("mem_session_log", meta=chat(peer)))[1])
            for peer in ("ann", "bob")
        }
        (folders["ann"] / "divorce.md").write_text("private")
        server.call("mem_promote", meta=chat("ann"), session_path="divorce.md", store_path="plan.md")
        assert "divorce" not in server.call("mem_session_log", meta=chat("bob"))
        for name in ("divorce.md", str(folders["ann"] / "divorce.md")):
            server.call("mem_promote", fails=True, meta=chat("bob"), session_path=name, store_path="x.md")
        (folders["bob"] / "b.md").write_text("other")
        server.call("mem_promote", meta=chat("bob"), session_path="b.md", store_path="plan.md")
    owners = sorted((note["conversation"][2], note["type"]) for note in cli.json("notes")["notes"])
    assert owners == [("ann", "Note"), ("bob", "Note"), ("bob", "Session Summary")]


@pytest.mark.parametrize("setting", ["", "true"])
def test_log_becomes_a_note_only_when_asked_for(cli, store, places, setting):
    with cli.mcp(THREADKEEP_CONSOLIDATE_LOG=setting) as server:
        server.call("memory_recall", query="kiwi")
        server.call("memory_browse")
        server.call("memory_read", fails=True, ref="ghp_" + "a1" * 15)
    notes = [cli.json("notes", "show", note["ref"])["note"] for note in cli.json("notes")["notes"]]
    assert ["memory_read: No session" in note["body"] for note in notes] == [True] * bool(setting)
    (log,) = store.glob("session-logs/*.jsonl")
    assert "ghp_" not in log.read_text() and mode(log) == 0o600


def test_systemd_unit_names_the_folder_that_is_used(cli, tmp_path, places):
    unit = (CHECKOUT / "packaging/threadkeep-mcp@.service").read_text()
    unit = unit.replace("%t", str(tmp_path / "runtime")).replace("%i", "7")
    made = tmp_path / "runtime" / re.search(r"^RuntimeDirectory=(.*)", unit, re.M)[1]
    with cli.mcp(**dict(re.findall(r"^Environment=(\w+)=(.*)", unit, re.M))) as server:
        assert scratch_of(server).parents[1] == made
    assert "instead" not in server.stderr
