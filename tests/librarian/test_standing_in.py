"""Where understory's users would notice another server: its bundle's keys and modes, and its HTTP."""

import json
import os
import stat

import pytest
from helpers import read_files, write_files
from scripted_model import call
from web_server import serve

SITE = "http://localhost:5180"
FOREIGN = {"Origin": SITE, "Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "empty"}
RPC = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
THEIRS = {
    "conversations/2026/kickoff.md": "---\ntype: Meeting\n---\nx\n",
    "kim.md": "---\ntype: Person\nconversation: lunch\nproject: /srv/vault\nsession: spring\n---\nx\n",
}


def write(path, **fields):
    return call("write_concept", path=path, frontmatter={"type": "Note", **fields}, body="Text")


@pytest.fixture
def umask():
    earlier = os.umask(0o027)
    yield
    os.umask(earlier)


def test_no_key_or_folder_of_a_bundle_names_an_owner(aided, model, bundle):
    write_files(bundle, THEIRS)
    keys = {"project": "Lighthouse", "session": "review", "supersedes": "paper", "dc:due date": "May"}
    change = call("patch_concept", path="/kim.md", frontmatter={"conversation": "dinner", "generated": True})
    model.plays([write("/conversations/2027/plan.md", **keys), change], "Done.")
    rules = {"THREADKEEP_CROSS_PROJECT": "false", "THREADKEEP_SEALED_PROJECTS": "/srv/vault"}
    with aided.stdio(CLAUDE_CODE_SESSION_ID="mine", **rules) as server:
        assert server.json("memory_status")["concepts"] == 4
        server.call("memory_add", content="x")
    assert (bundle / "conversations/2027/plan.md").read_text().partition("timestamp: ")[0] == (
        '---\ntype: Note\nproject: Lighthouse\nsession: review\nsupersedes: paper\n"dc:due date": May\n'
    )
    assert (bundle / "kim.md").read_text().partition("timestamp: ")[0] == (
        "---\ntype: Person\nconversation: dinner\nproject: /srv/vault\nsession: spring\ngenerated: true\n"
    )


def test_in_our_own_notes_the_model_is_told_what_it_cannot_set(aided, model, bundle):
    model.plays(write("/plan.md", project="Lighthouse"), "Done.")
    with aided.stdio(THREADKEEP_NOTES_DIR=str(bundle)) as server:
        server.call("memory_add", content="x")
    assert (
        "not yours to set: project" in model.told() and "Lighthouse" not in (bundle / "plan.md").read_text()
    )


def test_a_gateways_chat_is_shown_only_what_it_filed(understory):
    ann, bob = ({"threadkeep/caller": {"client": "openclaw", "peer": peer}} for peer in ("ann", "bob"))
    with understory.stdio("--gateway") as server:
        server.call("memory_add", content="Ann's secret", meta=ann)
        assert [server.json("memory_status", meta=chat)["concepts"] for chat in (ann, bob)] == [1, 0]


def test_numbers_and_booleans_keep_their_type(aided, model, bundle):
    head = (
        "---\ntype: Room\ntitle: 1.10\nseats: 12\nfree: false\ndoor: '12'\nsizes: [1, 2.5]\ncard: 41114111\n"
    )
    write_files(bundle, {"room.md": f"{head}---\nx\n"})

    def write_back(request):
        fields = json.loads(request["messages"][-1]["content"])["frontmatter"]
        return write("/room.md", **fields | {"sizes": [*fields["sizes"], 3]})

    model.plays(call("read_concept", path="/room.md"), write_back, "Done.")
    with serve(aided, THREADKEEP_SECRET_PATTERNS="4111[0-9]+") as server:
        concept = server.get("/api/concept", path="/room.md").json
        server.call("memory_update", instruction="x")
    shown = concept["frontmatter"]
    assert concept["body"] == "x\n"
    assert [shown[key] for key in ("seats", "free", "door", "sizes")] == [12, False, "12", [1, 2.5]]
    assert "41114111" not in json.dumps([shown, model.requests])
    assert (bundle / "room.md").read_text().startswith(head.replace("2.5", "2.5, 3"))


def test_a_new_bundle_has_understorys_form_and_modes(aided, model, tmp_path, umask):
    root = tmp_path / "new"
    model.plays(write("/team/a.md", title="A"), "Done.", write("/team/a.md", title="B"), "Done.")
    with aided.stdio(BUNDLE_ROOT=str(root)) as server:
        server.call("memory_add", content="x")
        modes = {stat.filemode(path.stat().st_mode) for path in (root, *root.rglob("*"))}
        assert modes == {"drwxr-x---", "-rw-r-----"}
        for path in root.rglob("*.md"):
            path.chmod(0o664)
        server.call("memory_update", instruction="x")
    assert {stat.filemode(path.stat().st_mode) for path in root.rglob("*.md")} == {"-rw-rw-r--"}
    files = read_files(root)
    assert files["team/index.md"] == b"# Team\n\n* [B](a.md)\n"
    assert files["index.md"].endswith(
        b"Base\n\n## Memory Segments\n\n* [team](team/) - 1 concept (Note): B\n"
    )
    assert files["log.md"].startswith(b"# Directory Update Log\n")


def test_the_quick_start_needs_no_token(aided):
    ping, notice = (
        {"jsonrpc": "2.0", "method": "ping"},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
    )
    with serve(aided, "--no-token", "--allow-origin", f"{SITE}/") as server:
        assert server.token is None and server.get("/").status == 200
        assert server.send("POST", "/mcp/", json.dumps(ping | {"id": 1}), RPC).json["result"] == {}
        batch = [ping | {"id": 1}, notice, ping | {"id": 2}]
        assert [one["id"] for one in server.send("POST", "/mcp", json.dumps(batch), RPC).json] == [1, 2]
        assert server.send("POST", "/mcp", json.dumps([notice]), RPC).status == 202
        allowed = server.send("GET", "/api/types", headers=FOREIGN)
        assert (allowed.json, allowed.headers["Access-Control-Allow-Origin"]) == (["API", "People"], SITE)
        assert server.send("GET", "/", headers=FOREIGN).status == 403
        for headers in (
            {"Origin": "http://localhost:1"},
            {"Host": "a.test"},
            {"Sec-Fetch-Site": "cross-site"},
        ):
            assert server.send("GET", "/api/types", headers=headers).status == 403


def test_an_allowed_origin_needs_the_token_itself(aided):
    with serve(aided, "--allow-origin", "*") as server:
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        preflight = server.send("OPTIONS", "/mcp", headers=FOREIGN | asking, signed=False)
        assert (preflight.status, preflight.headers["Access-Control-Allow-Headers"]) == (200, "authorization")
        assert server.send("GET", "/api/types", headers=FOREIGN).status == 200
        cookie = {"Cookie": server.get("/", token=server.token).headers["Set-Cookie"].partition(";")[0]}
        assert (
            server.send("GET", "/api/types", None, cookie | {"Origin": server.address}, False).status == 200
        )
        refused = server.send("GET", "/api/types", None, cookie | FOREIGN, False)
        assert refused.status == 401 and refused.json["error"].startswith("The token is missing")
        assert "cause" in server.send("GET", "/api/v1/sessions", signed=False).json["error"]


def test_choices_that_would_open_it_too_far_are_refused(aided):
    def refusal(*words, **variables):
        return aided("serve", "--port", 0, *words, status=2, **variables).stderr

    assert "other machines" in refusal("--no-token", "--host", "0.0.0.0")
    assert "every web site" in refusal("--no-token", "--allow-origin", "*")
    assert "a token is set" in refusal("--no-token", AUTH_TOKEN="theirs")
    assert "is not an origin" in refusal("--allow-origin", "localhost:5180")
