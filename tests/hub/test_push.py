"""Pushing to a hub, sharing, and forgetting there."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hub_history import DIARY, MARCH, SHOP, forget, key, listed, note, push, session, share, texts

from threadkeep.archive.tombstones.texts import Text
from threadkeep.remote import wire

DAY = 86_400_000


@pytest.fixture
def ada(add_user):
    return add_user("ada", "core")


@pytest.fixture
def bob(add_user):
    return add_user("bob", "core")


def test_a_pushed_session_is_found_and_read_at_once(ada):
    pushed = session("s1", "why did we drop redis?", "Redis lost\0 writes on failover.")
    assert push(ada, pushed) == {"stored": 2, "refused": 0, "conflicts": []}
    found = ada.search("failover")
    (hit,) = found["hits"]
    assert found["warnings"] == []
    assert (hit["ref"], hit["session"], hit["role"]) == (pushed.messages[1].ref, "s1", "assistant")
    assert (hit["author"], hit["machine"], hit["project"]) == (ada.name, "laptop", SHOP.folder)
    assert hit["time"] == "2026-03-14T09:20:01.000+00:00"
    for name in (hit["ref"], "s1", "claude-code:s1", "about S1", f"@{ada.name}/s1"):
        assert texts(ada, name) == [message.text for message in pushed.messages]
    assert texts(ada, hit["ref"], context=0) == ["Redis lost\0 writes on failover."]
    assert "why did we drop redis?" in ada.get("/api/v1/handoff", session="s1").json["brief"]


def test_the_same_session_from_many_machines_at_once_is_stored_once(ada):
    said = [f"step {word}" for word in ("one", "two", "three", "four")]
    with ThreadPoolExecutor(4) as pool:
        receipts = pool.map(lambda n: push(ada, session("s", *said[:n]), machine=f"m{n}"), (4, 2, 3, 4))
    assert sum(receipt["stored"] for receipt in receipts) == 4
    assert texts(ada, "s") == said
    assert ada.api("GET", "held")["sessions"] == {"claude-code:s": 4}
    assert ada.get("/api/v1/sessions").json["sessions"][0]["machine"] == "m4"


def test_a_retired_message_gives_way_to_its_successor(ada):
    push(ada, first := session("s", "question", "half an answ"))
    push(ada, session("s", "question", "half an answer, now whole", retired=[first.messages[1].ref]))
    assert texts(ada, "s") == ["question", "half an answer, now whole"]
    assert ada.snippets("half") == ["half an answer, now whole"]


def test_a_session_follows_its_project_to_a_repository_and_never_back(ada, bob):
    push(ada, session("other", "anything"), session("s", "quokka", project=wire.Project(SHOP.folder)))
    share(ada, ada.teams[0])
    assert bob.snippets("quokka") == []
    push(ada, session("s", "quokka"))
    push(ada, session("s", "quokka", "more", project=wire.Project("/elsewhere")))
    assert bob.snippets("quokka") == ["quokka"]


def test_the_hub_masks_what_a_sender_did_not(ada):
    push(ada, session("s", f"use {ada.token} and ghp_{'a1' * 15}"))
    assert texts(ada, "s") == ["use [masked] and [masked]"]


def test_odd_names_and_times_are_kept(ada):
    name = "".join(f"{number:x}'\"%s" for number in range(2000))
    push(ada, session(name, "far future", time=1 << 61, project=wire.Project(f"/{name}\0"), title="a\0b"))
    (hit,) = ada.search("future")["hits"]
    assert (hit["session"], hit["time"][:4]) == (name, "9999")


def test_a_bad_batch_stores_nothing_and_says_why(ada):
    assert "not a note's path" in str(push(ada, session("s", "kept?"), note("/.hidden.md", "x"), status=400))
    assert listed(ada) == []
    for body in (b"{", b"\xff", b"[" * 100_000, b'{"machine": "m", "sessions": [{"id": 1}]}'):
        assert "cannot be read" in ada.send("POST", "/api/v1/push", body).json["error"]["cause"]


def test_teammates_see_only_what_is_shared_and_only_while_it_is(ada, bob):
    pushed = (
        session("work", "quokka at work"),
        session("home", "quokka at home", project=DIARY),
        session("chat", "quokka in a chat", peer="mum", channel="signal"),
    )
    push(ada, *pushed)
    assert bob.snippets("quokka") == []
    share(ada, ada.teams[0])
    assert [(hit["snippet"], hit["author"]) for hit in bob.search("quokka")["hits"]] == [
        ("quokka at work", ada.name)
    ]
    assert bob.api("GET", "projects")["projects"] == [
        {"key": SHOP.key, "owner": ada.name, "sessions": 1, "teams": ada.teams, "usage_teams": []}
    ]
    assert listed(ada, conversations="no") == ["home", "work"]
    share(ada, ada.teams[0], shared=False)
    push(ada, *pushed, machine="stale")
    assert (bob.snippets("quokka"), listed(bob)) == ([], [])


def test_two_authors_of_one_id_are_told_apart(ada, bob, add_user):
    for user in (ada, bob):
        push(user, session("same", f"by {user.name}"))
        share(user, user.teams[0])
    assert texts(bob, "same") == [f"by {bob.name}"]
    cy = add_user("cy", "core")
    assert f"@{ada.name}/claude-code:same" in cy.api("GET", "show?ref=same", status=409)["error"]["cause"]
    assert texts(cy, f"@{ada.name}/claude-code:same") == [f"by {ada.name}"]


def test_a_teammates_key_takes_no_id_and_an_unknown_agent_has_a_name(ada, bob):
    push(ada, session("mine", "by ada"), session("later", "by a new agent", client="new-agent"))
    push(bob, session("theirs", "by bob", key="mine"))
    share(bob, bob.teams[0])
    assert texts(ada, "mine") == ["by ada"] and texts(ada, f"@{bob.name}/mine") == ["by bob"]
    assert texts(ada, "new-agent:later") == texts(ada, "ABOUT LATER") == ["by a new agent"]
    assert ada.get("/api/v1/show", ref="other-agent:later").status == 404


def test_an_agent_that_this_release_does_not_know_can_be_filtered_by(ada, bob):
    push(ada, session("old", "a known quokka"), session("new", "a later quokka", client="new-agent"))
    assert [(hit["client"], hit["session"]) for hit in ada.search("quokka", client="new-agent")["hits"]] == [
        ("new-agent", "new")
    ]
    assert "a later quokka" in ada.api("GET", "handoff?session=new-agent:new")["brief"]
    assert bob.get("/api/v1/search", q="quokka", client="new-agent").status == 400


def test_a_withdrawn_project_is_gone_and_returns_private(ada, bob):
    push(ada, session("s", "quokka"), note("/n.md", "quokka"))
    share(ada, ada.teams[0])
    assert ada.api("DELETE", f"projects?project={SHOP.key}") == {"projects": []}
    assert ada.snippets("quokka") == []
    push(ada, session("s", "quokka"))
    assert (ada.snippets("quokka"), bob.snippets("quokka")) == (["quokka"], [])


def test_a_forgotten_session_takes_its_sub_agents_and_notes_and_stays_gone(ada, bob):
    def below(name, parent, relation="subagent"):
        return session(name, f"quokka {name}", relation=relation, parent=key(parent))

    family = (session("top", "quokka top"), below("child", "top"), below("fork", "top", "fork"))
    made_there = note("/n.md", "quokka note", head="session: claude-code:child\n")
    push(ada, *family, made_there, below("orphan", "late"))
    push(bob, session("top", "quokka of bob's"))
    assert ["claude-code", "child"] in forget(ada, sessions=[key("top")])["sessions"]
    assert push(ada, *family, made_there, below("late", "child"), machine="stale")["refused"] == 3
    assert (ada.snippets("quokka"), listed(ada)) == (["quokka fork"], ["fork"])
    assert bob.snippets("quokka") == ["quokka of bob's"]


def test_a_forgotten_text_is_nowhere_in_the_database(ada, hub):
    saved = wire.PushedCheckpoint("d", MARCH, [{"role": "user", "content": "call Zanzibar-Jones"}])
    pushed = session("s", "call Zanzibar-Jones", "fine", title="On zanzibar-jones", checkpoints=[saved])
    push(ada, pushed, note("/n.md", "first Zanzibar-Jones"))
    push(ada, note("/n.md", "ask Zanzibar-Jones", base=ada.api("GET", "held")["notes"]["/n.md"]))
    forget(ada, words=[Text.of("Zanzibar-Jones")])
    assert push(ada, pushed, note("/m.md", "Zanzibar-Jones again"), machine="stale")["refused"] == 1
    assert (texts(ada, "s"), ada.snippets("zanzibar")) == (["fine"], [])
    assert ada.api("GET", "checkpoint?session=s")["messages"][0]["content"] == "call [forgotten]"
    with hub.operating() as db:
        tables = ("sessions", "messages", "notes", "revisions", "checkpoints", "tombstones")
        rows = [db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]
    assert "anzibar" not in str(rows)


def test_a_forgotten_period_and_project_stay_gone_but_later_work_is_welcome(ada):
    pushed = (
        session("long", "quokka early", "quokka late", apart=2 * DAY),
        session("short", "quokka short"),
        session("diary", "quokka diary", project=DIARY, time=MARCH + DAY),
        note("/diary.md", "quokka", DIARY, time=MARCH + DAY),
        note("/named.md", "quokka", time=MARCH + DAY),
    )
    push(ada, *pushed)
    told = {"projects": {wire.digest(DIARY.key): MARCH + 2 * DAY}, "periods": [(0, MARCH + 1000)]}
    forget(ada, **told, notes={wire.digest("/named.md"): MARCH + 2 * DAY})
    assert "diary" not in json.dumps(ada.api("GET", "projects"))
    push(ada, *pushed, session("diary", "quokka moved", project=wire.Project("/b"), time=MARCH + DAY))
    push(ada, session("new", "quokka new", project=DIARY, time=MARCH + 3 * DAY))
    assert sorted(ada.snippets("quokka")) == ["quokka late", "quokka new"]
    assert listed(ada) == ["long", "new"]


def test_a_malformed_tombstone_is_refused(ada):
    assert "malformed" in str(forget(ada, 400, words=[Text.of("text")._replace(length=0)]))


def test_a_shared_note_is_edited_from_its_version_and_never_overwritten(ada, bob):
    push(ada, note("/cache.md", "use redis"))
    share(ada, ada.teams[0])
    (hit,) = bob.search("redis")["hits"]
    assert (hit["kind"], hit["ref"]) == ("note", f"note:@{ada.name}/cache.md")
    first = bob.api("GET", address := f"note?ref={hit['ref']}")
    edit = wire.NoteReplacement(first["text"].replace("redis", "postgres"), first["version"])
    assert bob.api("PUT", address, edit) == bob.api("PUT", address, edit)
    late = wire.NoteReplacement(first["text"].replace("redis", "sqlite"), first["version"])
    assert bob.name in ada.api("PUT", address, late, 409)["error"]["cause"]
    assert push(ada, note("/cache.md", "use files", base=first["version"]))["conflicts"] == ["/cache.md"]
    assert push(ada, wire.PushedNote("/cache.md", SHOP, MARCH, None, first["version"]))["conflicts"] == [
        "/cache.md"
    ]
    assert (texts(ada, hit["ref"]), ada.snippets("redis")) == (["use postgres"], [])
    push(ada, wire.PushedNote("/cache.md", SHOP, MARCH, None, bob.api("GET", address)["version"]))
    assert bob.snippets("postgres") == []
