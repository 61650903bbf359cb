"""What oh-my-pi does otherwise than pi, and telling the two apart."""

import gzip
import json
import shutil

import pytest
from agents import Pi
from agents.oh_my_pi import OhMyPi
from helpers import by_id, kept_bytes, read_files, texts, write_files
from readings import fields, labelled, outcomes, said, spawned, spent, work

USAGE = {"input": 100, "output": 10, "cacheRead": 5, "cost": {"total": 0.5}}


@pytest.mark.parametrize("variable", ["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"])
def test_a_folder_shared_with_pi_gives_each_its_own_once(variable, tmp_path, home, open_memory):
    shared = tmp_path / "agent"
    (home / ".omp").mkdir()
    theirs = Pi(home, root=shared).entry("model_change", provider="a", modelId="m").user("for pi")
    ours = OhMyPi(home, root=shared).user("for omp")
    child = OhMyPi(home, parent=ours).user("a task")
    old = Pi(home, root=shared).entry("model_change", model="a/m").user("for an old omp")
    memory = open_memory(**{variable: str(shared / "sessions" if "SESSION" in variable else shared)})
    for _ in range(2):
        assert memory.sync().gaps == []
        ours.assistant("More.")
    assert sorted((one.id, one.client, one.parent) for one in memory.sessions()) == sorted([
        (theirs.id, "pi", None), (ours.id, "oh-my-pi", None), (child.id, "oh-my-pi", ours.id),
        (old.id, "oh-my-pi", None),
    ])  # fmt: skip


@pytest.mark.parametrize(("excluded", "left"), [("pi", "oh-my-pi"), ("oh-my-pi", "pi")])
def test_excluding_one_leaves_the_other(excluded, left, tmp_path, home, open_memory):
    (home / ".omp").mkdir()
    for Agent in (Pi, OhMyPi):
        Agent(home, root=tmp_path / "agent").user("hello")
    memory = open_memory(PI_CODING_AGENT_DIR=str(tmp_path / "agent"), THREADKEEP_EXCLUDE_CLIENTS=excluded)
    memory.sync()
    assert [session.client for session in memory.sessions()] == [left]


def test_profiles_and_other_homes(tmp_path, home, open_memory):
    profile = OhMyPi(home, root=home / ".mine/profiles/work/agent").user("renamed root")
    migrated = OhMyPi(home, root=tmp_path / "data/omp/profiles/play").user("migrated")
    flat = OhMyPi(home, folder=tmp_path / "flat").user("flat")
    places = {"XDG_DATA_HOME": str(tmp_path / "data"), "PI_CODING_AGENT_SESSION_DIR": str(tmp_path / "flat")}
    memory = open_memory(PI_CONFIG_DIR=".mine", **places)
    memory.sync()
    assert [memory.show(one.id).resume.partition(" && ")[2] for one in (profile, migrated, flat)] == [
        f"omp --profile work --resume {profile.id}",
        f"omp --profile play --resume {migrated.id}",
        f"omp --resume {flat.path}",
    ]


def test_a_new_title_keeps_no_line_twice(home, store, memory):
    session = OhMyPi(home).user("only once")
    for title in ("One", "Two", "One"):
        session.rename(title)
        memory.sync()
    assert memory.sessions()[0].title == "One" and kept_bytes(store).count(b"only once") == 1


def test_a_forks_copy_of_a_subagent_is_the_same_one(home, cli, memory):
    source = OhMyPi(home).user("go")
    child = OhMyPi(home, parent=source, name="Counter").user("count")
    source.tool("task", {"tasks": [{"task": "count"}]}, "Spawned", details={"progress": [{"id": "Counter"}]})
    fork = OhMyPi(home, fork_of=source).user("another way")
    shutil.copytree(child.path.parent, fork.path.with_suffix(""))
    namesake = OhMyPi(home, parent=(other := OhMyPi(home).user("elsewhere")), name="Counter").user(
        "count too"
    )
    write_files(child.path.parent, {"local/rows.jsonl": '{"a": 1}\n'})
    assert said(memory, child) == [("user", "count")] and spawned(cli, source) == [child.id]
    sessions = by_id(memory.sessions())
    assert (sessions[child.id].parent, sessions[namesake.id].parent) == (source.id, other.id)
    assert memory.show(child.id).resume.endswith(f"omp --resume {source.id}")


def test_a_session_that_gc_archived(home, memory):
    def archive(session):
        moved = session.root / "archive" / session.path.relative_to(session.root).with_suffix(".jsonl.gz")
        write_files(moved.parent, {moved.name: gzip.compress(session.path.read_bytes())})
        session.path.unlink()
        return moved

    seen = OhMyPi(home).user("seen before")
    memory.sync()
    unseen, cut = OhMyPi(home).user("never seen"), OhMyPi(home).user("cut short")
    *_, damaged = map(archive, (seen, unseen, cut))
    damaged.write_bytes(damaged.read_bytes()[:-20])
    assert [gap.path for gap in memory.sync().gaps] == [str(damaged)]
    assert (texts(memory, seen.id), texts(memory, unseen.id)) == (["seen before"], ["never seen"])
    assert memory.show(seen.id).resume.startswith("threadkeep restore") and memory.show(unseen.id).no_resume


def test_who_spoke(home, memory):
    session = OhMyPi(home).user("see @a.py")
    session.entry("message", message={"role": "fileMention", "files": [{"path": "a.py", "content": "1:x"}]})
    session.message("user", "Continue.", synthetic=True).message("developer", "Plan approved.")
    skill = {"content": "The whole skill", "display": True, "details": {"name": "demo", "args": "do it"}}
    session.entry("custom_message", customType="skill-prompt", attribution="user", **skill)
    session.entry("custom_message", customType="irc:incoming", content="I have the lock", display=True)
    session.entry("message", message={"role": "pythonExecution", "code": "1 + 1", "output": "2"})
    results = [
        {"selectedOptions": ["Redis"], "note": "for now"},
        {"selectedOptions": ["eu"], "timedOut": True},
    ]
    session.tool("ask", {}, "", details={"results": results})
    session.message("assistant", {"type": "redactedThinking", "data": "a b c"}, "Done.")
    assert labelled(memory, session) == [
        ("user", "", "see @a.py"),
        ("tool", "notice", "1:x"),
        ("tool", "notice", "Continue."),
        ("tool", "notice", "Plan approved."),
        ("user", "", "/skill:demo do it"),
        ("tool", "mail", "I have the lock"),
        ("user", "", "$1 + 1"),
        ("tool", "eval", "1 + 1"),
        ("tool", "output", "2"),
        ("tool", "ask", "ask"),
        ("user", "answer", "Redis\nfor now"),
        ("assistant", "", "Done."),
    ]


def test_an_advisor_does_not_repeat_the_conversation(home, memory):
    advisor = OhMyPi(home, parent=OhMyPi(home).user("ship it"), name="__advisor")
    assert said(memory, advisor.user("User: ship it").assistant("Test first.")) == [
        ("assistant", "Test first.")
    ]


def test_work(home, cli):
    session = OhMyPi(home).tool("bash", {"command": "make"}, "no rule", isError=True, details={"exitCode": 2})
    session.tool("read", {"path": "c.py:10-20"}, "10:x").tool("read", {"path": "skill://demo"}, "text")
    session.tool("edit", {"input": "[a.py#A18A]\nPUT 2.=2:\n+y = 5\n[old.py#00FF]\nREM\n"}, "ok")
    session.tool("write", {"path": "local://cart-plan.md", "content": "# Plan"}, "ok")
    tasks = [{"content": "one", "status": "completed"}, {"content": "two", "status": "abandoned"}]
    session.tool("todo", {"op": "drop", "phase": "P"}, "none left", details={"phases": [{"tasks": tasks}]})
    assert outcomes(cli, session) == [("make", True, 2)]
    done = work(cli, session)
    assert done["files_read"] == ["/work/shop/c.py"] and fields(done["plans"], "text") == [("# Plan",)]
    assert fields(done["edits"], "path", "kind", "after") == [
        ("/work/shop/a.py", "replace", "y = 5\n"),
        ("/work/shop/old.py", "delete", None),
    ]
    assert fields(done["tasks"], "text", "status") == [("one", "completed"), ("two", "cancelled")]


def test_versions_of_a_file_have_no_line_numbers(home, cli):
    read = {"displayContent": {"text": "x = 1\ny = 2"}, "fileSize": 12}
    session = OhMyPi(home).tool("read", {"path": "a.py"}, "[a.py#A18A]\n1:x = 1\n2:y = 2", details=read)
    edited = {"path": "/work/shop/a.py", "oldText": "x = 1\ny = 2\n", "newText": "x = 1\ny = 5\n"}
    session.tool("edit", {"input": "[a.py#A18A]\nPUT 2.=2:\n+y = 5\n"}, "ok", details=edited)
    cli("sync")
    shown = [cli("versions", "/work/shop/a.py", "--show", number).stdout for number in (1, 2)]
    assert shown == [edited["oldText"], edited["newText"]]


def test_a_recall_through_a_device_is_not_evidence(home, memory):
    arguments = {"path": "xd://mcp__threadkeep_memory_recall", "content": '{"query": "narwhal"}'}
    assert said(memory, OhMyPi(home).user("go").tool("write", arguments, "a narwhal")) == [("user", "go")]


def test_usage_counts_calls_outside_the_conversation(home, cli):
    session = OhMyPi(home).user("go").message("assistant", model="m", usage=USAGE)
    session.entry("model_usage", purpose="title", model="small", usage=USAGE)
    assert spent(cli, session) == {"m": (100, 10, 5, 0.5), "small": (100, 10, 5, 0.5)}


def test_its_memory_belongs_to_its_project(home, memory):
    session = OhMyPi(home, cwd="/work/my-shop").user("go")
    write_files(session.root, {"memories/--work-my-shop--/MEMORY.md": "The quokka port is 5433."})
    memory.sync()
    assert [hit.project for hit in memory.search("quokka")] == ["/work/my-shop"]


def test_setup_gives_a_moved_folder_to_the_agent_that_uses_it(tmp_path, home, cli):
    moved = write_files(tmp_path / "agent", {"config.yml": "theme: dark\n"})
    cli("setup", "--yes", PI_CODING_AGENT_DIR=str(moved))
    written = read_files(moved)
    assert b'"client": "oh-my-pi"' in written["extensions/threadkeep/launch.mjs"]
    assert json.loads(written["mcp.json"])["mcpServers"]["threadkeep"]["args"][-1] == "mcp"
    assert "skills/threadkeep/SKILL.md" in written and not (home / ".pi").exists()
    cli("setup", "--remove", "--yes", PI_CODING_AGENT_DIR=str(moved))
    assert list(read_files(moved)) == ["config.yml"]
    cli("setup", "oh-my-pi", "--yes", OMP_PROFILE="work")
    assert (home / ".omp/profiles/work/agent/mcp.json").exists()
