"""The HTTP server on the wire: its guard, the JSON API and MCP."""

import asyncio
import json
import re
import socket
from types import SimpleNamespace

import httpx2
import jsonschema
import pytest
from agents import Claude
from helpers import Command, repository
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from web_server import serve

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    shop, bank = repository(home / "shop"), repository(home / "bank")
    session = Claude(home, id="s1", cwd=shop).user("the kiwi decision").shell(f"deploy {SECRET}", "kiwi done")
    Claude(home, id="child", cwd=shop, parent=session).user("peel the kiwi")
    Claude(home, id="sealed", cwd=bank).user("the kiwi payroll")
    Claude(home, id='odd"; x=数', cwd=shop).user("an odd name")
    env = {"HOME": str(home), "TZ": "UTC", "THREADKEEP_SEALED_PROJECTS": str(bank)}
    env |= {
        "THREADKEEP_TOKEN": "sesame",
        "THREADKEEP_CHECKPOINT_LIMIT_MB": "6",
        "THREADKEEP_NOTE_LIMIT_MB": "1",
    }
    cli = Command(env, shop)
    with serve(cli, "--allow-host", "memory.test") as server:
        yield SimpleNamespace(server=server, cli=cli, session=session, home=home)


@pytest.fixture(scope="module")
def unused(tmp_path_factory):
    home = tmp_path_factory.mktemp("unused")
    with serve(Command({"HOME": str(home)}, home)) as server:
        yield server


@pytest.fixture
def server(site):
    return site.server


@pytest.fixture
def cookie(server):
    return {"Cookie": server.send("GET", "/?token=sesame", signed=False).headers["Set-Cookie"].split(";")[0]}


@pytest.mark.parametrize("path", ["/", "/session?ref=s1", "/api/v1/search?q=kiwi", "/mcp", "/nowhere"])
@pytest.mark.parametrize("offered", [None, "Bearer ", "Bearer sesam", "Bearer s\xe9same", "Basic sesame"])
def test_nothing_is_served_without_the_token(server, path, offered):
    reply = server.send("GET", path, headers=offered and {"Authorization": offered}, signed=False)
    assert reply.status == 401 and "Bearer" in reply.headers["WWW-Authenticate"]
    assert "decision" not in reply.text


def test_link_trades_its_token_for_a_cookie(server, cookie):
    reply = server.send("GET", "/session?token=sesame&ref=s1", signed=False)
    assert (reply.status, reply.headers["Location"]) == (303, "/session?ref=s1")
    assert "HttpOnly" in reply.headers["Set-Cookie"] and "sesame" not in reply.headers["Set-Cookie"]
    assert "kiwi decision" in server.send("GET", "/session?ref=s1", headers=cookie, signed=False).text
    assert server.send("POST", "/mcp", headers=cookie, signed=False).status == 401
    assert server.send("GET", "/?token=wrong", signed=False).status == 401
    assert server.send("GET", "/api/v1/sessions?token=sesame", signed=False).status == 401
    assert server.send("GET", "//other.test/?token=sesame").headers["Location"] == "/other.test/"


@pytest.mark.parametrize(
    ("headers", "status", "named"),
    [
        ({"Host": "other.test"}, 403, "Host"),
        ({"Host": "localhost.other.test"}, 403, "Host"),
        ({"Host": "localhost:1@other.test"}, 403, "Host"),
        ({"Origin": "http://other.test"}, 403, "Origin"),
        ({"Origin": "http://127.0.0.1:1"}, 403, "Origin"),
        ({"Origin": "null"}, 403, "Origin"),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, 403, "Another site"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200, "s1"),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200, "s1"),
        ({"Host": "memory.test", "Origin": "https://memory.test"}, 200, "s1"),
    ],
)
def test_host_and_origin_are_checked_even_with_the_token(server, headers, status, named):
    reply = server.send("GET", "/api/v1/sessions", headers=headers)
    assert reply.status == status and named in reply.text


def test_a_cookie_writes_only_from_our_own_page(server, cookie):
    def restore(**headers):
        return server.post("/session/restore", cookie | headers, signed=False, ref="s1").status

    assert [restore(), restore(Origin="http://127.0.0.1:1"), restore(Origin=server.address)] == [
        403,
        403,
        200,
    ]


@pytest.mark.parametrize("path", ["/", "/nowhere", "/api/v1/doctor", "/static/page.js"])
def test_every_reply_has_the_policy(server, path):
    for signed in (True, False):
        headers = server.send("GET", path, signed=signed).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert (headers["Cache-Control"] == "no-store") != path.startswith("/static/")


def test_static_files_lead_nowhere_else(server):
    for path in (
        "/static/../guard.py",
        "/static/%2e%2e/guard.py",
        "/static/../api/v1/sessions",
        "/static/%00",
    ):
        assert server.send("GET", path, signed=False).status == 404


@pytest.mark.parametrize(
    ("route", "values", "words"),
    [
        ("search", {"q": "kiwi"}, ["kiwi"]),
        ("search", {"q": "kiwi", "role": "user", "limit": 2}, ["kiwi", "--role", "user", "--limit", 2]),
        ("sessions", {"project": "bank"}, ["--project", "bank"]),
        ("family", {"session": "child"}, ["child"]),
        ("show", {"ref": "s1"}, ["s1"]),
        ("handoff", {"session": "s1"}, ["s1"]),
    ],
)
def test_api_answers_as_the_command_does(site, route, values, words):
    reply = site.server.get(f"/api/v1/{route}", **values)
    assert reply.json == site.cli.json(route, *words)
    assert SECRET not in reply.text


def test_api_matches_its_description(server):
    described = server.get("/api/v1/openapi.json").json
    examples = {"q": "kiwi", "ref": "s1", "session": "s1", "path": "a.py", "error": "Error: no kiwi"}
    assert len(described["paths"]) == 11
    for path, methods in described["paths"].items():
        names = {parameter["name"] for parameter in methods["get"]["parameters"]} & examples.keys()
        for status, values in (("200", {name: examples[name] for name in names}), ("default", {"no": 1})):
            schema = methods["get"]["responses"][status]["content"]["application/json"]["schema"]
            jsonschema.validate(
                server.get(path, **values).json, schema | {"components": described["components"]}
            )


def test_api_answers_why_fix_and_versions(site):
    session, get = site.session, site.server.get
    session.user("the build is broken again").tool(
        "Bash", {"command": "make"}, "a.c:1:1: no moa", is_error=True
    )
    session.tool("Write", {"file_path": "/work/shop/a.c", "content": "int moa_population = 0;\n"}, "ok")
    session.shell("make", "built")
    site.server.catch_up()
    (edit,) = get("/api/v1/why", path="/work/shop/a.c", line=1).json["edits"]
    assert edit["request"]["text"] == "the build is broken again"
    assert get("/api/v1/fix", error="b.c:7:2: no moa").json["fixes"][0]["steps"][0]["ref"] == edit["ref"]
    assert (
        get("/api/v1/versions", path="a.c", show=1).json["versions"][0]["text"] == "int moa_population = 0;\n"
    )


def test_api_sees_what_was_just_written(site):
    site.session.assistant("a fresh tuatara")
    site.server.catch_up()
    assert [hit["snippet"] for hit in site.server.get("/api/v1/search", q="tuatara").json["hits"]] == [
        "a fresh tuatara"
    ]


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("/api/v1/search", 400, "nothing to search"),
        ("/api/v1/search?q=a&limit=many", 400, "limit"),
        ("/api/v1/search?q=a&limit=0", 400, "limit"),
        ("/api/v1/search?q=a&limit=" + "9" * 30, 400, "limit"),
        ("/api/v1/search?q=a&since=soon", 400, "not a date"),
        ("/api/v1/search?q=a&project=/%00", 400, "NUL"),
        ("/api/v1/search?q=a&rol=user", 400, "rol"),
        pytest.param("/api/v1/search?q=" + "%C3%A9" * 12_000, 400, "query", id="long query"),
        ("/api/v1/show", 400, "ref"),
        ("/api/v1/show?ref=%ff%fe", 404, "No session"),
        ("/api/v2/search", 404, "nothing at"),
        ("/?q=a&client=emacs", 400, "no client"),
        ("/session?ref=s1&offset=-1", 400, "offset"),
        ("/session/export?ref=s1&format=pdf", 400, "no format"),
        ("/note?ref=../archive.md", 400, "outside the notes"),
        ("/note/history?ref=/none.md", 404, "none.md"),
        ("/checkpoint?session=big&name=../../archive.sqlite", 404, "no such checkpoint"),
        ("/family?ref=nobody", 404, "No session"),
        ("/session/restore?ref=s1", 405, "does not take GET"),
    ],
)
def test_a_bad_request_is_told_why(server, path, status, named):
    reply = server.send("GET", path)
    assert reply.status == status and named in reply.text


def test_a_session_name_stays_text_in_a_file_name(server):
    reply = server.get("/session/export", ref='odd"; x=数')
    assert reply.headers["Content-Disposition"] == 'attachment; filename="claude-code-odd-x-.md"'


def test_official_client_lists_and_calls(site):
    async def use():
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": "Bearer sesame"}, timeout=120, trust_env=False
            ) as http,
            Client(streamable_http_client(f"{site.server.address}/mcp", http_client=http)) as client,
        ):
            return await client.list_tools(), await client.call_tool("memory_recall", {"query": "kiwi"})

    listed, result = asyncio.run(use())
    with site.cli.mcp() as stdio:
        assert [tool.name for tool in listed.tools] == [
            tool["name"] for tool in stdio.request("tools/list")["tools"]
        ]
    assert "> the kiwi decision" in result.content[0].text


def test_an_agent_keeps_to_its_scope_and_the_owner_sees_everything(server):
    assert "payroll" not in server.call("memory_recall", query="kiwi", all_projects=True)
    assert "No session" in server.call("memory_read", ref="sealed")
    assert "payroll" in server.get("/api/v1/search", q="kiwi").text


def test_half_an_emoji_does_not_fail_a_call(server):
    assert "decision" in server.call("memory_recall", query="kiwi \ud83d")


def test_a_body_may_be_as_large_as_a_checkpoint_and_no_larger(site):
    def save(megabytes):
        messages = [{"role": "user", "content": "x" * (megabytes << 20)}]
        arguments = {"session_id": "big", "messages": messages}
        return site.server.rpc("tools/call", name="memory_checkpoint_save", arguments=arguments)

    assert not save(5).json["result"].get("isError")
    assert (refused := save(8)).status == 413 and "checkpoint_limit_mb" in refused.text
    unannounced = site.server.send("POST", "/session/restore", iter([b"x" * (1 << 20)] * 5))
    assert unannounced.status == 413 and "note_limit_mb" in unannounced.text
    assert site.server.send("POST", "/session/restore", json.dumps({"ref": "s1"})).status == 415


def test_without_a_token_it_makes_one_and_listens_on_loopback(unused):
    assert len(unused.token) >= 32 and unused.address.startswith("http://127.0.0.1:")
    assert "No history yet" in unused.get("/").text


def test_a_taken_port_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("serve", "--port", taken.getsockname()[1], status=1).stderr


@pytest.mark.parametrize(
    "path", ["/family", "/notes", "/notes/graph", "/notes/log", "/notes/check", "/checkpoints", "/timeline"]
)
def test_an_empty_page_says_what_to_do(unused, path):
    reply = unused.get(path)
    assert reply.status == 200 and 'class="empty"' in reply.text


def test_editing_changes_only_what_was_typed(site):
    folder = site.home / ".local/share/threadkeep/notes"
    folder.mkdir(exist_ok=True)
    (folder / "own.md").write_text('---\ntype: Note\ntags: ["a, b"]\nmine: kept\n---\nold\n')
    (folder / "broken.md").write_text("---\ntitle: [\n---\nold\n")

    def save(ref, **typed):
        editor = site.server.get("/note/edit", ref=ref).text
        fields = dict(re.findall(r'<input[^>]* name="(\w+)" value="([^"]*)"', editor))
        return site.server.post("/note/edit", **fields | typed)

    assert save("/own.md", body="new\r\ntext").status == 303
    note = site.cli.json("notes", "show", "/own.md")["note"]
    assert (note["body"], note["tags"], note["fields"]["mine"]) == ("new\ntext", ["a, b"], "kept")
    assert save("/broken.md", body="---\r\ntitle: Mended\r\n---\r\nold").status == 303
    assert (folder / "broken.md").read_text() == "---\ntitle: Mended\n---\nold\n"
    refused = site.server.post("/note/edit", body="my long text", project="/no/such/folder")
    assert refused.status == 400 and "my long text" in refused.text
