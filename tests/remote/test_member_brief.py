"""The brief of a session that only the hub has."""

from agents import Claude, Codex

TODOS = [{"content": "Book the hall", "status": "completed"}, {"content": "Hire a band", "status": "pending"}]
PATCH = "*** Begin Patch\n*** Update File: fair.py\n@@\n-a\n+b\n*** End Patch"


def test_the_hub_tells_what_the_sessions_own_machine_does(laptop, join):
    devbox = join("devbox")
    first = Claude(devbox.home, cwd=devbox.shop).user("Plan the fair. Never rent a tent.").assistant("Begun.")
    with devbox.open() as memory:
        memory.sync()
        pasted = memory.handoff(first.id, tokens=150)
    session = Claude(devbox.home, cwd=devbox.shop).user(f"{pasted}\n\nNow see to the music")
    session.tool("ExitPlanMode", {"plan": "# Music\nAsk three bands."}, "Approved")
    session.tool("TodoWrite", {"todos": TODOS}, "ok")
    session.tool("TaskCreate", {"subject": "Tune the piano", "description": "x"}, "Task #7 created")
    session.tool("TaskUpdate", {"taskId": "7", "status": "in_progress"}, "ok")
    session.tool("Edit", {"file_path": f"{devbox.shop}/fair.py", "old_string": "a", "new_string": "b"}, "ok")
    session.tool("Read", {"file_path": f"{devbox.shop}/only_read.py"}, "text")
    session.tool("Bash", {"command": "make lint", "timeout": 120000, "description": "Lint"}, "clean")
    session.tool("Bash", {"command": "pytest"}, "KeyError: 'band'\n1 failed", is_error=True).assistant(
        "Stuck."
    )
    other = (
        Codex(devbox.home, cwd=devbox.shop)
        .user("Plan the other fair")
        .tool("apply_patch", {"input": PATCH}, "ok")
    )
    other.tool("update_plan", {"plan": [{"step": "Hire a band", "status": "pending"}]}, "ok")
    other.tool("exec_command", {"cmd": "make test", "workdir": f"{devbox.shop}/web"}, "ok").assistant(
        "So far."
    )
    devbox.push_shop()
    with devbox.open() as theirs, laptop.open() as ours:
        for one in (session, other):
            assert ours.handoff(one.id) == theirs.handoff(one.id)
        assert all(words in ours.handoff(session.id) for words in ("Begun.", "Tune the piano", "→ KeyError"))
