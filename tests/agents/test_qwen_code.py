"""Qwen Code: who spoke, the files that lie apart from a session, its hooks and its setup."""

import json

import pytest
from agents import Claude
from agents.files import save
from agents.qwen_code import SHELL, Qwen, report
from helpers import holders
from readings import labelled, outcomes, said, spawned, spent, typed

from threadkeep.agents import AGENTS

SKILL = "Base directory for this skill: /opt/qwen/bundled/loop\n# Loop\n<skill-args>every hour</skill-args>\n"
ERROR = "Error: connect ECONNREFUSED 127.0.0.1:5433"


def test_only_a_persons_words_are_the_users(home, memory):
    session = Qwen(home).user("see @a.py", "\n--- Content from referenced files ---", "x = 2")
    session.user(
        "\n[User message received during tool execution]: skip docs", subtype="mid_turn_user_message"
    )
    done = (
        "<task-notification>\n<summary>Agent done.</summary>\n<result>Three.</result>\n</task-notification>"
    )
    session.user(done, subtype="notification", provenance="system")
    session.user("check the deploy", subtype="cron", provenance="system")
    session.user("<teammate_message>hi</teammate_message>", subtype="notification", provenance="system")
    answers = "User has provided the following answers:\n\n**DB**: Postgres\n**Port**: 5433"
    session.tool("ask_user_question", {"questions": ["Which?"]}, answers)
    assert [row for row in labelled(memory, session) if row[1] not in ("ask_user_question", "output")] == [
        ("user", "", "see @a.py"),
        ("user", "", "skip docs"),
        ("tool", "notice", "Agent done.\nThree."),
        ("tool", "notice", "check the deploy"),
        ("tool", "mail", "<teammate_message>hi</teammate_message>"),
        ("user", "answer", "Postgres\n5433"),
    ]


def test_a_command_is_what_was_typed_and_not_what_it_expands_to(home, memory):
    session = Qwen(home).command("/loop daily", True).user(SKILL).command("/stats", False).user("plain")
    session.command("/init", True).user("Write a QWEN.md.").user(SKILL)  # The last as `qwen -p` records it.
    assert typed(memory, session) == ["/loop daily", "plain", "/init", "/loop every hour"]


def test_a_command_has_its_output_and_exit_code_without_our_hint(home, cli, memory):
    hint = "\n\n[threadkeep recall] This error was met before.\n&gt; docker compose up"
    session = Qwen(home).shell("true", "").shell("cat log", report("make", "old", 9))
    session.tool(SHELL, {"command": "make"}, report("make", ERROR, 2) + hint, failed=True)
    assert outcomes(cli, session) == [("true", False, 0), ("cat log", False, 0), ("make", True, 2)]
    assert said(memory, session)[-1] == ("tool", ERROR)


def test_a_recall_through_the_tool_that_loads_others_is_not_evidence(home, memory):
    arguments = {"name": "mcp__threadkeep__memory_recall", "arguments": {"query": "narwhal"}}
    assert said(memory, Qwen(home).user("hi").tool("tool_call", arguments, "a narwhal")) == [("user", "hi")]


def test_a_quick_compression_adds_no_summary(home, memory):
    session = Qwen(home).user("first").assistant("second")
    session.system("chat_compression", compressedHistory=[record["message"] for record in session.records])
    session.compact("so far").compact("so far")
    assert said(memory, session) == [("user", "first"), ("assistant", "second"), ("summary", "so far")]


@pytest.mark.parametrize(("total", "output"), [(130, 30), (150, 50)])
def test_usage_is_counted_once_whichever_way_thoughts_are(home, cli, total, output):
    counts = {"input": 100, "cached_content": 60, "output": 30, "thoughts": 20, "total": total}
    event = {f"{name}_token_count": count for name, count in counts.items()}
    session = Qwen(home).user("hi")
    session.system(
        "ui_telemetry", uiEvent={"event.name": "qwen-code.api_response", "model": "coder", **event}
    )
    session.assistant("hello", usageMetadata={"promptTokenCount": 100, "candidatesTokenCount": 30})
    assert spent(cli, session)["coder"][:3] == (40, output, 60)


def test_a_subagent_is_tied_to_its_call_and_its_mail_is_not_its_task(home, cli, memory):
    root = Qwen(home).user("delegate").tool("agent", {"prompt": "count"}, "launched")
    call = root.records[-1]["toolCallResult"]["callId"]
    child = Qwen(home, parent=root, meta={"toolUseId": call, "description": "Count carts"})
    child.system("agent_bootstrap", history=[root.records[0]["message"]]).user("count")
    child.system("agent_launch_prompt", displayText="count").user("faster", externalInputKind="message")
    assert spawned(cli, root) == [child.id]
    assert labelled(memory, child) == [("user", "", "count"), ("tool", "mail", "faster")]
    assert memory.show(child.id).session.title == "Count carts"


def test_files_that_lie_apart_belong_to_their_session(home, memory):
    session, other = Qwen(home, cwd="/work/my_shop").user("build"), Qwen(home).user("other")
    output = home / ".qwen/tmp" / ("9e" * 32) / "run_shell_command_558c.output"
    save(output, report("make", "undefined zebra_init"))
    session.tool(SHELL, {"command": "make"}, f"The full output has been saved to: {output}\nTo read it")
    save(home / f".qwen/plans/{session.id}.md", "Plan the okapi")
    save(session.project / "memory/MEMORY.md", "The okapi is shy")
    save(other.path.with_suffix(".ledger.jsonl"), {"promptId": "okapi"})
    assert memory.sync().gaps == []
    assert holders(memory, "zebra_init") == [session.id]
    assert [hit.project for hit in memory.search("okapi")] == ["/work/my_shop"] * 2


def test_the_setting_moves_sessions_and_an_archived_one_stays_one(home, memory):
    save(home / ".qwen/settings.json", {"advanced": {"runtimeOutputDir": "~/runs"}})
    session = Qwen(home, root=home / "runs").user("hi")
    memory.sync()
    (archive := session.path.parent / "archive").mkdir()
    session.path.rename(archive / session.path.name)
    assert said(memory, session) == [("user", "hi")] and memory.show(session.id).no_resume


def test_a_chat_with_other_people_is_sealed(home, memory):
    session = Qwen(home).system("session_source", sourceType="channel", sourceId="telegram").user("hi")
    memory.sync()
    assert [(one.channel, one.peer) for one in memory.sessions()] == [("telegram", session.id)]


def test_only_a_command_that_ended_badly_is_a_failure():
    def failure(error, tool=SHELL):
        event = {"tool_name": tool, "tool_input": {"command": "make"}, "error": error}
        return AGENTS["qwen-code"].host.failure(event)

    assert failure(report("make", ERROR, 2)) == ("make", ERROR)
    assert failure(report("make", ERROR, "(none)")) is failure(report("make", ERROR, 2), "edit") is None


def test_a_chat_is_not_told_of_the_owners_work(home, cli):
    Claude(home).user("Move the carts to Postgres.").assistant("Done.")
    cli("sync")
    event = {"session_id": "s1", "cwd": "/work/shop", "hook_event_name": "SessionStart", "source": "startup"}
    assert "Move the carts" in cli("hook", "qwen-code", "start", input=json.dumps(event)).stdout
    chat = event | {"session_id": "s2", "source_type": "channel", "source_id": "telegram"}
    assert "Move the carts" not in cli("hook", "qwen-code", "start", input=json.dumps(chat)).stdout


def test_setup_adds_to_the_settings_and_is_undone(home, cli):
    save(path := home / ".qwen/settings.json", mine := '{\n  "permissions": {"allow": ["edit"]}\n}\n')
    cli("setup", "qwen-code", "--yes", "--allow-tools")
    settings = json.loads(path.read_text())
    assert settings["mcpServers"]["threadkeep"]["args"][-1] == "mcp"
    assert {"edit", "mcp__threadkeep__memory_recall"} <= set(settings["permissions"]["allow"])
    (failure,) = settings["hooks"]["PostToolUseFailure"]
    assert failure["matcher"] == SHELL and failure["hooks"][0]["command"].endswith("hook qwen-code failure")
    assert (home / ".qwen/skills/threadkeep/SKILL.md").exists()
    cli("setup", "qwen-code", "--yes", "--remove")
    assert path.read_text() == mine


def test_replies_give_the_usage_where_no_telemetry_does(home, memory):
    counts = {"promptTokenCount": 90, "candidatesTokenCount": 4, "cachedContentTokenCount": 20}
    session = Qwen(home).user("go")
    reply = {"type": "assistant", "uuid": "u", "message": {"parts": [{"text": "ok"}]}, "model": "coder"}
    session.write(reply | {"timestamp": session.iso(), "usageMetadata": counts})
    memory.sync()
    (row,) = memory.usage("model").rows
    assert (row.name, row.input, row.cache_read, row.output) == ("coder", 70, 20, 4)
