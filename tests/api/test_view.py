"""A view only reads. A live view has the store do its chores around the read."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from agents import Claude

import threadkeep
from threadkeep.access.identity import Identity
from threadkeep.api.store import Store
from threadkeep.api.view import LiveView, View
from threadkeep.base.settings import load_settings
from threadkeep.search.index import IndexDamaged
from threadkeep.search.request import Query


@pytest.fixture
def opened(env):
    """The store as a hook opens it."""
    with Store(load_settings(env), timeout=0.2) as store:
        yield store


def snippets(view, text):
    return [hit.snippet for hit in view.search(Query(text))]


def contents(folder):
    """SQLite's shared memory is left out, as a reader notes its place there."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith("-shm"))
    return {path: path.read_bytes() for path in files}


def test_it_answers_while_others_hold_every_lock_and_changes_nothing(home, store, memory, opened):
    session = Claude(home, cwd="/work/shop").user("the importer stalls")
    memory.sync()
    memory.create_session("planner").append("user", "the importer is waiting to be indexed")
    with opened.syncer.lock(), closing(sqlite3.connect(opened.archive.path)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        before, view = contents(store), View.for_agent(opened, Identity("/work/shop"))
        (hit,) = hits = view.search(Query("importer"))
        assert hit.snippet == "the importer stalls" and "still importing" not in str(hits.warnings)
        assert session.id in [found.id for found in view.sessions(Query())]
        assert [message.ref for message in view.read(hit.ref).messages] == [hit.ref]
        assert "the importer stalls" in view.brief(session.id, 500)
        assert contents(store) == before


def test_only_a_live_view_indexes_what_was_just_written(opened):
    View(opened).notes.add("We dropped Redis.")
    assert snippets(View(opened), "redis") == []
    assert len(snippets(LiveView(opened), "redis")) == len(snippets(View(opened), "redis")) == 1


def test_only_a_live_view_mends_the_index(home, store, memory, opened):
    Claude(home).user("a phoenix")
    memory.sync()
    (metadata,) = (store / "index").glob("*/meta.json")
    metadata.write_bytes(b"")
    with pytest.raises(IndexDamaged):
        snippets(View(opened), "phoenix")
    assert metadata.read_bytes() == b""
    assert snippets(LiveView(opened), "phoenix") == ["a phoenix"]


def test_each_exported_name_is_documented_and_the_heavy_ones_load_late(env, request):
    usage = (request.config.rootpath / "docs/python.md").read_text()
    for name in threadkeep.__all__:
        assert getattr(threadkeep, name).__name__ == name and f"`{name}`" in usage
    script = "import sys, threadkeep; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True).stdout
    assert (
        "threadkeep.base" in loaded
        and "threadkeep.api" not in loaded
        and "threadkeep.notes.note" not in loaded
    )
