import json
import os
import re
import subprocess

import pytest
from agents import Claude
from helpers import McpClient, eventually, read_files, write_files
from scripted_model import SILENCE, Call, call

KEY = "ghp_" + "a1B2" * 9
PAYMENTS = "/apis/payments.md"


def write(path="/apis/refunds.md", body="Refunds take five days."):
    fields = {"type": "API", "title": "Refunds", "description": "Giving money back"}
    return call("write_concept", path=path, frontmatter=fields, body=body, log_summary="Added refunds")


def patch(heading="Provider", content="We charge through Adyen."):
    section = {"heading": heading, "content": content}
    return call("patch_concept", path=PAYMENTS, replace_section=section, log_summary="Changed provider")


def test_a_bundle_opens_in_place_with_nothing_lost(understory, bundle, cli):
    before = read_files(bundle)
    with understory.stdio() as server:
        tools = server.tools()
        assert server.json("memory_status") == {
            "conformant": True,
            "concepts": 2,
            "directories": 2,
            "types": ["API", "People"],
            "errors": [],
            "warnings": 1,
            "graph": {"links": 2, "orphans": 0, "brokenLinks": 0, "healthy": True},
        }
        assert server.call("memory_maintain") == (
            "Memory is healthy — 2 concepts, 2 links, no orphans, no broken links. Nothing to repair."
        )
    overview = (
        "CURRENT MEMORY OVERVIEW:\nConcept types in use: API, People\n\nMemory segments:\n"
        "* apis/ — 1 concept (API):\n    * **Payments**, How we charge\n"
        "* (root) — 1 concept:\n    * Who does what\n\n"
        "Recent activity:\n- 2026-05-01 Creation: Added payments"
    )
    assert tools["memory_query"]["description"].endswith(overview) and len(tools) == 6
    assert server.greeting["instructions"].endswith(overview)
    assert server.greeting["serverInfo"]["name"] == "understory"
    assert read_files(bundle) == before
    assert cli.json("search", "bandicoot")["hits"][0]["kind"] == "checkpoint"


def test_status_names_what_does_not_conform(understory, bundle):
    write_files(bundle, {"bare.md": "See [it](/gone.md)", "broken.md": "---\ntype: [\n---\n"})
    with understory.stdio() as server:
        status = server.json("memory_status")
    assert [(error["path"], error["message"]) for error in status["errors"]] == [
        ("/bare.md", 'Missing non-empty "type" frontmatter field (spec §9.2)'),
        ("/broken.md", "Frontmatter is not parseable YAML (spec §9.1)"),
    ]
    assert (status["conformant"], status["graph"]["orphans"], status["graph"]["brokenLinks"]) == (False, 2, 1)


def test_checkpoint_save(understory):
    with understory.stdio() as server:
        saved = [server.json("memory_checkpoint_save", session_id=id, messages=[1]) for id in ("a/b", "a?b")]
        assert server.json("memory_checkpoint_save", session_id=" ", messages=[])["ok"]
        assert server.failure("memory_checkpoint_save", session_id="", messages=[])
    assert all(one["ok"] and os.path.isfile(one["path"]) for one in saved) and saved[0] != saved[1]


@pytest.mark.parametrize(("api", "path"), [("openai", "/v1/chat/completions"), ("anthropic", "/v1/messages")])
def test_query_reads_concepts_and_history(aided, model, home, api, path):
    Claude(home).user(f"We left Braintree over its fees, token {KEY}")

    def read_the_hit(request):
        return call("memory_read", ref=re.search(r"ref (m\w+)", model.told())[1])

    looks = [call("search_knowledge", query="charge"), call("memory_recall", query="braintree")]
    model.plays(looks, read_the_hit, call("read_concept", path=PAYMENTS), f"Stripe.\nSources: {PAYMENTS}")
    aided.env["LLM_API_BASE_URL"] += "/v1"
    with aided.stdio(LLM_API_FORMAT=api, THREADKEEP_LLM_HISTORY="true") as server:
        assert server.call("memory_query", question="Who charges?") == f"Stripe.\nSources: {PAYMENTS}"
    assert "over its fees" in model.told(2) and "through Stripe" in model.told(3)
    assert set(model.paths) == {path} and all("dummy" in key for key in model.keys)
    assert KEY not in json.dumps(model.requests) and "write_concept" not in json.dumps(model.requests)


def test_a_model_that_was_named_for_the_bundle_is_shown_no_history(server, model, home):
    Claude(home).user("We left Braintree over its fees")
    model.plays(call("memory_recall", query="braintree"), "I cannot tell.")
    server.call("memory_query", question="Why did we leave Braintree?")
    assert "over its fees" not in json.dumps(model.requests)
    assert "memory_recall" not in json.dumps(model.requests[0]["tools"])


def test_add_files_links_and_tells_the_client(server, model, bundle):
    model.plays([write(), patch("Refunds", "See [refunds](/apis/refunds.md).")], "Filed under APIs.")
    reply = server.call("memory_add", content="Refunds take five days", suggested_path="/apis/refunds.md")
    assert reply == f"Filed under APIs.\n\nFiles changed:\n- {PAYMENTS}\n- /apis/refunds.md"
    assert model.requests[0]["temperature"] == 0.2 and "/apis/refunds.md" in model.told(0)
    assert "**Refunds**, Giving money back" in server.tools()["memory_query"]["description"]
    assert "notifications/tools/list_changed" in server.notices
    files = {path: data.decode() for path, data in read_files(bundle).items()}
    assert "owner: ann  # ask first\n" in files["apis/payments.md"] and "Stripe" in files["apis/payments.md"]
    assert "* [Refunds](refunds.md) - Giving money back\n" in files["apis/index.md"]
    assert "2 concepts (API): Payments, Refunds" in files["index.md"]
    assert re.search(r"\*\*Creation\*\*: .*Added refunds(?s:.*)Added payments", files["log.md"])


def test_update_commits_when_asked(aided, model, bundle, home):
    write_files(home, {".gitconfig": "[user]\nname = Ann\nemail = ann@example.com"})

    def git(*words):
        return subprocess.check_output(
            ["git", *words], cwd=bundle, env={"HOME": str(home), "PATH": os.defpath}
        )

    git("init", "-q")
    model.plays(patch(), call("delete_concept", path="/team.md"), "Done.", "Nothing to do.")
    with aided.stdio(GIT_AUTOCOMMIT="true", PATH=os.defpath) as server:
        assert server.call("memory_update", instruction="Adyen now").endswith(f"- {PAYMENTS}\n- /team.md")
        assert server.call("memory_update", instruction="Again") == "Nothing to do.\n\nFiles changed:\n- none"
    text = (bundle / "apis/payments.md").read_text()
    assert "Adyen" in text and "Stripe" not in text and "# Owners" in text
    assert git("log", "--format=%s") == b"update: Changed provider\n"
    assert git("ls-files").split() == [b"apis/index.md", b"apis/payments.md", b"index.md", b"log.md"]


def test_maintain_repairs(server, model, bundle):
    write_files(bundle, {"lone.md": "---\ntype: Note\n---\n\n[x](/gone.md)"})
    mend = call("patch_concept", path="/lone.md", replace_body="No link.")
    model.plays([mend, patch("See also", "[lone](/lone.md)")], "Mended.")
    assert server.call("memory_maintain") == (
        f"Mended.\n\nGraph health: orphans 1 → 0, broken links 1 → 0.\n"
        f"Files changed:\n- {PAYMENTS}\n- /lone.md"
    )
    assert "/lone.md → /gone.md" in model.told(0)


def test_a_failed_mutation_changes_nothing(server, model, bundle):
    def edited_meanwhile(request):
        (bundle / "apis/payments.md").write_bytes(before["apis/payments.md"] + b"By hand.\n")
        return "Done."

    before = read_files(bundle)
    for ending, cause in [
        ([401], "status 401"),
        ([call("lint_knowledge")] * 11, "had not finished after 12 steps"),
        ([write("/../out.md"), "Done."], "a change was refused"),
        ([edited_meanwhile], "changed by someone else"),
    ]:
        assert read_files(bundle) == before
        model.plays([write(), patch()], *ending)
        failure = server.failure("memory_add", content="x")
        assert failure.startswith("Mutation failed: ") and cause in failure
    assert read_files(bundle) == before | {"apis/payments.md": before["apis/payments.md"] + b"By hand.\n"}


def test_a_killed_mutation_changes_nothing(aided, model, bundle):
    before = read_files(bundle)
    model.plays([write(), patch()], SILENCE)
    with aided.start() as process:
        params = {"name": "memory_add", "arguments": {"content": "x"}}
        McpClient(process).send({"id": 9, "method": "tools/call", "params": params})
        eventually(lambda: len(model.requests) == 2)
        process.kill()
    assert read_files(bundle) == before


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_malformed_calls_go_back_to_the_model(aided, model, bundle, api):
    mistakes = {
        "not a JSON object": Call("write_concept", '{"path": "/a.md", '),
        "There is no tool": call("rm_rf"),
        "body: Field required": call("write_concept", path="/a.md"),
        "needs a `type`": call("write_concept", path="/a.md", frontmatter={}, body="x"),
        "There is no concept": call("read_concept", path="/none.md"),
        "index.md": write("/index.md"),
    }
    model.plays(*mistakes.values(), write(body="half \ud83d"), "Filed.")
    with aided.stdio(LLM_API_FORMAT=api) as server:
        assert server.call("memory_add", content="x") == "Filed.\n\nFiles changed:\n- /apis/refunds.md"
    assert all(cause in model.told(number) for number, cause in enumerate(mistakes, 1))


def test_a_secret_is_filed_without_the_model_seeing_it(server, model, bundle):
    model.plays(lambda request: write(body=re.search(r"Use \S+#1\]", model.told())[0]), "Filed.")
    server.call("memory_add", content=f"Use {KEY}")
    assert f"Use {KEY}" in (bundle / "apis/refunds.md").read_text() and KEY not in json.dumps(model.requests)


def test_with_no_model_each_tool_does_what_it_can(understory, bundle, home):
    Claude(home).user("Stripe was cheaper")
    with understory.stdio() as server:
        replies = [
            server.call("memory_query", question="why stripe?"),
            server.call("memory_add", content="Refunds take five days", suggested_path="/apis/refunds.md"),
            server.call("memory_add", content="Refunds take five days"),
            server.call("memory_add", content="Not over it", suggested_path=PAYMENTS),
            server.call("memory_update", instruction="We left Stripe"),
            server.call("memory_maintain"),
        ]
    assert all("No model is configured" in reply for reply in replies)
    assert re.search(rf"Sources: {PAYMENTS}, m\w+$", replies[0]) and "> Stripe was cheaper" in replies[0]
    assert [reply.rpartition("- ")[2] for reply in replies[1:4]] == [
        "/apis/refunds.md",
        "none",
        "/apis/payments-2.md",
    ]
    assert "not carried out" in replies[4] and "Orphans:\n- /apis/payments-2.md" in replies[5]
    assert "Refunds take five days" in (bundle / "apis/refunds.md").read_text()


def test_without_a_bundle_the_tools_use_our_notes_and_our_scope(cli, home, tmp_path):
    Claude(home, cwd="/work/vault").user("the sealed wombat")
    with cli.mcp("--tools", "core,understory", THREADKEEP_SEALED_PROJECTS="/work/vault") as server:
        server.call("memory_add", content="A wombat is a marsupial")
        reply = server.call("memory_query", question="wombat")
    assert "marsupial" in reply and "sealed" not in reply
    assert {hit["kind"] for hit in cli.json("search", "wombat")["hits"]} == {"note", "message"}


def test_bad_variables_stop_the_start(aided):
    assert "BUNDLE_ROOT is not set" in aided(status=1, BUNDLE_ROOT="").stderr
    assert "BUNDLE_ROOT=" in aided("--help", BUNDLE_ROOT="").stdout
    assert "LLM_API_FORMAT" in aided(status=1, LLM_API_FORMAT="grpc").stderr
    assert "needs DEEPSEEK_API_KEY" in aided(status=1, LLM_API_BASE_URL="", LLM_PROVIDER="deepseek").stderr
