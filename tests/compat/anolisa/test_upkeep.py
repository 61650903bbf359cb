import fcntl
import io
import os
import re
import subprocess
import tarfile

from helpers import read_files, write_files


def visible(root):
    return {path: data for path, data in read_files(root).items() if not path.startswith(".anolisa")}


def archive_of(*members):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, kind in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, "/"
            archive.addfile(member)
    return packed.getvalue()


def test_snapshot_and_restore(server, root):
    before = visible(write_files(root, {"n/a.md": "wombat", "n/blob": os.urandom(3000), "n/" + "é" * 90: ""}))
    first, second = server.json("mem_snapshot", name="before"), server.json("mem_snapshot")
    assert list(first) == ["id", "name", "created_at", "size", "backend"]
    assert re.fullmatch("snap_[0-9A-Z]{26}", first["id"]) and second["name"] == second["id"]
    assert server.json("mem_snapshot_list") == [first, second]
    with tarfile.open(root / f".anolisa/snapshots/{first['id']}.tar.gz") as archive:
        assert {member.name for member in archive if member.isfile()} == set(before)
    server.call("mem_write", path="n/a.md", content="numbat", overwrite=True)
    server.call("mem_write", path="later.md", content="displaced")
    assert server.call("mem_snapshot_restore", id=first["id"]) == f"restored {first['id']}"
    assert visible(root) == before and b"displaced" in read_files(root / ".anolisa/trash").values()
    assert server.json("memory_search", query="wombat") and not server.json("memory_search", query="numbat")
    (root / f".anolisa/snapshots/{second['id']}.tar.gz").unlink()
    assert server.json("mem_snapshot_list") == [first]


def test_a_refused_restore_changes_nothing(server, root):
    sound = archive_of(("a.md", tarfile.REGTYPE))
    archives = {
        "sound": sound,
        "cut": sound[:-6],
        "link": archive_of(("a.md", tarfile.SYMTYPE)),
        "escape": archive_of(("../a.md", tarfile.REGTYPE)),
    }
    write_files(root / ".anolisa/snapshots", {f"{id}.tar.gz": data for id, data in archives.items()})
    before = visible(root)
    for id, cause in {
        "no": "file not found: snapshot no",
        "../x": "invalid argument: ",
        "cut": "io: ",
        "link": "invalid argument: ",
        "escape": "path '../a.md' is outside",
    }.items():
        assert server.failure("mem_snapshot_restore", id=id).startswith(f"snapshot_restore failed: {cause}")
    with open(root / ".anolisa/.restore.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        failure = server.failure("mem_snapshot_restore", id="sound")
    assert failure.endswith("another snapshot restore or reclaim is in progress")
    assert visible(root) == before
    (root / "link").symlink_to("/")
    assert (
        server.failure("mem_snapshot") == "snapshot failed: path 'link' is outside the namespace mount point"
    )


def test_old_leftovers_go_at_the_start(serve, root):
    sound = archive_of(("a.md", tarfile.REGTYPE))
    old = {
        "x.tar.gz.partial": "",
        "cut.tar.gz": sound[:-6],
        "lone.json": "{}",
        "ok.tar.gz": sound,
        "ok.json": "{",
    }
    folder = write_files(root / ".anolisa/snapshots", old)
    for name in old:
        os.utime(folder / name, (0, 0))
    (folder / "young.partial").touch()
    with serve() as server:
        assert [one["id"] for one in server.json("mem_snapshot_list")] == ["ok"]
    assert set(read_files(folder)) == {"ok.tar.gz", "ok.json", "young.partial"}


def test_git_is_off_by_default(server):
    off = "failed: not implemented: git versioning is disabled; set [memory.git].enabled = true"
    assert server.failure("mem_log") == f"mem_log {off}"
    assert server.failure("mem_revert", path="a.md") == f"mem_revert {off}"


def test_git_history(serve, root, home):
    with serve(MEMORY_GIT_ENABLED="1", MEMORY_CONSOLIDATION_ENABLED="no") as server:
        server.call("mem_write", path="a.md", content="one")
        server.call("mem_write", path="a.md", content="one", overwrite=True)
        server.call("memory_task_save", title="t", id="t")
        server.call("mem_edit", path="a.md", old_str="one", new_str="two")
        log = server.json("mem_log")
        summaries = ["mem_edit a.md", "memory_task_save tasks/t.md", "mem_write a.md", "initial commit"]
        assert [commit["summary"] for commit in log] == summaries
        assert list(log[0]) == ["hash", "summary", "author", "time"] and log[0]["author"] == "agent-memory"
        assert server.json("mem_log", path="a.md") == [log[0], log[2]]
        assert server.json("mem_log", limit=1) == log[:1]
        (root / "a.md").write_text("scribble")
        assert server.call("mem_revert", path="a.md") == f"reverted a.md (from commit {log[0]['hash']})"
        assert server.call("mem_read", path="a.md") == "two"
        assert server.failure("mem_revert", path="b.md").endswith("file not found: path 'b.md' in HEAD")
    tracked = subprocess.check_output(
        ["git", "ls-files"], cwd=root, env={"HOME": str(home), "PATH": os.defpath}
    )
    assert tracked.split() == [b".gitignore", b"README.md", b"a.md", b"tasks/t.md"]


def test_without_auto_commit_a_write_can_be_reverted(serve, root):
    write_files(root, {"a.md": "first"})
    with serve(MEMORY_GIT_ENABLED="yes", MEMORY_GIT_AUTO_COMMIT="0") as server:
        server.call("mem_remove", path="a.md")
        server.call("mem_revert", path="a.md")
        assert server.call("mem_read", path="a.md") == "first" and len(server.json("mem_log")) == 1


def test_tasks(server, root):
    lists = {
        "next_steps": ["a", 'say "b"'],
        "blockers": ["c"],
        "files_modified": ["d.py"],
        "decisions": ["e: f"],
    }
    saved = server.call("memory_task_save", title="Ship: it", progress=300, context="why", **lists)
    id = re.fullmatch(r"task saved: ([0-9A-Z]{26}) \(status=in-progress, progress=100%\)", saved)[1]
    server.call("memory_task_save", id=id, title="", status="blocked", progress=40)
    assert server.call("memory_task_resume", id=id).split("\n\n") == [
        "## Task: Ship: it (blocked — 40%)",
        '### Next Steps\n1. a\n2. say "b"',
        "### Blockers\n- c",
        "### Files Modified\n- `d.py`",
        "### Decisions Made\n- e: f",
        "### Context\nwhy\n",
    ]
    assert 'session_history:\n  - "ses_now"\ncreated_at' in (root / f"tasks/{id}.md").read_text()
    server.call("memory_task_save", id="newer", title="Two")
    newer, older = server.json("memory_task_list")
    assert (newer["id"], older["next_steps_count"], older["files_count"]) == ("newer", 2, 1)
    assert server.call("memory_task_close", id=id, reason="shipped") == f"task {id} closed (done)"
    assert server.call("memory_task_resume", id=id).endswith("why\n\n**Closed**: shipped\n")
    assert [(one["id"], one["progress"]) for one in server.json("memory_task_list", status="done")] == [
        (id, 100)
    ]
    assert server.json("memory_task_list") == [newer] and server.json("memory_task_list", status="odd") == []
    assert server.failure("memory_task_resume", id="no") == "task_resume failed: file not found: task no"
    assert server.failure("memory_task_close", id="no") == "task_close failed: file not found: task no"
    assert "invalid argument" in server.failure("memory_task_save", title="x", id="../a")
    assert server.failure("memory_task_save", title="x", status="odd").endswith(
        "unknown status 'odd'; expected in-progress, blocked, done, or cancelled"
    )
