"""Getting a session back: restored, exported, or as a brief."""

import base64
import random
import re
import shutil

import pytest
from agents import FILE_WRITERS, Claude, Codex, Hermes, OpenClaw, Prime
from agents.files import save
from helpers import repository, texts
from markdown_it import MarkdownIt

from threadkeep import NotFound


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("Agent", FILE_WRITERS)
def test_transcript_returns_byte_for_byte_as_it_was_last(Agent, home, memory):
    image = base64.b64encode(random.Random(1).randbytes(3000)).decode()
    session = (
        Agent(home)
        .user("key sk-" + "a1" * 20)
        .shell("cat", f"data:image/png;base64,{image} [image {'0' * 64}]")
    )
    memory.sync()
    session.path.write_bytes(session.path.read_bytes().replace(b"key", b"the key"))
    session.raw(b"garbled \xff\r\n\n").user("twice").write(session.records[-1])
    memory.sync()
    session.user("last")
    last = session.path.read_bytes()
    memory.sync()
    session.path.write_bytes(b"")
    memory.sync()
    assert [file.outcome for file in memory.restore(session.id)] == ["different"]
    shutil.rmtree(session.root)
    memory.rebuild()
    assert [tuple(file) for file in memory.restore(session.id)] == [(str(session.path), "restored")]
    assert session.path.read_bytes() == last
    assert [file.outcome for file in memory.restore(session.id)] == ["present"]


@pytest.mark.parametrize("Agent", [Claude, Prime])
def test_subagents_and_side_files_return_too(Agent, home, cli):
    root = Agent(home).user("go")
    Agent(home, parent=Agent(home, parent=root).user("task")).user("nested task")
    if Agent is Claude:
        save(root.path.with_suffix("") / "tool-results/b1.txt", "spilled\r\noutput")
    before = files_under(home)
    Agent(home).user("unrelated")
    cli("sync")
    shutil.rmtree(root.root)
    assert "Resume:" in cli("restore", root.id).stdout
    assert files_under(home) == before


def test_codex_fork_brings_its_bases(home, memory):
    chain = [Codex(home).user("first")]
    for _ in range(2):
        chain.append(
            Codex(home, fork_of=chain[-1], header={"history_base": {"thread_id": chain[-1].id}}).user("next")
        )
    before = files_under(home)
    memory.sync()
    shutil.rmtree(home / ".codex")
    memory.restore(chain[-1].id)
    assert files_under(home) == before


def test_renamed_transcript_returns_once_and_can_go_elsewhere(tmp_path, home, memory):
    session = OpenClaw(home).user("hello")
    memory.sync()
    renamed = session.path.rename(f"{session.path}.reset.1")
    memory.sync()
    data = renamed.read_bytes()
    renamed.unlink()
    (file,) = memory.restore(session.id, to=tmp_path / "out")
    assert files_under(tmp_path / "out") == {tmp_path / "out" / renamed.relative_to("/"): data}
    assert file.outcome == "restored" and not renamed.exists()


def test_database_session_says_what_to_use_instead(home, memory):
    session = Hermes(home).user("hello")
    memory.sync()
    with pytest.raises(NotFound, match="export"):
        memory.restore(session.id)


def test_exports_are_whole_masked_and_inert(tmp_path, home, memory, cli):
    attack = "<script>alert(1)</script> ![x](http://example.org/x.png)"
    session = (
        Claude(home)
        .user(attack)
        .rename(attack)
        .assistant("```\nopen fence")
        .shell("cat", "````\nsk-" + "a1" * 20)
    )
    session.assistant("**the end**")
    memory.sync()
    pages = [MarkdownIt().render(memory.export(session.id)), memory.export(session.id, "html")]
    for page in pages:
        assert "<script" not in page and "<img" not in page and "a1a1" not in page and "the end" in page
    assert "<strong>the end</strong>" in pages[0]

    cli("export", session.id, "--output", tmp_path / "out.jsonl")
    assert "new file" in cli("export", session.id, "--output", tmp_path / "out.jsonl", status=1).stderr
    memory.import_file(tmp_path / "out.jsonl")
    assert texts(memory, f"custom:{session.id}") == texts(memory, f"claude-code:{session.id}")


@pytest.fixture
def busy(tmp_path, home):
    session = Claude(home, cwd=repository(tmp_path / "shop")).user("Move carts to Postgres")
    for number in range(150):
        session.assistant(f"thinking aloud {number} " * 20).tool(
            "Read", {"file_path": f"/f/{number}.py"}, "text"
        )
    Claude(home, cwd=session.cwd, parent=session).user("audit the schema").assistant(
        "The schema lacks an index."
    )
    todos = [
        {"content": "write table", "status": "completed"},
        {"content": "backfill rows", "status": "pending"},
    ]
    session.tool("TodoWrite", {"todos": todos}, "ok").tool("Edit", {"file_path": "/src/cart.py"}, "ok")
    session.tool("Bash", {"command": "make lint"}, "bad", is_error=True).shell("make lint", "clean")
    session.tool("Bash", {"command": "pytest cart"}, "2 tests\nKeyError: 'sku'", is_error=True)
    return session.user("Now fix the sku error").assistant("Looking at the sku key.")


def test_brief_has_what_a_successor_needs_each_with_a_ref(busy, memory):
    memory.sync()
    brief = memory.handoff(busy.id)
    parts = dict(part.split(":\n", 1) for part in brief.split("\n\n")[1:])
    wanted = {
        "Goal": "Move carts to Postgres",
        "Latest request": "Now fix the sku error",
        "Open work": "backfill rows",
        "Files touched": "/src/cart.py",
        "Commands that failed": "pytest cart",
        "Commands that worked": "make lint",
        "Sub-agents' results": "lacks an index",
    }
    for heading, words in wanted.items():
        ref = re.search(rf"{words}.*\[(m\w+)\]", parts[heading])[1]
        assert words in memory.show(ref, context=0).messages[0].text
    assert "KeyError" in brief and "write table" not in brief and "lint" not in parts["Commands that failed"]


@pytest.mark.parametrize("tokens", [150, 400, 1500])
def test_brief_keeps_to_its_budget(busy, memory, tokens):
    memory.sync()
    brief = memory.handoff(busy.id, tokens=tokens)
    assert len(brief.encode()) <= 3 * tokens and "sku error" in brief and "Move carts" in brief


def test_another_agent_gets_the_projects_latest_session(busy, home, cli):
    Claude(home, cwd="/work/other").user("newer, but elsewhere")
    mine = Claude(home, cwd=busy.cwd).user("what was going on?")
    cli("sync")
    with cli.mcp(cwd=busy.cwd, CLAUDE_CODE_SESSION_ID=mine.id) as server:
        assert "Move carts" in server.call("memory_handoff")
    assert "what was going on?" in cli("handoff").stdout
