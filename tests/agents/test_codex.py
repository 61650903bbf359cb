"""Codex: who spoke, and the work that its rollouts record."""

import json

import pytest
from agents import Codex
from agents.base import line, new_id
from helpers import by_id, snippets, texts
from readings import fields, said, work

PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@\n-float\n+Decimal\n*** End Patch"


def call(thread, name, call_id, **arguments):
    return thread.item("function_call", name=name, call_id=call_id, arguments=json.dumps(arguments))


def output(thread, call_id, text, heading=None):
    text = f"Chunk ID: a1\nWall time: 1.0 seconds\n{heading}\nOutput:\n{text}" if heading else text
    return thread.item("function_call_output", call_id=call_id, output=text)


def script(thread, call_id, source, **numbered):
    item = {"type": "custom_tool_call", "name": "exec", "call_id": call_id, "input": source}
    return thread.line("response_item", item, **numbered)


def completed(thread, kind, /, **item):
    return thread.line(
        "event_msg", {"type": "item_completed", "item": {"type": kind, "id": new_id(), **item}}
    )


def ran(thread, command, printed, code, **item):
    words = ["/bin/bash", "-lc", command]
    return completed(
        thread, "CommandExecution", command=words, aggregated_output=printed, exit_code=code, **item
    )


def counted(thread, total, last):
    def counts(tokens):
        return {"input_tokens": tokens, "cached_input_tokens": tokens // 2, "output_tokens": tokens // 10}

    info = {"total_token_usage": counts(total), "last_token_usage": counts(last)}
    return thread.line("event_msg", {"type": "token_count", "info": info})


@pytest.mark.parametrize(
    ("filed", "expected"),
    [
        (
            "# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\nRename it",
            [("user", "Rename it"), ("tool", "# Context from my IDE setup:\n\n## Active file: a.py")],
        ),
        (
            "# Files mentioned by the user:\n## b.png: /b.png\n## My request:\n",
            [("tool", "# Files mentioned by the user:\n## b.png: /b.png\n## My request:")],
        ),
        (
            '<in-app-browser-context a="b">One tab</in-app-browser-context>\n\n## My request for Codex:\nGo',
            [("user", "Go"), ("tool", "One tab")],
        ),
        ("<user_action><results>No faults</results></user_action>", [("tool", "No faults")]),
        ('<hook_prompt hook_run_id="1">Run the linter</hook_prompt>', [("tool", "Run the linter")]),
        ("<goal_context>Keep on. <objective>Ship</objective></goal_context>", [("tool", "Ship")]),
        (
            '<subagent_notification>{"status": {"completed": "Green"}}</subagent_notification>',
            [("tool", "Green")],
        ),
        (
            "<user_shell_command><command>pwd</command><result>Exit code: 0\nOutput:\n/w</result>"
            "</user_shell_command>",
            [("user", "pwd"), ("tool", "/w")],
        ),
        (
            '<send_user_message_question_reply>[{"question": "Tabs?", "answer": "Spaces"}]'
            "</send_user_message_question_reply>",
            [("user", "Spaces")],
        ),
        ("<realtime_delegation><input>a &amp; b</input></realtime_delegation>", [("user", "a & b")]),
        ("<skill>A manual</skill>", []),
        ("<skill> is a tag that I never close", [("user", "<skill> is a tag that I never close")]),
        ("<image> tags render badly", [("user", "<image> tags render badly")]),
    ],
)
def test_only_a_persons_words_are_the_users(home, memory, filed, expected):
    assert said(memory, Codex(home).user(filed)) == expected


def test_an_approval_review_is_no_prompt_and_repeats_no_history(home, memory):
    thread = Codex(home).user("delete the staging bucket")
    header = {"source": {"subagent": {"other": "guardian"}}, "parent_thread_id": thread.id}
    review = Codex(home, header=header).user(
        "The following is the Codex agent history to assess.\n>>> TRANSCRIPT START\n"
        "[1] user: delete the staging bucket\n>>> TRANSCRIPT END\nPlanned: rm"
    )
    review.user("Assess the next action").assistant("allow")
    assert [role for role, _ in said(memory, review)] == ["tool", "tool", "assistant"]
    assert snippets(memory, "staging") == ["delete the staging bucket"]
    assert by_id(memory.sessions())[review.id].title == "Approval review"


def test_goals_speech_and_answers_are_the_users_once(home, memory):
    def goal(objective, used):
        thread.line(
            "event_msg", {"type": "thread_goal_updated", "goal": {"objective": objective, "used": used}}
        )

    thread = Codex(home)
    goal("Ship it", 0)
    thread.user(
        '<codex_internal_context source="user_goal">\nUser set the goal: "Ship it"\n</codex_internal_context>'
    )
    goal("Ship it", 900)
    thread.line("realtime_item", {"type": "transcript_segment", "id": "s", "role": "user", "text": "use red"})
    thread.user("<realtime_delegation><input>Apply a red theme</input></realtime_delegation>")
    call(thread, "request_user_input", "q", questions=[{"id": "db", "question": "Which store?"}])
    answers = [{"question": "Which store?", "answer": "Postgres"}]
    thread.line("retained_context", {"type": "verified_answer", "call_id": "q", "questions": answers})
    output(thread, "q", json.dumps({"answers": {"db": {"answers": ["Postgres"]}}}))
    output(
        call(thread, "request_user_input", "r"), "r", '{"answers": {"x": {"answers": ["user_note: v16"]}}}'
    )
    call(thread, "create_goal", "g", objective="Tidy up")
    goal("Tidy up", 0)
    assert [text for role, text in said(memory, thread) if role == "user"] == [
        "Ship it",
        "use red",
        "Postgres",
        "v16",
    ]


def test_mail_is_a_prompt_only_when_it_sets_a_task(home, memory):
    thread = Codex(home)
    for author, recipient, content, starts in [
        ("/root", "/root/w", "Count the crates", True),
        ("/root", "/root/w", "The dock is shut", False),
        ("/root/w/x", "/root/w", "Nine crates", True),
    ]:
        mail = {"author": author, "recipient": recipient, "content": content, "trigger_turn": starts}
        thread.line("inter_agent_communication", mail)
    thread.line("dynamic_tools_updated", {"tools": [{"description": "Opens a door for you"}]})
    assert [role for role, _ in said(memory, thread)] == ["user", "tool", "tool"]


@pytest.mark.parametrize("is_enveloped", [False, True])
def test_a_repeated_yes_with_no_id_is_kept(home, memory, is_enveloped):
    thread = Codex(home)
    for role, text in [("user", "yes"), ("assistant", "Sure?"), ("user", "yes"), ("user", "yes")]:
        item = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
        enveloped = {"timestamp": "2026-06-01T10:00:00Z", "type": "response_item", "payload": item}
        thread.raw(line(enveloped if is_enveloped else item).encode())
        memory.sync()
    assert texts(memory, thread.id) == ["yes", "Sure?", "yes", "yes"]
    memory.rebuild()
    assert texts(memory, thread.id) == ["yes", "Sure?", "yes", "yes"]


def test_shell_calls_have_their_outcome_even_when_silent_or_slow(home, memory, cli):
    thread = Codex(home, header={"git": {"branch": "rounding"}}).user("go")
    call(thread, "exec_command", "a", cmd="sed -n 1,9p cart.py | head -n 3", workdir="/work/shop/src")
    call(thread, "exec_command", "b", cmd="test -f missing")
    ran(thread, "sed -n 1,9p cart.py | head -n 3", "import os", 0, id="a", cwd="file:///work/shop/src")
    output(thread, "b", "", "Process exited with code 1")
    output(thread, "a", "import os", "Process exited with code 0")
    call(thread, "shell", "c", command=["bash", "-lc", "make"])
    output(thread, "c", json.dumps({"output": "no rule", "metadata": {"exit_code": 2}}))
    output(
        call(thread, "exec_command", "d", cmd="pytest"),
        "d",
        "collecting",
        "Process running with session ID 7",
    )
    output(call(thread, "write_stdin", "e", session_id=7), "e", "1 failed", "Process exited with code 1")
    done = work(cli, thread)
    assert sorted(fields(done["commands"], "text", "failed", "exit_code")) == [
        ("make", True, 2),
        ("pytest", True, 1),
        ("sed -n 1,9p cart.py | head -n 3", False, 0),
        ("test -f missing", True, 1),
    ]
    assert memory.show(done["calls"][-2]["result"], context=0).messages[0].text == "1 failed"
    assert (done["files_read"], done["branches"]) == (["/work/shop/src/cart.py"], ["rounding"])
    assert snippets(memory, "import") == ["import os"]


def test_commands_of_scripts_count_once_each(home, cli):
    thread = Codex(home).user("go")
    script(thread, "one", 'text(await tools.exec_command({cmd: "echo \\"a\\""}))', ordinal=1)
    ran(thread, 'echo "a"', "a", 0)
    script(
        thread, "two", "await tools.exec_command({cmd: 'ls'}); await tools.exec_command({cmd: x})", ordinal=2
    )
    ran(thread, "ls", "", 0)
    ran(thread, "rm out", "denied", 1, cwd="file:///work/my%20shop")
    script(thread, "legacy", "await tools.exec_command({cmd: `pwd`}); tools.exec_command({cmd: 'cd ' + x})")
    assert fields(work(cli, thread)["commands"], "text", "folder", "exit_code") == [
        ('echo "a"', None, 0),
        ("ls", None, 0),
        ("rm out", "/work/my shop", 1),
        ("pwd", None, None),
    ]


def test_output_that_only_starts_like_an_events_is_kept(home, memory):
    thread = ran(script(Codex(home), "s", "text(await check())"), "true", "ok", 0)
    output(thread, "s", "ok, but the quota is spent")
    output(call(thread, "exec_command", "j", cmd="cat j"), "j", '{"output": "dist", "owner": "tapir"}')
    memory.sync()
    assert len(snippets(memory, "quota tapir")) == 2


def test_an_output_in_two_wrappers_has_its_exit_code(home, memory, cli):
    thread = call(Codex(home), "exec_command", "a", cmd="apply_patch < p")
    output(
        thread, "a", "Exit code: 1\nWall time: 0 seconds\nOutput:\nNo such file", "Original token count: 3"
    )
    assert fields(work(cli, thread)["commands"], "failed", "exit_code") == [(True, 1)]
    assert texts(memory, thread.id)[-1] == "No such file"


def test_edits_count_once_whoever_tells_of_them(home, cli):
    thread = Codex(home).user("go")
    hunk = {"type": "update", "unified_diff": "@@ -1 +1 @@\n-float\n+Decimal\n"}
    thread.item("custom_tool_call", name="apply_patch", call_id="p", input=PATCH)
    completed(thread, "FileChange", id="p", changes={"/work/shop/cart.py": hunk}, status="completed")
    thread.item("custom_tool_call", name="apply_patch", call_id="q", input=PATCH.replace("cart", "tax"))
    output(thread, "q", "apply_patch verification failed: no such lines")
    script(thread, "s", f"await tools.apply_patch(`{PATCH}`)", ordinal=1)
    changes = {
        "/work/shop/a.py": hunk | {"move_path": "/work/shop/b.py"},
        "/n.py": {"type": "add", "content": "x"},
    }
    completed(thread, "FileChange", changes=changes, status="completed")
    assert fields(work(cli, thread)["edits"], "path", "kind", "before", "after", "failed") == [
        ("/work/shop/cart.py", "replace", "float\n", "Decimal\n", False),
        ("/work/shop/tax.py", "replace", "float\n", "Decimal\n", True),
        ("/work/shop/a.py", "delete", None, None, False),
        ("/work/shop/b.py", "replace", "float\n", "Decimal\n", False),
        ("/n.py", "write", None, "x", False),
    ]


def test_plans_and_task_lists(home, cli):
    thread = completed(Codex(home).user("go"), "Plan", text="# Use Decimal")
    call(thread, "update_plan", "a", plan=[{"step": "Read", "status": "in_progress"}])
    assert fields(work(cli, thread)["tasks"], "text", "status") == [("Read", "in_progress")]
    script(thread, "b", 'await tools.update_plan({plan: [{step: "Read", status: "completed"}]})', ordinal=1)
    done = work(cli, thread)
    assert fields(done["tasks"], "text", "status") == [("Read", "completed")]
    assert fields(done["plans"], "text") == [("# Use Decimal",)]


def test_usage_records_outrank_running_totals(home, cli):
    thread = Codex(home).user("go").line("turn_context", {"model": "gpt-a"})
    counts = {
        "input_tokens": 100,
        "cached_input_tokens": 60,
        "cache_write_input_tokens": 10,
        "output_tokens": 7,
    }
    counted(thread.line("token_usage_record", {"response_id": "r", "usage": counts}), 100, 100)
    assert fields(
        work(cli, thread)["usage"], "model", "calls", "input", "cache_read", "cache_write", "output"
    ) == [("gpt-a", 1, 30, 60, 10, 7)]


@pytest.mark.parametrize("context", [{}, {"turn_id": "t"}])
def test_running_totals_count_each_call_once_across_replays(home, cli, context):
    thread = Codex(home).user("go").line("turn_context", {"model": "gpt-a", **context})
    thread.line("event_msg", {"type": "token_count", "info": None})
    for total, last in [(100, 100), (100, 100), (200, 100), (200, 6000)]:
        counted(thread, total, last)
    fork = counted(Codex(home, fork_of=thread).user("again"), 240, 40)
    child = counted(Codex(home, parent=thread).user("help"), 20, 20)
    paged = counted(Codex(home, fork_of=thread, header={"history_base": {"thread_id": thread.id}}), 200, 100)
    counted(paged.assistant("so"), 260, 60)
    assert [
        fields(work(cli, one)["usage"], "calls", "input", "output") for one in (thread, fork, child, paged)
    ] == [
        [(2, 100, 20)],
        [(1, 20, 4)],
        [(1, 10, 2)],
        [(1, 30, 6)],
    ]


def test_a_subagent_has_its_call_and_its_own_task_and_resumes_through_its_parent(home, memory, cli):
    thread = Codex(home).user("Speed up the whole checkout")
    first, second = Codex(home, parent=thread).user("Profile the cart"), Codex(home, parent=thread)
    call(thread, "spawn_agent", "a", message="Profile the cart", fork_context=True)
    output(thread, "a", json.dumps({"agent_id": first.id}))
    call(thread, "spawn_agent", "b", task_name="tax")
    completed(thread, "SubAgentActivity", id="b", kind="started", agent_thread_id=second.id)
    assert fields(work(cli, thread)["calls"], "subagent") == [(f"codex:{first.id}",), (f"codex:{second.id}",)]
    assert by_id(memory.sessions())[first.id].title == "Profile the cart"
    assert memory.show(first.id).resume.endswith(f"codex resume {thread.id}")


def test_an_archived_fork_has_no_resume_command(home, memory):
    fork = Codex(home, fork_of=Codex(home).user("first")).user("second")
    (home / ".codex/archived_sessions").mkdir()
    fork.path.rename(home / ".codex/archived_sessions" / fork.path.name)
    memory.sync()
    assert "codex resume" not in (memory.show(fork.id).resume or "")
