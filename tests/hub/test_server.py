"""Running a hub: its users, tokens and limits, and what agents and browsers get from it."""

import json
import re

import psycopg
from browser import needs_browser, opened_browser, watched_page
from helpers import eventually
from hub_fixtures import Hub, User, new_database, using
from hub_history import note, push, session, share, texts
from playwright.sync_api import expect


def test_an_operator_manages_users_teams_and_tokens(start_hub):
    hub = start_hub()

    def token_from(*words):
        return User(hub, re.fullmatch(r"(\S+)\n", hub.cli("hub", *words).stdout)[1])

    ada, bob = token_from("add-user", "ada", "--team", "core"), token_from("add-user", "bob")
    reader = token_from("add-token", "ada", "--scopes", "read", "--days", 1, "--label", "ci")
    assert "already a user" in hub.cli("hub", "add-user", "ada", status=1).stderr
    hub.cli("hub", "add-member", "core", "bob")
    push(ada, session("s", "quokka"))
    share(ada, "core")
    assert reader.snippets("quokka") == bob.snippets("quokka") == ["quokka"]
    push(reader, session("t", "x"), status=403)
    share(reader, "core", shared=False, status=403)
    limited = hub.cli.json("hub", "users")["users"][0]["tokens"][1]
    assert (limited["scopes"], limited["label"]) == (["read"], "ci")
    hub.cli("hub", "revoke", "ada", "--token", limited["id"])
    hub.cli("hub", "remove-member", "core", "bob")
    assert reader.get("/api/v1/me").status == 401 and bob.snippets("quokka") == []
    with hub.operating() as db:
        db.execute("UPDATE tokens SET expires = now() WHERE person = 2")
    assert bob.get("/api/v1/me").status == 401
    hub.cli("hub", "remove-user", "ada", "--yes")
    with hub.operating() as db:
        assert db.execute("SELECT count(*) FROM messages").fetchone() == (0,)


def test_limits_health_and_metrics(start_hub):
    hub = start_hub(THREADKEEP_HUB_REQUESTS_PER_MINUTE="4", THREADKEEP_HUB_REQUEST_LIMIT_MB="1")
    ada, bob = hub.add_user("ada"), hub.add_user("bob")
    assert "hub_request_limit_mb" in str(push(ada, session("s", "x" * (1 << 20)), status=413))
    push(ada, session("s", *map(str, range(2001))), status=413)
    refused = next(reply for _ in range(20) if (reply := ada.get("/api/v1/me")).status == 429)
    assert int(refused.headers["Retry-After"]) > 0 and bob.get("/api/v1/me").status == 200
    hub.get("/made-up")
    metrics = hub.get("/metrics").text
    assert 'threadkeep_hub_requests_total{route="/api/v1/push",status="413"} 2.0' in metrics
    assert 'threadkeep_hub_up{part="database"} 1.0' in metrics and "made-up" not in metrics
    assert hub.health() == "ok"


def test_a_start_that_cannot_work_says_why(postgres, tmp_path, hub):
    def refusal(url):
        return Hub(tmp_path, url).cli("hub", "serve", "--port", 0, status=1).stderr

    assert "has no database" in refusal("")
    assert "Cannot reach PostgreSQL" in refusal(postgres.url("absent"))
    assert "allows only one" in refusal(hub.database_url)
    Hub(tmp_path, newer := new_database(postgres)).add_user("ada")
    with psycopg.connect(newer) as db:
        db.execute("INSERT INTO threadkeep.migrations VALUES (99)")
    assert "A newer threadkeep" in refusal(newer)


def test_the_index_is_made_again_from_postgresql(start_hub, engine):
    def finds():
        reply = ada.get("/api/v1/search", q="quokka")
        return reply.status == 200 and len(reply.json["hits"]) == 2

    def generation():
        with hub.operating() as db:
            return db.execute("SELECT generation FROM search_index").fetchone()

    hub = start_hub(**engine)
    push(ada := hub.add_user("ada"), session("s", "quokka"), note("/n.md", "a quokka note"))
    first = generation()
    hub.cli("hub", "reindex")
    eventually(lambda: generation() != first and finds())
    hub.stop()
    elsewhere = start_hub(hub.database_url)  # On a machine that has no index.
    ada = User(elsewhere, ada.token)
    eventually(finds)


def test_a_search_says_when_the_index_takes_no_writes(start_hub, opensearch):
    with using(opensearch) as urls:
        hub = start_hub(THREADKEEP_HUB_OPENSEARCH_URLS=urls)
        with hub.operating() as db:
            (generation,) = db.execute("SELECT generation FROM search_index").fetchone()
        assert opensearch.ask("PUT", f"/threadkeep-{generation}/_block/write")["acknowledged"]
        push(ada := hub.add_user("ada"), session("s", "quokka"))
        assert ada.search("quokka") == {"hits": [], "warnings": ["The hub has yet to index 1 message."]}
        assert hub.health() == "degraded"


def test_an_agent_with_no_disk_recalls_remembers_and_checkpoints(add_user):
    ada, bob = add_user("ada", "core"), add_user("bob", "core")
    push(ada, session("s", "why drop redis?", "It lost writes."), session("c", "redis gossip", peer="mum"))
    share(ada, ada.teams[0])
    recalled = bob.call("memory_recall", query="redis")
    assert ada.name in recalled and "gossip" not in ada.call("memory_recall", query="redis")
    assert "It lost writes." in bob.call("memory_read", ref=re.search(r"ref (\w+)", recalled)[1])
    assert "why drop redis?" in ada.call("memory_handoff")
    ref, version = re.match(
        r"Saved (\S+) \(version (\w+)", ada.call("memory_remember", content="Use numbats", title="Pets")
    ).groups()
    assert "Changed" in ada.call("memory_remember", content="Use wombats", ref=ref, version=version)
    assert "nothing was saved" in ada.call("memory_remember", content="Use emus", ref=ref, version=version)
    assert (ada.snippets("numbats emus"), texts(ada, ref)) == ([], ["Use wombats"])
    messages = [{"role": "user", "content": "the bilby plan"}]
    saved = [
        json.loads(ada.call("memory_checkpoint_save", session_id="a/b", messages=messages)) for _ in "12"
    ]
    assert (
        saved[0]["ok"]
        and ada.get("/api/v1/checkpoint", session=saved[1]["path"]).json["messages"] == messages
    )
    spaced = ada.call("memory_checkpoint_save", session_id=" ", messages=[{"role": "user", "content": "Hi"}])
    assert json.loads(spaced)["ok"]
    assert "ID is required" in ada.call("memory_checkpoint_save", session_id="", messages=messages)
    assert [hit["kind"] for hit in ada.search("bilby")["hits"]] == ["checkpoint"] and not bob.snippets(
        "bilby"
    )


def test_notes_on_the_hub_do_not_pile_up(add_user):
    ada = add_user("ada")
    old = re.search(r"note:\S+", ada.call("memory_remember", content="Staging is on 8081", title="Port"))[0]
    assert f"Already saved as {old}" in ada.call("memory_remember", content="Staging is on 8081\n")
    newer = {"content": "Staging is on 9090", "title": "Port"}
    assert f'supersedes=["{old}"]' in ada.call("memory_remember", **newer)
    assert (
        "ambiguous" in ada.call("memory_read", ref="port") and "also taken" in ada.get("/note", ref=old).text
    )
    assert f"supersedes {old}" in ada.call("memory_remember", supersedes=[old], **newer)
    assert "Pinned" in ada.call("memory_remember", ref="port", pinned=True)
    assert "9090" in ada.call("memory_read", ref="Port")
    for what in ("notes", "overview"):
        listed = ada.call("memory_browse", what=what)
        assert "pinned" in listed and "9090" in listed and "8081" not in listed
    assert ada.post("/note/mark", ref="Port", mark="retire").status == 303
    assert "0 current notes" in ada.call("memory_browse", what="notes")


def test_a_cookie_is_no_token_and_ends_with_its_token(hub, add_user):
    ada = add_user("ada")
    origin = {"Origin": hub.url}
    assert ada.post("/sign-in", origin, signed=False, token="wrong").status == 401
    signed_in = ada.post("/sign-in", origin, signed=False, token=ada.token, onward="//elsewhere.example")
    cookie = {"Cookie": signed_in.headers["Set-Cookie"].partition(";")[0]}
    assert signed_in.headers["Location"] == "/" and ada.token not in cookie["Cookie"]
    assert [ada.send("GET", path, None, cookie, False).status for path in ("/", "/api/v1/me")] == [200, 401]
    for headers in (cookie, cookie | {"Origin": "http://elsewhere.example"}):
        assert ada.post("/note/edit", headers, signed=False, body="forged").status == 403
    hub.cli("hub", "revoke", ada.name, "--all")
    assert ada.send("GET", "/", None, cookie, False).status == 401


@needs_browser
def test_signing_in_searching_sharing_and_editing_in_a_browser(add_user, tmp_path):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    ada, bob = add_user("ada", "core"), add_user("bob", "core")
    push(ada, session("s", "the quokka <script>alert(1)</script>"), note("/n.md", "first"), machine="devbox")
    with opened_browser(ada, tmp_path) as context, watched_page(context, ada) as page:
        page.goto("/?q=quokka")
        page.get_by_label("Your token").fill(ada.token)
        press("Sign in")
        expect(page.locator("main")).to_contain_text("devbox")
        expect(page.locator("mark")).to_have_text("quokka")
        page.get_by_role("link", name="About s").click()
        expect(page.locator("main")).to_contain_text("<script>alert(1)</script>")
        page.goto("/projects")
        press(f"Share with {ada.teams[0]}")
        expect(page.locator("main")).to_contain_text("shared with")
        page.goto(f"/note/edit?ref={(ref := f'note:@{ada.name}/n.md')}")
        held = bob.api("GET", f"note?ref={ref}")
        bob.api("PUT", f"note?ref={ref}", {"text": held["text"] + "by bob\n", "base": held["version"]})
        page.get_by_label("Text, in Markdown").fill(held["text"] + "by ada\n")
        press("Save")
        expect(page.get_by_role("alert")).to_contain_text(bob.name)
        assert texts(ada, ref) == ["first\nby bob"]
        press("Save")
        expect(page.locator(".prose")).to_contain_text("by ada")
        press("Sign out")
        expect(page.get_by_label("Your token")).to_be_visible()
