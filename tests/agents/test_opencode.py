"""Who spoke in OpenCode, its work and its usage."""

import json

import pytest
from agents import OpenCode
from readings import labelled, outcomes, spawned, spent, typed, work

REPLY = {"role": "assistant", "modelID": "m"}
TOKENS = {"input": 100, "output": 10, "reasoning": 4, "cache": {"read": 50, "write": 0}}


def call(session, tool, **state):
    part = {"type": "tool", "tool": tool, "callID": f"call-{len(session.records)}", "state": state}
    return session.part(REPLY, part)


def test_answers_refusals_and_own_commands_are_the_users(home, memory):
    session = OpenCode(home).tool(
        "question", {}, "User has answered", answers=[["Postgres", "Redis"], ["no"]]
    )
    error = "The user rejected permission to use this specific tool call with the following feedback: keep it"
    call(session, "bash", status="error", input={"command": "rm a"}, error=error)
    session.boilerplate("The following tool was executed by the user").shell("git status", "clean")
    session.shell("ls", "a")
    assert typed(memory, session) == ["Postgres\nRedis\nno", "keep it", "!git status"]


def test_its_own_notices(home, memory):
    error = {"name": "APIError", "data": {"message": "quota used up"}}
    session = OpenCode(home).part(REPLY | {"error": error}, {"type": "step-start"})
    session.part({"role": "user"}, {"type": "text", "ignored": True, "text": "Pruned 3 results"})
    assert labelled(memory, session) == [
        ("tool", "notice", "quota used up"),
        ("tool", "notice", "Pruned 3 results"),
    ]


def test_outcomes_and_changed_files(home, cli):
    session = OpenCode(home).tool("bash", {"command": "false"}, "", exit=1)
    call(session, "bash", status="running", input={"command": "sleep 9"})
    session.part(REPLY, {"type": "patch", "files": ["/work/shop/a.py"]})
    assert outcomes(cli, session) == [("false", True, 1), ("sleep 9", None, None)]
    assert work(cli, session)["files_changed"] == ["/work/shop/a.py"]


def test_a_subagent_is_linked_to_its_first_call(home, cli):
    parent = OpenCode(home).user("go")
    child = OpenCode(home, parent=parent).user("read the logs")
    for prompt in ("read the logs", "once more"):
        parent.tool("task", {"prompt": prompt}, "done", sessionId=child.id)
    assert spawned(cli, parent) == [child.id, None]


@pytest.mark.parametrize(("total", "output"), [(160, 10), (164, 14)])
def test_usage_comes_late_and_a_fork_does_not_repeat_it(home, cli, total, output):
    first = OpenCode(home).user("go").part(REPLY, {"type": "text", "text": "Done."})
    assert spent(cli, first) == {}
    _, part, time = first.records.pop()
    finished = REPLY | {"tokens": TOKENS | {"total": total}, "cost": 0.5, "time": {"created": time}}
    first.execute("UPDATE message SET data = ? WHERE time_created = ?", json.dumps(finished), time)
    first.records.append((finished, part, time))
    fork = OpenCode(home, fork_of=first).user("and now")
    assert (spent(cli, first), spent(cli, fork)) == ({"m": (100, output, 50, 0.5)}, {})
