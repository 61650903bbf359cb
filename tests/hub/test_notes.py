"""Notes that are written on a hub: who sees them, what is refused, and their history."""

import json
import re
from unicodedata import normalize

import pytest
from hub_history import DIARY, SHOP, note, push, session, share, texts

from threadkeep.notes.note import version_of
from threadkeep.remote import wire


@pytest.fixture
def ada(add_user):
    """She shares the shop, with one note in it."""
    ada = add_user("ada", "core")
    push(ada, session("s", "hello"), note("/n.md", "first"), note("/d.md", "dear diary", DIARY))
    share(ada, ada.teams[0])
    ada.note = f"note:@{ada.name}/n.md"
    return ada


@pytest.fixture
def bob(add_user):
    return add_user("bob", "core")


def put(user, ref, change, status=200):
    held = user.api("GET", f"note?ref={ref}")
    return user.api("PUT", f"note?ref={ref}", {"text": change(held["text"]), "base": held["version"]}, status)


def test_every_note_and_editor_says_who_can_see_it(ada, bob):
    (team,) = ada.teams
    for page in ("/note", "/note/edit", "/notes"):
        assert f"Visible to you and the team {team}" in ada.get(page, ref=ada.note).text
        assert f"Visible to {ada.name}, the team {team}" in bob.get(page, ref=ada.note).text
        assert "Visible to only you" in ada.get(page, ref=f"note:@{ada.name}/d.md").text
    assert f"In {SHOP.key}: visible to you and the team {team}" in ada.get("/note/edit").text
    assert "Visible to only you" in ada.call("memory_remember", content="In no project")


def test_a_note_under_any_name_of_a_shared_project_is_shared_or_refused(ada, bob):
    remotes = "git@example.com:acme/shop.git", "https://example.com/acme/shop/"
    names = SHOP.key, "shop", " Shop ", "acme/shop", SHOP.folder, f"{SHOP.folder}/src", *remotes
    for number, name in enumerate(names):
        assert ada.post("/note/edit", body=f"quokka{number}", project=name).status == 303
        assert f"quokka{number}" in bob.snippets(f'"quokka{number}"')[0], name
        refused = bob.post("/note/edit", body="a wombat", project=name)
        assert refused.status == 400 and "only you would see" in refused.text and "a wombat" in refused.text
    assert bob.snippets("wombat") == []
    push(bob, session("own", "a private bilby"))
    assert bob.post("/note/edit", body="a wombat", project="shop").status == 400 and not ada.snippets("bilby")
    offer = {"share_with": ada.teams[0], "offered_for": "shop"}
    assert bob.post("/note/edit", body="a numbat", project="another", **offer).status == 303
    assert bob.post("/note/edit", body="a wombat", project="shop", **offer).status == 303
    assert ada.snippets("wombat") == ["a wombat"] and ada.snippets("numbat") == []


@pytest.mark.parametrize(
    ("old", "new"),
    [("first", " "), ("title: n", "title: [n"), ("---\nfirst", "first"), ("---\ntype", "type")],
)
def test_a_blank_or_broken_note_is_refused(ada, bob, old, new):
    put(bob, ada.note, lambda text: text.replace(old, new), status=400)
    assert texts(ada, ada.note) == ["first"]


def test_a_note_that_came_broken_can_still_be_edited(ada, bob):
    push(ada, note("/b.md", "first", head="tags: [open\n"))
    put(bob, f"note:@{ada.name}/b.md", lambda text: text.replace("first", "second"))
    assert "second" in texts(ada, f"note:@{ada.name}/b.md")[0]


def test_history_credits_each_change_and_pages_and_restores(ada, bob):
    def changes(page):
        return re.findall(r'<summary><b>(.*?)</b>.*?class="added">\+(\S+)', page, re.S)

    first = version_of(note("/n.md", "first").text.encode())
    for number in range(21):
        held = put((bob, ada)[number % 2], ada.note, lambda _, n=number: note("/n.md", f"edit{n}").text)
    latest, older = (bob.get("/note", ref=ada.note, offset=offset).text for offset in (0, 20))
    expected = [((bob, ada)[number % 2].name, f"edit{number}") for number in reversed(range(21))]
    assert "offset=20" in latest and changes(latest) + changes(older) == [*expected, (ada.name, "---")]
    assert first in older and "Older versions" not in older
    assert bob.post("/note/restore", ref=ada.note, version=first, current="stale").status == 409
    assert bob.post("/note/restore", ref=ada.note, version=first, current=held["version"]).status == 303
    assert changes(ada.get("/note", ref=ada.note).text)[0] == (bob.name, "first")


def test_only_its_author_deletes_a_note_and_only_as_they_saw_it(ada, bob):
    seen = ada.api("GET", f"note?ref={ada.note}")["version"]
    now = put(bob, ada.note, lambda text: text + "more\n")["version"]
    assert bob.post("/note/delete", ref=ada.note, version=now).status == 400
    assert ada.post("/note/delete", ref=ada.note, version=seen).status == 409
    assert ada.post("/note/delete", ref=ada.note, version=now).status == 303
    assert bob.get("/note", ref=ada.note).status == 404 and bob.snippets("first") == []


@pytest.mark.parametrize(("first", "second"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_text_is_one_note_however_its_accents_are_encoded(bob, first, second):
    for text, title in (("Renée's café is à côté", "Crème brûlée"), ("한국어메모입니다", "메모")):
        saved = bob.call("memory_remember", content=normalize(first, text), title=normalize(first, title))
        again = bob.call("memory_remember", content=normalize(second, text), title=normalize(second, title))
        assert "Already saved as " + re.search(r"note:\S+", saved)[0] in again
        assert normalize(first, text) in bob.call("memory_read", ref=normalize(second, title))


def test_links_lead_to_the_right_authors_session(ada, bob):
    push(ada, session("twin", "same words", "her ending"))
    push(bob, session("twin", "same words", "his ending", project=wire.Project("/his/clone", SHOP.key)))
    assert re.findall(r'<h3 class="project"><a .*?>(.*?)<', bob.get("/timeline").text) == [SHOP.key]
    listed = re.findall(r'class="title"[^>]* href="(.*?twin)"', bob.get("/timeline").text)
    assert sorted("her ending" in bob.send("GET", link).text for link in listed) == [False, True]
    ref = session("twin", "same words").messages[0].ref
    hers = bob.get("/session", ref=ref, author=ada.name).text
    assert "her ending" in hers and f"ref={ref}&amp;author={ada.name}" in hers


def test_an_agent_finds_its_notes_under_any_name_of_its_project(ada, bob):
    def call(user, tool, **arguments):
        body = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": tool, "arguments": arguments},
        }
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        address = "/mcp?project=git@example.com:acme/shop.git"
        return user.send("POST", address, json.dumps(body), headers).text

    assert "Visible to you and the team" in call(ada, "memory_remember", content="the quokka plan")
    assert "the quokka plan" in call(bob, "memory_recall", query="quokka")
    assert "only you would see" in call(bob, "memory_remember", content="the wombat plan")
