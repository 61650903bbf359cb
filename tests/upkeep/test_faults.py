"""A sample of every fault point, a model of following files, backups and salvage."""

import random
import shutil
import sqlite3
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest
from agents import Claude, Pi
from agents.base import line
from fault_rig import FAULTS, OPERATIONS, Rig
from helpers import holders, sql, texts
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from threadkeep import BadRequest, Memory


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("name", OPERATIONS)
def test_operation_survives_faults(tmp_path, name):
    """benchmarks/faults.py tries every point with every fault."""
    rig = Rig(tmp_path, name)
    assert len(rig.points) > 3
    for turn, point in enumerate(random.Random(7).sample(rig.points, min(len(rig.points), 6))):
        rig.survives(*point, FAULTS[turn % len(FAULTS)])


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_forgetting_is_unfinished_while_the_old_index_cannot_be_deleted(tmp_path):
    rig = Rig(tmp_path, "forget")
    done = rig.run("-e", "trace=unlinkat", "-e", "inject=unlinkat:error=EIO:when=2+")
    assert done.returncode == 1 and "Cannot delete the old search index" in done.stderr
    with Memory.open(env=rig.env) as memory:
        memory.sync()
        assert not memory.search("doomed") and memory.check() == []
    assert len(list(rig.store.glob("index/*"))) == 1


class Following(RuleBasedStateMachine):
    """The model: every message that was ever whole on disk during a sync is kept, once."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.env = {"HOME": self.folder.name}
        self.session = Pi(Path(self.folder.name), id="followed")
        self.header, self.path = self.session.path.read_bytes(), self.session.path
        self.memory = Memory.open(env=self.env)
        self.lines, self.torn, self.kept, self.count = [], None, set(), 0

    def teardown(self):
        assert self.memory.check() == []
        self.memory.close()
        self.folder.cleanup()

    def new_line(self):
        self.count += 1
        word = f"word{self.count:04d}"
        return word, line(
            {"type": "message", "timestamp": self.session.iso(), "message": {"role": "user", "content": word}}
        ).encode()

    def save(self):
        self.path.write_bytes(
            self.header + b"".join(data for _, data in self.lines) + (self.torn[1][:30] if self.torn else b"")
        )

    @rule(tear=st.booleans())
    def append(self, tear):
        self.lines += [self.torn or self.new_line()]
        self.torn = self.new_line() if tear else None
        self.save()

    @rule(position=st.integers(0, 9))
    def rewrite(self, position):
        if self.lines:
            self.lines[position % len(self.lines)] = self.new_line()
            self.save()

    @rule(keep=st.integers(0, 3))
    def truncate(self, keep):
        self.lines, self.torn = self.lines[:keep], None
        self.save()

    @rule(number=st.integers(0, 2))
    def rename(self, number):
        if self.path.exists():
            self.path = self.path.rename(self.path.with_name(f"name{number}.jsonl"))

    @rule()
    def delete(self):
        self.path.unlink(missing_ok=True)
        self.lines, self.torn = [], None

    @rule(rebuild=st.booleans())
    def restart(self, rebuild):
        self.memory.close()
        self.memory = Memory.open(env=self.env)
        if rebuild:
            self.memory.rebuild()

    @rule()
    def sync(self):
        assert self.memory.sync().gaps == []
        self.kept |= {word for word, _ in self.lines}

    @invariant()
    def store_agrees(self):
        everything = " ".join(f"word{number:04d}" for number in range(self.count + 1))
        assert sorted(hit.snippet for hit in self.memory.search(everything, limit=99)) == sorted(self.kept)
        if self.kept:
            assert sorted(texts(self.memory, "followed")) == sorted(self.kept)


TestFollowing = Following.TestCase
TestFollowing.settings = settings(max_examples=15, stateful_step_count=25)


def test_backup_of_a_busy_store_opens_whole(tmp_path, home, env, memory, cli):
    session, agent, stop = (
        Claude(home).user("backed up bison"),
        memory.create_session("busy"),
        threading.Event(),
    )
    memory.notes.add("noted bison")
    agent.save_checkpoint(["saved"])
    agent.append("user", "before")

    def write():
        while not stop.wait(0.01):
            agent.append("user", "during")
            memory.sync()

    thread = threading.Thread(target=write)
    thread.start()
    try:
        cli("backup", tmp_path / "copy")
    finally:
        stop.set()
        thread.join()
    with Memory.open(tmp_path / "copy", env={"HOME": str(tmp_path / "nowhere")}) as copy:
        assert copy.check() == []
        assert sorted(hit.kind for hit in copy.search("bison")) == ["message", "note"]
        assert copy.open_session("busy").load_checkpoint() == ["saved"]
        assert copy.open_session("busy").messages()[0]["content"] == "before"
        assert texts(copy, session.id) == ["backed up bison"]
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "copy").rglob("*")} == {0}
    with pytest.raises(BadRequest, match="already exists"):
        memory.backup(tmp_path / "copy")


@pytest.mark.parametrize("damage", ["bit", "page", "cut short"])
def test_damaged_archive_is_named_and_salvaged(tmp_path, home, store, cli, damage):
    rng = random.Random(2)
    sessions = [
        Claude(home).user(f"marker{number}").shell("x", rng.randbytes(2500).hex()) for number in range(60)
    ]
    cli("sync")
    for session in sessions[::2]:
        session.path.unlink()
    path = store / "archive.sqlite"
    ((packed,),) = sql(store, "SELECT data FROM chunks WHERE kind = 'transcript' LIMIT 1 OFFSET 30")
    data = bytearray(path.read_bytes())
    at = data.index(packed[100:140])
    if damage == "bit":
        data[at] ^= 1
    elif damage == "page":
        data[at // 8192 * 8192 : at // 8192 * 8192 + 8192] = bytes(8192)
    else:
        del data[-3 * 8192 :]
    path.write_bytes(data)
    said = cli("doctor", "--deep", status=1 if damage == "cut short" else 3)
    assert "salvage" in said.stdout + said.stderr
    cli("salvage", tmp_path / "saved")
    assert path.read_bytes() == data
    with Memory.open(tmp_path / "saved", env={"HOME": str(home)}) as saved:
        saved.sync()
        found = {
            session.id
            for number, session in enumerate(sessions)
            if holders(saved, f"marker{number}") == [session.id]
        }
        assert found >= {session.id for session in sessions[1::2]} and len(found) >= 55
        assert saved.check() == []


def test_older_store_migrates_atomically(home, store, env, monkeypatch):
    from threadkeep.archive import schema

    session = Claude(home).user("old store")
    with Memory.open(env=env) as memory:
        memory.sync()
    released = list(schema.MIGRATIONS)
    monkeypatch.setattr(
        schema, "MIGRATIONS", [*released, "ALTER TABLE mail ADD later; SELECT no_such_function();"]
    )
    with pytest.raises(Exception, match="no_such_function"):
        Memory.open(env=env)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, "ALTER TABLE mail ADD later;"])
    with Memory.open(env=env) as memory, closing(sqlite3.connect(store / "archive.sqlite")) as db:
        assert texts(memory, session.id) == ["old store"]
        assert db.execute("PRAGMA user_version").fetchone() == (len(released) + 1,)


def test_limits_refuse_under_a_memory_cap(home, cli):
    session = Claude(home).user("before")
    with session.path.open("ab") as file:
        file.write(b'{"huge": "')
        file.truncate(300 << 20)
    session.raw(b'"}\n').user("after")
    session.raw(
        b'{"type":"assistant","message":{"content":[{"type":"tool_use","name":"x","input":'
        + b"[" * 300
        + b"]" * 300
        + b"}]}}\n"
    )
    capped = ["/bin/sh", "-c", 'ulimit -d 250000; exec "$@"', "sh"]
    causes = " ".join(gap["cause"] for gap in cli.json("sync", status=3, prefix=capped)["gaps"])
    assert "limit of 256 MiB" in causes and "nested too deeply" in causes
    assert len(cli.json("search", "before after", prefix=capped)["hits"]) == 2
    assert "16 KiB" in cli("search", "x" * 17_000, status=2, prefix=capped).stderr
