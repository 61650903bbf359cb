"""Aider's Markdown: who wrote what, what it did, where it is found, and the keys in it."""

import re
import shutil
from datetime import UTC, datetime

import pytest
from agents import Claude
from agents.aider import BANNER, Aider
from helpers import holders, repository, sql, texts
from readings import fields, labelled, said, spent, typed, work
from residue import traces

MARKDOWN = "#### A heading  \n\n> A quote.\n\n```\n#### not a prompt\n\n> npm test\n```\n\n#### The end"


def block(path, before, after):
    return f"{path}\n```python\n<<<<<<< SEARCH\n{before}=======\n{after}>>>>>>> REPLACE\n```"


def test_the_models_own_headings_and_quotes_stay_its_own(home, memory):
    session = (
        Aider(home).user("> pasted\n\n#### twice").assistant(f"See:\n\n{MARKDOWN}").user("yes").user("yes")
    )
    assert said(memory, session) == [
        ("user", "> pasted\n\n#### twice"),
        ("assistant", f"See:\n\n{MARKDOWN}"),
        ("user", "yes"),
        ("user", "yes"),
    ]


def test_history_without_its_trailing_spaces_reads_the_same(home, memory):
    reply = "Run:\n\n```\n\n> npm test\n```"
    session = Aider(home).user("one\ntwo").assistant(reply).output("Added a.py to the chat").user("three")
    session.path.write_text(re.sub(r"(?m) +$", "", session.path.read_text()))
    assert said(memory, session) == [
        ("user", "one\ntwo"),
        ("assistant", reply),
        ("tool", "Added a.py to the chat"),
        ("user", "three"),
    ]


def test_message_of_several_lines_is_aiders_to_its_end(home, memory):
    report = "2 failed\n    \n\n>       assert total == 3\nE   AssertionError"
    session = Aider(home).user("/test pytest").output(report, "Added 5 lines.").assistant("I see.")
    assert said(memory, session) == [
        ("user", "/test pytest"),
        ("tool", "pytest"),
        ("tool", f"{report}\nAdded 5 lines."),
        ("assistant", "I see."),
    ]


def test_prompts_that_aider_writes_are_not_the_users(home, memory):
    session = (
        Aider(home).user("/ask why so slow?").user(" why so slow?").assistant("An index.").user("An index.")
    )
    session.user("<blank>").user("/help undo").user("# Question:  undo\n\n# Relevant docs:\n\nA manual.")
    session.user("/lint").user("# Fix any errors below, if possible.\n\nE402")
    session.user("Add file to the chat? (Y)es/(N)o/(A)ll/(S)kip all/(D)on't ask again [Yes]: a")
    assert typed(memory, session) == ["/ask why so slow?", "An index.", "/help undo", "/lint"]
    assert [hit.role for hit in memory.search("E402")] == ["tool"]


def test_title_is_the_first_request_and_not_the_files_added_for_it(home, memory):
    Aider(home).user("/add src/cart.py tests/test_cart.py").user("/ask why is\nthe total off?").user("fix it")
    memory.sync()
    assert memory.sessions()[0].title == "why is the total off?"


def test_architects_reply_is_not_said_again_by_the_user(home, memory):
    session = Aider(home, banner=(BANNER[0], "Model: o1 with architect edit format")).user("speed it up")
    session.reason("Hm.").assistant("Add an index.\n\nOn `cart_id`.").user("Add an index.\n\nOn `cart_id`.")
    assert typed(memory, session.assistant("Done.").user("thanks")) == ["speed it up", "thanks"]


def test_applied_edits_commits_commands_and_usage(home, cli):
    session = Aider(home).user("round it")
    edits = (
        block("src/cart.py", "x = 1\n", "x = 2\n"),
        block("new.py", "", "y\n"),
        block("cart.md", "a\n", "b\n"),
    )
    spending = "Tokens: 12k sent, 1.5k cache write, 9.0k cache hit, 1,016 received."
    spending += "\nCost: $0.02 message, $0.50 session."
    session.assistant("\n\n".join(edits), spending).output(
        "Applied edit to src/cart.py", "Applied edit to new.py"
    )
    session.output("Commit 1a2b3c4 Round the total", "Running pytest -q").user("/model mini")
    session.output("Model: mini with whole edit format").user("list it").assistant("a.txt\n```\nhello\n```")
    found = work(cli, session.output("Applied edit to a.txt"))
    assert fields(found["edits"], "path", "kind", "before", "after") == [
        (f"{session.cwd}/src/cart.py", "replace", "x = 1\n", "x = 2\n"),
        (f"{session.cwd}/new.py", "append", None, "y\n"),
        (f"{session.cwd}/a.txt", "write", None, "hello\n"),
    ]
    assert [run["text"] for run in found["commands"]] == ["git commit", "pytest -q"]
    assert "1a2b3c4" in found["commits"][0].values() and "Round the total" in found["commits"][0].values()
    assert spent(cli, session) == {"openai/coder": (1500, 1016, 9000, 0.02), "mini": (2500, 16, 0, None)}


def test_output_that_goes_on_after_a_sync_is_one_message(home, memory):
    session = Aider(home).user("go").output("Retrying in 1 second...")
    memory.sync()
    session.output("Retrying in 2 seconds...")
    assert labelled(memory, session)[1:] == [
        ("tool", "notice", "Retrying in 1 second...\nRetrying in 2 seconds...")
    ]


@pytest.mark.parametrize(
    "arguments",
    ["--api-key a={}", "--set-env A_KEY={}", "--message one  \n\ntwo --api-key a={}", "--api-k a={}"],
)
def test_keys_on_the_command_line_and_in_the_settings_stay_out(home, store, memory, arguments):
    session = Aider(home, arguments=arguments.format("zq7okapi4token")).user("/settings")
    session.output("Defaults:\n  --x: 1\n\nOption settings:\n  - api_key: ['a=zq7okapi4token']").user(
        "go"
    ).assistant("Yes.")
    assert [text for _, text in said(memory, session)] == ["/settings", "go", "Yes."]
    assert traces(store, "zq7okapi4token") == []


def test_launches_are_sessions_in_local_time_and_idle_ones_are_none(home, store, cli):
    at = datetime(2026, 7, 1, 9, 0, tzinfo=UTC)
    Aider(home, at=at).user("first")
    Aider(home, shares_project=True)
    Aider(home, at=at, shares_project=True).user("first")
    Aider(home, at=at, cwd="other").user("first")
    cli("sync", TZ="JST-9")
    assert [session["started"][:16] for session in cli.json("sessions")["sessions"]] == [
        "2026-07-01T00:00"
    ] * 3
    assert len(sql(store, "SELECT 1 FROM sessions")) == 3


def test_reply_of_a_second_aider_in_the_project_is_kept(home, memory):
    first = Aider(home).user("slow question")
    Aider(home, banner=(), shares_project=True)
    first.assistant("The late heron answer.")
    assert memory.sync().gaps == [] and len(holders(memory, "heron")) == 1


def test_history_is_found_at_the_top_of_any_agents_repository(home, tmp_path, memory):
    session = Aider(home, root=tmp_path / "far away").user("distant marmot")
    (inner := repository(session.path.parent) / "src").mkdir()
    memory.sync()
    assert holders(memory, "marmot") == []
    Claude(home, cwd=inner).user("hello")
    memory.sync()
    memory.sync()
    assert holders(memory, "marmot") == [session.id]


@pytest.mark.parametrize(("root", "below"), [("aider:{}", "clients/acme"), ("{}", "")])
def test_roots_name_a_folder_of_projects(home, tmp_path, open_memory, root, below):
    session = Aider(home, root=tmp_path / "jobs" / below, cwd="shop").user("named newt")
    (tmp_path / "jobs/link").symlink_to(home)
    memory = open_memory(THREADKEEP_ROOTS=root.format(tmp_path / "jobs"))
    assert memory.sync().gaps == [] and [one.cwd for one in memory.sessions()] == [session.cwd]


def test_moved_project_keeps_its_sessions_and_an_emptied_history_takes_none(home, memory):
    session = Aider(home).user("the gecko plan")
    memory.sync()
    shutil.move(session.root, home / "src")
    memory.sync()
    assert [(one.id, one.cwd) for one in memory.sessions()] == [(session.id, str(home / "src/work/shop"))]
    (home / "src/work/shop" / session.path.name).write_text("")
    memory.sync()
    assert texts(memory, session.id) == ["the gecko plan"] and not memory.sessions()[0].on_disk


def test_relative_variable_counts_from_each_project(home, open_memory):
    session = Aider(home).user("renamed vole")
    session.path.rename(session.path.with_name("chat.md"))
    assert typed(open_memory(AIDER_CHAT_HISTORY_FILE="chat.md"), session) == ["renamed vole"]
