import json

import pytest
from browser import link, needs_browser, opened_browser, press, watched_page
from helpers import read_files
from playwright.sync_api import expect
from scripted_model import BREAK_OFF, call
from web_server import serve

PAYMENTS = "/apis/payments.md"
NEW = call("write_concept", path="/new.md", frontmatter={"type": "Note"}, body="Tea at five")


def chat(server, text, **more):
    body = {"messages": [{"role": "user", "parts": [{"type": "text", "text": text}]}], **more}
    reply = server.send("POST", "/api/chat", json.dumps(body), {"Content-Type": "application/json"})
    *events, last = (event.removeprefix("data: ") for event in reply.text.strip().split("\n\n"))
    assert last == "[DONE]" and reply.headers["x-vercel-ai-ui-message-stream"] == "v1"
    return list(map(json.loads, events))


def test_reading_routes(aided, bundle):
    with serve(aided, AUTH_TOKEN="their-own-long-token") as server:
        get = lambda name, **values: server.get(f"/api/{name}", **values).json  # noqa: E731
        assert server.token == "their-own-long-token"
        refused = server.send("GET", "/api/tree", signed=False)
        assert (
            refused.status == 401
            and "error" in refused.json
            and "Bearer" in refused.headers["WWW-Authenticate"]
        )
        folder, *files = get("tree")["children"]
        assert [(one["name"], one["kind"]) for one in files] == [
            ("index.md", "reserved"),
            ("log.md", "reserved"),
            ("team.md", "concept"),
        ]
        assert (folder["kind"], folder["children"][1]["title"]) == ("directory", "Payments")
        concept = get("concept", path=PAYMENTS)
        assert (
            concept["raw"] == (bundle / PAYMENTS[1:]).read_text() and concept["frontmatter"]["owner"] == "ann"
        )
        paths = {"/no.md": 404, "/../x.md": 400, "/.traces/kx1-abcde.json": 400, "": 400}
        assert {path: server.get("/api/concept", path=path).status for path in paths} == paths
        assert [hit["path"] for hit in get("search", q="payments")] == [PAYMENTS, "/team.md"]
        assert [(hit["path"], hit["score"]) for hit in get("search", type="api", tag="MONEY")] == [
            (PAYMENTS, 1)
        ]
        assert get("log") == [{"date": "2026-05-01", "action": "Creation", "summary": "Added payments"}]
        assert get("types") == ["API", "People"]
        issue = {"path": "/team.md", "severity": "warning", "message": 'Missing recommended "title" field'}
        assert get("validate") == {
            "conformant": True,
            "conceptCount": 2,
            "directoryCount": 2,
            "issues": [issue],
        }
        graph = get("graph")
        assert {"source": PAYMENTS, "target": "/team.md"} in graph["edges"] and graph["nodes"][0][
            "links"
        ] == 2
        assert get("traces")[0]["stepCount"] == 1 and get("trace", id="kx1-abcde")["answer"] == "old answer"
        assert get("trace", id="../x") == {"error": "trace not found"}
        assert get("config") == {"model": "first", "format": "openai", "fallbackConfigured": False}
        assert json.loads(server.call("memory_status"))["concepts"] == 2


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_chat_streams_writes_and_leaves_a_trace(aided, model, bundle, api):
    before = read_files(bundle)
    with serve(aided, LLM_API_FORMAT=api) as server:
        model.plays(NEW, BREAK_OFF)
        assert "broke off" in chat(server, "Keep this")[-1]["errorText"] and read_files(bundle) == before
        model.plays([call("search_knowledge", query="stripe"), NEW], "<think>Hm.</think>\nIt is filed.")
        events = chat(server, "Tea is at five", model="chosen")
        assert "".join(event.get("delta", "") for event in events) == "It is filed."
        assert {
            "type": "tool-output-available",
            "toolCallId": "c1",
            "output": {"written": "/new.md"},
        } in events
        model.plays("Hello.")
        chat(server, "No tool, so no trace")
        done, failed, _ = server.get("/api/traces").json
        assert (done["notation"], failed["notation"]) == (
            'search "stripe" (1) → write new.md → ✓',
            "write new.md → ✗",
        )
        trace = server.get("/api/trace", id=done["id"]).json
        assert (trace["kind"], trace["outcome"], trace["modelChain"]) == (
            "chat",
            "success",
            [f"{api}:chosen"],
        )
        assert "Tea at five" in server.get("/note", ref="/new.md").text
        assert server.send("POST", "/api/chat", "{}", {"Content-Type": "application/json"}).status == 400


def test_a_model_that_only_closes_its_reasoning_is_then_heard_from_its_answer_on(aided, model):
    with serve(aided) as server:
        model.plays("Hm, who?\n</think>\n\nAnn.", "Hm, when?\n</think>\n\nAt five.", "No thought.")
        first, *later = (chat(server, question) for question in ("Who?", "When?", "Why?"))
    (ending,) = (event for event in first if event["type"] == "text-end")
    assert ending["providerMetadata"] == {"threadkeep": {"text": "Ann."}}
    heard = ["".join(event.get("delta", "") for event in events) for events in later]
    assert heard == ["At five.", "No thought."]


@needs_browser
def test_chat_and_replay_in_a_browser(aided, model, tmp_path):
    answer = f"**Stripe** <script>alert(1)</script> ![x](http://127.0.0.1:1/x)\nSources: {PAYMENTS}"
    answer = f"Mulling.\n</think>\n{answer}"
    model.plays(call("search_knowledge", query="charge"), call("read_concept", path=PAYMENTS), answer, 401)
    with (
        serve(aided) as server,
        opened_browser(server, tmp_path) as context,
        watched_page(context, server) as page,
    ):
        page.goto("/librarian")
        for message, shown in (("Who charges?", "<script>alert(1)</script>"), ("And?", "status 401")):
            page.get_by_label("Message").fill(message)
            page.get_by_role("button", name="Send").click()
            expect(page.get_by_role("log")).to_contain_text(shown)
            expect(page.get_by_role("button", name="Send")).to_be_visible()
        assert [turn["role"] for turn in model.requests[-1]["messages"]] == [
            "system",
            "user",
            "assistant",
            "user",
        ]
        expect(page.get_by_role("link", name=PAYMENTS)).to_be_visible()
        expect(page.get_by_role("log")).not_to_contain_text("Mulling")
        page.get_by_role("link", name="Replay this run").click()
        page.get_by_role("button", name="Replay").click()
        expect(page.get_by_role("button", name="Replay")).to_be_visible()
        expect(page.locator("#shown")).to_have_text("Step 2 of 2")
        page.get_by_role("link", name=PAYMENTS).first.click()
        expect(page.locator("main")).to_contain_text("We charge through Stripe.")


@pytest.fixture
def page(aided, tmp_path):
    with (
        serve(aided) as server,
        opened_browser(server, tmp_path) as context,
        watched_page(context, server) as page,
    ):
        page.goto("/librarian")
        yield page


def say(page, message, shown):
    page.get_by_label("Message").fill(message)
    press(page, "Send")
    expect(page.get_by_role("log")).to_contain_text(shown)
    expect(page.get_by_role("button", name="Send")).to_be_visible()


@needs_browser
def test_back_from_a_citation_goes_on_with_the_conversation(page, model):
    model.plays(f"Stripe, says {PAYMENTS}", "Ann does.")
    say(page, "Who <b>charges</b>?", "Stripe")
    page.get_by_label("Message").fill("Who owns")
    link(page, PAYMENTS).click()
    expect(page.locator("article")).to_contain_text("We charge through Stripe.")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.locator(".said")).to_have_text("Who <b>charges</b>?")
        expect(page.get_by_label("Message")).to_have_value("Who owns")
    say(page, "Who owns it?", "Ann does.")
    assert [turn["content"] for turn in model.requests[-1]["messages"][1:]] == [
        "Who <b>charges</b>?",
        f"Stripe, says {PAYMENTS}",
        "Who owns it?",
    ]


@needs_browser
def test_a_refused_write_is_never_shown_as_a_success(page, model, bundle):
    def writing(path, **fields):
        return call("write_concept", path=path, frontmatter=fields, body="Tea at five")

    before, outcome = read_files(bundle), page.locator("#runs .tag").first
    model.plays(writing("/../out.md", type="Note"), "I have saved it.")
    say(page, "Keep this", "Nothing was changed")
    expect(page.locator(".failed summary")).to_contain_text("refused")
    expect(outcome).to_have_text("failed")
    assert read_files(bundle) == before
    model.plays([writing("/../out.md", type="Note"), NEW], "I have saved both.")
    say(page, "Keep these", "out.md was refused, and is not saved")
    expect(outcome).to_have_text("partial")
    model.plays(call("write_concept", path="/tea.md"), writing("/tea.md", type="Note"), "Saved at last.")
    say(page, "Try again", "Saved at last.")
    expect(outcome).to_have_text("success")
