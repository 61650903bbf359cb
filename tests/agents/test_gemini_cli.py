"""Gemini CLI: who spoke, what a compaction copies, and the work that its logs record."""

import json

import pytest
from agents import Gemini
from agents.base import new_id
from helpers import texts
from readings import fields, said, work

SNAPSHOT = "<state_snapshot>So far</state_snapshot>"


def call(session, name, arguments, response, status="success", **more):
    made = {"id": new_id(), "name": name, "args": arguments, "status": status, **more}
    if response:
        made["result"] = [{"functionResponse": {"id": made["id"], "name": name, "response": response}}]
    session.message("gemini", "", toolCalls=[made])
    return session.message("user", made.get("result", []))


@pytest.mark.parametrize(
    ("filed", "shown", "expected"),
    [
        ("System: Please continue.", None, [("tool", "System: Please continue.")]),
        ("Please continue.", "Fix the cart", [("tool", "Please continue.")]),
        ("Please continue.", None, [("user", "Please continue.")]),
        ("System: Ubuntu 24.04", None, [("user", "System: Ubuntu 24.04")]),
        (
            "Here is the user's editor context as a JSON object. {}",
            None,
            [("tool", "Here is the user's editor context as a JSON object. {}")],
        ),
        (
            "User steering update:\n<user_input>\nskip docs\n</user_input>\nObey.",
            None,
            [("user", "skip docs")],
        ),
        (
            "I ran the following shell command:\n```sh\npwd\n```\n\n"
            "This produced the following result:\n```\n/w\n```",
            None,
            [("user", "pwd"), ("tool", "/w")],
        ),
        ("A long template", "/review", [("user", "/review")]),
    ],
)
def test_only_a_persons_words_are_the_users(home, memory, filed, shown, expected):
    assert said(memory, Gemini(home).message("user", [{"text": filed}], displayContent=shown)) == expected


def test_answers_and_feedback_on_a_plan_are_the_users(home, memory):
    session = call(
        Gemini(home), "ask_user", {"questions": ["Which?"]}, {"output": '{"answers": {"0": "Blue"}}'}
    )
    rejected = "Plan rejected. User feedback: too big\n\nThe plan is stored at: /p.md"
    call(session, "exit_plan_mode", {}, {"output": rejected})
    assert [text for role, text in said(memory, session) if role == "user"] == ["Blue", "too big"]


@pytest.mark.parametrize("is_instant", [True, False])
@pytest.mark.parametrize("next_prompt", ["now the taxes", "yes"])
def test_a_compactions_copies_are_told_by_content_whatever_their_time(home, memory, is_instant, next_prompt):
    session = Gemini(home).user("yes").assistant("Sure?").user("yes").tool("ls", {"command": "ls"}, "a b")
    session.assistant("Done")
    tail = session.records[3:]
    del tail[1]
    session.user(SNAPSHOT)
    moment = session.records[-1]["timestamp"]
    session.assistant("Got it. Thanks for the additional context!")
    for record in tail:
        memory.sync()
        copy = json.loads(json.dumps(record).replace("a b", "a [cut]"))
        session.write(copy | {"id": new_id(), "timestamp": moment if is_instant else session.iso()})
    session.write({"$patch": {"removeIds": [record["id"] for record in tail]}})
    session.message("user", next_prompt, timestamp=session.records[-2]["timestamp"])
    memory.sync()
    assert texts(memory, session.id) == ["yes", "Sure?", "yes", "ls", "a b", "Done", "So far", next_prompt]


def test_a_prompt_in_the_same_instant_as_a_summary_is_kept(home, memory):
    session = Gemini(home).user("first").user(SNAPSHOT)
    session.message("user", "second", timestamp=session.records[-1]["timestamp"])
    assert [text for _, text in said(memory, session)] == ["first", "So far", "second"]


def test_a_repeated_yes_with_no_id_is_kept(home, memory):
    messages = [{"type": "user", "content": "yes"}, {"type": "gemini", "content": "Sure?"}] * 2
    log = Gemini(home).write(*messages)
    document = log.path.with_name("session-old.json")
    for length in (3, 4):
        document.write_text(json.dumps({"sessionId": "old", "messages": messages[:length]}))
        assert memory.sync().gaps == []
    assert texts(memory, log.id) == texts(memory, "old") == ["yes", "Sure?"] * 2


def test_sandboxed_sessions_are_found_and_resume_in_the_sandbox(home, memory):
    session = Gemini(home, root=home / ".cache/.gemini").user("boxed in")
    assert said(memory, session) == [("user", "boxed in")]
    assert memory.show(session.id).resume == f"cd /work/shop && gemini --sandbox --resume {session.id}"


def test_the_work_of_calls(home, cli):
    session = Gemini(home).user("go")
    for command, response, status in [
        ("ls", {"output": "Output: Exit Code: 9 is bad\nProcess Group PGID: 7"}, "success"),
        ("make", {"output": "Output: no rule\nExit Code: 2\nProcess Group PGID: 7"}, "success"),
        ("rm -r /", {"error": "[Operation Cancelled]"}, "cancelled"),
        ("sleep 9", None, "scheduled"),
    ]:
        call(session, "run_shell_command", {"command": command}, response, status)
    call(session, "read_file", {"file_path": "a.py"}, None)
    call(session, "mcp_wiki_read", {"path": "Refunds"}, {"output": "a page"})
    call(session, "replace", {"file_path": "a.py", "old_string": "x", "new_string": "y"}, {"output": "ok"})
    call(session, "write_todos", {"todos": [{"description": "Test", "status": "pending"}]}, {"output": "ok"})
    plan = {"file_path": "/h/.gemini/tmp/shop/1/plans/p.md", "content": "# Plan"}
    call(session, "write_file", plan, {"output": "ok"})
    child = Gemini(home, parent=session).user("Audit the log")
    call(session, "invoke_agent", {"prompt": "Audit the log"}, {"output": "clean"}, agentId=child.id)
    done = work(cli, session)
    assert fields(done["commands"], "text", "failed", "exit_code") == [
        ("ls", False, 0),
        ("make", True, 2),
        ("rm -r /", True, None),
        ("sleep 9", None, None),
    ]
    assert done["files_read"] == ["/work/shop/a.py"]
    assert fields(done["edits"], "path", "before", "after")[0] == ("/work/shop/a.py", "x", "y")
    assert (fields(done["tasks"], "text"), fields(done["plans"], "text")) == ([("Test",)], [("# Plan",)])
    assert done["calls"][-1]["subagent"] == f"gemini-cli:{child.id}"


def test_usage_counts_a_rewritten_or_imported_reply_once(home, cli):
    tokens = {"input": 100, "cached": 60, "tool": 5, "output": 7, "thoughts": 3}
    session = Gemini(home).user("go").message("gemini", "ok", tokens=None, model="g")
    session.write(*[session.records[-1] | {"tokens": tokens}] * 2)
    fork = Gemini(home, fork_of=session).message("gemini", "more", tokens=tokens, model="g")
    for one in (session, fork):
        assert fields(work(cli, one)["usage"], "model", "calls", "input", "cache_read", "output") == [
            ("g", 1, 45, 60, 10)
        ]
