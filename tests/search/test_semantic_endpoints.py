"""Hybrid search through a scripted embedding server, which also shows what gets embedded, and when."""

import sqlite3
import stat
from contextlib import closing
from datetime import UTC, datetime

import pytest
from agents import Claude
from embedding_server import embedding_server
from helpers import holders, repository, snippets


@pytest.fixture
def server(env):
    with embedding_server() as server:
        env["THREADKEEP_SEARCH_MODE"], env["THREADKEEP_EMBEDDING_MODEL"] = "hybrid", "topics"
        env["THREADKEEP_EMBEDDING_URL"] = f"{server.url}/v1"
        yield server


@pytest.mark.parametrize(
    ("api", "base", "path"), [("openai", "/v1", "/v1/embeddings"), ("ollama", "/", "/api/embed")]
)
def test_each_protocol_finds_a_synonym(server, home, open_memory, api, base, path):
    Claude(home).user("my car stalls")
    Claude(home).user("the dog barks")
    memory = open_memory(
        THREADKEEP_EMBEDDING_API=api, THREADKEEP_EMBEDDING_URL=server.url + base, THREADKEEP_EMBEDDING_KEY="k"
    )
    assert memory.sync().gaps == []
    assert snippets(memory, "automobile") == ["my car stalls"] and snippets(memory, "zeppelin") == []
    assert set(server.requests) == {(path, "Bearer k", "topics")}


def test_only_masked_prose_is_sent_newest_first_and_once(server, home, memory):
    Claude(home, at=datetime(2026, 2, 1, tzinfo=UTC)).user("newer, password: hunter2abc").shell("ls", "a b")
    older = Claude(home, at=datetime(2026, 1, 1, tzinfo=UTC)).user("older")
    memory.sync()
    older.assistant("appended")
    memory.sync()
    memory.search("token password: hunter2abc")
    assert [text.split()[0] for text in server.texts] == ["newer,", "older", "appended", "token"]
    assert "hunter2" not in "".join(server.texts)


def test_interrupted_embedding_is_a_gap_and_resumes(server, home, open_memory):
    session = Claude(home)
    for number in range(40):
        session.user(f"line {number}")
    session.user("my car stalls")
    server.capacity = 1
    (gap,) = open_memory().sync().gaps
    assert "status 500" in gap.cause and 0 < len(server.texts) < 41
    server.capacity = 10_000
    memory = open_memory()
    assert memory.sync().gaps == [] and len(server.texts) == len(set(server.texts)) == 41
    assert snippets(memory, "automobile")[0] == "my car stalls"


def test_text_that_the_server_finds_too_long_is_shortened(server, home, memory):
    wanted = Claude(home).user("my car stalls" + " again" * 300)
    assert memory.sync().gaps == [] and holders(memory, "automobile") == [wanted.id]


@pytest.mark.parametrize(
    "refusal",
    [
        (500, {"error": {"message": "input (900 tokens) is too large to process"}}),
        (500, {"error": "the input length exceeds the context length"}),
        (400, None),
    ],
)
def test_only_the_text_that_is_too_long_is_cut(server, home, memory, refusal):
    server.longest, server.largest_batch, server.too_long = 200, 3, refusal
    fitting = [f"{'and so on ' * 18}dog {number}" for number in range(7)]
    session = Claude(home).user("my car stalls" + " again" * 300)
    for text in fitting:
        session.user(text)
    assert memory.sync().gaps == [] and server.texts[1:] == fitting
    assert holders(memory, "automobile") == [session.id]


@pytest.mark.parametrize("unnumbered", [(0,), (1,)])
def test_a_vector_without_its_index_finds_its_text(server, home, memory, unnumbered):
    server.unnumbered = unnumbered
    Claude(home).user("my car stalls").user("the dog barks").user("rain again")
    assert memory.sync().gaps == []
    assert [snippets(memory, word)[0] for word in ("automobile", "puppy")] == [
        "my car stalls",
        "the dog barks",
    ]


def test_a_busy_server_is_waited_for_or_left_alone(server, home, memory):
    Claude(home).user("my car stalls")
    server.waits = ["0.01", "0.01"]
    assert memory.sync().gaps == [] and server.texts == ["my car stalls"]
    server.waits, server.requests = ["Fri, 01 Jan 2100 00:00:00 GMT"], []
    for _ in range(2):
        hits = memory.search("car")
        assert len(hits) == 1 and "status 429" in hits.warnings[0]
    assert len(server.requests) == 1


def test_forgetting_erases_vectors(server, home, store, memory, cli):
    doomed, kept = Claude(home).user("my car stalls"), Claude(home).user("a blue car")
    memory.sync()
    cli("forget", doomed.id, "--yes", THREADKEEP_SEARCH_MODE="lexical")
    assert list(store.glob("index/*/vectors")) == []
    assert holders(memory, "automobile") == [kept.id]


def test_forgetting_keeps_the_vectors_of_all_else(server, home, store, memory):
    doomed, kept = Claude(home).user("my car stalls"), Claude(home).user("a blue car")
    changed = Claude(home).user("the quagga barks")
    memory.notes.add("a quagga note")
    memory.notes.add("a dog note")
    memory.sync()
    server.texts.clear()
    memory.forget(doomed.id)
    memory.forget(text="quagga")
    assert len(server.texts) == 2 and all("[forgotten]" in text for text in server.texts)
    (path,) = store.glob("index/*/vectors/*")
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT total(length(labels)) / 24 FROM blocks").fetchone() == (2,)
    assert holders(memory, "automobile") == [kept.id] and holders(memory, "barks")[0] == changed.id


def test_search_says_what_is_not_embedded(server, home, open_memory):
    Claude(home).user("my car stalls")
    open_memory(THREADKEEP_SEARCH_MODE="lexical").sync()
    assert server.requests == []
    server.capacity = 1  # Enough for the query alone.
    hits = open_memory().search("car")
    assert len(hits) == 1 and "not embedded yet, in 1 session" in hits.warnings[0]


def test_another_model_embeds_everything_again(server, home, open_memory):
    Claude(home).user("my car stalls")
    open_memory().sync()
    server.padding = [0, 0]
    assert "changed in size" in open_memory().search("automobile").warnings[0]
    assert snippets(open_memory(THREADKEEP_EMBEDDING_MODEL="wider"), "automobile") == ["my car stalls"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"status": 401}, "status 401"),
        ({"status": 307}, "status 307"),
        ({"answer": {"data": []}}, "a vector for each text"),
        ({"answer": ["nonsense"]}, "a vector for each text"),
        ({"padding": [float("nan")]}, "a vector for each text"),
    ],
)
def test_keywords_answer_when_the_server_fails(server, home, memory, fault, said):
    Claude(home).user("my car stalls").user("an automobile")
    memory.sync()
    vars(server).update(fault)
    hits = memory.search("car")
    assert [hit.snippet for hit in hits] == ["my car stalls"]
    assert "keywords only" in hits.warnings[0] and said in hits.warnings[0]
    assert {path for path, _, _ in server.requests} == {"/v1/embeddings"}


def test_server_that_is_down_is_named(server, home, cli):
    Claude(home).user("my car stalls")
    server.shutdown()
    server.server_close()
    done = cli("sync", status=3)
    assert f"Cannot reach {server.url}" in done.stdout + done.stderr
    answer = cli.json("search", "car")
    assert len(answer["hits"]) == 1 and "Cannot reach" in answer["warnings"][0]


def test_vector_hits_obey_filters_and_phrases(server, home, memory):
    early = Claude(home, cwd="/work/a", at=datetime(2025, 1, 1, tzinfo=UTC)).user("a red car")
    late = Claude(home, cwd="/work/b").assistant("a blue car")
    for number in range(40):
        Claude(home, cwd="/work/c").user(f"car {'x' * number}")
    memory.sync()
    for wanted, filters in (
        (early, {"project": "a"}),
        (early, {"until": "2025-06-01"}),
        (late, {"role": "assistant"}),
        (late, {"session": late.id}),
    ):
        assert holders(memory, "automobile", **filters) == [wanted.id]
    assert holders(memory, 'automobile "blue"') == [late.id]


def test_agents_server_embeds_unasked_and_keeps_its_scope(server, tmp_path, home, cli):
    shop, bank = repository(tmp_path / "shop"), repository(tmp_path / "bank")
    Claude(home, cwd=shop).user("the van is a car")
    Claude(home, cwd=bank).user("the limousine is a car")
    with cli.mcp(cwd=shop, THREADKEEP_SEALED_PROJECTS=str(bank)) as client:
        client.call("memory_browse")
        with server.change:
            assert server.change.wait_for(lambda: len(server.texts) == 2, 60)
        cli("sync")
        answer = client.call("memory_recall", query="automobile", all_projects=True)
    assert "the van" in answer and "limousine" not in answer


def test_notes_are_embedded_and_follow_edits(server, store, memory):
    note = memory.notes.add("feed the dog daily", "Chores")
    assert [hit.ref for hit in memory.search("puppy")] == [f"note:{note.path}"]
    path = store / "notes" / note.path.lstrip("/")
    path.write_text(path.read_text().replace("feed the dog", "wash the car"))
    memory.sync()
    assert [len(memory.search(word)) for word in ("puppy", "automobile")] == [0, 1]
    path.unlink()
    memory.sync()
    assert memory.search("automobile") == []


def test_vectors_are_private_and_a_rebuild_replaces_them(server, home, store, memory):
    Claude(home).user("my car stalls")
    memory.sync()
    (old,) = store.glob("index/*/vectors/*")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (old, old.parent)] == [0o600, 0o700]
    old.write_bytes(b"damaged" * 1000)
    assert "threadkeep rebuild" in memory.search("car").warnings[0]
    memory.rebuild()
    assert not old.exists() and server.texts.count("my car stalls") == 2
    assert snippets(memory, "automobile") == ["my car stalls"]
