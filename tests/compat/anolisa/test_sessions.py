import json
import re
import signal
import tomllib

import pytest
from helpers import McpClient, read_files, write_files


def work(server):
    server.call("mem_write", path="docs/a.md", content="one")
    server.call("mem_write", path="docs/b.md", content="two")
    server.call("mem_edit", path="docs/a.md", old_str="one", new_str="three")
    server.call("mem_read", path="docs/a.md")
    server.failure("mem_read", path="docs/none.md")


def categories(root):
    return {path.split("/")[0] for path in read_files(root / "facts") if path.endswith(".md")}


def test_consolidation_files_each_fact_once(server, root):
    assert server.call("mem_consolidate") == "consolidation complete: 0 facts written"
    work(server)
    assert server.json("memory_search", query="took") == []  # Superseding needs the index to be ready.
    count = int(
        re.fullmatch(r"consolidation complete: (\d+) facts written", server.call("mem_consolidate"))[1]
    )
    assert categories(root) == {"working-context", "change", "lesson", "summary", "episodic"}
    ledger = list(map(json.loads, (root / "facts/facts.jsonl").read_text().splitlines()))
    confidence = {fact["category"]: fact["confidence"] for fact in ledger}
    assert len(ledger) == count and (confidence["change"], confidence["working-context"]) == (0.85, 0.8)
    server.call("mem_consolidate")
    assert len(read_files(root / "facts/change")) == len(read_files(root / "facts/lesson")) == 1
    assert len(server.json("memory_search", query="session took", category="summary")) == 1


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("memory_observe", {"content": "x"}), ("memory_consent", {"action": "deny", "scope": "consolidation"})],
)
def test_a_note_or_a_refusal_stops_consolidation(serve, root, tool, arguments):
    with serve() as server:
        work(server)
        server.call(tool, **arguments)
        assert server.call("mem_consolidate") == "consolidation complete: 0 facts written"
    assert not (root / "facts").exists()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_consolidates_and_discards_the_folder(anolisa, root, scratch, stop):
    # A shell's background jobs inherit an ignored SIGINT.
    with anolisa.start(prefix=["/usr/bin/env", "--default-signal=INT"]) as process:
        work(McpClient(process))
        meta = tomllib.loads((scratch.parent / "meta.toml").read_text())
        process.send_signal(stop)
        assert process.wait(60) == 0
    assert (meta["sid"], meta["owner_user_id"], meta["agent_id"]) == ("ses_now", "ada", "unknown")
    assert "summary" in categories(root) and not scratch.parent.exists()


def test_the_next_session_looks_back(serve, root, scratch):
    with serve(MEMORY_SESSION_END="keep") as server:
        assert server.call("memory_sessions") == "(no historical sessions found)"
        assert server.call("memory_session_context") == "(no historical context available yet)"
        work(server)
    assert scratch.exists()
    with serve(MEMORY_SESSION_ID="") as server:
        (past,) = server.json("memory_sessions")
        assert (past["session_id"], past["tool_calls"]) == ("ses_now", 7)
        assert past["files_modified"] == ["docs/a.md", "docs/b.md"] and "mem_edit" in past["tools_used"]
        assert re.fullmatch(
            r"Timeline for session ses_now \(7 total entries, showing 2\):\n\n"
            r"\[\S+\] ✓ mem_read docs/a.md\n\[\S+\] ✗ mem_read docs/none.md\n"
            r" {7}error: file not found: docs/none.md\n",
            server.call("memory_timeline", session_id="ses_now", limit=2),
        )
        assert server.failure("memory_timeline", session_id="no").endswith("session log for 'no' not found")
        assert server.failure("memory_timeline", session_id="a/b").endswith('invalid session_id: "a/b"')
        context = server.call("memory_session_context")
        assert re.match(r"# Recent Sessions\n\n## .+\n_session: ses_now \| created: \S+_\n\n", context)
        assert re.search(r"# Key Memories\n(?s:.*)## \[change\] .+\n_confidence: 0\.85 \| created: ", context)


def test_dream(server, root):
    for _ in range(5):
        server.call("mem_append", path="plan.md", content="x")
    server.call("memory_observe", content="tabs, never spaces", hint="style")
    server.call("memory_observe", content="one database", hint="architecture")
    profile = server.json("mem_dream")
    told = {
        name: [one["description"] for one in profile[name]]
        for name in ("preferences", "constraints", "context")
    }
    assert told == {
        "preferences": ["frequently uses mem_append (5 times)", "tabs, never spaces"],
        "constraints": ["one database"],
        "context": ["actively working on: plan.md"],
    }
    assert (profile["sessions_analyzed"], profile["tool_calls_analyzed"]) == (1, 9)
    assert tomllib.loads((root / ".anolisa/user-profile.toml").read_text()) == profile


def test_index_refresh_keeps_to_its_limits(server, root):
    write_files(
        root, {"a b.md": "---\ntitle: One\nhint: " + "long " * 60 + "\n---\n\nbody", "b.md": "first\nsecond"}
    )
    assert server.call("mem_index_refresh") == "refreshed MEMORY.md with 2 entries"
    heading, *_, first, second = (root / "MEMORY.md").read_text().splitlines()
    assert (heading, second) == ("# Memory Index", "- [b](b.md) — first")
    assert first.startswith("- [One](a%20b.md) — long") and len(first.encode()) <= 150
    write_files(root, {f"n/{number}.md": "x" for number in range(250)})
    assert server.call("mem_index_refresh") == "refreshed MEMORY.md with 200 entries"


def test_an_unusable_session_folder_falls_back_or_is_reported(serve, tmp_path):
    (blocked := tmp_path / "a-file").touch()
    (runtime := tmp_path / "runtime").mkdir()
    with serve(MEMORY_SESSION_DIR=f"{blocked}/runs", XDG_RUNTIME_DIR=str(runtime)) as server:
        write_files(runtime / "anolisa/sessions/ses_now/scratch", {"a": "x"})
        server.call("mem_promote", session_path="a", store_path="a.md")
    assert f"session dir {blocked}/runs is not usable by uid" in server.stderr
    with serve(MEMORY_SESSION_DIR=f"{blocked}/runs", TMPDIR=str(blocked)) as server:
        assert server.failure("mem_session_log") == (
            "session_log failed: not implemented: "
            "session log unavailable; check MEMORY_SESSION_DIR / /run/anolisa permissions"
        )
        assert server.call("mem_read", path="a.md") == "x"
    assert "no writable session directory; tried " in server.stderr
