"""When a command fails as one did before, the hook tells what mended it. Otherwise it is silent."""

import json
import subprocess
import sys

import pytest
from agents.base import new_id
from helpers import sql
from work_history import GitProject

from threadkeep.upkeep.doctor.hook_failures import recent

REFUSED = "Error: connect ECONNREFUSED 127.0.0.1:5433 at /w/db.js:41"
REJECTED = (
    "To example.com:acme/shop.git\n ! [rejected] main -> main (fetch first)\n"
    "error: failed to push some refs to 'example.com:acme/shop.git'\nhint: use 'git pull' first."
)
UNFORMATTED = (
    "./src/cart.ts format ━━━\n\n  × Formatter would have printed the following content:\n\nFound 1 error."
)
CAUSE = "The test database is not running, so I need to start its container first."


@pytest.fixture
def hook(cli, shop, store, memory):
    """What a session is told when its command fails. It is a new session, unless one is named."""

    def fail(command, output, session=None, cwd=None, env=None, **fields):
        memory.sync()
        event = {"session_id": session or new_id(), "cwd": str(cwd or shop.folder), "tool_name": "Bash"}
        event |= {"tool_input": {"command": command}, "error": f"Exit code 1\n{output}", **fields}
        printed = cli("hook", "claude-code", "failure", input=json.dumps(event), **env or {}).stdout
        assert recent(str(store)) == [] and len(printed.encode()) <= 1500
        return json.loads(printed)["hookSpecificOutput"]["additionalContext"] if printed else ""

    return fail


def mended(shop):
    session = shop.session("run the tests").run("make itest", REFUSED, 2).run("ls").assistant(CAUSE)
    return session.run("docker compose up -d testdb").run("make itest", "12 passed")


def test_the_hint_has_the_remedy_the_reason_and_a_ref_and_is_said_once(shop, hook, cli):
    session = mended(shop)
    heading, *quotes = hook("make itest", REFUSED.replace("41", "57"), "today").splitlines()
    assert f"claude-code:{session.id}" in heading
    assert quotes == [
        f"> {REFUSED}",
        "> Ran: docker compose up -d testdb",
        "> The same command then passed.",
        f"> Explained: {CAUSE}",
    ]
    assert "ECONNREFUSED" in cli("show", heading.partition("(ref ")[2].partition(")")[0]).stdout
    assert hook("make itest", REFUSED, "today") == ""


def test_the_same_words_may_be_another_failure(shop, hook):
    mended(shop)
    assert hook("make itest", REFUSED.replace("5433", "6379")) == ""
    assert hook("docker compose up -d testdb && make itest", REFUSED) == ""
    assert hook("make itest", "Error: unused variable in cart.js") == hook("grep -r TODO src", "") == ""


def test_a_session_is_not_told_of_itself_its_forks_or_its_parent(shop, hook):
    session = mended(shop)
    fork = shop.session("go on", fork_of=session)
    assert hook("make itest", REFUSED, session.id) == hook("make itest", REFUSED, fork.id) == ""
    assert hook("make itest", REFUSED, session.id, agent_id="helper") == ""
    said = hook("make itest", REFUSED)
    assert session.id in said and "sessions" not in said


def test_a_sealed_project_keeps_its_remedies(shop, home, hook):
    mended(shop)
    blog = GitProject(home, "blog", "https://example.com/acme/blog.git")
    sealed = {"THREADKEEP_SEALED_PROJECTS": str(shop.folder)}
    assert hook("make itest", REFUSED, cwd=blog.folder, env=sealed) == ""
    assert "testdb" in hook("make itest", REFUSED, env=sealed)


@pytest.mark.parametrize(
    ("failed", "error", "steps", "again", "remedy"),
    [
        (
            "git push origin a",
            REJECTED,
            ["git pull --rebase && git push origin a"],
            "git push",
            "git pull --rebase",
        ),
        ("bun run lint", UNFORMATTED, ["bun run lint:fix", "bun run lint"], "bun run lint 2>&1", "lint:fix"),
        (
            "gh pr diff 8 --stat",
            "unknown flag: --stat",
            ["gh pr diff 8 --name-only"],
            "gh pr diff 9 --stat",
            "--name-only",
        ),
        (
            "ruff check a",
            "sh: command not found: ruff",
            ["uv run ruff check a"],
            "ruff check .",
            "with `uv run`",
        ),
        ("npm test", 'npm error Missing script: "test"', ["cd web && npm test"], "npm test", "cd web"),
        (
            "go test ./e2e",
            "package shop/e2e: build constraints exclude all Go files in /w/e2e",
            ["go test -tags=e2e ./e2e"],
            "go test -v ./e2e",
            "-tags=e2e",
        ),
    ],
    ids=["push", "formatter", "option", "tool", "folder", "build tag"],
)
def test_one_clear_case_is_enough(shop, hook, failed, error, steps, again, remedy):
    session = shop.session("get on").run(failed, error, 1)
    for step in steps:
        session.run(step)
    assert remedy in hook(again, error)


@pytest.mark.parametrize(
    ("failed", "error", "then"),
    [
        ("git commit -m x", "error: the hook refused this commit", "git commit --no-verify -m x"),
        ("git push", REJECTED, "git push --force"),
        ("pytest tests/a.py", "E   OSError: the fixture could not be read", "pytest -k quick tests/a.py"),
        ("cd web && npm test", "sh: cd: no such file or directory: web", "npm test"),
        ("make itest", REFUSED, "make itest"),
    ],
    ids=["unverified", "forced", "fewer tests", "left in a folder", "retried"],
)
def test_getting_round_a_failure_is_not_passed_on(shop, hook, failed, error, then):
    for _ in range(2):
        shop.session("get on").run(failed, error, 1).run(then)
    assert hook(failed, error) == ""


@pytest.mark.parametrize(
    "error",
    ["src/cart.go:12:2: undefined: roundCents", "--- FAIL: TestCart (0.01s)", "AssertionError: 1 is not 2"],
)
def test_an_edit_to_the_code_being_written_is_not_passed_on(shop, hook, error):
    for _ in range(2):
        session = shop.session("write it").run("make check", error, 1)
        session.create("src/cart.go", "func roundCents() {}\n").run("gofmt -w src").run("make check")
    assert hook("make check", error) == ""


def test_an_edit_is_passed_on_if_all_is_as_it_was(shop, hook):
    error = "RuntimeError: DATABASE_URL is not set"
    session = shop.session("start it").run("make serve", error, 1)
    session.create(".env.test", "DATABASE_URL=sqlite://\n").run("make serve")
    assert "> Edited .env.test:\n> + DATABASE_URL=sqlite://" in hook("make serve", error)
    assert hook("make serve", f"{error}\nOSError: the disk is full") == ""


def test_a_remedy_is_outvoted_by_sessions_that_needed_another(shop, hook):
    mended(shop)
    for _ in range(2):
        session = shop.session("run the tests").run("make itest", REFUSED, 2)
        session.run("brew services start postgresql").run("make itest")
    said = hook("make itest", REFUSED)
    assert "brew services start" in said and "2 sessions" in said and "docker" not in said


def report(style, name, call):
    return {
        "golangci": f"[lint] {name}:3:2: Error return value of `{call}` is not checked (errcheck)\n"
        f"[lint] \t{call}()\n[lint] \t^\n[lint] ERROR task failed",
        "ruff": f"{name}:3:2: S110 `{call}` is not checked\nFound 1 error.",
        "eslint": f"/w/{name}\n  3:2  error  {call} is not awaited  no-floating-promises\n\n✖ 1 problem",
    }[style]


@pytest.mark.parametrize("style", ["golangci", "ruff", "eslint"])
def test_a_linters_rule_gets_the_habit_that_sessions_share(shop, hook, style):
    def meet(name, call, written, is_accepted=True):
        shop.put(name, f"start()\n{call}()\n")
        session = shop.session("lint it").run("make lint", report(style, name, call), 1)
        session.edit(name, f"{call}()", written)
        session.run("make lint", *(("ok",) if is_accepted else (report(style, name, call), 1)))

    now = report(style, "new.go", "Flush")
    meet("a.go", "Close", "must(Close())")
    meet("b.go", "Sync", "Other()")
    meet("c.go", "Seek", "must(Seek())", is_accepted=False)
    assert hook("make lint", now) == ""
    meet("d.go", "Remove", "must(Remove())")
    said = hook("make lint", now, "today")
    assert "> - Remove()\n> + must(Remove())" in said and "2 sessions" in said
    assert hook("make lint", report(style, "newer.go", "Write"), "today") == ""


def test_silencing_a_linter_comes_with_a_way_that_does_not(shop, hook):
    ways = {"a.go": "if Close() != nil { panic(1) }", "b.go": "Close() //nolint", "c.go": "Close() //nolint"}
    for name, written in ways.items():
        shop.put(name, "Close()\n")
        session = shop.session("lint it").run("make lint", report("golangci", name, "Close"), 1)
        session.edit(name, "Close()", written).run("make lint")
    said = hook("make lint", report("golangci", "new.go", "Flush"))
    assert "> + Close() //nolint" in said and said.endswith("> + if Close() != nil { panic(1) }")


def test_a_remedy_may_come_in_a_later_sync(shop, hook):
    session = shop.session("run the tests").run("make itest", REFUSED, 2)
    assert hook("make itest", REFUSED) == ""
    session.run("docker compose up -d testdb")
    assert hook("make itest", REFUSED) == ""
    session.run("make itest")
    assert "testdb" in hook("make itest", REFUSED)


def test_what_is_kept_of_a_remedy_is_masked_rebuilt_and_forgotten(shop, hook, memory, store):
    token, error = "ghp_" + "Zq7x" * 9, "fatal: the release server refused the login"
    session = (
        shop.session("ship").run("./deploy", error, 1).run(f"gh auth login {token} wombat").run("./deploy")
    )
    shop.session("list").run("./list", "fatal: no token was given", 1).run(f"./list --token {token}")
    said = hook("./deploy", error)
    assert "gh auth login [masked] wombat" in said and token not in str(sql(store, "SELECT * FROM mendings"))
    assert "wombat" not in hook("./deploy", error, env={"THREADKEEP_SECRET_PATTERNS": "wom.at"})
    session.path.unlink()
    memory.rebuild()
    assert hook("./deploy", error) == said
    memory.forget(text="wombat")
    assert "wombat" not in str(sql(store, "SELECT * FROM mendings")) + hook("./deploy", error)
    memory.forget(session.id)
    assert hook("./deploy", error) == ""


def test_speaking_reads_no_record(shop, home, store, memory):
    mended(shop)
    memory.sync()
    event = {
        "session_id": "new",
        "cwd": str(shop.folder),
        "tool_name": "Bash",
        "error": f"Exit code 1\n{REFUSED}",
    }
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "threadkeep", "hook", "claude-code", "failure"],
        env={"HOME": str(home), "THREADKEEP_HOME": str(store)},
        input=json.dumps(event | {"tool_input": {"command": "make itest"}}),
        capture_output=True,
        text=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "testdb" in done.stdout and "threadkeep.work.precedents" in loaded
    assert not {"zstandard", "tantivy", "re2", "subprocess", "threadkeep.derive.loading"} & loaded


OUTAGE = "Error: upstream registry returned 503 Service Unavailable"


@pytest.mark.parametrize(
    ("step", "again", "reply"),
    [
        ("mkdir -p notes", "make deploy", "Done."),
        ("git commit -am 'tidy the registry'", "make deploy", "Done."),
        ("gh pr create --fill", "make deploy", "Done."),
        ("README.md", "make deploy", "Done."),
        ("cart.py", "make deploy", "Done."),
        ("ls", "make -j2 deploy", "Done."),
        ("npm install left-pad", "make deploy", "That was transient, and the retry worked."),
    ],
)
def test_what_merely_came_next_is_not_told(shop, hook, memory, step, again, reply):
    session = shop.session("ship it").run("make deploy", OUTAGE, 1)
    if step.endswith((".md", ".py")):
        session.create(step, "hello\n")
    else:
        session.run(step)
    session.run(again).assistant(reply)
    assert hook("make deploy", OUTAGE) == ""
    (fix,) = memory.fixes(OUTAGE)
    assert fix.strength == "weak" and "may be chance" in fix.evidence


@pytest.mark.parametrize(
    ("error", "step"),
    [
        ("bash: ./run.sh: Permission denied", "chmod +x run.sh"),
        ("Error: cannot write the report to out/sum.txt", "mkdir -p out"),
        ("Error: the bundle has a stale chunk", "rm -rf node_modules/.cache"),
    ],
)
def test_a_file_command_is_told_if_it_bears_on_the_error(shop, hook, error, step):
    shop.session("run it").run("./run.sh", error, 1).run(step).run("./run.sh")
    assert f"Ran: {step}" in hook("./run.sh", error)


EXISTS = 'Error: relation "orders" already exists'


def recreated(shop):
    session = shop.session("migrate, and never drop a column").run("make migrate", EXISTS, 1)
    return session.run("dropdb shop_dev && createdb shop_dev").run("make migrate").assistant("Shall I push?")


@pytest.mark.parametrize(
    "prompts",
    [
        ["No! Never drop that database, it had my data. That was the wrong fix."],
        ["undo that"],
        ["Nein! Das war falsch."],
        ["where are my orders?", "Please don't use dropdb here."],
    ],
)
def test_a_remedy_that_the_person_rejected_is_not_told(shop, hook, memory, prompts):
    recreated(shop)
    session = recreated(shop)
    assert "dropdb" in hook("make migrate", EXISTS)
    for prompt in prompts:
        session.user(prompt).assistant("I see.")
    assert hook("make migrate", EXISTS) == ""
    (fix,) = memory.fixes(EXISTS)
    assert fix.strength == "weak" and fix.evidence.endswith(f"objected: {prompts[-1]}")


@pytest.mark.parametrize(
    "prompts", [["No, thanks."], ["Don't push yet."], ["Don't forget shop_dev."], ["add a logo", "undo that"]]
)
def test_an_objection_to_something_else_leaves_a_remedy(shop, hook, prompts):
    session = recreated(shop)
    for prompt in prompts:
        session.user(prompt).assistant("I see.")
    assert "dropdb" in hook("make migrate", EXISTS)


def test_a_habit_that_the_person_forbade_is_not_told(shop, hook):
    for name in ("a.go", "b.go", "c.go", "d.go"):
        shop.put(name, "Close()\n")
        session = shop.session("lint it").run("make lint", report("golangci", name, "Close"), 1)
        session.edit(name, "Close()", "Close() //nolint").run("make lint")
    assert "nolint" in hook("make lint", report("golangci", "new.go", "Flush"))
    session.user("Never add nolint.")
    assert hook("make lint", report("golangci", "new.go", "Flush")) == ""


def test_a_subagents_remedy_is_rejected_in_the_session_above(shop, hook):
    parent = shop.session("get the migration to run")
    child = shop.session("Migrate. Do not drop tests.", parent=parent).run("make migrate", EXISTS, 1)
    child.run("dropdb shop_dev").run("make migrate")
    assert "dropdb" in hook("make migrate", EXISTS)
    parent.user("You deleted my data")
    assert hook("make migrate", EXISTS) == ""


def test_an_objection_is_masked_and_forgotten(shop, memory, store):
    token = "ghp_" + "Zq7x" * 9
    session = recreated(shop).user(f"Never drop the wombat data or {token}")
    memory.sync()
    assert "wombat" in (kept := str(sql(store, "SELECT * FROM objections"))) and token not in kept
    memory.forget(text="wombat")
    assert "wombat" not in str(sql(store, "SELECT * FROM objections"))
    memory.forget(session.id)
    assert sql(store, "SELECT * FROM objections") == []
