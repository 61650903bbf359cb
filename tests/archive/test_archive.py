"""Only the user removes history."""

import base64
import random
import shutil
import stat

import pytest
from agents import Claude, Pi
from helpers import holders, kept_bytes, snippets, sql, texts

from threadkeep import Memory, StoreError


@pytest.mark.parametrize("fate", ["deleted", "emptied", "cut short", "folder gone"])
def test_history_outlives_its_source(home, memory, fate):
    session = Claude(home).user("first").assistant("second")
    memory.sync()
    lines = session.path.read_bytes().splitlines(keepends=True)
    {
        "deleted": session.path.unlink,
        "emptied": lambda: session.path.write_bytes(b""),
        "cut short": lambda: session.path.write_bytes(b"".join(lines[:-1])),
        "folder gone": lambda: shutil.rmtree(home),
    }[fate]()
    assert memory.sync().gaps == []
    memory.rebuild()
    assert texts(memory, session.id) == ["first", "second"]
    assert memory.sessions()[0].on_disk == (fate == "cut short")


def test_renamed_file_is_the_same_session_and_is_stored_once(home, store, memory):
    session = Pi(home).user("unique quokka")
    memory.sync()
    session.path = session.path.rename(session.path.with_name("other.jsonl"))
    session.user("more")
    memory.sync()
    assert [(found.id, found.path) for found in memory.sessions()] == [(session.id, str(session.path))]
    assert kept_bytes(store).count(b"quokka") == 1


def test_records_that_are_not_searched_are_kept_too(home, store, memory):
    session = Claude(home).user("hi").boilerplate("vendor prose").raw(b"garbled\n")
    memory.sync()
    assert session.path.read_bytes() in kept_bytes(store)


def test_repeated_image_is_stored_once_and_never_searched(home, store, memory):
    data = base64.b64encode(random.Random(1).randbytes(300_000)).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    for number in range(3):
        session = Claude(home).user([{"type": "text", "text": f"screenshot {number}"}, image])
        session.shell("cat page.html", f'<img src="data:image/png;base64,{data}"> caption')
    memory.sync()
    assert sql(store, "SELECT count(*) FROM images") == [(1,)]
    assert len(kept_bytes(store)) < 10_000
    assert len(memory.search("screenshot")) == 3
    assert "[image]" in snippets(memory, "caption")[0]
    assert snippets(memory, max(data.replace("+", "/").split("/"), key=len)) == []


def test_refs_are_the_same_in_another_store(tmp_path, home, env, memory):
    Claude(home).user("stable ref")
    memory.sync()
    Claude(home).user("a newer session, which the second store reads first")
    with Memory.open(tmp_path / "second", env=env) as second:
        second.sync()
        assert second.search("stable")[0].ref == memory.search("stable")[0].ref


def test_newer_store_is_refused_untouched(store, env, cli):
    cli("sync")
    sql(store, "PRAGMA user_version = 999")
    before = {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}
    with pytest.raises(StoreError, match="upgrade threadkeep"):
        Memory.open(env=env)
    assert "format 999" in cli("search", "x", status=1).stderr
    assert {path: path.read_bytes() for path in store.rglob("*") if path.is_file()} == before


def test_another_programs_database_is_refused(store, env):
    store.mkdir()
    sql(store, "CREATE TABLE recipes (name)")
    with pytest.raises(StoreError, match="another program"):
        Memory.open(env=env)


def test_all_that_we_create_is_private(home, store, cli):
    store.mkdir(mode=0o755)
    Claude(home).user("private")
    cli("search", "private")
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in (store, *store.rglob("*"))}
    assert modes == {(True, 0o700), (False, 0o600)}


@pytest.mark.parametrize("damage", ["deleted", "emptied", "bad metadata", "segments gone"])
def test_damaged_index_heals_itself(home, store, cli, damage):
    session = Claude(home).user("phoenix")
    cli("sync")
    session.path.unlink()
    for path in [path for path in (store / "index").rglob("*") if path.is_file()]:
        if damage == "deleted" or (damage == "segments gone" and path.suffix == ".idx"):
            path.unlink()
        elif damage == "emptied" or (damage == "bad metadata" and path.name == "meta.json"):
            path.write_bytes(b"")
    assert len(cli.json("search", "phoenix")["hits"]) == 1


def test_damaged_chunk_is_named_and_costs_only_itself(home, store, env):
    hurt, well = Claude(home).user("hurt tapir"), Claude(home).user("well tapir")
    with Memory.open(env=env) as memory:
        memory.sync()
        of_session = "kind = 'transcript' AND session = (SELECT id FROM sessions WHERE name = ?)"
        sql(store, f"UPDATE chunks SET data = substr(data, 1, 40) WHERE {of_session}", hurt.id)
        hits = memory.search("tapir")
        assert [hit.session for hit in hits] == [well.id] and "damaged" in hits.warnings[0]
        assert hurt.id in memory.check()[0] and "damaged" in texts(memory, hurt.id)[0]
        assert "damaged" in memory.rebuild().gaps[0].cause
        assert holders(memory, "tapir") == [well.id]
