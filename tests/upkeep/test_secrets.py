"""The audit of secrets, searches for one, and the one masker on every way out."""

import json

import pytest
from agents import Claude
from helpers import repository

TOKEN = "ghp_" + "Zq7x" * 9
PASSWORD = "Kp4" + "vR9mQ2xT"
PATTERN = r"ACME-\d+"


def listed(cli, *words, **variables):
    found = cli.json("secrets", *words, **variables)["secrets"]
    return sorted((one["kind"], one["session"], one["times"], one["values"]) for one in found)


def test_secrets_are_listed_by_kind_and_session_without_their_values(home, cli):
    session = Claude(home).user(f"push with {TOKEN}").shell(f"mysql -p{PASSWORD}", f"{TOKEN} {TOKEN}x")
    Claude(home).user("nothing to hide")
    cli("notes", "add", f"DB_PASSWORD={PASSWORD}", "--title", "db", "--global")
    assert listed(cli) == sorted(
        [("github", session.id, 3, 2), ("password", session.id, 1, 1), ("password", "/db.md", 1, 1)]
    )
    text, document = cli("secrets").stdout, cli.json("secrets")
    assert session.id in text and "Rotate" in text and "forget --text -" in text
    assert not any(value in text + json.dumps(document) for value in (TOKEN[4:12], PASSWORD))
    assert all("[masked]" in cli("show", one["ref"]).stdout for one in document["secrets"])


def test_the_audit_obeys_filters_and_exclusions(home, cli):
    shop, diary = repository(home / "shop"), repository(home / "diary")
    kept = Claude(home, cwd=shop).user(f"use {TOKEN}")
    Claude(home, cwd=diary).user(f"use {TOKEN}")
    cli("notes", "add", f"use {TOKEN}", "--title", "private", "--project", diary)
    only = [("github", kept.id, 1, 1)]
    assert len(listed(cli)) == 3
    assert listed(cli, "--project", "shop") == listed(cli, THREADKEEP_EXCLUDE_PROJECTS=str(diary)) == only
    assert listed(cli, "--until", "2001-01-01") == []


def test_a_forgotten_secret_leaves_the_list(home, cli):
    Claude(home).user(f"use {TOKEN}")
    assert listed(cli)
    cli("forget", "--text", "-", "--yes", input=TOKEN)
    assert "No secrets were found" in cli("secrets").stdout


@pytest.mark.parametrize("query", [TOKEN, f"push {TOKEN}", f"password={PASSWORD}", PASSWORD])
def test_a_search_for_a_secret_points_to_the_audit(home, memory, cli, query):
    Claude(home).user(f"push with {TOKEN} and password={PASSWORD}")
    done = cli("search", query)
    with cli.mcp() as agent:
        reply = agent.call("memory_recall", query=query)
    for shown in (done.stdout + done.stderr, reply, repr(memory.search(query).warnings)):
        assert "not searchable" in shown and "threadkeep secrets" in shown
        assert TOKEN not in shown and PASSWORD not in shown


def test_the_rest_of_such_a_query_is_searched_and_others_get_no_warning(home, memory):
    Claude(home).user(f"push with {TOKEN}")
    memory.sync()
    assert [hit.snippet for hit in memory.search(f'push "{TOKEN}"')] == ["push with [masked]"]
    assert memory.search("password: Uint8Array").warnings == []


def test_a_pattern_that_only_the_store_knows_masks_every_way_out(home, tmp_path, memory, cli):
    text = "the vault code is ACME-12345678"
    session = Claude(home).user(text)
    cli("notes", "add", text, "--title", "vault", "--global")
    lead = memory.create_session("lead")
    lead.spawn("worker").send("parent", text)
    cli("sync", THREADKEEP_SECRET_PATTERNS=PATTERN)
    cli("salvage", tmp_path / "new")
    with cli.mcp("--tools", "family", "--session", lead.id) as agent:
        mail = agent.call("session_inbox")
    outputs = (
        cli("ask", "vault code"),
        cli("notes", "show", "/vault.md"),
        cli("export", session.id),
        cli("handoff", session.id),
        cli("sessions"),
        cli("session", "inbox", "--as", lead.id),
        cli("search", "vault", THREADKEEP_HOME=str(tmp_path / "new")),
    )
    for shown in (mail, *(done.stdout for done in outputs)):
        assert "vault code is" in shown and "12345678" not in shown
    assert {kind for kind, *_ in listed(cli)} == {"own-pattern"}
