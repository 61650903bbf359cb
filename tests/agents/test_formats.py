"""What is peculiar to one agent, or to its older releases."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest
import zstandard
from agents import Claude, Codex, Gemini, Hermes, OpenClawDatabase, OpenCode, Pi, Prime
from agents.base import line, new_id
from agents.files import save
from helpers import by_id, holders, kept_bytes, snippets, texts


def test_claude_fork_without_a_marker_is_known_by_what_it_copied(home, memory):
    source = Claude(home, id="z-source").user("shared").assistant("also shared")
    copied = list(source.records)
    source.user("the source went on")
    source.records = copied
    fork = Claude(home, id="a-fork", fork_of=source, unmarked=True).user("the fork went on")
    Claude(home).user("shared")
    memory.sync()
    assert {(s.id, s.relation, s.parent) for s in memory.sessions() if s.parent} == {
        (fork.id, "fork", source.id)
    }


def test_claude_fork_of_a_branch_names_its_parent_not_its_grandparent(home, memory):
    root = Claude(home).user("one")
    branch = Claude(home, fork_of=root).assistant("two")
    fork = Claude(home).write(*branch.records[1:-1], branch.records[-1] | {"requestSessionId": branch.id})
    memory.sync()
    assert by_id(memory.sessions())[fork.id].parent == branch.id


def test_claude_2_0_subagents_lie_in_the_project_folder(home, memory):
    root = Claude(home).user("go")
    for name, prompt in (("11111111", "Warmup"), ("22222222", "real task")):
        records = [
            root.record("user", prompt, isSidechain=True),
            root.record("assistant", "ready", isSidechain=True),
        ]
        root.path.with_name(f"agent-{name}.jsonl").write_text("".join(map(line, records)))
    memory.sync()
    assert {(s.id, s.parent) for s in memory.sessions()} == {(root.id, None), ("22222222", root.id)}


def test_claude_old_title_goes_to_the_session_that_has_its_leaf(home, memory):
    named = Claude(home).user("first")
    other = Claude(home).write(
        {"type": "summary", "summary": "Old title", "leafUuid": named.records[-1]["uuid"]}
    )
    other.user("second")
    memory.sync()
    assert {s.id: s.title for s in memory.sessions()} == {named.id: "Old title", other.id: "second"}


def test_claude_spilled_output_is_kept_and_leftovers_are_not_sessions(home, memory):
    session = Claude(home).user("<bash-input>make all</bash-input>").user("<bash-stdout>built</bash-stdout>")
    save(session.path.with_suffix("") / "tool-results/b1.txt", "noise\n" * 9000 + "spilled axolotl")
    save(session.path.with_name(f"{session.id}.jsonl.superseded-1"), line(session.record("user", "leftover")))
    memory.sync()
    assert [(hit.session, hit.role) for hit in memory.search("axolotl leftover")] == [(session.id, "tool")]
    assert [(m.role, m.text) for m in memory.show(session.id).messages[:2]] == [
        ("user", "make all"),
        ("tool", "built"),
    ]


def test_pi_upgrading_a_version_1_file_in_place_repeats_nothing(home, memory):
    session = (
        Pi(home)
        .user("old words")
        .entry("message", message={"role": "bashExecution", "command": "ls", "output": "a.txt"})
    )
    upgraded = session.path.read_text()
    old = [
        {k: v for k, v in r.items() if r["type"] == "session" or k not in ("id", "parentId")}
        for r in session.records
    ]
    for text in ("".join(map(line, old)), upgraded):
        session.path.write_text(text)
        memory.sync()
        assert texts(memory, session.id) == ["old words", "!ls", "ls", "a.txt"]


def test_pi_sessions_folder_from_its_settings(home, memory):
    session = Pi(home, root=home / "moved").user("far")
    save(home / ".pi/agent/settings.json", {"sessionDir": "~/moved/sessions"})
    memory.sync()
    assert holders(memory, "far") == [session.id]


def test_pi_garbled_header_costs_only_itself_and_a_foreign_file_is_a_gap(home, memory):
    session = Pi(home).user("survivor")
    session.path.write_bytes(b"#" + session.path.read_bytes())
    save(session.path.with_name("other.jsonl"), '{"event": "boot"}\n')
    causes = [gap.cause for gap in memory.sync().gaps]
    assert causes[0].startswith("line 1 ") and causes[1] == "does not start with a session header"
    assert holders(memory, "survivor") == [session.id]


@pytest.mark.parametrize("era", ["registry", "ledger"])
def test_prime_deleted_child_stays_listed_under_its_name(home, memory, era):
    root = Prime(home, old=True).user("go")
    child = Prime(home, parent=root, era=era, old=True, name="log-reader").user("task").register("deleted")
    memory.sync()
    found = by_id(memory.sessions())[child.id]
    assert (found.title, found.relation, found.parent, found.depth) == ("log-reader", "subagent", root.id, 1)


def test_codex_thread_spans_files_even_archived_and_compressed(home, memory):
    thread = Codex(home).user("kept turn").user("undone turn")
    memory.sync()
    packed = home / ".codex/archived_sessions" / f"{thread.path.name}.zst"
    packed.parent.mkdir()
    packed.write_bytes(zstandard.compress(thread.path.read_bytes()))
    thread.path.unlink()
    thread.path = thread.path.with_name(f"rollout-2026-03-14T13-00-00-{thread.id}_{new_id()}.jsonl")
    thread.line(
        "session_meta", {"id": thread.id, "cwd": thread.cwd, "history_base": {"thread_id": thread.id}}
    )
    thread.user("new turn")
    assert memory.sync().gaps == []
    assert [session.relation for session in memory.sessions()] == ["root"]
    assert texts(memory, thread.id) == ["kept turn", "undone turn", "new turn"]
    packed.write_bytes(packed.read_bytes()[:-9])
    assert "cut short" in memory.sync().gaps[0].cause


def test_codex_script_output_is_whole_and_found_once(home, memory):
    whole = (
        "start of a long log, long enough to be recognised by its opening\n"
        + "x\n" * 500
        + "middle dugong\nend"
    )
    thread = Codex(home).item(
        "custom_tool_call", name="exec", call_id="c", input='tools.exec_command({"cmd": "cat log"})'
    )
    ran = {
        "type": "CommandExecution",
        "id": "e",
        "command": ["/bin/bash", "-lc", "cat log"],
        "aggregated_output": whole,
    }
    thread.line("event_msg", {"type": "item_completed", "item": ran})
    printed = [
        "Script completed\nWall time 0.2 seconds\nOutput:\n",
        json.dumps({"output": whole[:99] + "…end"}),
    ]
    thread.item(
        "custom_tool_call_output", call_id="c", output=[{"type": "input_text", "text": t} for t in printed]
    )
    memory.sync()
    assert texts(memory, thread.id) == ['tools.exec_command({"cmd": "cat log"})', whole]


def test_codex_mid_2025_file_has_no_envelope(home, memory):
    def said(text):
        return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}

    header = {"id": "old", "timestamp": "2025-06-01T10:00:00Z", "instructions": "be good"}
    records = [
        header,
        {"record_type": "state"},
        said("<environment_context><cwd>/w</cwd></environment_context>"),
        said("hi"),
    ]
    save(home / ".codex/sessions/rollout-2025-06-01-old.jsonl", "".join(map(line, records)))
    assert memory.sync().gaps == []
    shown = memory.show("old")
    assert (shown.session.cwd, [(m.text, m.time.year) for m in shown.messages]) == ("/w", [("hi", 2025)])


def test_gemini_old_document_and_its_continuation_are_one_session(home, memory):
    session = Gemini(home).user("early words").assistant("early reply")
    digest = hashlib.sha256(session.cwd.encode()).hexdigest()
    old = home / ".gemini/tmp" / digest / "chats/session-old.json"
    save(home / ".gemini/projects.json", {"projects": {session.cwd: "shop"}})
    save(old, {"sessionId": session.id, "projectHash": digest, "messages": session.records[1:]})
    session.path.unlink()
    memory.sync()
    assert memory.sessions()[0].cwd == session.cwd
    session.write(*list(session.records)).user("rewound words").write(
        {"$rewindTo": session.records[-1]["id"]}
    )
    assert memory.sync().gaps == []
    assert texts(memory, session.id) == ["early words", "early reply", "rewound words"]


def test_gemini_resume_patches_parallel_calls_without_their_names(home, memory):
    calls = [
        {"id": word, "name": "run_shell_command", "args": {"command": f"say {word}"}} for word in ("a", "b")
    ]
    results = [
        {"functionResponse": {"id": word, "response": {"output": f"said {word}"}}} for word in ("a", "b")
    ]
    done = [call | {"result": [result]} for call, result in zip(calls, results, strict=True)]
    session = Gemini(home).user("go").message("gemini", "", toolCalls=done)
    patched = {"id": session.records[-1]["id"], "content": [{"functionCall": call} for call in calls]}
    patched["toolCalls"] = [{"id": call["id"], "result": results} for call in calls]
    session.write({"$patch": {"updates": [patched, patched | {"content": []}]}})
    assert memory.sync().gaps == []
    assert sorted(texts(memory, session.id)) == ["go", "said a", "said b", "say a", "say b"]


def test_hermes_lineage_without_markers(home, memory):
    compressed = Hermes(home).user("long talk").set(end_reason="compression")
    branched = Hermes(home).user("other talk").set(end_reason="branched", ended_at=1)
    carried_on = Hermes(home, row={"parent_session_id": compressed.id}).user("long talk")
    helper = Hermes(home, parent=compressed).user("help")
    old_branch = Hermes(home, row={"parent_session_id": branched.id}).user("other talk")
    memory.sync()
    sessions = by_id(memory.sessions())
    assert [sessions[s.id].relation for s in (carried_on, helper, old_branch)] == [
        "continuation",
        "subagent",
        "fork",
    ]
    assert holders(memory, "long") == [compressed.id]


def test_hermes_rows_edited_replaced_or_structured(home, memory):
    session = Hermes(home, root=home / ".hermes/profiles/work").user("first gnu")
    memory.sync()
    session.execute("UPDATE messages SET content = 'other gnu'")
    memory.sync()
    session.execute("DELETE FROM messages")
    session.user("\0json:" + json.dumps([{"type": "text", "text": "picture gnu"}, {"type": "image_url"}]))
    memory.sync()
    assert sorted(snippets(memory, "gnu")) == ["first gnu", "other gnu", "picture gnu"]
    assert "--profile work" in memory.show(session.id).resume


@pytest.mark.parametrize("Agent", [Hermes, OpenCode, OpenClawDatabase])
def test_live_database_is_read_from_its_wal_while_its_agent_writes(Agent, home, memory):
    session = Agent(home).user("first")
    with closing(sqlite3.connect(session.path, isolation_level=None, timeout=0)) as agent:
        session.options["connection"] = agent
        session.user("second")
        memory.sync()
        main_file = session.path.stat().st_mtime_ns
        session.user("third")
        agent.execute("BEGIN IMMEDIATE")
        assert memory.sync().gaps == []
        assert texts(memory, session.id) == ["first", "second", "third"]
        assert session.path.stat().st_mtime_ns == main_file


@pytest.mark.parametrize(
    ("Agent", "table"), [(OpenCode, "credential"), (OpenClawDatabase, "auth_profile_store")]
)
def test_credentials_never_enter_the_archive(Agent, table, home, store, memory):
    Agent(home).user("hello").insert(table, secret="hunter-two")
    memory.sync()
    assert b"hello" in kept_bytes(store) and b"hunter-two" not in kept_bytes(store)


@pytest.mark.parametrize("Agent", [Hermes, OpenCode, OpenClawDatabase])
def test_database_in_an_unknown_layout_is_a_gap(Agent, home, memory):
    path = Agent(home).path
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE threads_v9 (words)")
    assert "unknown layout" in memory.sync().gaps[0].cause
    path.write_bytes(b"not a database, but long enough to be looked at" * 9)
    assert "database" in memory.sync().gaps[0].cause


def test_opencode_streamed_text_is_one_message(home, memory):
    session = OpenCode(home).assistant("The yak is")
    memory.sync()
    early = memory.search("yak")[0].ref
    session.execute("UPDATE part SET data = ?", json.dumps({"type": "text", "text": "The yak is shaved."}))
    memory.sync()
    for _ in range(2):
        assert snippets(memory, "yak") == texts(memory, early) == ["The yak is shaved."]
        memory.rebuild()


def test_opencode_spilled_output_outlives_its_file(home, memory):
    spilled = home / ".local/share/opencode/tool-output/tool_1"
    save(spilled, "preview and the whole zebu")
    session = OpenCode(home).tool(
        "bash", {"command": "ls"}, "preview…", outputPath="/old/home/tool-output/tool_1"
    )
    memory.sync()
    spilled.unlink()
    session.user("later")
    memory.sync()
    assert texts(memory, session.id) == ["ls", "preview and the whole zebu", "later"]


def test_opencode_file_tree_and_its_partial_migration_are_one_session(home, memory):
    session = OpenCode(home).assistant("migrated")
    storage, first = session.root / "storage", session.records[0][2]
    save(
        storage / f"session/p/{session.id}.json",
        {"id": session.id, "directory": "/work/shop", "title": "Old"},
    )
    for number, text in enumerate(("migrated", "left behind")):
        message = {"id": f"msg{number}", "role": "assistant", "time": {"created": first + number}}
        save(storage / f"message/{session.id}/msg{number}.json", message)
        save(storage / f"part/msg{number}/prt.json", {"type": "text", "text": text})
        assert memory.sync().gaps == []
    assert texts(memory, session.id) == ["migrated", "left behind"]
    assert [found.title for found in memory.sessions()] == ["Old"]
