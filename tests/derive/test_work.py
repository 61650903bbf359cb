"""The work in a session, through `show --work`."""

import pytest
from agents import Claude, having

TOKEN = "ghp_" + "Zq7x" * 9


@pytest.fixture
def work(cli):
    return lambda session, **variables: cli.json("show", session.id, "--work", **variables)


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.mark.parametrize("Agent", having("tools", "results", "reasoning"))
def test_exchanges_and_commands_of_every_agent(Agent, home, work, memory):
    session = Agent(home).user("why so slow?").assistant("Looking.").shell("make bench", "3 s")
    session.assistant("The index is missing.").reason("perhaps more").user("add it").shell("make index", "")
    found = work(session)
    text = {message.ref: message.text for message in memory.show(session.id).messages} | {None: None}
    assert [(text[one["prompt"]], text[one["conclusion"]]) for one in found["exchanges"]] == [
        ("why so slow?", "The index is missing."),
        ("add it", None),
    ]
    assert picked(found["commands"], "text", "failed") == [("make bench", False), ("make index", False)]
    assert text[found["calls"][0]["result"]].endswith("3 s")


def test_parallel_calls_are_paired_by_id_across_syncs(home, work):
    session = Claude(home).user("go")
    for name in "abc":
        session.reply({"type": "tool_use", "id": name, "name": "Bash", "input": {"command": f"make {name}"}})
    assert picked(work(session)["commands"], "failed") == [(None,)] * 3
    session.user(
        [{"type": "tool_result", "tool_use_id": "b", "content": "Exit code 2\nno rule", "is_error": True}]
    )
    session.user([{"type": "tool_result", "tool_use_id": "a", "content": ""}])
    assert picked(work(session)["commands"], "failed", "exit_code") == [
        (False, None),
        (True, 2),
        (None, None),
    ]


def test_files_read_are_apart_from_files_changed(home, work):
    session = Claude(home).tool("Read", {"file_path": "docs/a.md"}, "text")
    session.tool("Edit", {"file_path": "/work/shop/b.py", "old_string": "x = 1", "new_string": ""}, "ok")
    session.tool(
        "Edit", {"file_path": "c.py", "old_string": "y", "new_string": "z"}, "not found", is_error=True
    )
    session.tool("Write", {"file_path": "d.py", "content": f"key = '{TOKEN}'"}, "ok")
    session.tool("mcp__wiki__write", {"path": "page", "content": "hello"}, "ok")
    found = work(session)
    assert found["files_read"] == ["/work/shop/docs/a.md"]
    assert found["files_changed"] == ["/work/shop/b.py", "/work/shop/d.py"]
    assert picked(found["edits"], "kind", "before", "after", "failed") == [
        ("replace", "x = 1", "", False),
        ("replace", "y", "z", True),
        ("write", None, "key = '[masked]'", False),
    ]


PATCH = """*** Begin Patch
*** Update File: a.py
@@ def f():
 keep
-old
+new
*** Add File: b.py
+fresh
*** Delete File: c.py
*** End Patch"""


@pytest.mark.parametrize(
    ("command", "edits"),
    [
        ('git commit -m "$(cat <<\'X\'\nSay "a" > "b\nX\n)" && echo ok > log', [("log", "write", "ok\n")]),
        ("cat > a.py <<'X'\nif a > b: c\nX\nls > /dev/null 2>&1", [("a.py", "write", "if a > b: c\n")]),
        ("cd api && cat <<EOF >> 'my notes'\nmore\nEOF", [("api/my notes", "append", "more\n")]),
        ('echo "a > b" | sudo tee -a log', [("log", "append", "a > b\n")]),
        ("sed -i '' 's/a>b/c/' one two", [("one", "replace", None), ("two", "replace", None)]),
        ("make 2> errors > out", [("out", "write", None)]),
        ("git commit -m \"$(cat <<'EOF'\nx -> y\nEOF\n)\"; echo hi > $TMP/x # > no", []),
        ("python -c 'print(1 > 2)'; grep -c '>' a; sed -n 1p a", []),
        (
            f"apply_patch <<'X'\n{PATCH}\nX",
            [("a.py", "replace", "keep\nnew\n"), ("b.py", "write", "fresh\n"), ("c.py", "delete", None)],
        ),
    ],
)
def test_what_a_shell_command_plainly_writes(home, work, command, edits):
    found = picked(work(Claude(home).shell(command, ""))["edits"], "path", "kind", "after")
    assert found == [(f"/work/shop/{path}", *rest) for path, *rest in edits]


def test_branches_and_the_commits_that_it_made(home, work):
    session = Claude(home).user("go", gitBranch="fix/carts").shell("cat old.log", "[main 1111111] Not ours")
    session.shell("git add -A && git commit -m Carts", "[fix/carts 2b3c4d5] Keep carts\n 1 file changed")
    found = work(session)
    assert found["branches"] == ["fix/carts"]
    assert picked(found["commits"], "hash", "branch", "subject") == [("2b3c4d5", "fix/carts", "Keep carts")]


def test_plans_and_the_task_list_as_it_last_stood(home, work, cli):
    session = Claude(home).tool("ExitPlanMode", {"plan": "# Cards"}, "approved")
    for status in ("pending", "completed"):
        session.tool("TodoWrite", {"todos": [{"content": "Design", "status": status}]}, "ok")
    for number, subject in enumerate(("Build", "Ship"), start=7):
        session.tool(
            "TaskCreate", {"subject": subject, "description": "at length"}, f"Task #{number} created"
        )
    session.tool("TaskUpdate", {"taskId": "8", "status": "in_progress"}, "Updated task #8")
    found = work(session)
    assert picked(found["plans"], "text") == [("# Cards",)]
    assert picked(found["tasks"], "text", "status") == [
        ("Design", "completed"), ("Build", "pending"), ("Ship", "in_progress"),
    ]  # fmt: skip
    assert "[in_progress] Ship" in cli("show", session.id, "--work").stdout


def test_work_obeys_forgetting_and_exclusion_and_outlives_its_source(home, store, cli, work, memory):
    session = Claude(home).user("go", gitBranch="quagga").shell("echo quagga > quagga.txt", "")
    memory.forget(text="quagga")
    session.path.unlink()
    memory.rebuild()
    found = work(session)
    assert "quagga" not in str(found) and found["edits"][0]["after"] == "[forgotten]\n"
    cli("show", session.id, "--work", status=1, THREADKEEP_EXCLUDE_PROJECTS="shop")
