"""Claude Code as people use it: who spoke, sub-agents, plans and its usage."""

import json
import os

import pytest
from agents import Claude
from agents.base import line
from agents.files import save
from helpers import by_id, holders, snippets, texts

REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def said(memory, session):
    memory.sync()
    return [(message.role, message.text) for message in memory.show(session.id).messages]


def queued(session, text, operation="enqueue"):
    record = {"type": "queue-operation", "operation": operation, "timestamp": session.iso()}
    return session.write(record | ({"content": text} if text else {}))


def test_a_prompt_that_only_the_queue_has_is_the_users(home, memory):
    session = queued(queued(Claude(home).user("add a page"), "in zloty"), None, "remove").assistant("done")
    assert said(memory, session) == [("user", "add a page"), ("user", "in zloty"), ("assistant", "done")]


@pytest.mark.parametrize("is_synced_between", [False, True])
def test_a_queued_prompt_that_comes_again_is_there_once(home, memory, is_synced_between):
    session = queued(Claude(home).user("yes"), "yes").assistant("working")
    refs = []
    if is_synced_between:
        memory.sync()
        refs = [message.ref for message in memory.show(session.id).messages]
    queued(session, None, "dequeue").user("yes")
    assert said(memory, session) == [("user", "yes"), ("assistant", "working"), ("user", "yes")]
    memory.rebuild()
    assert all(memory.show(ref).session.id == session.id for ref in refs)


def test_refusals_and_answers_are_the_users(home, cli, memory):
    session = Claude(home).tool("Bash", {"command": "make wipe"}, f"{REFUSAL}keep the ledger", is_error=True)
    answer = (
        'User has answered your questions: "Engine?"="mariadb", "When?"="say "now"". You can now continue.'
    )
    session.tool("AskUserQuestion", {"questions": [{"question": "Engine?"}]}, answer)
    session.shell("cat log", f"quoted: {REFUSAL}not mine")
    assert [text for role, text in said(memory, session) if role == "user"] == [
        "keep the ledger",
        'mariadb\nsay "now"',
    ]
    assert cli.json("show", session.id, "--work")["commands"][0]["failed"]


@pytest.mark.parametrize(
    ("text", "extra", "expected"),
    [
        (
            "<command-message>audit</command-message>\n<command-name>/audit</command-name>",
            {},
            ("user", "/audit"),
        ),
        ("<command-name>/exit</command-name>\n<command-args></command-args>", {}, None),
        (
            '<channel source="sms">pay Ann</channel>',
            {"isMeta": True, "origin": {"kind": "channel"}},
            ("user", "pay Ann"),
        ),
        ('<teammate-message teammate_id="b">drop it</teammate-message>', {}, ("tool", "drop it")),
        ("wake up", {"isMeta": True, "origin": {"kind": "scheduler"}}, ("tool", "wake up")),
        ("<ci-monitor-event>A check failed.</ci-monitor-event>", {}, ("tool", "A check failed.")),
        ("<bash-notification><summary>It ended</summary></bash-notification>", {}, ("tool", "It ended")),
        ("Operation stopped by hook: locked", {}, ("tool", "Operation stopped by hook: locked")),
        ("why this? Operation stopped by hook: x", {}, ("user", "why this? Operation stopped by hook: x")),
        ("<div>is this valid?</div>", {}, ("user", "<div>is this valid?</div>")),
    ],
)
def test_who_spoke(home, memory, text, extra, expected):
    assert said(memory, Claude(home).assistant("hello").user(text, **extra))[1:] == (
        [expected] if expected else []
    )


def test_a_recap_is_a_summary(home, memory):
    session = Claude(home).user("go")
    session.write(
        {"type": "system", "subtype": "away_summary", "content": "Halfway. (disable recaps in /config)"}
    )
    assert said(memory, session)[1] == ("summary", "Halfway.")


def test_records_that_share_a_line_or_have_no_words_are_no_gap(home, memory):
    session = Claude(home)
    session.raw(b'ant","uuid":"5328-d5","timestamp":"2026-01-19T15:46:21.800Z"}\n')
    session.raw((line(session.record("user", "one")).strip() + line(session.record("user", "two"))).encode())
    session.write({"type": "moved-to", "folder": "/Users/zoë/my old shop"})
    assert said(memory, session) == [("user", "one"), ("user", "two")] and memory.sync().gaps == []
    memory.forget(text="type")
    assert texts(memory, session.id) == ["one", "two"]


def test_a_transcript_one_folder_too_deep_is_read(home, memory):
    session = Claude(home).user("caraway")
    (deeper := session.path.parent / session.path.parent.name).mkdir()
    session.path.rename(deeper / session.path.name)
    assert said(memory, session) == [("user", "caraway")]


def spawn(home):
    parent = Claude(home).user("tidy the shop")
    task = {"description": "Count the carts", "prompt": "count them"}
    parent.reply({"type": "tool_use", "id": "call", "name": "Task", "input": task})
    child = Claude(home, id="a1b2", parent=parent).user("count them").shell("wc carts", "7 walrus")
    for record in child.records:
        inner = {name: record[name] for name in ("type", "message", "uuid", "timestamp")}
        data = {"type": "agent_progress", "agentId": child.id, "message": inner}
        parent.write({"type": "progress", "data": data, "parentToolUseID": "call", "cwd": parent.cwd})
    return parent, child


@pytest.mark.parametrize("has_file", [False, True])
def test_a_subagent_is_read_once_even_if_only_its_parents_progress_has_it(home, cli, memory, has_file):
    parent, child = spawn(home)
    if not has_file:
        child.path.unlink()
    assert said(memory, child) == [("user", "count them"), ("tool", "wc carts"), ("tool", "7 walrus")]
    memory.rebuild()
    session = by_id(memory.sessions())[child.id]
    assert (session.relation, session.parent, session.title) == ("subagent", parent.id, "Count the carts")
    assert holders(memory, "walrus") == [child.id] and session.messages == 3
    assert session.on_disk and bool(session.path) == has_file
    assert cli.json("show", parent.id, "--work")["calls"][0]["subagent"] == f"claude-code:{child.id}"


@pytest.mark.parametrize("is_also_alone", [False, True])
def test_its_remarks_are_read_from_the_history_in_a_progress_record(home, memory, is_also_alone):
    parent = Claude(home).user("tidy the shop")
    child = Claude(home, id="a1b2", parent=parent).user("count them").assistant("I will use wc.")
    child.shell("wc carts", "7").assistant("Now the rest.").shell("wc orders", "9")
    child.path.unlink()
    for count, record in enumerate(child.records, 1):
        if is_also_alone or record["type"] == "user" or "tool_use" in str(record["message"]["content"]):
            data = {"agentId": child.id, "message": record, "normalizedMessages": child.records[1:count]}
            parent.write({"type": "progress", "data": {"type": "agent_progress", **data}})
    texts = [text for _, text in said(memory, child)]
    assert texts == ["count them", "I will use wc.", "wc carts", "7", "Now the rest.", "wc orders", "9"]


def test_such_a_subagent_stays_forgotten(home, memory):
    _, child = spawn(home)
    child.path.unlink()
    memory.forget(child.id)
    memory.rebuild()
    assert snippets(memory, "walrus") == []


def test_a_session_that_carries_out_a_plan_continues_the_one_that_made_it(home, memory):
    planner = Claude(home).user("we need gift cards")
    trailer = f"If you need specific details from before exiting plan mode, read it all at: {planner.path}"
    builder = Claude(home).user(
        f"Implement the following plan:\n\n# Plan: Gift cards\n\nSell them.\n\n{trailer}"
    )
    assert said(memory, builder)[0][1].endswith("Sell them.")
    session = memory.show(builder.id).session
    assert (session.relation, session.parent, session.title) == ("continuation", planner.id, "Gift cards")


def test_a_reply_counts_once_at_its_largest_and_a_fork_inherits_none(home, cli):
    def reply(session, name, output):
        record = session.record("assistant", [{"type": "text", "text": f"{name} {output}"}])
        usage = {"input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 100}
        record["message"] |= {"id": name, "model": "opus", "usage": usage}
        session.write(record)
        cli("sync")

    def usage(session):
        rows = cli.json("show", session.id, "--work")["usage"]
        return [(row["model"], row["calls"], row["input"], row["output"], row["cache_read"]) for row in rows]

    session = Claude(home)
    for output in (1, 50):
        reply(session, "first", output)
    reply(fork := Claude(home, fork_of=session), "second", 7)
    calls = [{"sent": {"model": "haiku"}}, {"came": {"requestId": "r", "usage": {"input_tokens": 5}}}]
    path = session.path.with_suffix("") / "subagents/model-calls/calls.jsonl.record"
    save(path, "".join(line({"attachment": call}) for call in calls))
    assert usage(session) == [("haiku", 1, 5, 0, 0), ("opus", 1, 10, 50, 100)]
    assert usage(fork) == [("opus", 1, 10, 7, 100)]


def test_the_server_acts_as_the_session_that_its_host_has_moved_on_to(home, cli):
    first, second = Claude(home).user("one"), Claude(home).user("two")
    save(state := home / f".claude/sessions/{os.getpid()}.json", {"sessionId": first.id})
    with cli.mcp("--tools", "family", cwd=home, CLAUDE_CODE_SESSION_ID=first.id) as server:
        assert server.json("session_rename", name="early")["session"] == f"claude-code:{first.id}"
        state.write_text(json.dumps({"sessionId": second.id}))
        assert server.json("session_rename", name="late")["session"] == f"claude-code:{second.id}"
