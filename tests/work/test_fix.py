"""From an error to what made it go away."""

import subprocess
import sys

import pytest
from agents import Codex
from helpers import sql

ERROR = "Error: connect ECONNREFUSED 127.0.0.1:5433 at /w/db.js:41"


@pytest.fixture
def fixes(memory):
    def ask(error, **filters):
        memory.sync()
        return memory.fixes(error, **filters)

    return ask


def steps(found):
    return [[step.text for step in fix.steps] for fix in found]


def mended(shop):
    session = shop.session("run the tests").run("make itest", ERROR, 2).run("ls").run("git status")
    session.assistant("The test database is not running, so I need to start it.")
    return session.run("docker compose up -d testdb").run("make itest 2>&1 | tail -5", "12 passed")


@pytest.mark.parametrize(
    "error",
    [
        ERROR,
        "\x1b[31mError:\x1b[0m connect ECONNREFUSED 10.0.0.7:6000 at C:\\src\\db.js:57\r\n",
        "2026-04-01T10:00:00Z [db] Error: connect ECONNREFUSED 127.0.0.1:1 at /tmp/3f2a9c1d/db.js:9",
        "building\n" * 50_000 + ERROR + "\ncleaning up" * 50_000 + "\nmake: *** [itest] Error 2",
        "ECONNREFUSED",
    ],
    ids=["same", "coloured", "logged", "buried", "typed"],
)
def test_an_error_leads_to_what_changed_something(shop, fixes, error):
    session = mended(shop)
    (fix,) = found = fixes(error)
    assert (fix.session, fix.error, fix.command) == (session.id, ERROR, "make itest")
    assert steps(found) == [["docker compose up -d testdb"]] and "not running" in fix.explanation.text


def test_an_error_that_does_not_call_itself_one(shop, fixes):
    error = "go: updates to go.mod needed; to update it:\n\tgo mod tidy"
    shop.session("test it").run("go test ./...", error, 1).run("go mod tidy").run("go test ./...")
    assert steps(fixes("downloading\n" * 500 + error)) == [["go mod tidy"]]


def test_what_merely_came_next_is_no_fix(shop, fixes):
    shop.session("never run again").run("make itest", ERROR, 2).run("npm install left-pad")
    shop.session("only a retry").run("make itest", ERROR, 2).run("cat db.js").run("make itest")
    shop.session("no help").run("make itest", ERROR, 2).run("npm install pg").run("make itest", ERROR, 2)
    shop.session("another test").run("pytest a.py", ERROR, 1).run("pip install x").run("pytest b.py")
    shop.session("only quoted").run("grep -r Error logs", ERROR).run("rm logs").run("grep -r Error logs")
    shop.session("is it mine?").run("npm test", ERROR, 1).run("git stash && npm test")
    assert (found := fixes(ERROR)) == [] and "came up 6 times" in found.warnings[0]
    assert fixes("Error: something quite else") == []


def test_only_the_last_attempt_and_the_edits_that_the_error_names_count(shop, fixes):
    error = "src/cart.go:12:2: undefined: roundCents"
    session = shop.session("build it").run("go build ./... | head", error).run("go mod tidy")
    session.run("go build ./... | head", error).create("README.md", "Hello\n")
    session.create("src/money.go", "func roundCents() {}\n").run("go build ./...", "")
    (fix,) = fixes("pkg/other.go:99:1: undefined: roundCents")
    assert [(step.path, step.text) for step in fix.steps] == [
        (str(shop / "src/money.go"), "+ func roundCents() {}")
    ]
    assert fix.strength == "likely" and fixes("a.go:1:1: undefined: somethingElse") == []


def test_a_changed_command_is_a_fix_and_repetition_makes_it_strong(shop, fixes):
    error = "ImportError: No module named sympy"
    first = shop.session("try it").run("python a.py", error, 1).run("python3 a.py")
    assert [fix.strength for fix in fixes(error)] == ["likely"]
    shop.session("go on", fork_of=first)
    assert [fix.times for fix in fixes(error)] == [1]
    shop.session("try this").run("python b.py", error, 1).run("which python").run("python3 b.py")
    (fix,) = fixes(error)
    assert (fix.strength, fix.times) == ("strong", 2) and "with `python3` for `python`" in fix.evidence


def test_a_line_that_passing_commands_print_too_is_passed_over(shop, fixes):
    noise = "AttributeError: 'NoneType' object has no attribute 'loader'"
    session = shop.session("run it").run("python3 x.py", noise).run("make itest", f"{noise}\n{ERROR}", 2)
    session.run("docker compose up -d testdb").run("make itest", noise)
    assert [fix.error for fix in fixes(f"{noise}\n{ERROR}")] == [ERROR] and fixes(noise) == []


def test_only_the_past_is_known_and_a_result_may_come_in_a_later_sync(shop, fixes):
    session = shop.session("run the tests")
    session.reply({"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "make itest"}})
    assert fixes(ERROR) == []
    session.user([{"type": "tool_result", "tool_use_id": "t1", "content": ERROR, "is_error": True}])
    session.run("docker compose up -d testdb")
    before_the_rerun = shop.time
    session.run("make itest")
    assert len(fixes(ERROR)) == 1 and fixes(ERROR, until=before_the_rerun) == []


def test_failures_are_masked_rebuilt_and_forgotten_with_their_messages(shop, fixes, memory, store, cli):
    token = "ghp_" + "Zq7x" * 9
    error = f"fatal: the wombat server refused {token}"
    session = (
        shop.session("push").run("./deploy", error, 1).run(f"gh auth login --token {token}").run("./deploy")
    )
    said = cli("fix", "-", input=error).stdout
    assert "gh auth login" in said and token not in said
    assert token.lower() not in str(sql(store, "SELECT * FROM failures"))
    session.path.unlink()
    memory.rebuild()
    assert len(fixes(error)) == 1
    memory.forget(text="wombat")
    assert "wombat" not in str(sql(store, "SELECT * FROM failures"))
    memory.forget(session.id)
    assert sql(store, "SELECT * FROM failures") == []


def test_a_failure_shows_through_codexs_heading(shop, home, fixes):
    session = Codex(home, cwd=shop.folder).user("run the tests")
    runs = (("make", 2, ERROR), ("npm install", 0, "added 1"), ("make", 0, "ok"))
    for number, (command, status, output) in enumerate(runs):
        heading = f"Command: sh -c '{command}\n'\nChunk ID: 1\nProcess exited with code {status}\nOutput:\n"
        session.item(
            "function_call", name="exec_command", arguments=f'{{"cmd": "{command}"}}', call_id=f"c{number}"
        )
        session.item("function_call_output", call_id=f"c{number}", output=heading + output)
    assert steps(fixes(ERROR)) == [["npm install"]]


def test_finding_fixes_loads_nothing_heavy():
    code = "import sys, threadkeep.work.fixes; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], env={}, capture_output=True, text=True
    ).stdout.split()
    assert "threadkeep.work.fixes" in loaded
    assert not {"tantivy", "re2", "msgspec", "subprocess", "threadkeep.search"} & set(loaded)
