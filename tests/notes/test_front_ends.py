"""Notes through the command line and over MCP."""

import json
import re
import sys

import pytest
from helpers import repository

SECRET = "ghp_" + "a1" * 15


@pytest.fixture(autouse=True)
def own_temporary_folder(env, tmp_path):
    env["TMPDIR"] = str(tmp_path)


def receipt(reply):
    return re.search(r"(note:\S+) \(version (\w+)\)", reply).groups()


def chat(peer):
    return {"threadkeep/caller": {"client": "openclaw", "channel": "telegram", "peer": peer, "session": "s1"}}


def test_owner_adds_lists_edits_deletes_and_restores(cli, tmp_path):
    assert cli.json("notes")["notes"] == [] and "Conformant" in cli("notes", "check").stdout
    cli.cwd = shop = repository(tmp_path / "shop")
    old = cli.json("notes", "add", input="# Use Redis\nIt is quick")["note"]
    assert (old["title"], old["project"]) == ("Use Redis", str(shop))
    new = cli.json("notes", "add", "Use Postgres", "--global", "--tag", "db", "--supersedes", old["ref"])[
        "note"
    ]
    assert [note["ref"] for note in cli.json("notes", "list", "--project", ".")["notes"]] == [new["ref"]]
    assert "deprecated" in cli("notes", "list", "--all").stdout
    cli("notes", "edit", new["ref"], "Use SQLite", "--version", new["version"])
    assert (
        "changed since" in cli("notes", "edit", new["ref"], "x", "--version", new["version"], status=1).stderr
    )
    cli("notes", "delete", new["ref"])
    assert cli.json("notes", "versions", new["ref"])["versions"][1]["version"] == new["version"]
    cli("notes", "restore", new["ref"], new["version"])
    assert "Use Postgres" in cli("notes", "show", new["path"]).stdout
    assert cli.json("notes", "index") == {"left_alone": []}
    assert "outside" in cli("notes", "show", "../config.md", status=2).stderr


def test_what_is_shown_is_masked_and_holds_no_control_codes(cli, store):
    (store / "notes").mkdir(parents=True)
    head = f'type: Note\ntitle: "\\e[2J {SECRET}"\npassword: hunter2abc\ntags: [{SECRET}]'
    (store / "notes/a.md").write_text(f"---\n{head}\n---\n\x1b]0;x\x07 {SECRET} [x]({SECRET}.md)")
    for words in (["list"], ["show", "a.md"], ["check"]):
        shown = cli("notes", *words).stdout + cli("notes", *words, "--json").stdout
        assert "[masked]" in shown and not re.search("ghp_|hunter2|\x1b|\x07", shown)
    (store / "notes/b.md").write_text("no front matter")
    assert "error: /b.md" in cli("notes", "check", status=3).stdout


def test_editor_works_on_a_copy_and_loses_nothing_in_a_conflict(cli, store, tmp_path):
    cli("notes", "add", "kiwi", "--title", "Bird")
    file = store / "notes/bird.md"
    (editor := tmp_path / "editor.py").write_text(
        "import sys\nfor name in sys.argv[1:]: open(name, 'a').write(f'line {len(sys.argv)}')"
    )
    cli("notes", "edit", "bird.md", EDITOR=f"{sys.executable} {editor}")
    assert (
        file.read_text().endswith("line 2") and len(cli.json("notes", "versions", "bird.md")["versions"]) == 1
    )
    refusal = cli("notes", "edit", "bird.md", EDITOR=f"{sys.executable} {editor} {file}", status=1).stderr
    (draft,) = (store / "note-drafts").iterdir()
    assert str(draft) in refusal and draft.read_text().endswith("line 3")


def test_agent_saves_to_its_project_and_changes_only_its_own(cli, tmp_path):
    shop, bank = repository(tmp_path / "shop"), repository(tmp_path / "bank")
    theirs = cli.json("notes", "add", "vault", "--project", bank)["note"]
    with cli.mcp(cwd=shop, CLAUDE_CODE_SESSION_ID="abc") as server:
        tools = server.request("tools/list")["tools"]
        assert (
            len(json.dumps([tool for tool in tools if re.match("mem_|memory_remember", tool["name"])])) < 2000
        )
        ref, version = receipt(
            server.call("memory_remember", content=f"key {SECRET}", tags="", supersedes="")
        )
        assert "secret" in server.call(
            "memory_remember", fails=True, content="key [masked]", ref=ref, version=version
        )
        assert "version" in server.call("memory_remember", fails=True, content="x", ref=ref)
        server.call("memory_remember", content="half \ud83d", ref=ref, version=version)
        assert "changed since" in server.call(
            "memory_remember", fails=True, content="y", ref=ref, version=version
        )
        shared, _ = receipt(server.call("memory_remember", content="tabs", is_global=True))
        assert "is_global" in server.call("memory_remember", fails=True, content="spaces", supersedes=shared)
        absent = server.call("memory_remember", fails=True, content="x", supersedes="/no.md")
        for attempt in (
            {"supersedes": [theirs["ref"]]},
            {"ref": theirs["ref"], "version": theirs["version"]},
        ):
            refusal = server.call("memory_remember", fails=True, content="x", **attempt)
            assert refusal == absent.replace("/no.md", theirs["path"])
    assert [(note["title"], note["project"], note["session"]) for note in cli.json("notes")["notes"]] == [
        ("tabs", None, "claude-code:abc"), ("half \ufffd", str(shop), "claude-code:abc"),
        ("vault", str(bank), None),
    ]  # fmt: skip


def test_saved_note_is_recalled_read_and_rewritten_at_the_version_shown(cli, memory):
    with cli.mcp() as server:
        ref, _ = receipt(server.call("memory_remember", content="The kiwi port is 81"))
        assert [hit.ref for hit in memory.search("kiwi")] == [ref]
        assert ref in server.call("memory_recall", query="kiwi")
        version = re.search(r"version (\w+)", server.call("memory_read", ref=ref))[1]
        server.call("memory_remember", content="The kiwi port is 82", ref=ref, version=version)
    assert [hit.snippet for hit in memory.search("kiwi")] == ["The kiwi port is 82"]


def test_conversation_neither_writes_nor_learns_of_anything_outside_it(cli, tmp_path):
    shared = cli.json("notes", "add", "of the owner", "--title", "Plan")["note"]["ref"]
    with cli.mcp("--gateway", cwd=repository(tmp_path / "shop")) as server:
        server.call("memory_remember", fails=True, content="from nobody")
        anns, _ = receipt(server.call("memory_remember", meta=chat("ann"), content="a", title="Plan"))
        bobs, _ = receipt(server.call("memory_remember", meta=chat("bob"), content="b", title="Plan"))
        assert bobs.endswith("/plan.md")
        as_bob = {"meta": chat("bob"), "content": "x"}
        server.call("memory_remember", fails=True, is_global=True, **as_bob)
        absent = server.call("memory_remember", fails=True, supersedes="/no.md", **as_bob)
        for ref in (anns, shared):
            for attempt in ({"supersedes": ref}, {"ref": ref, "version": "0"}):
                refusal = server.call("memory_remember", fails=True, **attempt, **as_bob)
                assert refusal == absent.replace("/no.md", ref.removeprefix("note:"))
            server.call("memory_read", fails=True, meta=chat("bob"), ref=ref)
        found = server.call("memory_recall", meta=chat("bob"), query="plan", all_projects=True)
        assert re.findall(r"note:\S+", found) == [bobs]
        server.call("memory_remember", supersedes=bobs, **as_bob)
    with cli.mcp() as server:
        server.call("memory_remember", fails=True, content="x", supersedes=anns)
    assert [(note["project"], note["conversation"]) for note in cli.json("notes")["notes"]] == [
        (None, ["openclaw", "telegram", "bob"]), (None, ["openclaw", "telegram", "ann"]), (None, None),
    ]  # fmt: skip


def test_sealed_folder_saves_no_global_note_by_default_and_an_excluded_one_none(cli, tmp_path):
    (plain := tmp_path / "payroll").mkdir()
    with cli.mcp(cwd=plain, THREADKEEP_SEALED_PROJECTS="payroll") as server:
        ref, version = receipt(server.call("memory_remember", content="salaries"))
        server.call("memory_remember", content="wages", ref=ref, version=version)
    with cli.mcp(cwd=plain, THREADKEEP_EXCLUDE_PROJECTS="payroll") as server:
        assert "keeps this folder out" in server.call("memory_remember", fails=True, content="bonus")
    assert [note["project"] for note in cli.json("notes")["notes"]] == [str(plain)]
